"""The one rule for heavy work: it has a share of a memory budget, or it waits briefly for one.

A route opts in with `dependencies=[HEAVY]`, or by taking `Content`. One that goes on to wait for
something else puts `admitted` around its heavy part alone. Nothing here holds a thread while it
waits, so light requests always find one.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from segfill.abandonment import abandonable, stop_if_abandoned
from segfill.errors import BusyError
from segfill.services.context import Context
from segfill.services.data import sources
from segfill.services.data.footprints import Arrival, footprint

# More at once would only share the interpreter's lock, and keep it from the light requests.
_LEAST_SHARE = 1 / 4
# Over half, so that only one file at a time can turn out to hold far more than it seems to.
_LEAST_PACKED_SHARE = 3 / 4


class Budget:
    """Something of which requests hold shares, from 0 to 1. They are served in turn."""

    def __init__(self, wait_seconds: float, refusal: str) -> None:
        self._wait_seconds, self._refusal = wait_seconds, refusal
        self._turn, self._freed = asyncio.Lock(), asyncio.Event()
        self.shares: list[float] = []

    @contextlib.asynccontextmanager
    async def holding(self, share: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._wait_seconds), self._turn:
                while self.shares and sum(self.shares) + share > 1:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise BusyError(f"{self._refusal} Try again shortly.") from None
        self.shares.append(share)
        try:
            yield
        finally:
            self.shares.remove(share)
            self._freed.set()


class Admission:
    def __init__(self, context: Context) -> None:
        wait = context.settings.heavy_wait_seconds
        self.memory = Budget(wait, "The service is busy with other large requests.")
        # For what comes before admission, or a burst of requests would take every thread.
        self.preparing = asyncio.Semaphore(2)
        self.sources = {
            name: Budget(wait, f"Source {name!r} is still being read for another request.")
            for name in context.settings.sources
        }


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


@contextlib.asynccontextmanager
async def _while_wanted(request: Request, budget: Budget, share: float) -> AsyncIterator[None]:
    """Comes after the body has been read, since it listens for what follows."""
    with abandonable() as abandoned:
        listener = asyncio.create_task(_until_gone(request))
        listener.add_done_callback(lambda _: abandoned.set())
        try:
            async with budget.holding(share):
                stop_if_abandoned()
                yield
        finally:
            abandoned.set()  # For a thread that is left behind when the server stops.
            listener.cancel()


@contextlib.asynccontextmanager
async def admitted(
    request: Request, arrival: Arrival | None = None, **names: str
) -> AsyncIterator[None]:
    """`arrival` is a file that the request brought. `names` adds to the ids in its path."""
    if arrival is None:
        await request.body()
    context, admission = request.app.state.context, request.app.state.admission
    arrival, names = arrival or Arrival(), {**request.path_params, **names}
    async with admission.preparing:
        size = await run_in_threadpool(footprint, context, names, arrival)
    least = _LEAST_PACKED_SHARE if arrival.is_packed else _LEAST_SHARE
    share = min(max(size / context.settings.heavy_memory, least), 1)
    async with _while_wanted(request, admission.memory, share):
        yield


async def pull(request: Request, source: str) -> sources.Pulled:
    """A source that hangs holds up only the other requests for that source."""
    settings = request.app.state.context.settings
    sources.check_known(source, settings)
    async with _while_wanted(request, request.app.state.admission.sources[source], 1):
        return await run_in_threadpool(sources.pull, source, settings)


async def _heavy(request: Request) -> AsyncIterator[None]:
    async with admitted(request):
        yield


HEAVY = Depends(_heavy, scope="function")

"""`Prefer: wait=N`: holds a reply until its fit finishes, with no thread or connection held."""

import asyncio
import contextlib
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from segfill.api import resources
from segfill.services.context import Context
from segfill.store import fits
from segfill.store.commits import watch_commits
from segfill.store.schema import UNFINISHED, Fit

MAX_WAIT_SECONDS = 60
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)


class Waiter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._next_commit = asyncio.Event()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        loop, stop, context = asyncio.get_running_loop(), threading.Event(), self._context
        interval = context.settings.poll_seconds
        watch_commits(
            context.database, interval, lambda: loop.call_soon_threadsafe(self._wake), stop
        )
        try:
            yield
        finally:
            stop.set()

    def _wake(self) -> None:
        self._next_commit.set()
        self._next_commit = asyncio.Event()

    def _read(self, fit_id: str) -> Fit:
        with self._context.database.read() as session:
            return fits.get(session, fit_id)

    async def fit_after(self, fit_id: str, seconds: float) -> Fit:
        """The fit as soon as it has finished, or as it is when the time is up."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        while True:
            commit = self._next_commit  # Taken before the read, so that no commit slips between.
            fit = await run_in_threadpool(self._read, fit_id)
            if fit.status not in UNFINISHED or clock() >= deadline:
                return fit
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(commit.wait(), min(deadline - clock(), 2))


@dataclass(frozen=True)
class WaitPreference:
    """How long this client will wait, and the replies that follow from that."""

    waiter: Waiter
    seconds: int
    response: Response

    async def state_of(self, fit_id: str) -> resources.Fit:
        return self._reply(await self.waiter.fit_after(fit_id, self.seconds))

    async def accepted(self, fit: Fit) -> resources.Fit:
        if self.seconds:
            fit = await self.waiter.fit_after(fit.id, self.seconds)
        self.response.status_code = 202 if fit.status in UNFINISHED else 200
        self.response.headers["Location"] = f"/v1/fits/{fit.id}"
        return self._reply(fit)

    def _reply(self, fit: Fit) -> resources.Fit:
        self.response.headers["Vary"] = "Prefer"
        if self.seconds:
            self.response.headers["Preference-Applied"] = f"wait={self.seconds}"
        if fit.status in UNFINISHED:
            self.response.headers["Retry-After"] = "1"
        return resources.Fit.model_validate(fit)


async def _wait_preference(
    request: Request,
    response: Response,
    prefer: Annotated[
        list[str],
        Header(
            default_factory=list,
            description=f"`wait=N` waits up to N seconds, at most {MAX_WAIT_SECONDS}, for the end.",
        ),
    ],
) -> WaitPreference:
    seconds = int(wait[1]) if (wait := _WAIT.search(",".join(prefer))) else 0
    return WaitPreference(request.app.state.waiter, min(seconds, MAX_WAIT_SECONDS), response)


WaitPreferenceDep = Annotated[WaitPreference, Depends(_wait_preference)]

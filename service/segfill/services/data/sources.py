"""Pulls a table from a warehouse query that the operator has configured."""

import collections
import logging
import threading
import time
from dataclasses import dataclass

import sqlalchemy as sa

from segfill.abandonment import stop_if_abandoned
from segfill.errors import InvalidError, SourceError
from segfill.jobs.processes import SPAWN
from segfill.services.data import source_query
from segfill.services.data.footprints import Arrival
from segfill.services.data.source_query import Failure, Query
from segfill.settings import Settings
from segfill.store.database import parse_url
from segfill.tables import TooLarge

log = logging.getLogger(__name__)

_SECONDS_TO_CANCEL = 2
_TURNS: dict[str, threading.Lock] = collections.defaultdict(threading.Lock)


@dataclass(frozen=True)
class Pulled:
    source: str
    content: bytes
    """Parquet, to be read like any upload."""

    @property
    def arrival(self) -> Arrival:
        return Arrival(len(self.content), is_packed=True)


def check_known(name: str, settings: Settings) -> None:
    if name not in settings.sources:
        known = ", ".join(sorted(settings.sources)) or "none"
        raise InvalidError(f"There is no source {name!r}. The operator has configured: {known}.")


def _answer(query: Query, seconds: float) -> bytes | Failure:
    """In a process of its own, since no other way stops every driver in every state."""
    pipe, their_end = SPAWN.Pipe()
    process = SPAWN.Process(target=source_query.main, args=(query, their_end), daemon=True)
    process.start()
    their_end.close()
    deadline = time.monotonic() + seconds
    try:
        while not pipe.poll(0.1):
            stop_if_abandoned()
            if time.monotonic() > deadline:
                limit = f"time limit of {seconds:g} seconds (SEGFILL_SOURCE_SECONDS)"
                return Failure(f"it passed its {limit}")
        answer: bytes | Failure = pipe.recv()
        return answer
    except (EOFError, OSError):
        return Failure("the process that read it ended, most likely for lack of memory")
    finally:
        pipe.close()
        process.join(_SECONDS_TO_CANCEL)
        process.kill()
        process.join()


def pull(name: str, settings: Settings) -> Pulled:
    """Waits for any other pull of the same source in this process."""
    check_known(name, settings)
    source, limits = settings.sources[name], settings.limits
    try:
        url = parse_url(source.url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        raise SourceError(f"Source {name!r} could not be read: its URL is not valid.") from None
    with _TURNS[name]:
        query = Query(url, source.query, limits.rows, limits.upload_bytes)
        answer = _answer(query, settings.source_seconds)
    if isinstance(answer, bytes):
        return Pulled(name, answer)
    log.warning("source failed", extra={"source": name, **vars(answer)})
    error = TooLarge if answer.is_too_large else SourceError
    raise error(f"Source {name!r} could not be read: {answer.cause}.")

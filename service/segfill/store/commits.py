"""Tells a process that the database has changed, so that nobody has to poll its tables."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from segfill.store.database import COMMIT_CHANNEL, Database

log = logging.getLogger(__name__)


def _sqlite_commits(connection: Any, interval: float) -> Iterator[bool]:
    """SQLite cannot notify, but reading this counter from shared memory takes microseconds."""
    seen = None
    while True:
        version = connection.execute("PRAGMA data_version").fetchone()
        yield version != seen
        seen = version
        time.sleep(interval)


def _postgres_commits(connection: Any) -> Iterator[bool]:
    connection.autocommit = True
    connection.execute(f"LISTEN {COMMIT_CHANNEL}")
    yield True  # Commits may have been missed while nobody listened.
    while True:
        yield bool(list(connection.notifies(timeout=1, stop_after=1)))


def watch_commits(
    database: Database, interval: float, on_commit: Callable[[], object], stop: threading.Event
) -> None:
    """Calls `on_commit` from a thread of its own, soon after any process has committed."""

    def follow() -> None:
        with contextlib.closing(database.engine.raw_connection()) as pooled:
            connection = pooled.driver_connection
            pooled.detach()
            if database.file:
                commits = _sqlite_commits(connection, interval)
            else:
                commits = _postgres_commits(connection)
            for committed in commits:
                if stop.is_set():
                    return
                if committed:
                    on_commit()

    def follow_until_stopped() -> None:
        while not stop.is_set():
            try:
                follow()
            except Exception as error:
                log.warning("lost the connection that watches for commits", exc_info=error)
                stop.wait(1)

    threading.Thread(target=follow_until_stopped, name="commits", daemon=True).start()

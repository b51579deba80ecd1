"""What every service needs at hand."""

import contextlib
import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from cachetools import LRUCache

from segfill.settings import Settings
from segfill.store.database import Database

if TYPE_CHECKING:
    from segfill.jobs.queue import JobQueue

T = TypeVar("T")


class Cache:
    """Immutable things read from the database, up to a total size in bytes."""

    def __init__(self, size: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(size, lambda entry: entry[1])
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: object, size: int) -> None:
        # Small things weigh more in memory than in storage. What is too large is not kept.
        with self._lock, contextlib.suppress(ValueError):
            self._entries[key] = (value, size + 2**20)

    def fetch(self, key: Hashable, load: Callable[[], tuple[T, int]]) -> T:
        value: T | None = self.get(key)
        if value is None:
            value, size = load()
            self.put(key, value, size)
        return value


class Context:
    def __init__(self, settings: Settings, cache_size: int = 0) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.cache = Cache(cache_size)

    @cached_property
    def queue(self) -> "JobQueue":
        from segfill.jobs.queue import JobQueue  # The compute process starts faster without it.

        return JobQueue(self.database)

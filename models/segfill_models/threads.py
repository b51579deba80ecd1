"""Work spread over threads. NumPy, Polars, JAX and the tree libraries all release the GIL."""

import functools
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")


@functools.cache
def cores() -> int:
    """Those that this process may use, which in a container is fewer than the machine has."""
    import joblib  # Slow to import, and many processes never need it.

    return int(joblib.cpu_count())


@functools.cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, found only once it is loaded.

    return ThreadpoolController()


class _OneBlasThread(ContextDecorator):
    """Idle BLAS threads spin, and so slow JAX and our own threads by more than they gain. Their
    number also changes the last digits of a product.

    The limit belongs to the whole process, so it is lifted only when its last holder leaves.
    """

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = _libraries().limit(limits=1, user_api="blas")
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))

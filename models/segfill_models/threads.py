"""Work spread over threads. NumPy, Polars, JAX and the tree libraries all release the GIL."""

import functools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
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


def one_blas_thread() -> AbstractContextManager[object]:
    """Idle BLAS threads spin, and so slow JAX and our own threads by more than they gain."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))

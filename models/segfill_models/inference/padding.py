"""Size buckets. JAX compiles once per shape, so tables of similar size are padded to one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def bucket(size: int, smallest: int = 256) -> int:
    """The first of `smallest` times 1, 2, 3, 4, 6, 8, 12... that holds `size`."""
    multiple = max(1, -(-size // smallest))
    step = 1 << max(0, multiple.bit_length() - 2)
    return smallest * step * -(-multiple // step)


def power_bucket(size: int, base: int, smallest: int) -> int:
    """The first of `smallest` times a power of `base` that holds `size`."""
    return smallest if size <= smallest else power_bucket(size, base, smallest * base)


def pad(array: NDArray[Any], *sizes: int) -> NDArray[Any]:
    """Extends the leading axes to `sizes` with zeros."""
    padded = np.zeros((*sizes, *array.shape[len(sizes) :]), array.dtype)
    padded[tuple(slice(length) for length in array.shape)] = array
    return padded

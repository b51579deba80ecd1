"""Sums over rows whose compiled code does not depend on the number of rows.

Rows are cut into chunks of one width, inside a buffer with room to spare, and a loop runs over the
chunks in use. The padding costs no time, and memory stays that of one chunk.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from segfill_models.inference.padding import bucket, pad, power_bucket

_WIDEST = 2048
_CHUNK_TERMS = 1 << 17
_SPARE_BYTES = 1 << 27  # A buffer larger than this is sized closely instead.


class Chunked(NamedTuple):
    chunks: Any
    """Arrays with a leading axis of chunks, and the rows of a chunk last. Padding is 0."""
    used: Any


def in_chunks(rows: Any, terms_per_row: int) -> Chunked:
    """`rows` is a tree of arrays that end in the row axis."""
    parts = jax.tree.leaves(rows)
    width = min(_WIDEST, 1 << (_CHUNK_TERMS // terms_per_row).bit_length())
    used = -(-parts[0].shape[-1] // width)
    room = power_bucket(used, base=8, smallest=16)
    if room * sum(part.nbytes for part in parts) > _SPARE_BYTES * used:
        room = bucket(used, 1)

    def cut(part: Any) -> Any:
        whole = pad(part, *part.shape[:-1], used * width).reshape(*part.shape[:-1], used, width)
        return pad(np.moveaxis(whole, -2, 0), room)

    return Chunked(jax.tree.map(cut, rows), np.int32(used))


def sum_over(term: Callable[[Any, Any], Any], parameters: Any, rows: Chunked) -> Any:
    """Adds up `term(parameters, chunk)`. It has first derivatives only."""
    fixed = jax.lax.stop_gradient(parameters)

    def add(number: Any, sums: Any) -> Any:
        chunk = jax.tree.map(lambda part: part[number], rows.chunks)
        return jax.tree.map(jnp.add, sums, jax.value_and_grad(term)(fixed, chunk))

    # JAX cannot differentiate a loop of unknown length, so the loop adds up the gradient itself.
    zeros = jnp.zeros(()), jax.tree.map(jnp.zeros_like, fixed)
    value, gradient = jax.lax.fori_loop(0, rows.used, add, zeros)
    slopes = jax.tree.map(lambda g, p, f: jnp.sum(g * (p - f)), gradient, parameters, fixed)
    return value + sum(jax.tree.leaves(slopes))

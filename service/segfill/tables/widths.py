"""How many cells each line of a CSV file has, which Polars does not tell.

The work is done on masks with a bit for each byte of the file, 64 to a word.
"""

import numpy as np
from numpy.typing import NDArray

from segfill_models.base import Booleans, Integers

Bits = NDArray[np.uint64]
_BLOCK_BYTES = 2**19  # Whole words, and few enough to stay in the processor's cache.


def cells_per_line(text: bytes, separator: str) -> Integers:
    """For text that keeps to RFC 4180. A separator or a line end between quotes does not count."""
    characters = np.frombuffer(text, np.uint8)
    before_line_ends, so_far, in_quotes = [], 0, False
    for start in range(0, len(text), _BLOCK_BYTES):
        block = characters[start : start + _BLOCK_BYTES]
        separators, ends = _bits(block == ord(separator)), np.flatnonzero(block == ord("\n"))
        if in_quotes or text.find(b'"', start, start + _BLOCK_BYTES) >= 0:
            quoted = _quoted(_bits(block == ord('"')), in_quotes)
            separators &= ~quoted
            ends = ends[_from_bit(quoted, ends) & 1 == 0]
            in_quotes = bool(quoted[-1] >> 63)
        up_to_word = so_far + np.cumsum(np.bitwise_count(separators), dtype=np.int64)
        before_line_ends.append(
            up_to_word[ends >> 6] - np.bitwise_count(_from_bit(separators, ends))
        )
        so_far = up_to_word[-1]
    if not text.endswith(b"\n"):
        before_line_ends.append([so_far])
    return np.diff(np.concatenate(before_line_ends), prepend=0) + 1


def _bits(flags: Booleans) -> Bits:
    packed = np.packbits(flags, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")


def _from_bit(bits: Bits, positions: Integers) -> Bits:
    """The word that holds each position, less the bits that come before it."""
    words: Bits = bits[positions >> 6]
    return words >> (positions & 63).astype(np.uint64)


def _quoted(quotes: Bits, at_start: bool) -> Bits:
    """Set wherever an odd number of quotes has gone by."""
    for shift in (1, 2, 4, 8, 16, 32):
        quotes ^= quotes << shift
    odd_words = quotes >> 63
    odd_before: Bits = np.bitwise_xor.accumulate(odd_words) ^ odd_words ^ at_start
    return quotes ^ -odd_before

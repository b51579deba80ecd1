"""How many cells each line of a CSV file has, which Polars does not tell.

The text must keep to RFC 4180, where a separator or a line end between quotes does not count. The
work is done on masks with a bit for each byte of the file, 64 to a word.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from segfill_models.base import Booleans, Integers

Bits = NDArray[np.uint64]
_BLOCK_BYTES = 2**19  # Whole words, and few enough to stay in the processor's cache.


def count_separators(text: bytes, separator: str) -> int:
    return sum(int(np.bitwise_count(bits).sum()) for _, bits, _ in _blocks(text, separator))


def cells_per_line(text: bytes, separator: str) -> Integers:
    before_line_ends, so_far = [], 0
    for block, separators, quoted in _blocks(text, separator):
        ends = np.flatnonzero(block == ord("\n"))
        if quoted is not None:
            ends = ends[_from_bit(quoted, ends) & 1 == 0]
        up_to_word = so_far + np.cumsum(np.bitwise_count(separators), dtype=np.int64)
        before_line_ends.append(
            up_to_word[ends >> 6] - np.bitwise_count(_from_bit(separators, ends))
        )
        so_far = up_to_word[-1]
    if not text.endswith(b"\n"):
        before_line_ends.append([so_far])
    return np.diff(np.concatenate(before_line_ends), prepend=0) + 1


def _blocks(text: bytes, separator: str) -> Iterator[tuple[NDArray[np.uint8], Bits, Bits | None]]:
    """Each block of the text, with its separators, and with what is quoted if anything is."""
    characters, in_quotes = np.frombuffer(text, np.uint8), False
    for start in range(0, len(text), _BLOCK_BYTES):
        block, quoted = characters[start : start + _BLOCK_BYTES], None
        separators = _bits(block == ord(separator))
        if in_quotes or text.find(b'"', start, start + _BLOCK_BYTES) >= 0:
            quoted = _quoted(_bits(block == ord('"')), in_quotes)
            separators &= ~quoted
            in_quotes = bool(quoted[-1] >> 63)
        yield block, separators, quoted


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

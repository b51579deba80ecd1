"""TF-IDF of character and word n-grams, by the hashing trick (Weinberger et al. 2009).

The hash is plain arithmetic on code points, so a stored model means the same in every release, and
NumPy can compute it for all texts at once.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from segfill_models.base import Integers
from segfill_models.records import Array, Record
from segfill_models.text.cleaning import Texts, distinct
from segfill_models.threads import in_parallel

_BITS = 21
_BUCKETS = 1 << _BITS  # Characters fall in the lower half, and words in the upper.
_LONGEST = 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SPACE, _END = ord(" "), ord("\n")
_PUNCTUATION = re.compile(r"[\s!-\"$-%'-*,-/:-@\[-`{-~、。・「」]+")
_SHARES = np.array([0.7, 0.3])  # Of a text's squared length: its characters' and its words'.
_TEXTS_AT_ONCE = 5000


def words_in(text: str) -> list[str]:
    return _PUNCTUATION.sub(" ", text).split()


def _entries(found: Sequence[tuple[Integers, Any]], first_bucket: int) -> Integers:
    """From texts' numbers and their n-grams' hashes, one number for each text and bucket."""
    rows, hashes = (np.concatenate(part) for part in zip(*found, strict=True))
    mixed = (hashes ^ (hashes >> np.uint64(31))) * _MULTIPLIER >> np.uint64(65 - _BITS)
    return np.asarray(rows * _BUCKETS + first_bucket + mixed.view(np.int64))


def _counts(texts: Sequence[str]) -> tuple[Integers, Integers, Integers]:
    """Texts, buckets and counts, in order: of runs of 1 to 5 characters, words, and word pairs."""
    joined = "".join(f" {' '.join(words_in(text))} \n" for text in texts)
    points = np.frombuffer(joined.encode("utf-32-le"), "<u4").astype(np.uint64)
    ends, letter = points == _END, (points != _SPACE) & (points != _END)
    row = np.cumsum(ends, dtype=np.int64)
    runs = []
    hashes, inside, lettered = points * _MULTIPLIER, ~ends, letter
    for length in range(1, _LONGEST + 1):
        places = np.flatnonzero(inside & lettered)
        runs.append((row[places], hashes[places]))
        hashes = (hashes[:-1] + points[length:]) * _MULTIPLIER
        inside, lettered = inside[:-1] & ~ends[length:], lettered[:-1] | letter[length:]
        if length > 1:
            inside &= letter[length - 1 : -1]

    starts = np.flatnonzero(letter[1:] & ~letter[:-1]) + 1
    place = np.arange(len(points)) - np.maximum.accumulate(np.arange(len(points)) * ~letter)
    words = np.add.reduceat(points * letter * _MULTIPLIER ** place.astype(np.uint64), starts)
    paired = row[starts[1:]] == row[starts[:-1]]
    pairs = (words[:-1] ^ (words[:-1] >> np.uint64(29))) * _MULTIPLIER + words[1:]
    whole = [(row[starts], words), (row[starts[1:]][paired], pairs[paired])]
    entries = np.concatenate([_entries(runs, 0), _entries(whole, _BUCKETS // 2)])
    entries, counts = np.unique(entries, return_counts=True)
    return entries >> _BITS, (entries % _BUCKETS).astype(np.int32), counts


def _batches(texts: Sequence[str]) -> list[Sequence[str]]:
    return [
        texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts) or 1, _TEXTS_AT_ONCE)
    ]


class Vocabulary(Record):
    """The commonest n-grams of one column."""

    buckets: Array
    frequencies: Array
    """How many of the texts have each."""
    texts: int

    @classmethod
    def learn(cls, texts: Texts, most: int) -> Self:
        """An n-gram that only one of the texts has can link no two rows, and is not kept."""
        frequencies = np.zeros(_BUCKETS, np.int32)
        # Twice is enough to count, and a common value must not make its n-grams seem common.
        sample = [text for text, rows in Counter(texts).items() for _ in range(min(rows, 2))]
        for batch in _batches(sample):
            frequencies += np.bincount(_counts(batch)[1], minlength=_BUCKETS)
        seen = np.flatnonzero(frequencies > 1).astype(np.int32)
        kept = np.sort(seen[np.argsort(-frequencies[seen], kind="stable")[:most]])
        return cls(buckets=kept, frequencies=frequencies[kept], texts=len(sample))

    @cached_property
    def _weights(self) -> Any:
        """Inverse document frequencies, and last that of an n-gram beyond the vocabulary."""
        return (1 + np.log((1 + self.texts) / (1 + np.append(self.frequencies, 1)))).astype(
            np.float32
        )

    def _tf_idf(self, texts: Sequence[str]) -> sparse.csr_array:
        (rows, buckets, counts), size = _counts(texts), len(self.buckets)
        columns = np.searchsorted(self.buckets, buckets).astype(np.int32)
        columns[np.append(self.buckets, np.int32(-1))[columns] != buckets] = size
        values = (1 + np.log(counts, dtype=np.float32)) * self._weights[columns]
        # Unknown n-grams count towards the length, so that an unfamiliar text says less.
        part = 2 * rows + (buckets >= _BUCKETS // 2)
        values *= np.sqrt(_SHARES[part % 2] / np.bincount(part, values**2)[part])
        known = columns < size
        starts = np.searchsorted(rows[known], np.arange(len(texts) + 1)).astype(np.int32)
        return sparse.csr_array((values[known], columns[known], starts), (len(texts), size))

    def tf_idf(self, texts: Texts) -> sparse.csr_array:
        """Texts by n-grams."""
        different, places = distinct(texts)
        found = sparse.vstack(in_parallel(self._tf_idf, _batches(different)), "csr")
        return found if len(different) == len(texts) else found[places]

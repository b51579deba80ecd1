"""Near-identical texts, such as one firm's deals, which would teach each other across folds.

Candidates are neighbours in a few sort orders (Hernández and Stolfo 1995), and are compared by the
cosine of their n-grams.
"""

from collections import Counter

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from segfill_models.base import Floats, Integers
from segfill_models.text.cleaning import Texts
from segfill_models.text.ngrams import Vocabulary, words_in

_THRESHOLDS = np.arange(0.9, 0.39, -0.05)
_SAMPLE = 600
_VOCABULARY_ROWS = 50_000
_PAIRS_AT_ONCE = 20_000


def _orders(texts: Texts) -> list[Integers]:
    """By their beginnings, their endings, and their rarest words."""
    counts = Counter(word for text in texts for word in set(words_in(text)))

    def rarest(text: str) -> str:
        shared = sorted((counts[word], word) for word in words_in(text) if counts[word] > 1)
        return " ".join(word for _, word in shared[:3])

    forwards = pl.Series(texts.tolist(), dtype=pl.String)
    keys = [forwards, forwards.str.reverse(), pl.Series(map(rarest, texts), dtype=pl.String)]
    return [np.argsort(key.rank("dense").to_numpy(), kind="stable") for key in keys]


def _cosines(vocabulary: Vocabulary, texts: Texts, ones: Integers, others: Integers) -> Floats:
    found = [np.zeros(0)]
    for start in range(0, len(ones), _PAIRS_AT_ONCE):
        pair = [rows[start : start + _PAIRS_AT_ONCE] for rows in (ones, others)]
        both = vocabulary.tf_idf(texts[np.concatenate(pair)])
        size, lengths = len(pair[0]), np.sqrt(both.power(2).sum(axis=1)) + 1e-9
        found.append((both[:size] * both[size:]).sum(axis=1) / (lengths[:size] * lengths[size:]))
    return np.concatenate(found)


def _nearest_labelled(orders: list[Integers], labelled: int, rows: Integers) -> Integers:
    """Candidates by rows: the labelled rows just before and after each. -1 is none."""
    found = []
    for order in orders:
        places, own = np.flatnonzero(order < labelled), np.argsort(order)[rows]
        padded = np.append(order[places], -1)
        found += [
            padded[np.searchsorted(places, own) - 1],
            padded[np.searchsorted(places, own, "right")],
        ]
    return np.array(found)


def with_twins(
    units: Integers, labels: Integers, labelled: Texts, blank: Texts, rng: np.random.Generator
) -> Integers | None:
    """Joins the units of labelled twins, as far as blank rows have fewer labelled twins.

    Both sets of texts are in random order. Gives None if there is no such difference.
    """
    size, texts = len(labelled), np.concatenate([labelled, blank[:_SAMPLE]])
    if not len(blank):
        return None
    orders = _orders(texts)
    vocabulary = Vocabulary.learn(np.append(labelled[:_VOCABULARY_ROWS], blank[:_SAMPLE]), 1 << 20)

    def share_with_twin(rows: Integers) -> Floats:
        others = _nearest_labelled(orders, size, rows)
        found = _cosines(vocabulary, texts, np.resize(rows, others.size), others.ravel())
        closest = (found.reshape(others.shape) * (others >= 0)).max(axis=0)
        return np.asarray((closest[:, None] >= _THRESHOLDS).mean(axis=0))

    samples = np.arange(size)[:_SAMPLE], np.arange(size, len(texts))
    ours, theirs = map(share_with_twin, samples)
    best = int((ours - theirs).argmax())
    if (ours - theirs)[best] < 3 * np.sqrt(sum(0.25 / len(sample) for sample in samples)):
        return None

    ranked = [order[order < size] for order in orders]
    ones, others = np.hstack([[order[:-1], order[1:]] for order in ranked])
    alike = labels[ones] == labels[others]  # Twins that disagree flatter nothing.
    alike[alike] = _cosines(vocabulary, texts, ones[alike], others[alike]) >= _THRESHOLDS[best]
    twins = _components(ones[alike], others[alike], size)
    # What most of a segment's rows share is its vocabulary, and no one firm's name.
    joined = np.bincount(twins)[twins] <= np.maximum(np.bincount(labels)[labels] / 2, 20)
    joined &= (rng.random(size) * ours[best] >= theirs[best])[twins]
    rows, unit = np.flatnonzero(joined), np.unique(units, return_inverse=True)[1]
    return _components(unit[rows], size + twins[rows], 2 * size)[unit]


def _components(ones: Integers, others: Integers, size: int) -> Integers:
    links = sparse.coo_array((np.ones(len(ones)), (ones, others)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1])

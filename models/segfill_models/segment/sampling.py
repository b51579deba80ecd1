"""Labels drawn from their probabilities."""

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.bins import sum_by
from segfill_models.segment.scorer import normalised


def invert(probabilities: Floats, rows: Integers, uniforms: Floats) -> Integers:
    """The segment at each uniform's place in its row's cumulative probabilities."""
    segments = probabilities.shape[1]
    cumulative = normalised(probabilities.astype(float)).cumsum()
    found = np.searchsorted(cumulative, rows + uniforms, "right") - rows * segments
    return np.asarray(np.clip(found, 0, segments - 1))


def draw_labels(
    probabilities: Floats, groups: Integers, cohesion: Floats, count: int, rng: np.random.Generator
) -> Integers:
    """Rows by draws. Two rows of one group take the group's own label with chance `cohesion`."""
    shape = (len(probabilities), count)
    own = invert(probabilities, np.arange(shape[0])[:, None], rng.random(shape))
    if not cohesion.any():
        return own
    names, member = np.unique(groups, return_inverse=True)
    pooled = sum_by(member, probabilities, len(names))
    shared = invert(pooled, np.arange(len(names))[:, None], rng.random((len(names), count)))
    return np.where(rng.random(shape) < np.sqrt(cohesion)[:, None], shared[member], own)


def expected_labels(probabilities: Floats, groups: Integers, cohesion: Floats) -> Floats:
    """The chance of each label under `draw_labels`."""
    names, member = np.unique(groups, return_inverse=True)
    pooled = normalised(sum_by(member, probabilities, len(names)))[member]
    return np.asarray(probabilities + np.sqrt(cohesion)[:, None] * (pooled - probabilities))

"""Grows the trees with scikit-learn and keeps them as plain arrays."""

import numpy as np
from sklearn.tree import ExtraTreeClassifier

from segfill_models.base import Floats, Integers
from segfill_models.inference.padding import pad
from segfill_models.segment.stacking.counts import Counts, with_prior
from segfill_models.segment.stacking.learners.forest.model import (
    GRID,
    LEAF,
    Forest,
    Grove,
    Orderings,
    Trees,
)
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.threads import in_parallel

_TREES = 20
_NEIGHBOURHOOD = 24  # Rows.
_MOST_ROWS = 20_000  # For one tree.
_MOST_CELLS = 8_000_000  # Rows times segments, since a growing tree holds every node's counts.
_MOST_ORDERS = 3


def _orderings(training: Training, fold: int) -> Orderings:
    """Levels ranked along the leading principal components of their mix of segments."""
    rows, rates = training.outside(fold), training.base_rates[fold]
    columns, places = [], []
    for j, category in enumerate(training.inputs.categories):
        levels = len(category.levels)
        tally = Counts.tally(
            training.rows.encoded.codes[j, rows], training.labels[rows], levels + 1
        )
        counts = tally.summed(np.arange(levels + 1)[:, None], training.segments)
        mixes, sizes = (with_prior(counts, rates, 10) - rates) / rates**0.25, counts.sum(axis=1)
        common = np.argsort(-sizes, kind="stable")[:300]
        axes = np.linalg.svd(mixes[common] * np.sqrt(sizes[common, None]), full_matrices=False)[2]
        for axis in axes[: min(_MOST_ORDERS, len(rates) - 1, max(levels.bit_length() - 1, 1))]:
            order = np.argsort(mixes @ axis, kind="stable")
            middles = (sizes[order] + 1).cumsum() - (sizes[order] + 1) / 2
            columns.append(j)
            places.append((middles / (sizes + 1).sum() * GRID)[np.argsort(order)])
    return Orderings(
        columns=np.array(columns, np.int32),
        starts=np.cumsum([0, *map(len, places)])[:-1],
        places=np.concatenate([[], *places]).astype(np.int16),
    )


def _grow(grid: Floats, labels: Integers, seed: int) -> Trees:
    grower = ExtraTreeClassifier(max_features=0.5, random_state=seed)
    tree = grower.fit(grid, labels, check_input=False).tree_
    nodes, split = np.arange(tree.node_count), tree.children_left > 0
    parent = np.zeros_like(nodes)
    parent[tree.children_left[split]] = parent[tree.children_right[split]] = nodes[split]
    wide = np.where(tree.n_node_samples < _NEIGHBOURHOOD, parent, nodes)
    for _ in range(_NEIGHBOURHOOD.bit_length()):  # Each pass doubles how far a node can climb.
        wide = wide[wide]
    leaves = nodes[~split]
    neighbourhoods, which = np.unique(wide[leaves], return_inverse=True)
    shares = tree.value[np.concatenate([leaves, neighbourhoods]), 0]
    cells, classes = np.divmod(np.flatnonzero(shares > 0), shares.shape[1])
    values = shares[cells, classes].astype(np.float16)
    return Trees(
        roots=np.zeros(1, np.int32),
        column=np.maximum(tree.feature, 0).astype(np.uint16),
        threshold=np.where(split, np.floor(tree.threshold), LEAF).astype(np.int16),
        right=np.where(split, tree.children_right - nodes, np.cumsum(~split) - 1).astype(np.int32),
        wider=pad(len(leaves) + which - np.arange(len(leaves)), len(shares)).astype(np.uint16),
        shares=Counts.from_entries(cells, grower.classes_[classes], values, len(shares)),
    )


def train(training: Training, folds: range) -> Forest:
    def grove(fold: int) -> Grove:
        orderings, outside = _orderings(training, fold), training.outside(fold)
        size = min(_MOST_ROWS, _MOST_CELLS // training.segments, len(outside))
        outside = outside[: size * _TREES]
        grid = orderings.grid(training.rows[outside]).astype(np.float32)

        def tree(number: int) -> Trees:
            rng = training.rng(fold, number)
            rows = slice(None) if size == len(grid) else rng.choice(len(grid), size, replace=False)
            return _grow(grid[rows], training.labels[outside[rows]], int(rng.integers(2**31)))

        return Grove(orderings=orderings, trees=Trees.stack(in_parallel(tree, range(_TREES))))

    return Forest(
        outputs=["forest_near", "forest_wide"], fold_models=[grove(fold) for fold in folds]
    )

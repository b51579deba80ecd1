"""What every learner is given, and the loop that decides when to stop."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.columns.encoding import Inputs
from segfill_models.segment.stacking.features import Features
from segfill_models.text.cleaning import Texts
from segfill_models.text.encoder import Embeddings

T = TypeVar("T")

_VALIDATION_ROWS = 8000  # Over all the folds being fitted.
_WIDE = 20  # Number columns.


@dataclass(frozen=True)
class Training:
    """The labelled rows, in random order."""

    inputs: Inputs
    rows: Features
    labels: Integers
    segment_names: list[str]
    units: Integers
    """Rows with the same number are held out together."""
    fold: Integers
    """Each row's fold. Rows of no fold, which are never held out, have -1."""
    seed: int
    blank_texts: Texts
    """Those of the unlabelled rows, in random order."""
    embeddings: Embeddings | None = None

    @property
    def segments(self) -> int:
        return len(self.segment_names)

    @property
    def names(self) -> list[str]:
        return self.inputs.row_names

    @property
    def is_wide(self) -> bool:
        return len(self.rows.ranks) >= _WIDE

    @cached_property
    def folds(self) -> range:
        return range(self.fold.max() + 1)

    @cached_property
    def base_rates(self) -> Floats:
        """Folds by segments, from the rows outside each fold."""
        counts = [
            np.bincount(self.labels[self.fold != fold], minlength=self.segments) + 0.5
            for fold in self.folds
        ]
        return np.asarray(counts / np.sum(counts, axis=1, keepdims=True), np.float32)

    def outside(self, fold: int) -> Integers:
        return np.flatnonzero(self.fold != fold)

    def validation(self, fold: int, folds: range) -> Integers:
        return np.flatnonzero(self.fold == fold)[: _VALIDATION_ROWS // len(folds)]

    def sample(self, size: int) -> "Training":
        """So many rows to learn from, and one fold to score them by."""
        rows = np.union1d(self.outside(0)[:size], self.validation(0, range(2)))
        labels, units, fold = self.labels[rows], self.units[rows], np.where(self.fold[rows], -1, 0)
        return replace(self, rows=self.rows[rows], labels=labels, units=units, fold=fold)

    def rng(self, fold: int, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, fold, stream])


def best_stage(runs: list[Iterator[tuple[float, T]]], most: int, patience: int) -> list[T]:
    """Advances each fold's run in step, and returns what they yielded where their loss was least.

    One stopping point for all folds takes almost nothing from any one held-out row.
    """
    best: list[T] = []
    least, found = np.inf, 0
    with ExitStack() as stack:
        # Each run keeps to one thread, since LightGBM holds its log level there.
        threads = [stack.enter_context(ThreadPoolExecutor(1)) for _ in runs]
        for stage in range(most):
            steps = [thread.submit(run.__next__) for thread, run in zip(threads, runs, strict=True)]
            losses, states = zip(*(step.result() for step in steps), strict=True)
            if not best or sum(losses) < least * (1 - 5e-4) - 1e-4:
                best, least, found = list(states), sum(losses), stage
            elif stage >= found + patience + found // 10:
                break
    return best

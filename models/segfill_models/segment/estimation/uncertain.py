"""Estimates that carry their replicates, so that sums and ratios of them keep honest intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segfill_models.base import Estimate, Floats
from segfill_models.inference.draws import estimates

REPLICATES = 400


@dataclass(frozen=True)
class Uncertain:
    estimate: Floats
    replicates: Floats
    """Along an extra last axis."""

    def __getitem__(self, index: int | tuple[slice | int, ...]) -> Self:
        return type(self)(self.estimate[index], self.replicates[index])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.estimate + other.estimate, self.replicates + other.replicates)

    @property
    def ends(self) -> Floats:
        """Of the 95% interval. One more replicate is as likely to fall in each of the gaps that
        these leave, so the tenth of 400 cuts off 2.5%; the usual quantile cuts off more."""
        ranked, tail = np.sort(self.replicates), round(0.025 * (REPLICATES + 1))
        return np.stack([ranked[..., tail - 1], ranked[..., -tail]])

    def estimates(self) -> list[Estimate]:
        return estimates(self.estimate.ravel(), self.ends.reshape(2, -1))

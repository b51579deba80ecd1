"""The interface of a base learner."""

from typing import Any, ClassVar, Self

from segfill_models.base import Floats
from segfill_models.records import Record
from segfill_models.segment.stacking.features import Features


class BaseLearner(Record):
    """One model for each fold, fitted without that fold's labels."""

    floor: ClassVar[float] = 0.003
    """How much of the base rate to mix in, so that no learner can veto a segment."""
    droppable: ClassVar[bool] = True
    """Whether a fit goes without it if it hardly lowers the log loss."""
    least_gain: ClassVar[float] = 0
    """How much log loss it must save, however near zero that loss is."""

    outputs: list[str]
    """Names of the sets of probabilities that it gives; each gets a weight in the stack."""
    fold_models: list[Any]

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        """Folds by outputs by rows by segments."""
        raise NotImplementedError

    def condensed(self) -> Self:
        """What to keep, once the out-of-fold rows have been scored."""
        return self

    def joined(self, other: Self) -> Self:
        return self.changed(fold_models=self.fold_models + other.fold_models)

"""The interface of a source of evidence."""

from typing import Any, ClassVar, Self

from segfill_models.base import Floats
from segfill_models.records import Record
from segfill_models.segment.stacking.features import Features


class BaseSource(Record):
    """One model for each fold, fitted without that fold's labels."""

    floor: ClassVar[float] = 0.003
    """How much of the base rate to mix in, so that no source can veto a segment."""

    channels: list[str]
    """Names of the opinions that it gives; each gets a weight in the pool."""
    members: list[Any]

    def probabilities(self, rows: Features, members: range, segments: int) -> Floats:
        """Members by channels by rows by segments."""
        raise NotImplementedError

    def price(self, segments: int) -> float:
        """The share of the log loss that it must save to be worth its time and space."""
        return 0.002

    def joined(self, other: Self) -> Self:
        return type(self)(**{**dict(self), "members": self.members + other.members})

"""The correlation in a whole population, from the correlation among those selected from it."""

import math
from statistics import NormalDist
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from segfill_models.records import Record


class SelectionQuery(Record):
    """A correlation seen after selecting on one of its two variables, and how hard that cut was."""

    model_config = ConfigDict(allow_inf_nan=False)

    correlation: float = Field(ge=-1, le=1)
    """The correlation among those selected."""
    variance_ratio: float | None = Field(None, gt=0)
    """Variance of the selecting variable among those selected, over its variance among all."""
    pass_rate: float | None = Field(None, gt=0, le=1)
    """Share selected, from one end of a normal variable. Give this or `variance_ratio`."""

    @model_validator(mode="after")
    def _require_one_measure(self) -> Self:
        if (self.variance_ratio is None) == (self.pass_rate is None):
            raise ValueError("Give exactly one of `variance_ratio` and `pass_rate`.")
        return self


class SelectionCorrection(Record):
    """The correlation with the effect of selection removed."""

    correlation: float
    """The correlation in the whole population."""
    selected_correlation: float
    variance_ratio: float
    """The ratio that was given, or the one that the pass rate implies."""


def _variance_of_tail(pass_rate: float) -> float:
    """Variance of a standard normal variable within its top `pass_rate`."""
    if pass_rate == 1:
        return 1.0
    cut = -NormalDist().inv_cdf(pass_rate)
    # In logs, since the density and the rate underflow together.
    mean = math.exp(-(cut**2) / 2 - math.log(pass_rate)) / math.sqrt(2 * math.pi)
    return 1 + cut * mean - mean**2


def correct_for_selection(query: SelectionQuery) -> SelectionCorrection:
    """Pearson's (1903) correction for range restriction, which is Thorndike's case 2.

    r = r' / sqrt((1 - k2) r'^2 + k2), for a selected correlation r' and variance ratio k2.
    """
    ratio = query.variance_ratio or _variance_of_tail(query.pass_rate or 1)
    selected = query.correlation
    return SelectionCorrection(
        correlation=selected / math.sqrt(selected**2 + ratio * (1 - selected**2)),
        selected_correlation=selected,
        variance_ratio=ratio,
    )

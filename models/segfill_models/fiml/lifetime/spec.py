"""The request for a lifetime fit."""

from typing import Literal, Self

import polars as pl
from pydantic import ConfigDict, model_validator

from segfill_models.base import BaseSpec
from segfill_models.errors import SpecError
from segfill_models.fiml.lifetime.covariates import read_covariates, usable_rows
from segfill_models.fiml.lifetime.spans import Spans, from_bounds, from_events

Distribution = Literal["exponential", "weibull", "lognormal"]


class LifetimeSpec(BaseSpec):
    """Time to an event, such as closing or churn, counting the rows that are still open."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    column_fields = ("time", "event", "lower", "upper", "covariates")

    kind: Literal["lifetime"]
    time: str | None = None
    """How long each row lasted, or has lasted so far. Goes with `event`."""
    event: str | None = None
    """Whether the lifetime ended: 1/0, yes/no or true/false."""
    event_labels: list[str] = []
    """The values of `event` that mean "ended", such as `Won`. Every other row is then open."""
    lower: str | None = None
    """In place of `time` and `event`: the last time known to be open; blank if there is none."""
    upper: str | None = None
    """The first time known to have ended; blank if the row is still open."""
    distribution: Distribution = "weibull"
    covariates: list[str] = []
    """Numeric, date or categorical columns that stretch or shrink the lifetime."""

    @model_validator(mode="after")
    def _require_one_pair(self) -> Self:
        given = [column is not None for column in (self.time, self.event, self.lower, self.upper)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("Give either `time` and `event`, or `lower` and `upper`.")
        return self

    def spans(self, frame: pl.DataFrame) -> Spans:
        first, second = (frame[name] for name in self._time_columns())
        if self.time is None:
            return from_bounds(first, second)
        return from_events(first, second, self.event_labels)

    def _time_columns(self) -> list[str]:
        return list(self._named_by(("time", "event", "lower", "upper")))

    def check(self, frame: pl.DataFrame) -> None:
        first, second = self._time_columns()
        start_field, end_field = ("lower", "upper") if self.time is None else ("time", "event")
        if self.time is not None and first == second:
            raise SpecError("`time` and `event` must be different columns.", "event")
        if both := [name for name in (first, second) if name in self.covariates]:
            raise SpecError(
                f"{both[0]!r} describes the lifetime, so it cannot be a covariate.", "covariates"
            )
        spans = self.spans(frame)
        if not spans.informative.any():
            raise SpecError(f"No row has a usable time in {first!r}.", start_field)
        if not spans.ended.any():
            raise SpecError(
                f"There are no events: by {second!r}, every row with a time is still open. "
                "At least one lifetime must have ended.",
                end_field,
            )
        if not (spans.lower > 0).any():
            raise SpecError(f"Column {first!r} has no time above zero.", start_field)
        used = spans[usable_rows(spans, read_covariates(frame, self.covariates))]
        if not (used.ended.any() and (used.lower > 0).any()):
            raise SpecError(
                "No events are left once rows with a blank numeric covariate are left out. "
                "Drop the covariates that are mostly blank.",
                "covariates",
            )

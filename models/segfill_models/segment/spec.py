"""Specs of the two kinds that recover a missing label."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self, get_args

import numpy as np
import polars as pl
from pydantic import ConfigDict, Field, field_validator

from segfill_models.base import BaseSpec, Booleans, Floats
from segfill_models.columns.labels import LabelRule
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.provenance import added_columns
from segfill_models.columns.spelling import find_column, label_key
from segfill_models.columns.values import as_text, first_repeat, is_date
from segfill_models.errors import SpecError
from segfill_models.records import Record
from segfill_models.segment.spot_checks.sample import SAMPLE_COLUMN, Sample

Assumption = Literal["at_random", "by_segment"]
Missingness = Literal["either", Assumption]
Positive = Annotated[float, Field(ge=1e-3, le=1e3)]

ASSUMPTIONS: tuple[Assumption, ...] = get_args(Assumption)


def assumptions_of(missingness: Missingness) -> tuple[Assumption, ...]:
    """Those under which every promise must hold."""
    return ASSUMPTIONS if missingness == "either" else (missingness,)


def assumption_behind(odds: Floats | None) -> Assumption:
    return "at_random" if odds is None else "by_segment"


class LabelledSince(Record):
    """The day on which the labels took their present meaning."""

    column: str
    """A column of dates, such as when the label was set."""
    date: datetime.date


class Priors(Record):
    """Priors of the regression. They hold on standardised data, so units do not matter."""

    concentration: tuple[Positive, Positive] = (1, 1)
    """Shape and rate of the Gamma prior on each segment's Dirichlet concentration."""
    coef_scale: tuple[Positive, Positive] = (5, 5)
    """Shape and rate of the inverse Gamma prior on the scale of the numeric coefficients."""
    effect_scale: tuple[Positive, Positive] = (5, 5)
    """Shape and rate of the inverse Gamma prior on the scale of each segment's effect."""
    level_scale: Positive = 1
    """Scale of the half-normal prior on the spread of a categorical covariate's levels."""
    intercept_sd: Positive = 10
    """Standard deviation of the normal prior on the intercept."""
    sigma_scale: Positive = 2
    """Scale of the half-normal prior on the residual standard deviation."""


class LabelSpec(BaseSpec):
    """The fields that both segment kinds share."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    amount_fields = ("outcome",)

    segment: str
    """The label column."""
    id_column: str | None = None
    """A column of unique ids, returned with each imputed record."""
    truth: str | None = None
    """A column of true labels to score the imputed rows against. No fit reads it."""
    missing_labels: list[str] = []
    """Further labels that mean "missing", such as `0`."""
    keep_labels: list[str] = []
    """Placeholders, such as `unknown`, that are real labels in this table."""
    label_map: dict[str, str] = {}
    """Labels that count as another, as in `{"MM": "Mid-Market"}`. Recorded cells stay as typed."""
    missingness: Missingness = "either"
    """Why labels are missing: `at_random` given the other columns, or `by_segment`. With `either`,
    every promise holds under both."""
    labelled_since: LabelledSince | None = None
    """Earlier labels are kept in the table, but not learned from."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same data, spec and seed give the same result."""

    @field_validator("label_map")
    @classmethod
    def _leads_to_one_label(cls, label_map: dict[str, str]) -> dict[str, str]:
        targets = {label_key(label): label_key(other) for label, other in label_map.items()}
        for label, other in label_map.items():
            if not targets[label_key(label)] == targets.get(key := label_key(other), key) == key:
                raise ValueError(f"{label!r} must lead to one label, which is not mapped on")
        return label_map

    @property
    def label_rule(self) -> LabelRule:
        return LabelRule(self.segment, self.missing_labels, self.keep_labels, self.label_map)

    @property
    def label_column(self) -> str:
        return self.segment

    def ids(self, frame: pl.DataFrame) -> pl.Series | None:
        """New records need not have the id column."""
        present = self.id_column is not None and self.id_column in frame
        return as_text(frame.get_column(str(self.id_column))) if present else None

    def outdated(self, frame: pl.DataFrame) -> Booleans:
        """Rows whose label is not known to be recent. An answer to a spot check always is."""
        if (since := self.labelled_since) is None:
            return np.zeros(len(frame), bool)
        recent = (frame[since.column].dt.date() >= since.date).fill_null(False).to_numpy()
        checks, known = Sample.of(frame), self.label_rule.recode(frame).known
        return np.asarray(known & ~(recent | checks.answered | checks.drawn))

    def to_learn_from(self, table: TypedFrame) -> TypedFrame:
        if self.labelled_since is None:
            return table
        return replace(table, frame=table.frame.filter(~self.outdated(table.frame)))

    def resolve(self, available: Sequence[str]) -> Self:
        resolved, since = super().resolve(available), self.labelled_since
        if since is not None:
            since = since.changed(column=find_column(since.column, available, "labelled_since"))
        return resolved.model_copy(update={"labelled_since": since})

    def identified_by(self, id_column: str | None) -> Self:
        return self.model_copy(update={"id_column": self.id_column or id_column})

    def output_shape(self, frame: pl.DataFrame) -> tuple[int, int]:
        labels = self.label_rule.recode(frame)
        return int((~labels.known).sum()), len(labels.segments)

    def needed_columns(self, available: Sequence[str]) -> list[str]:
        named = super().needed_columns(available)
        marks = [mark for column in named for mark in added_columns(column, available)]
        others = {SAMPLE_COLUMN, self.labelled_since and self.labelled_since.column}
        return list(dict.fromkeys(named + marks + [name for name in available if name in others]))

    def _check_roles(self, frame: pl.DataFrame, outcome: str | None, inputs: list[str]) -> None:
        roles = {"label": self.segment, "truth": self.truth, "id": self.id_column}
        for role, column in roles.items():
            if column is not None and column in [outcome, *inputs]:
                raise SpecError(f"{column!r} is the {role} column, so it cannot also be an input.")
        if self.truth == self.segment:
            raise SpecError("The truth column cannot be the label column.", "truth")
        if self.id_column is not None:
            _check_ids(frame[self.id_column])
        known = self.label_rule.read(frame).known
        if self.labelled_since is not None:
            known = known & self._check_recent(frame, self.labelled_since)
        if outcome is not None:
            _check_outcome(frame[outcome].filter(known))

    def _check_recent(self, frame: pl.DataFrame, since: LabelledSince) -> Booleans:
        if not is_date(frame[since.column]):
            raise SpecError(f"Column {since.column!r} does not hold dates.", "labelled_since")
        recent = ~self.outdated(frame)
        if len(self.label_rule.recode(frame.filter(recent)).segments) < 2:
            raise SpecError(
                f"Fewer than two segments have a label with {since.column!r} on or after "
                f"{since.date}. Choose an earlier date.",
                "labelled_since",
            )
        return recent


def _check_ids(ids: pl.Series) -> None:
    if rows := first_repeat(ids):
        raise SpecError(
            f"Column {ids.name!r} has the same id in rows {rows[0]} and {rows[1]}. "
            "Ids must be unique.",
            "id_column",
        )


def _check_outcome(labelled: pl.Series) -> None:
    if not labelled.dtype.is_numeric():
        raise SpecError(f"The outcome {labelled.name!r} must be a column of numbers.", "outcome")
    values = labelled.filter(labelled.cast(pl.Float64).is_finite())
    if values.min() == values.max():
        raise SpecError(
            f"The outcome {labelled.name!r} needs at least two different values among the "
            "labelled rows.",
            "outcome",
        )


class RegressionSpec(LabelSpec):
    """A linear regression in which each segment shifts the outcome; missing labels are latent."""

    column_fields = ("segment", "id_column", "truth", "outcome", "covariates")
    text_fields = ("segment", "id_column", "truth")

    kind: Literal["segment_regression"]
    outcome: str
    """The numeric column that the segments shift."""
    covariates: list[str] = []
    """Numeric, date or categorical columns that also explain the outcome."""
    priors: Priors = Priors()

    def check(self, frame: pl.DataFrame) -> None:
        if self.outcome in self.covariates:
            raise SpecError(f"The outcome {self.outcome!r} cannot be a covariate.", "covariates")
        self._check_roles(frame, self.outcome, self.covariates)


class SegmentSpec(LabelSpec):
    """Recovers labels from every usable column. Name the label column and nothing else."""

    column_fields = ("segment", "id_column", "truth", "outcome", "predictors", "exclude", "group")
    text_fields = ("segment", "id_column", "truth", "group")

    kind: Literal["segment"]
    predictors: list[str] | None = None
    """The only columns to learn from. By default, every usable one."""
    exclude: list[str] = []
    """Columns not to learn from."""
    outcome: str | None = None
    """A numeric column that the segments shift. It lets unlabelled rows inform the fit."""
    group: str | None = None
    """A column, such as the account, whose rows tend to share a label. By default it is found."""

    def needed_columns(self, available: Sequence[str]) -> list[str]:
        return list(available) if self.predictors is None else super().needed_columns(available)

    def check(self, frame: pl.DataFrame) -> None:
        inputs = [*(self.predictors or []), *([self.group] if self.group else [])]
        self._check_roles(frame, self.outcome, inputs)

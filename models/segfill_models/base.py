"""What every kind of model provides: a spec, a summary and a fitted half."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from segfill_models.columns.spelling import find_column
from segfill_models.errors import SpecError
from segfill_models.records import Record

if TYPE_CHECKING:
    from segfill_models.kinds import Model
    from segfill_models.segment.predictions import Predictions
    from segfill_models.text.encoder import Embeddings

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]

Progress = Callable[[float, str], None]
"""Receives the share of the work that is done and the name of the current stage."""


class BaseSpec(Record):
    """A request for a fit. Subclasses add a literal `kind` and say which fields name columns."""

    model_config = ConfigDict(allow_inf_nan=False)

    column_fields: ClassVar[tuple[str, ...]]
    text_fields: ClassVar[tuple[str, ...]] = ()
    """Fields whose columns hold labels or ids, and so stay text even where they look numeric."""
    amount_fields: ClassVar[tuple[str, ...]] = ()
    """Fields whose columns must be in one currency or unit."""

    def _named_by(self, fields: Sequence[str]) -> Iterator[str]:
        for name in fields:
            value = getattr(self, name)
            yield from [value] if isinstance(value, str) else value or []

    def text_columns(self) -> list[str]:
        return list(self._named_by(self.text_fields))

    def amount_columns(self) -> list[str]:
        return list(self._named_by(self.amount_fields))

    @property
    def label_column(self) -> str | None:
        """The column whose labels a fit recovers, if the kind does that."""
        return None

    def identified_by(self, id_column: str | None) -> Self:
        """This spec with the table's own id column, unless it names one or has no use for one."""
        return self

    def output_shape(self, frame: pl.DataFrame) -> tuple[int, int]:
        """The rows and the segments for which a fit would give probabilities."""
        return 0, 0

    def needed_columns(self, available: Sequence[str]) -> list[str]:
        """The columns that a fit reads, so that a caller can skip loading the rest."""
        named = set(self._named_by(self.column_fields))
        return [column for column in available if column in named]

    def resolve(self, available: Sequence[str]) -> Self:
        """This spec with each column spelled as the table spells it; refuses unknown columns."""
        found: dict[str, str | list[str]] = {}
        for name in self.column_fields:
            value = getattr(self, name)
            if isinstance(value, str):
                found[name] = find_column(value, available, name)
            elif value:
                found[name] = list(dict.fromkeys(find_column(v, available, name) for v in value))
        return self.model_copy(update=found)

    def check(self, frame: pl.DataFrame) -> None:
        """Raises `SpecError` if this resolved spec cannot work. Quick, and free of JAX."""
        raise NotImplementedError


class Estimate(Record):
    """A value with its 95% interval."""

    estimate: float
    lower: float
    upper: float


class Parameter(Record):
    """A named quantity in the user's units. Numbers that the data cannot give are null."""

    name: str
    estimate: float | None
    sd: float | None = None
    lower: float | None = None
    """Lower end of the 95% interval."""
    upper: float | None = None
    """Upper end of the 95% interval."""


class HypothesisTest(Record):
    """A chi-square test."""

    name: str
    statistic: float | None
    df: int
    p: float | None


class Diagnostics(Record):
    """How the numerical fit went."""

    converged: bool
    method: str
    iterations: int
    pareto_k: float | None = None
    """Tail index of the importance ratios of a variational fit. Below 0.7 is good; it runs high
    when there are many parameters, so it is advice and not a gate."""


class Summary(Record):
    """What a fit found. Each kind adds its own sections in a subclass."""

    parameters: list[Parameter]
    log_likelihood: float | None
    tests: list[HypothesisTest] = []
    diagnostics: Diagnostics
    notes: list[str] = []


class FillOptions(Record):
    """Which label each gap gets, and which gaps stay empty."""

    min_confidence: float | None = Field(None, ge=0, le=1)
    """Leave rows below this confidence empty."""
    min_precision: float | None = Field(None, ge=0, le=1)
    """Fill as many rows as can be filled while the precision's lower bound stays above this."""
    draw: int | None = Field(None, ge=0, lt=2**31)
    """Fill with this reproducible draw of the labels, in place of the most probable ones."""
    reasons: bool = False
    """Add a column with one sentence on why each gap has its suggested label."""


@dataclass(frozen=True)
class Filling:
    """What a model adds to the table that it was given."""

    added: pl.DataFrame
    """New columns, with a value or null for every row."""
    gaps: dict[str, tuple[Integers, pl.Series]] = field(default_factory=dict)
    """For each of the user's columns, the rows to overwrite and their values; null clears."""
    markers: list[str] = field(default_factory=list)
    """Text that means "missing", such as `unknown`. A gap that is left unfilled keeps it."""


class Skill(Record):
    """How much a segment fit learned, and from how many labels."""

    estimate: float
    se: float
    labelled: int


class Fitted(Record):
    """The fitted half of a model: frozen arrays and text, used without JAX."""

    summary: Summary

    @property
    def documents(self) -> dict[str, Record]:
        """What a client can read about the fit without loading the model."""
        return {"summary": self.summary}

    @property
    def skill(self) -> Skill | None:
        """By which refits are compared, if the kind has one."""
        return None

    @property
    def embeddings(self) -> "Embeddings | None":
        """The vectors of its table's texts, which a refit need not compute again."""
        return None

    def on(self, frame: pl.DataFrame, imputed: "Predictions | None" = None) -> "ModelOnTable":
        """`imputed` spares scoring the frame's blank rows, if the caller has kept their scores."""
        return ModelOnTable(cast("Model", self), frame)

    def fill(self, frame: pl.DataFrame) -> Filling:
        """Estimates for the gaps in a table. Raises `SpecError` if the kind has none to give."""
        raise NotImplementedError


@dataclass(frozen=True)
class ModelOnTable:
    """A fitted model together with a table: its own, or a later version."""

    model: "Model"
    frame: pl.DataFrame

    @property
    def imputed(self) -> "Predictions | None":
        """The scores of the rows whose label is missing, if the kind recovers labels."""
        return None

    def fill(self, options: FillOptions | None = None) -> Filling:
        if options not in (None, FillOptions()):
            raise SpecError(
                "`min_confidence`, `min_precision`, `draw` and `reasons` apply only to fits of "
                "labels."
            )
        return self.model.fill(self.frame)

    def changes_since(self, before: "ModelOnTable", written_back: pl.Series) -> Record | None:
        """How this differs from an earlier fit, if the two can be compared."""
        return None

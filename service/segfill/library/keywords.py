"""The keyword arguments that the library and the client share, and where each belongs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict

from segfill.tables import ReadOptions
from segfill.tables.options import ColumnType, DecimalMark, Separator
from segfill_models import Spec, parse_spec
from segfill_models.base import BaseSpec, FillOptions
from segfill_models.columns.spelling import nearest_hint
from segfill_models.segment.spec import Missingness

AnySpec = BaseSpec | Mapping[str, Any]

_LIKELIER_RIGHT = 0.5


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`."""

    sheet: str | None
    charset: str | None
    separator: Separator | None
    header_line: int | None
    pad_short_rows: bool
    fill_down: Sequence[str]
    missing: Sequence[str]
    types: Mapping[str, ColumnType]
    decimal: DecimalMark | None
    day_first: bool | None


class GapKeywords(TypedDict, total=False):
    """The fields of `FillOptions`."""

    min_confidence: float | None
    min_precision: float | None
    draw: int | None
    reasons: bool


class FitKeywords(ReadKeywords, GapKeywords, total=False):
    """What `fit` takes beside its spec."""


class FillKeywords(FitKeywords, total=False):
    """What `fill` takes: also the fields of `SegmentSpec`."""

    id_column: str | None
    truth: str | None
    missing_labels: Sequence[str]
    keep_labels: Sequence[str]
    label_map: Mapping[str, str]
    missingness: Missingness
    labelled_since: Mapping[str, Any] | None
    seed: int
    predictors: Sequence[str] | None
    exclude: Sequence[str]
    outcome: str | None
    group: str | None


class TotalsKeywords(TypedDict, total=False):
    """The fields of `TotalsQuery`, but for the column."""

    where: Sequence[str]
    by: str | Sequence[str]
    period: Literal["day", "week", "month", "quarter", "year"]
    fiscal_year_start: int


def _among(keywords: Mapping[str, object], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name in names}


def refuse_unknown(keywords: Mapping[str, object], shape: type) -> None:
    known = list(shape.__annotations__)
    for name in keywords:
        if name not in known:
            raise TypeError(f"There is no option {name!r}.{nearest_hint(name, known)}")


def read_options(keywords: Mapping[str, object]) -> ReadOptions:
    refuse_unknown(keywords, ReadKeywords)
    return ReadOptions.model_validate(keywords)


def fill_options(keywords: Mapping[str, object], spec: BaseSpec) -> FillOptions:
    """Unless told otherwise, only a label that is more likely right than wrong is written."""
    refuse_unknown(keywords, GapKeywords)
    options = FillOptions.model_validate(keywords)
    is_unsaid = {options.min_confidence, options.min_precision, options.draw} == {None}
    if spec.label_column and is_unsaid:
        return options.changed(min_confidence=_LIKELIER_RIGHT)
    return options


@dataclass(frozen=True)
class Job:
    """How to read a table, what to fit to it, and which gaps to fill."""

    reading: ReadOptions
    spec: Spec
    filling: FillOptions

    @classmethod
    def to_fit(cls, spec: AnySpec, keywords: Mapping[str, object]) -> Self:
        refuse_unknown(keywords, FitKeywords)
        parsed = parse_spec(spec)
        reading = read_options(_among(keywords, ReadOptions.model_fields))
        filling = fill_options(_among(keywords, FillOptions.model_fields), parsed)
        return cls(reading, parsed, filling)

    @classmethod
    def to_fill(cls, column: str, keywords: Mapping[str, object]) -> Self:
        refuse_unknown(keywords, FillKeywords)
        others = _among(keywords, FitKeywords.__annotations__)
        fields = _among(keywords, keywords.keys() - others.keys())
        return cls.to_fit({"kind": "segment", "segment": column, **fields}, others)

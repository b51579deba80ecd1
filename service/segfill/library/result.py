"""What `fill` and `fit` return, whether the fit ran here or on a server."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Unpack

import polars as pl

from segfill.library.files import check_output, format_of, write_whole
from segfill.library.inputs import AnyPath, AnyTable, Frame, Input
from segfill.library.keywords import GapKeywords, ReadKeywords, TotalsKeywords, fill_options
from segfill.tables import Format
from segfill.tables.totals import totals_table
from segfill_models import Spec
from segfill_models.base import FillOptions
from segfill_models.kinds import AnySummary
from segfill_models.segment.explanation.schemas import Explanation
from segfill_models.segment.schemas import Evaluation, Totals, TotalsQuery

_GUARDED = "Cells that got an apostrophe, so that no spreadsheet runs them: {:,}."


class FilledFile(NamedTuple):
    pieces: Iterable[bytes]
    notes: list[str]
    guarded: int


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """A fit to a table. Frames come back in the table's own kind, and else as Polars frames."""

    _input: Input
    _options: FillOptions
    spec: Spec
    """With its defaults filled in, and columns spelled as the table spells them."""
    notes: list[str]
    """What was skipped, merged or assumed in reading the table."""

    @property
    @abstractmethod
    def summary(self) -> AnySummary:
        """Parameters with 95% intervals, tests and diagnostics."""

    @property
    @abstractmethod
    def evaluation(self) -> Evaluation:
        """How far the labels can be trusted."""

    @cached_property
    def table(self) -> Frame:
        """The table, with its gaps filled and marked."""
        return self._filled_frame(self._options)

    def filled(self, **options: Unpack[GapKeywords]) -> Frame:
        """The table as other options would fill it, with no new fit."""
        return self._filled_frame(fill_options(options, self.spec))

    @cached_property
    def probabilities(self) -> Frame:
        """Of the rows with no label: `row, id, segment, confidence`, then `p[LABEL]` for each."""
        return self._input.alike(self._probabilities())

    @abstractmethod
    def predict(
        self, table: AnyTable, *, explain: bool = False, **options: Unpack[ReadKeywords]
    ) -> Frame:
        """The same columns for every row of another table; `explain` adds `reason`."""

    @abstractmethod
    def explain(self, rows: Sequence[int]) -> list[Explanation]:
        """Why these rows, counted from 0, get their labels."""

    def totals(self, column: str | None = None, **options: Unpack[TotalsKeywords]) -> Frame:
        """Each segment's rows, and its sum of a column, with ranges."""
        totals = self._totals(TotalsQuery.model_validate({"column": column, **options}))
        return self._input.alike(totals_table(totals, str(self.spec.label_column)))

    def write(self, path: AnyPath) -> list[str]:
        """Saves the filled table in the format that the ending names. Returns notes on the file."""
        check_output(path := Path(path), [self._input.content])
        pieces, notes, guarded = self._filled_file(self._options, format_of(path))
        write_whole(path, pieces)
        return [*notes, _GUARDED.format(guarded)] if guarded else notes

    def report(self, path: AnyPath) -> None:
        """Saves the report, as one HTML file."""
        check_output(path := Path(path), [self._input.content])
        write_whole(path, [self._report.encode()])

    def __repr__(self) -> str:
        about = self.evaluation.verdict if self.spec.label_column else "See `summary`."
        return f"<segfill result of kind {self.spec.kind!r}. {about}>"

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the report's styles and the notebook's stay apart."""
        return (
            f'<iframe title="segfill report" sandbox srcdoc="{html.escape(self._report)}" '
            'style="width: 100%; height: 40rem; border: 0; background: white"></iframe>'
        )

    def _filled_frame(self, options: FillOptions) -> Frame:
        pieces = self._filled_file(options, "parquet").pieces
        return self._input.restored(pl.read_parquet(b"".join(pieces)))

    @property
    @abstractmethod
    def _report(self) -> str: ...

    @abstractmethod
    def _filled_file(self, options: FillOptions, format: Format) -> FilledFile: ...

    @abstractmethod
    def _probabilities(self) -> pl.DataFrame: ...

    @abstractmethod
    def _totals(self, query: TotalsQuery) -> Totals: ...

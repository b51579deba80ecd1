"""Reading, fitting and filling in this process, through the same code as the service."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, Unpack, cast

import polars as pl

from segfill.library import spot_checks
from segfill.library.files import check_output, write_whole
from segfill.library.inputs import AnyPath, AnyTable, Frame, Input, input_of
from segfill.library.keywords import (
    AnySpec,
    FillKeywords,
    FitKeywords,
    Job,
    ReadKeywords,
    read_options,
)
from segfill.library.progress import reporting
from segfill.library.result import FilledFile, Result
from segfill.settings import Settings
from segfill.tables import (
    Format,
    Limits,
    Table,
    TableError,
    check_size,
    read_table,
    write_filled,
)
from segfill_models import Model, Spec, SpecError, fit_table
from segfill_models.base import Filling, FillOptions, ModelOnTable, Progress
from segfill_models.columns.meaning import TypedFrame
from segfill_models.kinds import AnySummary
from segfill_models.segment.explanation.schemas import Explanation
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.schemas import Evaluation, Totals, TotalsQuery
from segfill_models.segment.spec import LabelSpec
from segfill_models.threads import one_blas_thread


@dataclass(frozen=True)
class Prepared:
    """A table that has been read, and a spec that can work on it."""

    given: Input
    table: Table
    workbook: bytes | None
    """As it was when it was read, if it is one to hand back."""
    typed: TypedFrame
    spec: Spec
    filling: FillOptions
    notes: list[str]
    limits: Limits

    @classmethod
    def of(cls, source: AnyTable, job: Job, answers: Sequence[AnyPath], limits: Limits) -> Self:
        given = input_of(source, limits)
        table, notes = read_table(given.content, job.reading, limits)
        spec = job.spec.resolve(table.reading.names)
        typed, remarks = spot_checks.answered(table, spec, list(map(Path, answers)))
        table.check_label(spec)
        spec.check(typed.frame)
        check_size(typed.frame, spec, limits)
        workbook = given.read_bytes() if table.origin.placement else None
        return cls(given, table, workbook, typed, spec, job.filling, notes + remarks, limits)

    def fit(self, progress: Progress | None = None) -> "LocalResult":
        with reporting(progress) as report:
            fitted = fit_table(self.typed, self.spec, report)
        now = datetime.now().astimezone()
        return LocalResult(self.given, self.filling, self.spec, self.notes, self, fitted, now)

    def draw_spot_check(self, path: Path, rows: int, favour: str | None) -> int:
        if path.suffix.lower() != ".xlsx":
            raise TableError(f"{path} must end in .xlsx.")
        if path.exists():
            raise TableError(f"{path} exists, and may hold answers. Choose another name.")
        check_output(path, [])
        spec = cast(LabelSpec, self.spec)
        content, drawn = spot_checks.draw(self.table, self.typed.frame, spec, rows, favour)
        write_whole(path, [content])
        return drawn


@dataclass(frozen=True, repr=False, eq=False)
class LocalResult(Result):
    _prepared: Prepared
    _fitted: ModelOnTable
    _fitted_at: datetime

    @property
    def model(self) -> Model:
        """The fitted model, which `segfill_models.save` can store."""
        return self._fitted.model

    @property
    def summary(self) -> AnySummary:
        return self.model.summary

    @property
    def evaluation(self) -> Evaluation:
        return self._segments.model.evaluation

    @cached_property
    @one_blas_thread
    def filling(self) -> Filling:
        """What `table` has that the caller's table had not."""
        return self._fitted.fill(self._options)

    @one_blas_thread
    def predict(
        self, table: AnyTable, *, explain: bool = False, **options: Unpack[ReadKeywords]
    ) -> Frame:
        model, limits = self._segments.model, self._prepared.limits
        given = input_of(table, limits)
        like = self._prepared.table.reading.only({*model.inputs, model.spec.id_column})
        read, _ = read_table(given.content, read_options(options), limits, like)
        scored = model.predict(records := read.frame(as_text=model.spec.text_columns()))
        frame = scored.to_frame()
        if explain:
            sentences = self._segments.explainer.sentences(records, scored.best)
            frame = frame.hstack([pl.Series("reason", sentences)])
        return given.alike(frame)

    @one_blas_thread
    def explain(self, rows: Sequence[int]) -> list[Explanation]:
        return self._segments.explain(rows)

    @property
    def _segments(self) -> SegmentsOnTable:
        if not isinstance(self._fitted, SegmentsOnTable):
            raise SpecError("Only a fit of kind `segment` or `segment_regression` has this.")
        return self._fitted

    @cached_property
    @one_blas_thread
    def _report(self) -> str:
        from segfill.report import Source, render_report  # Matplotlib is slow to load.

        source = Source(self._prepared.table, self._fitted_at, self._input.name, self.notes)
        return render_report(self._fitted, source)

    @one_blas_thread
    def _filled_file(self, options: FillOptions, format: Format) -> FilledFile:
        filling = self.filling if options == self._options else self._fitted.fill(options)
        output = write_filled(self._prepared.workbook, self._prepared.table, filling, format)
        return FilledFile(output, output.notes, output.guarded)

    def _probabilities(self) -> pl.DataFrame:
        return self._segments.imputed.to_frame()

    @one_blas_thread
    def _totals(self, query: TotalsQuery) -> Totals:
        table, fitted = self._prepared.table, self._segments
        if query.column is not None:
            table.check_currency(query.column)
        unread = table.frame(set(table.reading.names) - set(fitted.frame.columns))
        whole = fitted.frame.hstack(unread.get_columns())
        return fitted.model.on(whole, fitted.imputed).totals(query)


def fill(
    table: AnyTable,
    column: str,
    *,
    answers: Sequence[AnyPath] = (),
    progress: Progress | None = None,
    **options: Unpack[FillKeywords],
) -> LocalResult:
    """Fills the gaps in a column of labels, and says how far to trust them.

    `table` is a path, a `Query`, or a pandas or Polars frame, which is left as it is. `answers` are
    answered workbooks from `spot_check`. Raises `TableError`, `SpecError` or `FitError`.
    """
    job = Job.to_fill(column, options)
    return Prepared.of(table, job, answers, Settings().limits).fit(progress)


def fit(
    table: AnyTable,
    spec: AnySpec,
    *,
    answers: Sequence[AnyPath] = (),
    progress: Progress | None = None,
    **options: Unpack[FitKeywords],
) -> LocalResult:
    """Like `fill`, for a spec of any kind."""
    job = Job.to_fit(spec, options)
    return Prepared.of(table, job, answers, Settings().limits).fit(progress)


def spot_check(
    table: AnyTable,
    column: str,
    path: AnyPath,
    *,
    rows: int = 200,
    favour: str | None = None,
    answers: Sequence[AnyPath] = (),
    **options: Unpack[FillKeywords],
) -> int:
    """Writes a workbook of blank rows for a person to label, and returns how many it holds."""
    prepared = Prepared.of(table, Job.to_fill(column, options), answers, Settings().limits)
    return prepared.draw_spot_check(Path(path), rows, favour)

"""From a stored version to the frame that a model sees."""

from dataclasses import dataclass, field, replace

import polars as pl

from segfill.services.context import Context
from segfill.services.data.answers import Answers
from segfill.services.data.ledgers import Columns, Ledgers
from segfill.store import datasets
from segfill.store.schema import Fit, LedgerPage, PageKind, Version
from segfill.tables import Table, check_size
from segfill_models import Spec, parse_spec
from segfill_models.columns.meaning import TypedFrame


def bytes_held(cells: pl.DataFrame) -> int:
    # Polars counts a cell's text, but not the 16 bytes that point to it. Its parsed value takes 8.
    return int(cells.estimated_size()) + 24 * cells.height * cells.width


def keep_table(context: Context, version: Version, table: Table) -> None:
    context.cache.put((version.dataset_id, version.number), table, bytes_held(table.cells))


def load_table(context: Context, version: Version, columns: list[str] | None = None) -> Table:
    """A version's table, with at least these columns."""
    table: Table | None = context.cache.get((version.dataset_id, version.number))
    if table is None:
        with context.database.read() as session:
            table = datasets.load_version(session, version, columns)
        if table.cells.width == len(version.columns):
            keep_table(context, version, table)
    return table


def text_column(table: Table, name: str) -> pl.Series:
    return table.frame([name], as_text=[name])[name]


@dataclass(frozen=True)
class FitInput:
    """A version, a spec resolved against it, and the ledgers and answers about its labels."""

    version: Version
    spec: Spec
    ledgers: Ledgers = field(default_factory=Ledgers)
    answers: Answers = field(default_factory=Answers)

    @classmethod
    def of(cls, context: Context, fit: Fit) -> "FitInput":
        with context.database.read() as session:
            version = datasets.used_by(session, fit)
            ledgers = Ledgers.gather(session, version, fit.model_name, fit.last_page)
        return cls(version, parse_spec(fit.spec), ledgers).with_answers(context, fit.last_answer)

    @classmethod
    def latest(
        cls, context: Context, dataset_id: str, spec: Spec, model_name: str | None = None
    ) -> "FitInput":
        with context.database.read() as session:
            version = datasets.latest(session, dataset_id)
            ledgers = Ledgers.gather(session, version, model_name)
        spec = spec.identified_by(version.dataset.id_column).resolve(version.column_names)
        return cls(version, spec, ledgers).with_answers(context)

    def with_answers(self, context: Context, up_to: int | None = None) -> "FitInput":
        with context.database.read() as session:
            return replace(self, answers=Answers.gather(session, self.version, self.spec, up_to))

    def table(self, context: Context, *, whole: bool = False) -> TypedFrame:
        """The columns that the spec needs, or all of them, less the guesses written back."""
        names = self.version.column_names
        columns = names if whole else self.spec.needed_columns(names)
        extra = self.ledgers.needed_for(columns) + self.answers.columns
        table = load_table(context, self.version, columns + extra)
        typed = table.frame_for(self.spec)
        frame = table.frame(as_text=self.spec.text_columns()) if whole else typed.frame
        frame = self.ledgers.without_guesses(frame, table, self.spec)
        return TypedFrame(self.answers.entered(frame, self.spec, table.cells), typed.meanings)

    def news(self, context: Context) -> LedgerPage | None:
        """A page for what the label column holds that its ledger has not seen yet."""
        if (columns := Columns.of(self.spec)) is None or columns not in self.ledgers.all:
            return None
        needed = [columns.label, *self.ledgers.needed_for([columns.label])]
        table = load_table(context, self.version, needed)
        news = self.ledgers.judge(table, columns, self.spec).news
        return columns.page(PageKind.SEEN, self.version.dataset_id, news) if len(news) else None

    def check(self, context: Context) -> None:
        """Refuses, before anything is queued, a fit that cannot work."""
        frame = self.table(context).frame
        if label := self.spec.label_column:
            load_table(context, self.version, [label]).check_label(self.spec)
        self.spec.check(frame)
        check_size(frame, self.spec, context.settings.limits)

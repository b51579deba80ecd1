"""From a stored version to the frame that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from segfill.services.context import Context
from segfill.services.data.answers import Answers
from segfill.store import datasets, write_backs
from segfill.store.schema import Fit, Version, WriteBack
from segfill.tables import Table, check_size
from segfill_models import Spec, parse_spec
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.provenance import without_echoes


def keep_table(context: Context, version: Version, table: Table) -> None:
    key = (version.dataset_id, version.number)
    # A table also keeps the values that it has parsed from its cells.
    context.cache.put(key, table, 2 * int(table.cells.estimated_size()))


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
    """A version, a spec resolved against it, and the write-backs and answers about its labels."""

    version: Version
    spec: Spec
    write_backs: Sequence[WriteBack]
    answers: Answers = field(default_factory=Answers)

    @classmethod
    def of(cls, context: Context, fit: Fit) -> "FitInput":
        with context.database.read() as session:
            version = datasets.used_by(session, fit)
        spec = parse_spec(fit.spec)
        given = cls._gather(context, version, spec, fit.model_name, fit.last_write_back)
        return given.with_answers(context, fit.last_answer)

    @classmethod
    def latest(
        cls, context: Context, dataset_id: str, spec: Spec, model_name: str | None = None
    ) -> "FitInput":
        with context.database.read() as session:
            version = datasets.latest(session, dataset_id)
        spec = spec.identified_by(version.dataset.id_column)
        given = cls._gather(context, version, spec.resolve(version.column_names), model_name, None)
        return given.with_answers(context)

    @classmethod
    def _gather(
        cls,
        context: Context,
        version: Version,
        spec: Spec,
        model_name: str | None,
        up_to: int | None,
    ) -> "FitInput":
        with context.database.read() as session:
            related = write_backs.concerning(session, version.dataset_id, model_name, up_to)
        return cls(version, spec, [w for w in related if w.id_column in version.column_names])

    def with_answers(self, context: Context, up_to: int | None = None) -> "FitInput":
        with context.database.read() as session:
            return replace(self, answers=Answers.gather(session, self.version, self.spec, up_to))

    def table(self, context: Context, *, whole: bool = False) -> TypedFrame:
        """The columns that the spec needs, or all of them, less the labels that we guessed."""
        names = self.version.column_names
        columns = names if whole else self.spec.needed_columns(names)
        id_columns = sorted({write_back.id_column for write_back in self.write_backs})
        table = load_table(context, self.version, columns + id_columns + self.answers.columns)
        typed = table.frame_for(self.spec)
        frame = table.frame(as_text=self.spec.text_columns()) if whole else typed.frame
        if label := self.spec.label_column:
            for name in id_columns:
                sent = write_backs.pairs_under(self.write_backs, name, label)
                frame = without_echoes(frame, label, text_column(table, name), sent)
        return TypedFrame(self.answers.entered(frame, self.spec, table.cells), typed.meanings)

    def check(self, context: Context) -> None:
        """Refuses, before anything is queued, a fit that cannot work."""
        frame = self.table(context).frame
        if label := self.spec.label_column:
            load_table(context, self.version, [label]).check_label(self.spec)
        self.spec.check(frame)
        check_size(frame, self.spec, context.settings.limits)

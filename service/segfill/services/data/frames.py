"""From a stored version to the frame that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from segfill.services.context import Context
from segfill.store import datasets, write_backs
from segfill.store.schema import Fit, Version, WriteBack
from segfill.tables import Table, check_size
from segfill_models import Spec, check, parse_spec
from segfill_models.columns.labels import as_text, filling_columns, source_columns
from segfill_models.columns.spelling import fold
from segfill_models.segment.spec import LabelSpec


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


def _folded(values: pl.Series) -> pl.Series:
    text = as_text(values)
    return text.replace({spelling: fold(spelling) for spelling in text.drop_nulls().unique()})


def _confidence_columns(label: str, columns: list[str]) -> list[str]:
    return sorted(set(filling_columns(label, columns)) - set(source_columns(label, columns)))


def _without_our_guesses(
    frame: pl.DataFrame, label: str, ids: pl.Series, pairs: pl.DataFrame, confidences: pl.DataFrame
) -> pl.DataFrame:
    """Blanks the labels that only echo a write-back, and trusts those that a person changed."""
    sources = source_columns(label, frame.columns)
    here = pl.DataFrame({"id": ids, "label": _folded(frame[label])}).with_row_index()
    echoes = here.join(pairs.with_columns(_folded(pairs["label"])), on=["id", "label"], how="semi")
    echoed = here["index"].is_in(echoes["index"].implode())
    changed = ids.is_in(pairs["id"].implode()).fill_null(False) & ~echoed
    # A row with a confidence comes from a filled file, whose guess may well be a newer one.
    for confidence in confidences:
        changed &= confidence.is_null()
    for source in sources:
        echoed &= _folded(frame[source]).ne_missing("recorded")
    return frame.with_columns(
        frame[label].set(echoed, None),
        *(as_text(frame[source]).set(changed, "recorded") for source in sources),
    )


@dataclass(frozen=True)
class FitInput:
    """A version, a spec resolved against it, and the write-backs that bear on its labels."""

    version: Version
    spec: Spec
    write_backs: Sequence[WriteBack]

    @classmethod
    def of(cls, context: Context, fit: Fit) -> "FitInput":
        with context.database.read() as session:
            version = datasets.used_by(session, fit)
        spec = parse_spec(fit.spec)
        return cls._gather(context, version, spec, fit.model_name, fit.last_write_back)

    @classmethod
    def latest(
        cls, context: Context, dataset_id: str, spec: Spec, model_name: str | None = None
    ) -> "FitInput":
        with context.database.read() as session:
            version = datasets.latest(session, dataset_id)
        if isinstance(spec, LabelSpec) and spec.id_column is None:
            spec = spec.model_copy(update={"id_column": version.dataset.id_column})
        return cls._gather(context, version, spec.resolve(version.column_names), model_name, None)

    @classmethod
    def _gather(
        cls,
        context: Context,
        version: Version,
        spec: Spec,
        model_name: str | None,
        up_to: int | None,
    ) -> "FitInput":
        if not isinstance(spec, LabelSpec):
            return cls(version, spec, [])
        with context.database.read() as session:
            related = write_backs.concerning(session, version.dataset_id, model_name, up_to)
        return cls(version, spec, [w for w in related if w.id_column in version.column_names])

    def frame(self, context: Context, *, whole: bool = False) -> pl.DataFrame:
        """The columns that the spec needs, or the whole table."""
        names = self.version.column_names
        columns = names if whole else self.spec.needed_columns(names)
        id_columns = sorted({write_back.id_column for write_back in self.write_backs})
        confidences = []
        if id_columns and isinstance(self.spec, LabelSpec):
            confidences = _confidence_columns(self.spec.segment, names)
        table = load_table(context, self.version, columns + id_columns + confidences)
        text = self.spec.text_columns()
        frame = table.frame(as_text=text) if whole else table.frame_for(self.spec)
        if isinstance(self.spec, LabelSpec):
            for name in id_columns:
                label, ids = self.spec.segment, text_column(table, name)
                pairs = write_backs.pairs_under(self.write_backs, name, label)
                frame = _without_our_guesses(frame, label, ids, pairs, table.frame(confidences))
        return frame

    def check(self, context: Context) -> None:
        """Refuses, before anything is queued, a fit that cannot work."""
        frame = self.frame(context)
        check_size(frame, check(frame, self.spec), context.settings.limits)

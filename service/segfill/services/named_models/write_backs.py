"""Hands guesses to a CRM, and remembers them so that they never come back as labels."""

import polars as pl

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.services.data.frames import load_table, text_column
from segfill.services.fitting.results import FitOnTable
from segfill.store import idempotency, models, write_backs
from segfill.store.idempotency import IdempotencyKey
from segfill.store.schema import WriteBack
from segfill_models.base import FillOptions
from segfill_models.columns.provenance import IMPUTED, added_name


def _candidates(applied: FitOnTable, id_column: str, min_precision: float) -> pl.DataFrame:
    """The `id` and `label` of each confident guess for a cell that is blank in the CRM."""
    model = applied.loaded.segment_model
    label = model.spec.segment
    table = load_table(applied.context, applied.given.version, [id_column, label])
    filling = applied.segments().fill(FillOptions(min_precision=min_precision))
    rows, guesses = filling.gaps[label]
    # Judged on the cell alone: one that holds an earlier guess is missing, but it is not blank.
    has_text = model.spec.label_rule.recode(text_column(table, label).to_frame()).known
    pairs = pl.DataFrame({"id": text_column(table, id_column).gather(rows), "label": guesses})
    return pairs.filter(~has_text[rows]).drop_nulls().cast(pl.String)


def create(
    context: Context, name: str, min_precision: float, key: IdempotencyKey | None
) -> WriteBack:
    applied = FitOnTable.to_latest(context, name)
    spec, version = applied.loaded.segment_model.spec, applied.given.version
    id_column = spec.id_column or version.dataset.id_column
    if id_column is None:
        raise InvalidError("A write-back needs ids. Set `id_column` in the spec, and refit.")
    pairs = _candidates(applied, id_column, min_precision)
    with context.database.write() as session:
        models.locked(session, name)
        if earlier := idempotency.recall(session, key):
            return write_backs.get(session, name, int(earlier))
        history = write_backs.concerning(session, version.dataset_id, name)
        sent = write_backs.pairs_under(history, id_column, spec.segment).unique("id", keep="last")
        write_back = WriteBack(
            model_name=name,
            dataset_id=version.dataset_id,
            fit_id=applied.loaded.fit_id,
            id_column=id_column,
            label_column=spec.segment,
        )
        changed = pairs.join(sent, on=["id", "label"], how="anti", maintain_order="left")
        write_backs.add(session, write_back, changed)
        idempotency.remember(session, key, str(write_back.id))
        return write_back


def update_file(write_back: WriteBack) -> pl.DataFrame:
    label = write_back.label_column
    return write_backs.pairs_of(write_back).select(
        pl.col("id").alias(write_back.id_column),
        pl.col("label").alias(label),
        pl.repeat(IMPUTED, pl.len()).alias(added_name(label, "source")),
    )

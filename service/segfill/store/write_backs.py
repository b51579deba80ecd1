"""The record of guesses that have been handed to a CRM."""

import io
from collections.abc import Sequence

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from segfill.errors import NotFoundError
from segfill.store.paging import Window, page
from segfill.store.schema import WriteBack
from segfill_models.columns.spelling import fold


def add(session: Session, write_back: WriteBack, pairs: pl.DataFrame) -> None:
    pairs.write_parquet(file := io.BytesIO())
    write_back.pairs, write_back.rows = file.getvalue(), len(pairs)
    session.add(write_back)
    session.flush()


def pairs_of(write_back: WriteBack) -> pl.DataFrame:
    return pl.read_parquet(write_back.pairs)


def pairs_under(history: Sequence[WriteBack], id_column: str | None, label: str) -> pl.DataFrame:
    """Every `id` and `label` that was written back under these columns, in order."""
    matching = [
        w for w in history if (w.id_column, fold(w.label_column)) == (id_column, fold(label))
    ]
    empty = pl.DataFrame(schema={"id": pl.String, "label": pl.String})
    return pl.concat([empty, *map(pairs_of, matching)])


def get(session: Session, model_name: str, write_back_id: int) -> WriteBack:
    query = sa.select(WriteBack).filter_by(model_name=model_name, id=write_back_id)
    write_back = session.scalar(query.options(undefer(WriteBack.pairs)))
    if write_back is None:
        raise NotFoundError("write-back", write_back_id)
    return write_back


def concerning(
    session: Session, dataset_id: str, model_name: str | None, up_to: int | None = None
) -> list[WriteBack]:
    """Those made from this dataset or by this model, oldest first."""
    related = WriteBack.dataset_id == dataset_id
    if model_name is not None:
        related |= WriteBack.model_name == model_name
    query = sa.select(WriteBack).where(related, WriteBack.rows > 0).order_by(WriteBack.id)
    if up_to is not None:
        query = query.where(WriteBack.id <= up_to)
    return list(session.scalars(query.options(undefer(WriteBack.pairs))))


def list_for(
    session: Session, model_name: str, window: Window
) -> tuple[list[WriteBack], str | None]:
    query = sa.select(WriteBack).filter_by(model_name=model_name)
    return page(session, query, WriteBack.id, window)


def delete_orphans(session: Session) -> None:
    session.execute(sa.delete(WriteBack).filter_by(model_name=None, dataset_id=None))

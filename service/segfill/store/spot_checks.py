"""Spot checks, and the answers that people have given to them."""

import io

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from segfill.errors import NotFoundError
from segfill.store.paging import Window, page
from segfill.store.schema import Answer, SpotCheck


def add(session: Session, check: SpotCheck, order: pl.DataFrame) -> None:
    order.write_parquet(file := io.BytesIO())
    check.draw_order = file.getvalue()
    session.add(check)
    session.flush()


def order_of(check: SpotCheck) -> pl.DataFrame:
    return pl.read_parquet(check.draw_order)


def get(session: Session, check_id: str) -> SpotCheck:
    check = session.get(SpotCheck, check_id)
    if check is None:
        raise NotFoundError("spot check", check_id)
    return check


def list_matching(
    session: Session, window: Window, dataset_id: str | None
) -> tuple[list[SpotCheck], str | None]:
    query = sa.select(SpotCheck)
    if dataset_id is not None:
        query = query.filter_by(dataset_id=dataset_id)
    return page(session, query, SpotCheck.id, window)


def of_dataset(session: Session, dataset_id: str) -> list[SpotCheck]:
    return list(session.scalars(sa.select(SpotCheck).filter_by(dataset_id=dataset_id)))


def last_answer(session: Session, dataset_id: str, label_column: str | None) -> int:
    """The newest answer about a column, or 0."""
    query = sa.select(sa.func.max(Answer.id)).join(SpotCheck)
    return session.scalar(query.filter_by(dataset_id=dataset_id, label_column=label_column)) or 0


def about(session: Session, dataset_id: str, label_column: str | None) -> list[SpotCheck]:
    """The checks of a column that have any answer, oldest first."""
    query = sa.select(SpotCheck).filter_by(dataset_id=dataset_id, label_column=label_column)
    query = query.where(SpotCheck.answers.any()).order_by(SpotCheck.id)
    return list(session.scalars(query.options(undefer(SpotCheck.draw_order))))

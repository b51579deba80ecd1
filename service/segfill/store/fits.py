"""Fits as jobs: finding, counting and deleting them."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.errors import NotFoundError
from segfill.store.listing import Search
from segfill.store.paging import Window, page
from segfill.store.schema import Fit, Status

# Built once, since every prediction asks it.
_STATUS = sa.select(Fit.status).where(Fit.id == sa.bindparam("id"))


def get(session: Session, fit_id: str) -> Fit:
    fit = session.get(Fit, fit_id)
    if fit is None:
        raise NotFoundError("fit", fit_id)
    return fit


def status(session: Session, fit_id: str) -> str:
    found = session.connection().scalar(_STATUS, {"id": fit_id})
    if found is None:
        raise NotFoundError("fit", fit_id)
    return found


def locked(session: Session, fit_id: str) -> Fit | None:
    """The fit, which nobody else may change until the transaction ends."""
    return session.get(Fit, fit_id, with_for_update={"key_share": True}, populate_existing=True)


def list_matching(
    session: Session, window: Window, search: Search | None = None, **filters: str | None
) -> tuple[list[Fit], str | None]:
    given = {name: value for name, value in filters.items() if value is not None}
    found = (search or Search()).conditions(Fit.created_at, Fit.dataset_name, Fit.model_name)
    return page(session, sa.select(Fit).filter_by(**given).where(*found), Fit.id, window)


def newest_like(session: Session, fit: Fit) -> str | None:
    """The id of the newest fit of this kind that succeeded, for its model, or else its dataset."""
    related = Fit.dataset_id == fit.dataset_id
    if fit.model_name is not None:
        related = Fit.model_name == fit.model_name
    query = sa.select(Fit.id).where(related).filter_by(kind=fit.kind, status=Status.SUCCEEDED)
    return session.scalar(query.order_by(Fit.id.desc()).limit(1))


def backlog(session: Session, status: Status) -> tuple[int, datetime | None]:
    """How many fits have this status, and when the oldest of them was asked for."""
    query = sa.select(sa.func.count(), sa.func.min(Fit.created_at)).where(Fit.status == status)
    count, oldest = session.execute(query).one()
    return count, oldest


def durations(session: Session, since: datetime) -> dict[str, tuple[str, str, float]]:
    """Kind, status and seconds of each fit that has finished since a time, by its id."""
    query = sa.select(Fit.id, Fit.kind, Fit.status, Fit.started_at, Fit.finished_at)
    found = session.execute(query.where(Fit.finished_at > since))
    return {
        fit_id: (kind, status, (finished - started).total_seconds())
        for fit_id, kind, status, started, finished in found
        if started and finished
    }


def delete(session: Session, *fit_ids: str) -> None:
    session.execute(sa.delete(Fit).where(Fit.id.in_(fit_ids)))

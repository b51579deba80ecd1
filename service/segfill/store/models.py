"""Named models and their refits."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.errors import NotFoundError
from segfill.store.database import lock
from segfill.store.paging import Window, page
from segfill.store.schema import CurrentFit, Fit, NamedModel, Status

_CURRENT_FIT_ID = (
    sa.select(CurrentFit.fit_id)
    .select_from(sa.outerjoin(NamedModel, CurrentFit))
    .where(NamedModel.name == sa.bindparam("name"))
)


def get(session: Session, name: str) -> NamedModel:
    model = session.get(NamedModel, name)
    if model is None:
        raise NotFoundError("model", name)
    return model


def lock_name(session: Session, name: str) -> None:
    """Every change to a model, its refits or its write-backs takes this lock first."""
    lock(session, f"model {name}")


def locked(session: Session, name: str) -> NamedModel:
    lock_name(session, name)
    return get(session, name)


def current_fit_id(session: Session, name: str) -> str | None:
    """Runs for every prediction, so it bypasses the ORM."""
    found = session.connection().execute(_CURRENT_FIT_ID, {"name": name}).first()
    if found is None:
        raise NotFoundError("model", name)
    return found[0]


def list_all(session: Session, window: Window) -> tuple[list[NamedModel], str | None]:
    return page(session, sa.select(NamedModel), NamedModel.name, window, descending=False)


def refits(session: Session, name: str) -> list[Fit]:
    """Newest first."""
    query = sa.select(Fit).where(Fit.model_name == name).order_by(Fit.refit_number.desc())
    return list(session.scalars(query))


def newest_succeeded(session: Session, name: str) -> Fit | None:
    query = sa.select(Fit).filter_by(model_name=name, status=Status.SUCCEEDED)
    return session.scalar(query.order_by(Fit.refit_number.desc()).limit(1))


def last_outcomes(session: Session) -> dict[str, str]:
    """How each model's latest refit ended, if it has had one."""
    found = session.execute(sa.select(NamedModel.name, NamedModel.last_refit))
    return {name: last["outcome"] for name, last in found if last}


def answering_with(session: Session, fit_id: str) -> list[str]:
    return list(session.scalars(sa.select(CurrentFit.model_name).filter_by(fit_id=fit_id)))


def depending_on(session: Session, dataset_id: str) -> list[str]:
    bound = sa.select(NamedModel.name).filter_by(dataset_id=dataset_id)
    fitted = sa.select(CurrentFit.model_name).join(Fit).where(Fit.dataset_id == dataset_id)
    return list(session.scalars(sa.union(bound, fitted)))


def due_before(session: Session, moment: datetime) -> list[tuple[str, datetime]]:
    query = sa.select(NamedModel.name, NamedModel.next_run_at)
    found = session.execute(query.where(NamedModel.next_run_at < moment))
    return [(name, due) for name, due in found if due]


def last_successes(session: Session) -> dict[str, datetime | None]:
    """When each model was last refitted, or found to need no refit."""
    succeeded = (Fit.model_name == NamedModel.name) & (Fit.status == Status.SUCCEEDED)
    refitted_at = sa.select(sa.func.max(Fit.finished_at)).where(succeeded).scalar_subquery()
    found = session.execute(sa.select(NamedModel.name, NamedModel.unchanged_at, refitted_at))
    return {name: max(filter(None, times), default=None) for name, *times in found}


def delete(session: Session, name: str) -> None:
    session.execute(sa.delete(CurrentFit).filter_by(model_name=name))
    session.execute(sa.delete(NamedModel).filter_by(name=name))

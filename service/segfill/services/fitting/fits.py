"""Asking for a fit, and calling it off."""

from importlib.metadata import version as installed_version

from sqlalchemy.orm import Session

from segfill.errors import ConflictError, NotFoundError, QueueFullError
from segfill.services.context import Context
from segfill.services.data.frames import FitInput
from segfill.services.data.inheritance import input_to_fit
from segfill.store import fits, idempotency, models
from segfill.store.database import lock
from segfill.store.idempotency import IdempotencyKey
from segfill.store.schema import UNFINISHED, Fit, Status, now
from segfill_models import Spec

SOFTWARE = ", ".join(
    f"{name} {installed_version(name)}" for name in ("segfill", "numpyro", "jax", "lightgbm")
)


def draft(given: FitInput) -> Fit:
    return Fit(
        dataset_name=given.version.dataset.name,
        dataset_id=given.version.dataset_id,
        dataset_version=given.version.number,
        last_page=given.ledgers.last_page,
        last_answer=given.answers.last,
        kind=given.spec.kind,
        spec=given.spec.model_dump(mode="json"),
        software=SOFTWARE,
    )


def repeated(session: Session, key: IdempotencyKey | None) -> Fit | None:
    """The fit that an earlier request with this key made."""
    fit_id = idempotency.recall(session, key)
    return None if fit_id is None else fits.get(session, fit_id)


def enqueue(context: Context, session: Session, fit: Fit) -> None:
    """Stores a fit and its job in the caller's transaction, so that neither exists alone."""
    lock(session, "queue")
    waiting, _ = fits.backlog(session, Status.QUEUED)
    if waiting >= context.settings.max_queued:
        raise QueueFullError(f"The queue is full, with {waiting} waiting. Try again later.")
    session.add(fit)
    session.flush()
    context.queue.add_fit(session, fit.id)


def submit(context: Context, dataset_id: str, spec: Spec, key: IdempotencyKey | None) -> Fit:
    with context.database.read() as session:
        if fit := repeated(session, key):
            return fit
    given = input_to_fit(context, dataset_id, spec)
    with context.database.write() as session:
        if (fit := repeated(session, key)) is None:
            enqueue(context, session, fit := draft(given))
            idempotency.remember(session, key, fit.id)
        return fit


def cancel(context: Context, fit_id: str) -> Fit:
    """The worker sees the new status and stops its compute process."""
    with context.database.write() as session:
        fit = fits.locked(session, fit_id)
        if fit is None:
            raise NotFoundError("fit", fit_id)
        if fit.status in UNFINISHED:
            fit.status, fit.stage, fit.finished_at = Status.CANCELLED, None, now()
        elif fit.status != Status.CANCELLED:
            raise ConflictError(f"The fit has already {fit.status}, so it cannot be cancelled.")
        return fit


def delete(context: Context, fit_id: str) -> None:
    with context.database.erase() as session:
        fits.get(session, fit_id)
        if names := models.answering_with(session, fit_id):
            raise ConflictError(
                f"This is the current fit of model {names[0]!r}. Make another fit current, or "
                "delete the model."
            )
        fits.delete(session, fit_id)

"""Refitting a named model, on request or on its schedule."""

import threading
from datetime import datetime

from sqlalchemy.orm import Session

from segfill.errors import NotFoundError, Problem
from segfill.panics import panics_as_errors
from segfill.problems import problem_for
from segfill.services.context import Context
from segfill.services.data import datasets, sources
from segfill.services.data.frames import FitInput
from segfill.services.data.inheritance import input_to_fit
from segfill.services.data.ledgers import Ledgers
from segfill.services.data.sources import Pulled
from segfill.services.fitting import attempts, fits
from segfill.services.named_models import promotion
from segfill.services.named_models.schedules import Schedule
from segfill.store import datasets as stored_datasets
from segfill.store import idempotency, models
from segfill.store.database import is_unavailable
from segfill.store.idempotency import IdempotencyKey
from segfill.store.schema import UNFINISHED, Fit, NamedModel, Status, now
from segfill_models import parse_spec

_ONE_TABLE_AT_A_TIME = threading.Lock()  # Many models may be due at the same minute.


def _recipe(fit: Fit) -> tuple[object, ...]:
    return fit.dataset_id, fit.dataset_version, fit.last_answer, fit.spec, fit.software


def _unchanged(session: Session, name: str, wanted: Fit, ledgers: Ledgers) -> Fit | None:
    """The model's newest usable refit, if doing `wanted` would only repeat it."""
    lost = (Status.FAILED, Status.CANCELLED)
    newest = next((fit for fit in models.refits(session, name) if fit.status not in lost), None)
    if newest is None or ledgers.have_news_for(newest.last_page):
        return None
    return newest if _recipe(newest) == _recipe(wanted) else None


def _number(model: NamedModel, fit: Fit) -> Fit:
    model.refits_made += 1
    fit.model_name, fit.refit_number = model.name, model.refits_made
    return fit


def source_to_pull(context: Context, name: str, key: IdempotencyKey | None = None) -> str | None:
    with context.database.read() as session:
        if fits.repeated(session, key):
            return None
        return stored_datasets.latest(session, models.get(session, name).dataset_id).dataset.source


def take_in(context: Context, name: str, pulled: Pulled | None) -> None:
    if pulled is None:
        return
    with context.database.read() as session:
        dataset = stored_datasets.latest(session, models.get(session, name).dataset_id).dataset
    if pulled.source == dataset.source:
        datasets.replace(context, dataset.id, datasets.Incoming(pulled.content, pulled.source))


def refit(
    context: Context, name: str, key: IdempotencyKey | None = None, pulled: Pulled | None = None
) -> Fit:
    """The caller pulls the source, so that it holds nothing that others need while it waits."""
    with context.database.read() as session:
        if fit := fits.repeated(session, key):
            return fit
        model = models.get(session, name)
    take_in(context, name, pulled)
    asked = model.spec
    given = input_to_fit(context, model.dataset_id, parse_spec(asked), name)
    wanted = fits.draft(given)
    with context.database.write() as session:
        model = models.locked(session, name)
        # Resolving may respell a column or adopt the dataset's id column.
        if model.spec == asked:
            model.spec = wanted.spec
        if fit := fits.repeated(session, key):
            return fit
        fit = _unchanged(session, name, wanted, given.ledgers)
        if fit is None:
            fits.enqueue(context, session, fit := _number(model, wanted))
        elif fit.status == Status.SUCCEEDED:
            model.unchanged_at = now()
            promotion.note_outcome(model, fit)
        idempotency.remember(session, key, fit.id)
        return fit


def _record_failure(context: Context, name: str, problem: Problem) -> None:
    """Nobody is waiting for a scheduled refit's reply, so its refusal goes into the history."""
    with context.database.write() as session:
        model = models.locked(session, name)
        version = stored_datasets.latest(session, model.dataset_id)
        fit = _number(model, fits.draft(FitInput(version, parse_spec(model.spec))))
        session.add(fit)
        attempts.mark_failed(session, fit, problem)
        context.queue.add_announcement(session, fit.id)


def run_scheduled(context: Context, name: str, tick: datetime) -> None:
    """Acts on a tick only if a run is due, so repeated, stale and stray ticks do nothing."""
    with context.database.read() as session:
        model = session.get(NamedModel, name)
        if model is None or model.next_run_at is None or tick < model.next_run_at:
            return
        busy = any(fit.status in UNFINISHED for fit in models.refits(session, name))
    try:
        if not busy:
            source = source_to_pull(context, name)
            pulled = sources.pull(source, context.settings) if source else None
            with _ONE_TABLE_AT_A_TIME, panics_as_errors():
                refit(context, name, pulled=pulled)
    except NotFoundError:
        return
    except Exception as error:
        if is_unavailable(error):
            raise
        _record_failure(context, name, problem_for(error))
    with context.database.write() as session:
        model = models.locked(session, name)
        if model.schedule is not None:
            model.next_run_at = Schedule(**model.schedule).next_after(max(now(), tick))

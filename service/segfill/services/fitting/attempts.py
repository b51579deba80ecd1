"""A worker's attempts at a fit. A job may run twice, but only one attempt can ever finish it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy.orm import Session

from segfill.errors import Problem
from segfill.services.named_models import promotion
from segfill.services.named_models.review import Quality
from segfill.store import fits, ledger, models, results
from segfill.store.database import Database
from segfill.store.results import PackedResult
from segfill.store.schema import UNFINISHED, Fit, LedgerPage, Status, new_id, now


@dataclass(frozen=True)
class Attempt:
    fit_id: str
    model_name: str | None
    claim: str
    number: int


def begin(database: Database, fit_id: str) -> Attempt | None:
    """Takes a fit from whoever had it. There is no attempt if it is finished or deleted."""
    with database.write() as session:
        fit = fits.locked(session, fit_id)
        if fit is None or fit.status not in UNFINISHED:
            return None
        fit.status, fit.started_at, fit.progress, fit.stage = Status.RUNNING, now(), 0, None
        fit.attempts += 1
        fit.claim = claim = new_id()
        return Attempt(fit.id, fit.model_name, claim, fit.attempts)


def is_wanted(database: Database, attempt: Attempt) -> bool:
    """False once the fit has been cancelled, deleted or taken over."""
    with database.read() as session:
        fit = session.get(Fit, attempt.fit_id)
    return fit is not None and fit.claim == attempt.claim and fit.status != Status.CANCELLED


@contextlib.contextmanager
def _holding(database: Database, attempt: Attempt) -> Iterator[tuple[Session, Fit | None]]:
    """A transaction, with the fit only if it is still this attempt's to change."""
    with database.write() as session:
        if attempt.model_name is not None:
            models.lock_name(session, attempt.model_name)
        fit = fits.locked(session, attempt.fit_id)
        held = fit is not None and fit.claim == attempt.claim and fit.status == Status.RUNNING
        yield session, fit if held else None


def report_progress(database: Database, attempt: Attempt, done: float, stage: str) -> None:
    with _holding(database, attempt) as (_, fit):
        if fit:
            fit.progress, fit.stage = done, stage


def hand_back(database: Database, attempt: Attempt) -> None:
    """Returns the fit to the queue, at no cost to its remaining attempts."""
    with _holding(database, attempt) as (_, fit):
        if fit:
            fit.status, fit.started_at, fit.progress, fit.stage = Status.QUEUED, None, 0, None
            fit.attempts -= 1


def succeed(
    database: Database,
    attempt: Attempt,
    result: PackedResult,
    quality: Quality,
    seen: LedgerPage | None = None,
) -> None:
    """Stores the result, marks the fit and decides its promotion, all in one transaction.

    The ledger takes what was `seen` in the table only from a refit that is promoted.
    """
    with _holding(database, attempt) as (session, fit):
        if fit:
            results.add(session, fit.id, result)
            fit.status, fit.finished_at, fit.progress, fit.stage = Status.SUCCEEDED, now(), 1, None
            fit.quality = quality.model_dump()
            if promotion.settle(session, fit) and seen:
                seen.model_name = fit.model_name
                ledger.add_unless_overtaken(session, seen, fit.last_page)


def mark_failed(session: Session, fit: Fit, problem: Problem) -> None:
    fit.status, fit.finished_at, fit.stage = Status.FAILED, now(), None
    fit.error = problem.model_dump()
    promotion.settle(session, fit)


def give_up(database: Database, attempt: Attempt, cause: str) -> None:
    """Fails the fit in place of starting this attempt, which is one too many."""
    with _holding(database, attempt) as (session, fit):
        if fit:
            fit.attempts -= 1
            detail = f"Gave up after {fit.attempts} attempts. In the last, {cause}."
            mark_failed(session, fit, Problem.of(500, detail))


def fail(database: Database, attempt: Attempt, problem: Problem) -> None:
    with _holding(database, attempt) as (session, fit):
        if fit:
            mark_failed(session, fit, problem)

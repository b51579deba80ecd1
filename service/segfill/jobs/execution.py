"""What the compute process does: read a table, fit it, and store the result."""

import contextlib
import functools
from dataclasses import replace

import segfill_models
from segfill.errors import NotFoundError
from segfill.panics import panics_as_errors
from segfill.problems import problem_for
from segfill.services.context import Context
from segfill.services.data.frames import FitInput
from segfill.services.fitting import attempts
from segfill.services.fitting.attempts import Attempt
from segfill.services.fitting.results import FitOnTable
from segfill.services.named_models.review import Quality
from segfill.store import fits, models, results
from segfill.store.database import outlasting_outages
from segfill.store.results import PackedResult
from segfill.store.schema import LedgerPage
from segfill_models.base import ModelOnTable, Progress
from segfill_models.columns.meaning import TypedFrame
from segfill_models.records import Record


def _read(context: Context, fit_id: str) -> tuple[FitInput, TypedFrame]:
    with context.database.read() as session:
        fit, embeddings = fits.get(session, fit_id), None
        if earlier := fits.newest_like(session, fit):
            with contextlib.suppress(NotFoundError):
                embeddings = results.read_model(session, earlier)[0].embeddings
    given = FitInput.of(context, fit)
    return given, replace(given.table(context), embeddings=embeddings)


def _changes(context: Context, name: str, given: FitInput, after: ModelOnTable) -> Record | None:
    """What a refit changes, if the model has a current fit to compare it with."""
    with contextlib.suppress(NotFoundError):
        with context.database.read() as session:
            current_id = models.current_fit_id(session, name)
        if current_id and given.spec.label_column:
            before = FitOnTable.to_own_table(context, current_id).applied
            return after.changes_since(before, given.ledgers.written_back(given.spec))
    return None


def _fit(
    context: Context, attempt: Attempt, progress: Progress
) -> tuple[PackedResult, Quality, LedgerPage | None]:
    given, table = outlasting_outages(lambda: _read(context, attempt.fit_id))
    fitted = segfill_models.fit_table(table, given.spec, progress)
    documents, name = fitted.model.documents, attempt.model_name
    if name and (changes := outlasting_outages(lambda: _changes(context, name, given, fitted))):
        documents["changes"] = changes
    seen = outlasting_outages(lambda: given.news(context)) if name else None
    return PackedResult.of(fitted.model, documents, fitted.imputed), Quality.of(fitted), seen


def carry_out(context: Context, attempt: Attempt, progress: Progress) -> None:
    database = context.database
    try:
        with panics_as_errors():
            outcome = _fit(context, attempt, progress)
        outlasting_outages(lambda: attempts.succeed(database, attempt, *outcome), full_disk=False)
    except Exception as error:
        outlasting_outages(functools.partial(attempts.fail, database, attempt, problem_for(error)))

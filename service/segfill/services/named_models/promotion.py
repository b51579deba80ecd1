"""Which fit answers for a model, and how many earlier ones are kept."""

import json

from sqlalchemy.orm import Session

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.services.named_models.review import (
    Inputs,
    LastRefit,
    Quality,
    Review,
    compare,
    held,
    optional_columns,
    promoted,
)
from segfill.store import datasets, fits, models, results
from segfill.store.schema import UNFINISHED, CurrentFit, Fit, Json, NamedModel, Status, now

_RECENT = 30
"""How many promoted refits before the current one remain a standard to compare with."""


def note_outcome(model: NamedModel, fit: Fit) -> None:
    verdict = Review.model_validate(fit.review)
    if fit.error is not None:
        last = LastRefit(outcome="failed", reason=fit.error["detail"], at=now())
    elif model.current and model.current.fit is fit:
        last = LastRefit(outcome="promoted", reason=model.current.reason, at=now())
    else:
        reason = "Another fit was chosen by hand." if verdict.promoted else verdict.reason
        last = LastRefit(outcome="held_back", reason=reason, at=now())
    model.last_refit = last.changed(fit_id=fit.id).model_dump(mode="json")


def note_refusal(context: Context, name: str, reason: str) -> None:
    with context.database.write() as session:
        last = LastRefit(outcome="failed", reason=reason, at=now())
        models.locked(session, name).last_refit = last.model_dump(mode="json")


def _inputs(session: Session, fit: Fit) -> Inputs:
    summary = json.loads(results.read_document(session, fit.id, "summary") or "{}")
    present = datasets.used_by(session, fit).column_names
    return Inputs(summary.get("predictors", []), present, optional_columns(fit))


def review(session: Session, model: NamedModel, fit: Fit) -> Review:
    current = model.current
    if fit.status != Status.SUCCEEDED:
        return held("The refit failed.")
    if not (quality := Quality.model_validate(fit.quality)).converged:
        return held("The refit did not converge.")
    if fit.spec != model.spec:
        return held("The model's spec changed while the refit was under way.")
    if current is None:
        return promoted("It is the model's first fit.")
    before, after = _inputs(session, current.fit), _inputs(session, fit)
    verdict = promoted("The spec changed, so the baseline starts afresh.")
    if fit.spec == current.fit.spec:
        standard, *recent = map(Quality.model_validate, [current.fit.quality, *current.recent])
        verdict = compare(quality, standard, recent, after.gained_since(before))
    if verdict.promoted and current.pinned:
        verdict = held("The current fit is pinned.")
    elif verdict.promoted and (fit.refit_number or 0) <= current.outranks:
        verdict = held("A newer fit became current first.")
    return verdict.changed(
        warnings=verdict.warnings + after.warnings_since(before),
        optional_columns=after.optional_since(before),
    )


def _make_current(
    model: NamedModel, fit: Fit, reason: str, *, outranks: int, recent: list[Json], pinned: bool
) -> None:
    current = model.current = model.current or CurrentFit()
    current.fit, current.since, current.reason, current.pinned = fit, now(), reason, pinned
    current.outranks, current.recent = outranks, recent


def _prune(session: Session, model: NamedModel, history: list[Fit], just_finished: Fit) -> None:
    """Promoted refits are counted apart, so that bad nights leave every rollback target."""
    spared = (just_finished, model.current and model.current.fit)
    finished = [fit for fit in history if fit.status not in UNFINISHED]
    good = [fit for fit in finished if fit.review and fit.review["promoted"]]
    others = [fit for fit in finished if fit not in good]
    surplus = [fit for fit in good[model.keep :] + others[model.keep :] if fit not in spared]
    fits.delete(session, *(fit.id for fit in surplus))
    for fit in surplus:
        datasets.delete_unused_versions(session, fit.dataset_id, up_to=fit.dataset_version)


def settle(session: Session, fit: Fit) -> bool:
    """Reviews a refit in the transaction that finishes it, which holds the model's lock.

    Says whether it was promoted.
    """
    if fit.model_name is None or (number := fit.refit_number) is None:
        return False
    model = models.get(session, fit.model_name)
    history = models.refits(session, model.name)
    verdict = review(session, model, fit)
    fit.review = verdict.model_dump()
    if verdict.promoted:
        before, recent = model.current, []
        if before and before.fit.quality and before.fit.spec == fit.spec:
            recent = [before.fit.quality, *before.recent][:_RECENT]
        reason = " ".join([verdict.reason, *verdict.warnings])
        _make_current(model, fit, reason, outranks=number, recent=recent, pinned=False)
    if fit is next(each for each in history if each.review):
        note_outcome(model, fit)
    _prune(session, model, history, fit)
    return verdict.promoted


def choose(context: Context, name: str, fit_id: str, *, pinned: bool) -> NamedModel:
    """Promotes, rolls back, pins or unpins by hand."""
    with context.database.write() as session:
        model, fit = models.locked(session, name), fits.get(session, fit_id)
        if fit.status != Status.SUCCEEDED:
            raise InvalidError(f"Only a fit that succeeded can be current; this is {fit.status}.")
        if fit.model_name not in (name, None):
            raise InvalidError(f"The fit belongs to model {fit.model_name!r}.")
        if fit.spec.get("segment") != model.spec.get("segment"):
            raise InvalidError("The fit does not recover the same column as the model.")
        reason = "It was chosen by hand."
        _make_current(model, fit, reason, outranks=model.refits_made, recent=[], pinned=pinned)
        if model.last_refit and model.last_refit["fit_id"] == fit.id:
            note_outcome(model, fit)
        return model

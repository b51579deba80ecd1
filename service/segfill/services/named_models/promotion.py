"""Which fit answers for a model, and how many earlier ones are kept."""

from sqlalchemy.orm import Session

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.services.named_models.review import Quality, Review, compare, held, promoted
from segfill.store import datasets, fits, models
from segfill.store.schema import UNFINISHED, CurrentFit, Fit, NamedModel, Status, now
from segfill_models import parse_spec
from segfill_models.base import Skill


def _skill(fit: Fit) -> Skill | None:
    return Quality.model_validate(fit.quality).skill


def review(model: NamedModel, fit: Fit, history: list[Fit]) -> Review:
    current = model.current
    if fit.status != Status.SUCCEEDED:
        return held("The refit failed.")
    if not Quality.model_validate(fit.quality).converged:
        return held("The refit did not converge.")
    if fit.spec != model.spec:
        return held("The model's spec changed while the refit was under way.")
    if current is None:
        return promoted("It is the model's first fit.")
    if current.pinned:
        return held("The current fit is pinned.")
    if (fit.refit_number or 0) <= current.outranks:
        return held("A newer fit became current first.")
    if fit.spec != current.fit.spec:
        return promoted("The spec changed, so the baseline starts afresh.")
    new, standard = _skill(fit), _skill(current.fit)
    if new is None or standard is None:
        return promoted("The refit converged.")
    recent = [
        skill
        for earlier in history
        if (earlier.refit_number or 0) >= current.baseline_from
        and earlier.review
        and earlier.review["promoted"]
        and (skill := _skill(earlier))
    ]
    return compare(new, standard, [standard, *recent])


def _make_current(
    model: NamedModel, fit: Fit, reason: str, *, outranks: int, baseline_from: int, pinned: bool
) -> None:
    current = model.current = model.current or CurrentFit()
    current.fit, current.since, current.reason, current.pinned = fit, now(), reason, pinned
    current.outranks, current.baseline_from = outranks, baseline_from


def _prune(session: Session, model: NamedModel, history: list[Fit], just_finished: Fit) -> None:
    spared = (just_finished, model.current and model.current.fit)
    finished = [fit for fit in history if fit.status not in UNFINISHED]
    surplus = [fit for fit in finished[model.keep :] if fit not in spared]
    fits.delete(session, *(fit.id for fit in surplus))
    for fit in surplus:
        datasets.delete_unused_versions(session, fit.dataset_id, up_to=fit.dataset_version)


def settle(session: Session, fit: Fit) -> None:
    """Reviews a refit in the transaction that finishes it, which holds the model's lock."""
    if fit.model_name is None or (number := fit.refit_number) is None:
        return
    model = models.get(session, fit.model_name)
    history = models.refits(session, model.name)
    verdict = review(model, fit, history)
    fit.review = verdict.model_dump()
    if verdict.promoted:
        before = model.current
        baseline = before.baseline_from if before and before.fit.spec == fit.spec else number
        reason = " ".join([verdict.reason, *verdict.warnings])
        _make_current(model, fit, reason, outranks=number, baseline_from=baseline, pinned=False)
    _prune(session, model, history, fit)


def choose(context: Context, name: str, fit_id: str, *, pinned: bool) -> NamedModel:
    """Promotes, rolls back, pins or unpins by hand."""
    with context.database.write() as session:
        model, fit = models.locked(session, name), fits.get(session, fit_id)
        if fit.status != Status.SUCCEEDED:
            raise InvalidError(f"Only a fit that succeeded can be current; this is {fit.status}.")
        if fit.model_name not in (name, None):
            raise InvalidError(f"The fit belongs to model {fit.model_name!r}.")
        if parse_spec(fit.spec).label_column != parse_spec(model.spec).label_column:
            raise InvalidError("The fit does not recover the same column as the model.")
        made, reason = model.refits_made, "It was chosen by hand."
        _make_current(model, fit, reason, outranks=made, baseline_from=made + 1, pinned=pinned)
        return model

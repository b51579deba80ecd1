"""Fits a lifetime model, and sets the answers that ignore censoring beside it."""

from collections.abc import Iterator

import numpy as np

from segfill_models.base import Diagnostics, Floats, ModelOnTable, Progress
from segfill_models.columns.meaning import TypedFrame
from segfill_models.errors import FitError
from segfill_models.fiml.columns import listed
from segfill_models.fiml.lifetime.covariates import read_covariates, usable_rows
from segfill_models.fiml.lifetime.model import (
    Censoring,
    LifetimeModel,
    LifetimeSummary,
    SimpleMeans,
    SurvivalPoint,
)
from segfill_models.fiml.lifetime.regression import Regression, choose_baselines, regress
from segfill_models.fiml.lifetime.spans import Spans
from segfill_models.fiml.lifetime.spec import Distribution, LifetimeSpec
from segfill_models.inference.wald import finite

_CURVE_POINTS = 100
_FEW_EVENTS_PER_PARAMETER = 5


# Trial steps overflow on purpose: the line search rejects what is not finite.
@np.errstate(all="ignore")
def fit(table: TypedFrame, spec: LifetimeSpec, progress: Progress) -> ModelOnTable:
    frame = table.frame
    recorded, covariates = spec.spans(frame), read_covariates(frame, spec.covariates)
    usable = np.flatnonzero(usable_rows(recorded, covariates))
    spans = _without_zeros(recorded, spec.distribution)
    baselines = choose_baselines(covariates, spans, usable)
    progress(0.1, "fitting")
    full = regress(spec.distribution, spans, covariates, usable, baselines)
    used = recorded[full.likelihood.rows]
    if not used.lower.any():
        raise FitError("The covariates explain away every time above zero. Try fewer of them.")

    progress(0.7, "fitting complete cases")
    exact = usable[spans.exact[usable]]
    try:
        naive = (
            regress(spec.distribution, spans, covariates, exact, baselines) if len(exact) else None
        )
    except FitError:
        naive = None

    summary = LifetimeSummary(
        parameters=full.parameters(),
        log_likelihood=-full.mode.loss,
        diagnostics=Diagnostics(converged=True, method="newton", iterations=full.mode.iterations),
        notes=list(_notes(spec, recorded, len(usable), full)),
        distribution=spec.distribution,
        rows=len(frame),
        censoring=_censoring(spans[full.likelihood.rows], len(frame)),
        aic=2 * (full.mode.loss + len(full.mode.point)),
        baselines={name: covariates.categories[name][0][at] for name, at in baselines.items()},
        complete_case=naive.parameters() if naive else [],
        simple_means=_simple_means(used),
        survival=_survival_curve(used, full, naive),
    )
    model = LifetimeModel(
        spec=spec, summary=summary, location=full.location, sigma=full.sigma, effects=full.effects()
    )
    return model.on(frame)


def _without_zeros(spans: Spans, distribution: Distribution) -> Spans:
    """An event at time 0 has no logarithm, so it becomes one before the shortest positive time."""
    zero = spans.upper == 0
    if not zero.any():
        return spans
    times = np.concatenate([spans.lower, spans.upper])
    shortest = times[times > 0].min()
    if distribution == "exponential":
        # Its density is finite at 0, so a negligible time gives the exact likelihood.
        instant = shortest * 1e-12
        return Spans(np.where(zero, instant, spans.lower), np.where(zero, instant, spans.upper))
    return Spans(spans.lower, np.where(zero, shortest, spans.upper))


def _censoring(used: Spans, rows: int) -> Censoring:
    return Censoring(
        exact=int(used.exact.sum()),
        right_censored=int(used.right_censored.sum()),
        left_censored=int(used.left_censored.sum()),
        interval_censored=int(used.interval_censored.sum()),
        left_out=rows - len(used.lower),
    )


def _only_right_censored(spans: Spans) -> bool:
    return bool((spans.exact == spans.ended).all())


def _simple_means(spans: Spans) -> SimpleMeans | None:
    if not _only_right_censored(spans):
        return None
    return SimpleMeans(
        events_only=spans.lower[spans.exact].mean(),
        censored_as_events=spans.lower.mean(),
        total_over_events=spans.lower.sum() / spans.exact.sum(),
    )


def _kaplan_meier(spans: Spans, times: Floats) -> Floats:
    event_times, events = np.unique(spans.lower[spans.exact], return_counts=True)
    at_risk = len(spans.lower) - np.searchsorted(np.sort(spans.lower), event_times)
    steps = np.cumprod(np.append(1, 1 - events / at_risk))
    return steps[np.searchsorted(event_times, times, side="right")]


def _survival_curve(
    spans: Spans, full: Regression, naive: Regression | None
) -> list[SurvivalPoint]:
    known, half = spans.known_time[spans.known_time > 0], _CURVE_POINTS // 2
    # Even steps alone would pass over most of a curve that has a long tail.
    early = np.geomspace(known.min() / 2, known.max(), half, endpoint=False)
    times = np.union1d(early, np.linspace(0, known.max(), half + 1)[1:])
    absent = np.full(len(times), np.nan)
    columns = (
        times,
        *full.survival(times),
        naive.survival(times)[0] if naive else absent,
        _kaplan_meier(spans, times) if _only_right_censored(spans) else absent,
    )
    return [
        SurvivalPoint(
            time=time,
            estimate=estimate,
            lower=lower,
            upper=upper,
            complete_case=finite(complete_case),
            kaplan_meier=finite(kaplan_meier),
        )
        for time, estimate, lower, upper, complete_case, kaplan_meier in zip(*columns, strict=True)
    ]


def _notes(spec: LifetimeSpec, spans: Spans, usable: int, full: Regression) -> Iterator[str]:
    design, informative = full.likelihood.design, int(spans.informative.sum())
    if silent := len(spans.lower) - informative:
        yield f"Rows left out for a blank time or event, or for being open at time 0: {silent:,}."
    if blank := informative - usable:
        columns = [name for name, x in design.covariates.numbers.items() if np.isnan(x).any()]
        yield (
            f"Rows left out for a blank in {listed(columns)}: {blank:,}. That is unbiased unless "
            "the blanks depend on the lifetime. Filling gives them the column's average."
        )
    if separated := usable - len(full.likelihood.rows):
        yield (
            f"Rows left out because their group has no events, or no time known to be open: "
            f"{separated:,}. Such a group's effect is infinite; filling treats it as average."
        )
    if unknown := [name for name, ok in zip(design.names, design.estimable, strict=True) if not ok]:
        yield (
            f"No estimate for {listed(unknown)}: among the rows used, each is constant or a "
            "combination of other covariates."
        )
    if (zeros := int((spans.upper == 0).sum())) and full.has_sigma:
        yield (
            f"Events at time 0, read as having ended before the shortest positive time: {zeros:,}. "
            "The exponential takes them as exact, so its AIC is not comparable."
        )
    events, parameters = int(spans.ended[full.likelihood.rows].sum()), len(full.mode.point)
    if events < _FEW_EVENTS_PER_PARAMETER * parameters:
        yield f"There are few events ({events:,}) for the model's size, so the intervals are rough."
    if spec.covariates:
        yield "The mean, median and survival curve are those of a row with average covariates."

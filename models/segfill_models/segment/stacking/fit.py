"""Fits the pool: chooses columns and folds, learns the evidence, then weighs it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from segfill_models.base import Floats, Integers, Progress
from segfill_models.columns.encoding import CategoryInput, Encoded, Inputs
from segfill_models.columns.labels import Labels
from segfill_models.inference.draws import parameters
from segfill_models.segment.assembly import assemble
from segfill_models.segment.estimation.scored_table import group_numbers
from segfill_models.segment.evaluation.scores import design_effect
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.regression.fit import Regression
from segfill_models.segment.schemas import LeftOut
from segfill_models.segment.scorer import Findings
from segfill_models.segment.spec import Priors, SegmentSpec
from segfill_models.segment.stacking.features import Ranking, features
from segfill_models.segment.stacking.groups import (
    assign_folds,
    find_group,
    is_telling,
    learn_group,
    learn_siblings,
)
from segfill_models.segment.stacking.leakage import find_giveaways, hide
from segfill_models.segment.stacking.learners.outcome.model import Outcome
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.segment.stacking.out_of_fold import (
    HeldOutEvidence,
    held_out_evidence,
    learn_sources,
)
from segfill_models.segment.stacking.scorer import PoolScorer, hedged, pooled
from segfill_models.segment.stacking.screening import choose_columns, learn_inputs
from segfill_models.segment.stacking.weights import Pooling

_DRAWS = 400
_POOLING_FOLDS = 4
_FEWEST_OUTCOMES = 30
_HOPELESS = 0.97  # A column hidden in more of the rows than this is left out.


@dataclass(frozen=True)
class Columns:
    predictors: Inputs
    encoded: Encoded
    group: CategoryInput | None
    hidden: dict[str, float]
    """The share of labelled rows in which to hide each of some predictors."""
    left_out: list[LeftOut]


def _columns(frame: pl.DataFrame, spec: SegmentSpec, labels: Labels) -> Columns:
    names, left_out = choose_columns(frame, spec, labels)
    inputs = learn_inputs(frame, names)
    encoded = inputs.encode(frame)
    group_name = spec.group or find_group(inputs, encoded, labels)
    giveaways = find_giveaways(inputs, encoded, labels)
    hidden = dict(giveaways.shares)
    dropped = []
    if group_name and group_name != spec.outcome and not is_telling(frame[group_name], labels):
        dropped.append(group_name)
    for name, share in giveaways.shares.items():
        if name == spec.outcome:
            hidden[name] = min(share, max(1 - _FEWEST_OUTCOMES / labels.counts.sum(), 0))
        elif name == group_name:
            del hidden[name]
        elif share > _HOPELESS:
            reason = "it gives the label away, but not where the label is missing"
            left_out.append(LeftOut(column=name, reason=reason))
            dropped.append(name)
            del hidden[name]
    if dropped or hidden:
        inputs = giveaways.inputs.without(dropped)
        encoded = inputs.encode(frame)
    group = None if group_name is None else learn_group(frame[group_name], labels)
    return Columns(inputs, encoded, group, hidden, left_out)


def _cross_fitted(
    pooling: Pooling, held: HeldOutEvidence, units: Integers, labelled: int
) -> Floats:
    """Probabilities for which neither the evidence nor its weights saw the row's label."""
    found = np.empty_like(held.log_base_rates)
    parts = np.unique(units, return_inverse=True)[1] % _POOLING_FOLDS
    for part in np.unique(parts):
        rows = parts == part
        weights, offsets = (d.mean(axis=0) for d in pooling.without_rows(rows).draws(2, 0))
        log_rates = held.log_base_rates[rows]
        logits = pooled(np, weights, log_rates + offsets, held.evidence[:, rows])
        found[rows] = hedged(logits, np.exp(log_rates), labelled)
    return found


def fit(frame: pl.DataFrame, spec: SegmentSpec, progress: Progress) -> SegmentModel:
    labels = spec.label_rule.read(frame)
    columns = _columns(frame, spec, labels)
    inputs, encoded, segments = columns.predictors, columns.encoded, len(labels.segments)
    if (group := columns.group) is not None:
        inputs = Inputs(numbers=inputs.numbers, categories=[*inputs.categories, group])
        encoded = Encoded(
            encoded.numbers, np.vstack([encoded.codes, group.encode(frame[group.name])])
        )
    keys = encoded.keys(labels.codes, spec.seed)
    order = np.flatnonzero(labels.known)
    order = order[np.argsort(keys[order])]
    units: Integers = np.arange(len(order))
    if group is not None:
        units = group_numbers(group, frame, keys)[order]

    progress(0.1, "learning the evidence")
    visible = hide(columns.predictors, columns.encoded, columns.hidden, order)
    labelled = visible[order]
    rankings = [Ranking.learn(numbers) for numbers in labelled.numbers]
    training = Training(
        rows=features(rankings, labelled),
        names=columns.predictors.row_names,
        level_counts=[len(category.levels) for category in columns.predictors.categories],
        labels=labels.codes[order],
        segments=segments,
        fold=assign_folds(units, segments),
        seed=spec.seed,
    )
    folds = range(len(training.base_rates))
    sources = learn_sources(training, progress)
    if spec.outcome is not None:
        progress(0.6, "fitting the regression")
        regression = Regression(
            columns.predictors, visible, labels, Priors(), spec.missingness, spec.seed
        )
        members = [regression.scorer(order[training.fold == fold], draws=2) for fold in folds]
        sources.append(Outcome(channels=["regression"], members=members))

    progress(0.75, "weighing the evidence")
    held = held_out_evidence(sources, training, folds)
    own = np.arange(len(held.rows)), held.labels
    together = None if group is None else units[held.rows]
    inflation = design_effect(held.evidence.sum(axis=0)[own], together)
    pooling = held.pooling(inflation, spec.seed)
    weights, offsets = pooling.draws(_DRAWS, spec.seed)
    probabilities = _cross_fitted(pooling, held, units[held.rows], len(order))
    notes = [
        f"{name!r} tells much about the label but is often blank or new where the label is "
        f"missing, so it was hidden in {share:.0%} of the labelled rows, to make them comparable."
        for name, share in columns.hidden.items()
    ]
    if np.log(probabilities[own] + 1e-9).sum() <= held.log_base_rates[own].sum():
        notes.append("No evidence beat the base rates on held-out rows, so none is used.")
        sources, weights, probabilities = [], weights[:, :0], np.exp(held.log_base_rates)
        offsets = offsets - offsets.mean(axis=0)

    siblings = None
    if group is not None:
        siblings, probabilities = learn_siblings(
            encoded.codes[-1], group, labels, order[held.rows], probabilities, training.rng(0, 2)
        )
        notes.append(
            f"Rows with the same {group.name!r} were held out together, and a labelled row "
            "informs the others of its group."
        )
    scorer = PoolScorer(
        inputs=inputs,
        segment_count=segments,
        grouped=group is not None,
        rankings=rankings,
        sources=sources,
        base_rates=training.base_rates,
        labelled=len(order),
        weights=weights,
        offsets=offsets,
        siblings=siblings,
    )
    findings = Findings(
        held_out_rows=order[held.rows],
        held_out_probabilities=probabilities,
        parameters=parameters([f"weight[{c}]" for s in sources for c in s.channels], weights),
        log_likelihood=None,
        diagnostics=pooling.posterior.diagnostics,
        notes=notes,
        left_out=columns.left_out,
    )
    progress(0.85, "evaluating")
    return assemble(frame, spec, labels, encoded, keys, scorer, findings)

"""Fits the stack: chooses columns and folds, trains the base learners, then weighs them."""

import numpy as np

from segfill_models.base import Progress
from segfill_models.columns.meaning import TypedFrame
from segfill_models.inference.draws import parameters
from segfill_models.segment.assembly import assemble
from segfill_models.segment.estimation.scored_table import group_numbers
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.scorer import Findings
from segfill_models.segment.spec import SegmentSpec
from segfill_models.segment.stacking.features import Ranking, features
from segfill_models.segment.stacking.groups import assign_folds, learn_siblings
from segfill_models.segment.stacking.leakage import hide
from segfill_models.segment.stacking.learners.boosting.model import HOW_TO_GET_OPENMP, has_openmp
from segfill_models.segment.stacking.learners.outcome import train as outcome
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.segment.stacking.out_of_fold import stack, train_learners
from segfill_models.segment.stacking.scorer import StackScorer
from segfill_models.segment.stacking.screening import Screened, screen


def _notes(columns: Screened, learned: bool) -> list[str]:
    notes = [
        f"{name!r} tells much about the label but is often blank or new where the label is "
        f"missing, so it was hidden in {share:.0%} of the labelled rows, to make them comparable."
        for name, share in columns.hidden.items()
    ]
    if not has_openmp():
        notes.append(f"Boosted trees were not tried, for want of OpenMP. {HOW_TO_GET_OPENMP}")
    if not learned:
        notes.append("No evidence beat the base rates on held-out rows, so none is used.")
    if group := columns.inputs.group:
        notes.append(
            f"Rows with the same {group.name!r} were held out together, and a labelled row "
            "informs the others of its group."
        )
    return notes


def fit(table: TypedFrame, spec: SegmentSpec, progress: Progress) -> SegmentsOnTable:
    labels = spec.label_rule.read(table.frame)
    columns = screen(table, spec, labels)
    inputs, encoded, segments = columns.inputs, columns.encoded, len(labels.segments)
    keys = encoded.keys(labels.codes, spec.seed)
    order = np.flatnonzero(labels.known)
    order = order[np.argsort(keys[order])]
    groups = group_numbers(inputs.group, table.frame, keys)
    units = np.arange(len(order)) if groups is None else groups[order]

    progress(0.1, "learning the evidence")
    visible = hide(inputs, encoded, columns.hidden, order)
    labelled = visible[order]
    rankings = [Ranking.learn(numbers) for numbers in labelled.numbers]
    training = Training(
        inputs=inputs,
        rows=features(rankings, labelled),
        labels=labels.codes[order],
        segments=segments,
        units=units,
        fold=assign_folds(units, segments),
        seed=spec.seed,
    )
    learners = train_learners(training, progress)
    if spec.outcome is not None:
        progress(0.6, "fitting the regression")
        learners.append(outcome.train(training, visible, labels, order, spec))

    progress(0.75, "weighing the evidence")
    stacked = stack(learners, training)
    held, probabilities, siblings = order[stacked.held], stacked.held_probabilities, None
    if inputs.group is not None and encoded.groups is not None:
        siblings, probabilities = learn_siblings(
            encoded.groups, inputs.group, labels, held, probabilities, training.rng(0, 2)
        )
    scorer = StackScorer(
        inputs=inputs,
        segment_count=segments,
        rankings=rankings,
        learners=stacked.learners,
        base_rates=training.base_rates,
        labelled=len(order),
        weights=stacked.weights,
        offsets=stacked.offsets,
        siblings=siblings,
    )
    names = [f"weight[{output}]" for learner in stacked.learners for output in learner.outputs]
    findings = Findings(
        held_out_rows=held,
        held_out_probabilities=probabilities,
        parameters=parameters(names, stacked.weights),
        log_likelihood=None,
        diagnostics=stacked.diagnostics,
        notes=_notes(columns, bool(stacked.learners)),
        left_out=columns.left_out,
    )
    progress(0.85, "evaluating")
    return assemble(table.frame, spec, labels, encoded, keys, scorer, findings)

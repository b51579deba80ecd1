"""Fits the stack: chooses columns and folds, trains the base learners, then weighs them."""

import numpy as np

from segfill_models.base import Integers, Progress
from segfill_models.columns.encoding import Encoded, Keys, told_apart
from segfill_models.columns.meaning import TypedFrame
from segfill_models.inference.draws import parameters
from segfill_models.segment.assembly import assemble
from segfill_models.segment.estimation.scored_table import group_numbers
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.scorer import Findings
from segfill_models.segment.spec import SegmentSpec
from segfill_models.segment.spot_checks.sample import Sample
from segfill_models.segment.stacking.features import Ranking, features
from segfill_models.segment.stacking.groups import assign_folds, learn_siblings
from segfill_models.segment.stacking.learners.boosting.model import HOW_TO_GET_OPENMP, has_openmp
from segfill_models.segment.stacking.learners.embedding.train import with_embeddings
from segfill_models.segment.stacking.learners.outcome import train as outcome
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.segment.stacking.out_of_fold import stack, train_learners
from segfill_models.segment.stacking.scorer import StackScorer
from segfill_models.segment.stacking.screening import Screened, screen
from segfill_models.segment.stacking.text.twins import with_twins
from segfill_models.text.cleaning import fingerprints, sentences
from segfill_models.text.hub import UnreachableError


def _shuffled(encoded: Encoded, keys: Keys) -> Integers:
    """The rows in random order. A text keeps its place as the table grows, so that a refit of a
    large table draws the rows that it has already encoded.
    """
    order = np.argsort(keys)
    if not len(encoded.texts):
        return order
    places = told_apart(fingerprints(sentences(encoded.texts[:, order])))
    return order[np.argsort(places)]


def _notes(columns: Screened, has_twins: bool) -> list[str]:
    hidden = {text.input.name: text.hidden for text in columns.texts if text.hidden}
    notes = [
        f"{name!r} tells much about the label but is often blank or new where the label is "
        f"missing, so it was hidden in {share:.0%} of the labelled rows, to make them comparable."
        for name, share in (columns.hidden | hidden).items()
    ]
    if not has_openmp():
        notes.append(f"Boosted trees were not tried, for want of OpenMP. {HOW_TO_GET_OPENMP}")
    notes += [
        f"{text.input.name!r} spells out the label on labelled rows only, so that part was ignored."
        for text in columns.texts
        if text.had_label
    ]
    if has_twins:
        notes.append(
            f"Rows with nearly the same {columns.inputs.texts[0].name!r} were held out together, "
            "since blank rows have fewer such labelled twins."
        )
    if group := columns.inputs.group:
        notes.append(
            f"Rows with the same {group.name!r} were held out together, and a labelled row "
            "informs the others of its group."
        )
    return notes


def fit(whole: TypedFrame, spec: SegmentSpec, progress: Progress) -> SegmentsOnTable:
    table = spec.to_learn_from(whole)
    drawn = Sample.of(table.frame).drawn
    labels = spec.label_rule.read(table.frame)
    columns = screen(table, spec, labels)
    inputs, encoded, segments = columns.inputs, columns.encoded, len(labels.segments)
    keys = encoded.keys(labels.codes, spec.seed)
    shuffled = _shuffled(encoded, keys)
    order, blank = shuffled[labels.known[shuffled]], shuffled[~labels.known[shuffled]]
    visible, groups = columns.visible(order), group_numbers(inputs.group, table.frame, keys)
    units: Integers = np.arange(len(order)) if groups is None else groups[order]
    labelled, blank_texts, twins = visible[order], visible.texts[:, blank], None
    if inputs.texts:
        rng = np.random.default_rng(spec.seed)
        twins = with_twins(units, labels.codes[order], labelled.texts[0], blank_texts[0], rng)
        units = units if twins is None else twins
    rankings = [Ranking.learn(numbers) for numbers in labelled.numbers]
    training = Training(
        inputs=inputs,
        rows=features(rankings, labelled),
        labels=labels.codes[order],
        segment_names=labels.segments,
        units=units,
        fold=assign_folds(units, segments, drawn[order]),
        seed=spec.seed,
        blank_texts=blank_texts,
    )
    notes = _notes(columns, has_twins=twins is not None)
    if inputs.texts:
        try:
            training = with_embeddings(training, table.embeddings, progress)
        except UnreachableError as reason:
            notes.append(f"Text was read by its n-grams alone, since {reason}.")

    progress(0.3, "learning the evidence")
    learners = train_learners(training, progress)
    if spec.outcome is not None:
        progress(0.6, "fitting the regression")
        learners.append(outcome.train(training, visible, labels, order, spec))

    progress(0.75, "weighing the evidence")
    stacked = stack(learners, training)
    if not stacked.learners:
        notes.append("No evidence beat the base rates on held-out rows, so none is used.")
    held, probabilities, siblings = order[stacked.held], stacked.held_probabilities, None
    if inputs.group is not None and encoded.groups is not None:
        siblings, probabilities = learn_siblings(
            encoded.groups, inputs.group, labels, held, drawn, probabilities, training.rng(0, 2)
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
        held_out_draws=training.fold[stacked.held],
        parameters=parameters(names, stacked.weights),
        log_likelihood=None,
        diagnostics=stacked.diagnostics,
        notes=notes,
        left_out=columns.left_out,
    )
    progress(0.85, "evaluating")
    return assemble(whole.frame, spec, labels, encoded, keys, scorer, findings)

"""Fits the regression to the whole table, then moves it to each fold's labels."""

from segfill_models.base import Integers
from segfill_models.columns.encoding import Encoded
from segfill_models.columns.labels import Labels
from segfill_models.segment.regression.fit import Regression
from segfill_models.segment.spec import Priors, SegmentSpec
from segfill_models.segment.stacking.learners.outcome.model import Outcome
from segfill_models.segment.stacking.learners.training import Training


def train(
    training: Training, rows: Encoded, labels: Labels, order: Integers, spec: SegmentSpec
) -> Outcome:
    """`order` says where the training rows stand among `rows`, which has the unlabelled too."""
    regression = Regression(
        training.inputs, str(spec.outcome), rows, labels, Priors(), spec.missingness, spec.seed
    )
    models = [regression.scorer(order[training.fold == fold], draws=2) for fold in training.folds]
    return Outcome(outputs=["regression"], fold_models=models)

"""LightGBM's defaults, trained on the labelled rows."""

from pathlib import Path

import lightgbm
import numpy as np

from benchmarks.peers.case import SEGMENTS, Answer, Case


def fit(case: Case, folder: Path) -> Answer:
    features = np.column_stack([case.x, case.y])
    labelled = lightgbm.Dataset(features[~case.blank], case.segment[~case.blank] - 1)
    options = {"objective": "multiclass", "num_class": SEGMENTS, "verbosity": -1}
    return Answer(np.asarray(lightgbm.train(options, labelled).predict(features[case.blank])))

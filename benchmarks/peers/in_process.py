"""segfill as a library. Its fit includes the held-out and truth evaluations."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

import segfill_models
from benchmarks.peers.case import PARAMETERS, SPEC, Answer, Array, Case
from segfill_models.base import Parameter
from segfill_models.segment.model import SegmentModel


def posterior_of(parameters: Iterable[Parameter]) -> Array:
    found = {parameter.name: (parameter.estimate, parameter.sd) for parameter in parameters}
    return np.array([found[name] for name in PARAMETERS]).T


def fit(case: Case, folder: Path) -> Answer:
    frame = pl.DataFrame(vars(case))
    model = segfill_models.fit(frame, SPEC)
    assert isinstance(model, SegmentModel)
    return Answer(model.impute(frame).probabilities, posterior_of(model.summary.parameters))

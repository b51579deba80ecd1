"""Simulated tables with known truth."""

import numpy as np
import polars as pl
from scipy.special import softmax

EFFECTS = np.array([-4.66, -0.66, 5.32])
NAMES = np.array(["Energy", "Finance", "Health", "Retail"])
REGRESSION = {"kind": "segment_regression", "segment": "segment", "outcome": "y", "truth": "truth"}
STACK = {"kind": "segment", "segment": "segment", "truth": "truth"}


def labelled(columns, codes, missing, names=NAMES):
    truth = pl.Series(names[codes])
    frame = pl.DataFrame(columns, nan_to_null=True)
    return frame.with_columns(segment=truth.set(pl.Series(missing), None), truth=truth)


def shifted(rows, seed=0, effects=EFFECTS, missing=0.3, names=NAMES):
    """Follows the regression exactly, with an intercept of 1.2, a slope of -0.5 and sigma 1."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=rows), rng.integers(len(effects), size=rows)
    y = 1.2 - 0.5 * x + effects[z] + rng.normal(size=rows)
    return labelled({"x": x, "y": y}, z, rng.random(rows) < missing, names)


def best_possible(frame, effects=EFFECTS):
    residual = (frame["y"] - 1.2 + 0.5 * frame["x"]).to_numpy()[:, None] - effects
    return softmax(-(residual**2) / 2, axis=1)


def log_loss(probabilities, truth, names=NAMES):
    codes = [list(names).index(label) for label in truth]
    return -np.log(probabilities[np.arange(len(codes)), codes]).mean()


def blanks(frame):
    return frame.filter(pl.col("segment").is_null())


def parameters(model):
    return {parameter.name: parameter for parameter in model.summary.parameters}


def assert_honest(model):
    claimed, actual = model.evaluation.held_out, model.evaluation.truth
    assert claimed.skill < actual.skill + 3 * np.hypot(claimed.skill_se, actual.skill_se)

"""Temperature scaling (Guo et al. 2017), which lets one penalty serve clean and noisy tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from segfill_models.base import Floats, Integers
from segfill_models.segment.stacking.learners.linear import Linear


def best_scale(scores: Floats, log_base_rates: Floats, labels: Integers) -> tuple[float, float]:
    """The factor of the scores that predicts best, and its log likelihood over the base rates'."""
    own = np.arange(len(labels)), labels

    def loss(scale: float) -> float:
        return -float(log_softmax(log_base_rates + float(scale) * scores, axis=1)[own].sum())

    # A standard normal prior around 1 keeps a handful of rows from deciding it.
    found = minimize_scalar(
        lambda s: loss(s) + (s - 1) ** 2 / 2, bounds=(0, 8), options={"xatol": 0.01}
    )
    return float(found.x), loss(0) - loss(found.x)


def calibrated(models: Sequence[Linear], held_out: Sequence[tuple[Any, Integers]]) -> list[Linear]:
    """The folds' models at the one scale that suits their held-out features and labels."""
    scores = [model.scores(x) for model, (x, _) in zip(models, held_out, strict=True)]
    rates = [model.log_base_rates + 0 * part for model, part in zip(models, scores, strict=True)]
    labels = np.concatenate([labels for _, labels in held_out])
    scale = best_scale(np.vstack(scores), np.vstack(rates), labels)[0]
    return [
        model.changed(weights=scale * model.weights, bias=scale * model.bias) for model in models
    ]

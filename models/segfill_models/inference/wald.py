"""Intervals and tests from the large-sample theory of maximum likelihood."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, expit, logit, ndtri

from segfill_models.base import Floats, HypothesisTest, Parameter

Range = Literal["real", "positive", "probability", "correlation"]

_Z = float(ndtri(0.975))


def finite(value: float) -> float | None:
    """JSON has neither NaN nor infinity, so both are reported as null."""
    return float(value) if math.isfinite(value) else None


def delta_sds(gradients: Floats, covariance: Floats) -> Floats:
    """Standard errors of functions of the parameters, given one gradient per row."""
    return np.asarray(np.sqrt(np.maximum(((gradients @ covariance) * gradients).sum(axis=-1), 0)))


def interval(estimates: Floats, sds: Floats, within: Range = "real") -> Floats:
    """Lower and upper 95% limits, symmetric on a scale that keeps them within their range."""
    reach = np.multiply.outer([-_Z, _Z], sds)
    with np.errstate(all="ignore"):
        match within:
            case "real":
                limits = estimates + reach
            case "positive":
                limits = estimates * np.exp(reach / estimates)
            case "probability":
                limits = expit(logit(estimates) + reach / (estimates * (1 - estimates)))
            case "correlation":
                limits = np.tanh(np.arctanh(estimates) + reach / (1 - estimates**2))
    return np.asarray(limits)


def wald_parameters(
    names: Iterable[str], estimates: ArrayLike, sds: ArrayLike, within: Range = "real"
) -> list[Parameter]:
    """Named estimates with their intervals. NaN marks what the data cannot give."""
    centres = np.ravel(estimates).astype(float)
    spreads = np.where(np.isfinite(centres), np.ravel(sds), np.nan)
    rows = np.column_stack([centres, spreads, *interval(centres, spreads, within)]).tolist()
    return [
        Parameter(name=name, estimate=finite(at), sd=finite(sd), lower=finite(lo), upper=finite(hi))
        for name, (at, sd, lo, hi) in zip(names, rows, strict=True)
    ]


def chi_square_test(name: str, statistic: float, df: int) -> HypothesisTest:
    """With no degrees of freedom there is nothing to test, and the p-value is null."""
    statistic = max(statistic, 0.0)  # Rounding can leave a likelihood ratio just below zero.
    p = finite(chdtrc(df, statistic)) if df > 0 else None
    return HypothesisTest(name=name, statistic=finite(statistic), df=df, p=p)

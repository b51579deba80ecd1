"""How often intervals hold the truth of simulated tables."""

from dataclasses import dataclass

import numpy as np
import polars as pl

import segfill_models
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.schemas import TotalsQuery
from segfill_models.segment.spec import Assumption

SEGMENTS = ["A", "B", "C"]
SIGNALS = {"strong": 1.5, "weak": 0.25}  # Between neighbouring segments, in standard deviations.
SPECS = {
    "segment_regression": {"outcome": "size", "covariates": ["age", "region"]},
    "segment": {},
}


def simulate(
    rows: int, signal: float, assumption: Assumption, seed: int
) -> tuple[pl.DataFrame, np.ndarray]:
    """Deals with some labels missing, and every true label. The amounts are skewed."""
    rng = np.random.default_rng(seed)
    segment = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    age, region = rng.normal(size=rows), rng.integers(4, size=rows)
    size = signal * (segment - 1) + 0.5 * age + 0.2 * region + rng.normal(size=rows)
    if assumption == "at_random":
        chance = 1 / (1 + np.exp(0.8 - 0.5 * size + 0.4 * age))
    else:
        chance = rng.permutation([0.1, 0.3, 0.6])[segment]
    labels = pl.Series(SEGMENTS).gather(segment).set(pl.Series(rng.random(rows) < chance), None)
    columns = {"size": size, "age": age, "region": region.astype(str), "segment": labels}
    return pl.DataFrame(columns | {"amount": 1000 * np.exp(0.5 * size)}), segment


@dataclass(frozen=True)
class Coverage:
    shares: float
    totals: float
    width: float
    """Of the shares' intervals, on average."""


def coverage(kind: str, assumption: Assumption, signal: float, runs: int, rows: int) -> Coverage:
    outcomes = []
    for seed in range(runs):
        frame, truth = simulate(rows, signal, assumption, seed)
        spec = {"kind": kind, "segment": "segment", "missingness": assumption, "seed": seed}
        model = segfill_models.fit(frame, spec | SPECS[kind])
        assert isinstance(model, SegmentModel)
        found = {parameter.name: parameter for parameter in model.summary.parameters}
        for k, item in enumerate(model.on(frame).totals(TotalsQuery(column="amount")).items):
            share, total = found[f"share[{item.segment}]"], getattr(item, assumption).total.sum
            amount = frame["amount"].filter(truth == k).sum()
            outcomes.append(
                [
                    share.lower <= np.mean(truth == k) <= share.upper,
                    total.lower <= amount <= total.upper,
                    share.upper - share.lower,
                ]
            )
    return Coverage(*np.mean(outcomes, axis=0))

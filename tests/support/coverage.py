"""How often promises and intervals hold the truth of simulated tables."""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np
import polars as pl

import segfill_models
from segfill_models.base import FillOptions
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.schemas import TotalsQuery
from segfill_models.segment.spot_checks.answers import Check, with_answers
from segfill_models.segment.spot_checks.drawing import Draw
from segfill_models.segment.spot_checks.row_keys import RowKey

SEGMENTS = ["A", "B", "C"]
SIGNALS = {"strong": 1.5, "weak": 0.25}  # Between neighbouring segments, in standard deviations.
WAYS = ["at random", "by a column", "by segment", "never labelled"]
GOALS = (0.8, 0.9)
SPECS = {
    "segment_regression": {"outcome": "size", "covariates": ["age", "region"]},
    "segment": {},
}


def simulate(rows: int, signal: float, way: str, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Deals with some labels missing, and every true label. The amounts are skewed."""
    rng = np.random.default_rng(seed)
    segment = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    age, region = rng.normal(size=rows), rng.integers(4, size=rows)
    size = signal * (segment - 1) + 0.5 * age + 0.2 * region + rng.normal(size=rows)
    chance = {
        "at random": lambda: 0.3,
        "by a column": lambda: 1 / (1 + np.exp(0.8 - 0.5 * size + 0.4 * age)),
        "by segment": lambda: rng.permutation([0.1, 0.3, 0.6])[segment],
        "never labelled": lambda: np.where(segment == 2, 1, 0.2),
    }[way]()
    labels = pl.Series(SEGMENTS).gather(segment).set(pl.Series(rng.random(rows) < chance), None)
    columns = {"size": size, "age": age, "region": region.astype(str), "segment": labels}
    return pl.DataFrame(columns | {"amount": 1000 * np.exp(0.5 * size)}), segment


def spot_check(
    frame: pl.DataFrame, truth: pl.Series, rows: int, seed: int = 0, sizes=None
) -> Check:
    """Of the column `segment`, answered from the truth."""
    key, blank = (
        RowKey.choose(frame.columns, "segment", None),
        frame["segment"].is_null().to_numpy(),
    )
    rng = np.random.default_rng([seed, 1])
    draw = Draw.of(key.of(frame), blank, np.zeros_like(blank), rows, rng, sizes)
    return Check(key, draw.order, dict(zip(draw.positions.tolist(), truth[draw.rows], strict=True)))


@dataclass(frozen=True)
class Outcome:
    """Each is a share: of the promises, of the blank rows, or of the segments' intervals."""

    short: float
    """Promises whose filled rows were right less often than promised, by however little."""
    broken: float
    """Those that fell short by more than chance explains."""
    filled: float
    shares: float
    totals: float
    width: float
    """Of the shares' intervals."""


def averaged(outcomes: list[Outcome]) -> Outcome:
    return Outcome(*np.mean([astuple(outcome) for outcome in outcomes], axis=0))


@dataclass(frozen=True)
class Trial:
    way: str
    truth: pl.Series
    fitted: SegmentsOnTable

    @classmethod
    def run(cls, kind: str, way: str, signal: float, rows: int, seed: int) -> Self:
        frame, codes = simulate(rows, signal, way, seed)
        spec = {"kind": kind, "segment": "segment", "seed": seed} | SPECS[kind]
        return cls(
            way, pl.Series(SEGMENTS).gather(codes), segfill_models.fit(frame, spec).on(frame)
        )

    def refitted(self, *checks: Check) -> Self:
        frame, spec = self.fitted.frame, self.fitted.model.spec
        frame = with_answers(frame, spec.label_rule, frame, checks)
        return replace(self, fitted=segfill_models.fit(frame, spec).on(frame))

    def checked(self, rows: int) -> Self:
        seed = self.fitted.model.spec.seed
        return self.refitted(spot_check(self.fitted.frame, self.truth, rows, seed))

    def _promise(self, goal: float) -> list[float]:
        rows, labels = self.fitted.fill(FillOptions(min_precision=goal)).gaps["segment"]
        right = (labels == self.truth[rows]).filter(~self.fitted.checks.answered[rows]).drop_nulls()
        lacking = goal * len(right) - right.sum()
        chance = 2.5 * np.sqrt(goal * (1 - goal) * len(right))
        return [lacking > 0, lacking > chance, len(right) / len(self.fitted.imputed.rows)]

    def outcome(self) -> Outcome:
        """The intervals are those of the assumption that comes nearest to the way."""
        frame, intervals = self.fitted.frame, np.zeros((len(SEGMENTS), 3))
        for item in self.fitted.totals(TotalsQuery(column="amount")).items:
            found = (item.by_segment if self.way == "by segment" else item.at_random).total
            members = self.truth == item.segment
            intervals[SEGMENTS.index(item.segment)] = [
                found.count.lower <= members.sum() <= found.count.upper,
                found.sum.lower <= frame["amount"].filter(members).sum() <= found.sum.upper,
                (found.count.upper - found.count.lower) / len(frame),
            ]
        promises = np.mean([self._promise(goal) for goal in GOALS], axis=0)
        return Outcome(*promises, *intervals.mean(axis=0))

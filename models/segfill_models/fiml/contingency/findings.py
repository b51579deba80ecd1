"""The part of a table's summary that depends on why its values are missing."""

from dataclasses import dataclass, field

import numpy as np

from segfill_models.base import HypothesisTest, Parameter
from segfill_models.fiml.contingency.counts import Counts, saturated_log_likelihood
from segfill_models.fiml.contingency.ignorable import (
    ignorable_independence,
    mcar_df,
    mcar_log_likelihood,
    solve_ignorable,
)
from segfill_models.fiml.contingency.independence import independence_tests
from segfill_models.fiml.contingency.layout import Layout
from segfill_models.fiml.contingency.model import FixedRatioTest, Identification
from segfill_models.fiml.contingency.nonignorable import solve_mechanism
from segfill_models.fiml.contingency.solution import Solution
from segfill_models.fiml.contingency.spec import Mechanism
from segfill_models.inference.wald import chi_square_test


@dataclass(frozen=True)
class Findings:
    solution: Solution
    log_likelihood: float
    deviance: float
    deviance_df: int
    identification: Identification
    on_boundary: bool
    tests: list[HypothesisTest]
    by_ratio: list[FixedRatioTest] = field(default_factory=list)
    missingness: list[Parameter] = field(default_factory=list)


def _deviance(counts: Counts, log_likelihood: float) -> float:
    return max(0, 2 * (saturated_log_likelihood(counts.cells) - log_likelihood))


def ignoring_mechanism(counts: Counts, completely_at_random: bool) -> Findings:
    solution = solve_ignorable(counts)
    constant = mcar_log_likelihood(counts, solution)
    deviance, df = _deviance(counts, constant), mcar_df(counts)
    free = counts.complete.size - 1
    free += completely_at_random * (int(np.count_nonzero(counts.by_pattern)) - 1)
    return Findings(
        solution,
        log_likelihood=constant if completely_at_random else solution.log_likelihood,
        deviance=deviance if completely_at_random else 0,
        deviance_df=df if completely_at_random else 0,
        identification=Identification(identified=True, parameters=free, rank=free),
        on_boundary=not solution.probabilities.all(),
        tests=[ignorable_independence(counts, solution), chi_square_test("mcar", deviance, df)],
    )


def with_mechanism(
    counts: Counts, mechanism: Mechanism, largest_ratio: float, rows: list[str], columns: list[str]
) -> Findings:
    layout = Layout(counts, mechanism)
    result = solve_mechanism(layout)
    independence, by_ratio = independence_tests(counts, mechanism, largest_ratio)
    suffixes = {
        "constant": [""],
        "row": [f"[{row}]" for row in rows],
        "column": [f"[{column}]" for column in columns],
    }
    names = [
        [f"row_missing{suffix}" for suffix in suffixes[mechanism.row_missing]],
        [f"column_missing{suffix}" for suffix in suffixes[mechanism.column_missing]],
        ["link"],
    ]
    return Findings(
        result.solution,
        log_likelihood=result.solution.log_likelihood,
        deviance=_deviance(counts, result.solution.log_likelihood),
        deviance_df=len(np.unique(layout.seen_as)) - 1 - result.identification.rank,
        identification=result.identification,
        on_boundary=result.on_boundary,
        tests=[independence],
        by_ratio=by_ratio,
        missingness=[
            Parameter(name=name, estimate=value)
            for factor, odds in zip(names, result.odds, strict=True)
            for name, value in zip(factor, odds, strict=False)
        ],
    )

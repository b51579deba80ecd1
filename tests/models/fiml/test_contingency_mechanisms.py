"""Tables whose values are missing for a reason that the model must describe."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import xlogy
from tests.models.fiml.support import assert_derivatives_agree, estimates, notes, numbers
from tests.models.fiml.tables import (
    CRIME,
    OWN_VALUES,
    SLOVENIA,
    as_frame,
    cells,
    draw,
    fit_counts,
    observed_shares,
)

from segfill_models import SpecError
from segfill_models.fiml.contingency.counts import Counts
from segfill_models.fiml.contingency.independence import independence_tests, likelihood_ratios
from segfill_models.fiml.contingency.layout import Layout
from segfill_models.fiml.contingency.nonignorable import Surface
from segfill_models.fiml.contingency.spec import Mechanism

DEPENDENCES = ("constant", "row", "column")
ALPHA, BETA = np.array([[0.1], [0.4]]), np.array([0.15, 0.45])
INDEPENDENT = np.outer([0.6, 0.4], [0.5, 0.5])


def search(counts, mechanism, starts=4):
    """The best log-likelihood that a general-purpose optimiser finds, with none of our code."""
    rows, columns = np.array(counts.shape) - 1
    shapes = {"constant": (1, 1), "row": (rows, 1), "column": (1, columns)}
    blocks = [
        (rows, columns),
        shapes[mechanism["row_missing"]],
        shapes[mechanism["column_missing"]],
    ]
    edges = np.cumsum([np.prod(block) for block in blocks])

    def loss(point):
        *parts, gamma = np.split(np.exp(point), edges)
        shares = observed_shares(*map(np.reshape, parts, blocks), gamma[0] ** mechanism["linked"])
        return -xlogy(counts, shares / shares.sum()).sum()

    points = np.random.default_rng(0).normal(-1, 1.5, (starts, edges[-1] + 1))
    bounds = optimize.Bounds(-25, 10)
    return -min(optimize.minimize(loss, start, bounds=bounds).fun for start in points)


@pytest.mark.parametrize(
    ("mechanism", "share"),
    [(OWN_VALUES, 0.741), ({"row_missing": "column", "column_missing": "row"}, 0.867)],
)
def test_slovenia_agrees_with_molenberghs(mechanism, share):
    """Models BRD8 and BRD9 of Molenberghs et al. (2008), quoted at second hand."""
    summary = fit_counts(SLOVENIA, mechanism).summary
    assert cells(summary.parameters)[0] == pytest.approx(share, abs=5e-4)
    assert summary.log_likelihood == pytest.approx(-2431.06, abs=5e-3)
    assert (summary.deviance, summary.deviance_df) == pytest.approx((0, 0), abs=1e-8)


def test_crime_agrees_with_the_r_package_gllm():
    summary = fit_counts(CRIME, OWN_VALUES).summary
    expected = [0.67546461, 0.10083595, 0.14513705, 0.07856239]
    assert cells(summary.parameters) == pytest.approx(expected, abs=1e-6)
    assert summary.log_likelihood == pytest.approx(-1181.3953662, abs=1e-6)


def test_errors_agree_with_the_ignorable_fit_when_the_odds_are_constant():
    modelled = fit_counts(CRIME, {"linked": False}).summary.parameters
    for found, ignorable in zip(modelled, fit_counts(CRIME).summary.parameters, strict=True):
        assert numbers(found) == pytest.approx(numbers(ignorable))


def test_a_maximum_on_the_boundary_is_found_and_said():
    model = fit_counts(SLOVENIA, OWN_VALUES | {"linked": False})
    assert model.summary.on_boundary
    assert estimates(model.summary.missingness)["column_missing[0]"] == 0
    assert cells(model.summary.parameters, "sd") == [None] * 4
    assert "boundary, with 'column_missing[0]' at zero" in notes(model)


@pytest.mark.parametrize(
    ("seed", "choice"), list(enumerate(itertools.product(DEPENDENCES, DEPENDENCES, (True, False))))
)
def test_no_other_optimiser_finds_a_higher_maximum(seed, choice):
    mechanism = dict(zip(("row_missing", "column_missing", "linked"), choice, strict=True))
    counts = np.random.default_rng(seed).integers(1, 80, (3, 3))
    summary = fit_counts(counts, "mcar" if seed == 0 else mechanism).summary
    assert summary.diagnostics.converged
    assert -1e-7 < summary.log_likelihood - search(counts, mechanism) < 1e-2
    for share, bounds in zip(cells(summary.parameters), summary.bounds, strict=True):
        assert 0 <= share <= 1
        assert (
            not mechanism["linked"]
            or summary.deviance > 1e-8
            or bounds.lower < share < bounds.upper
        )


def test_derivatives_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    surface = Surface(Layout(Counts(rng.integers(9, size=(4, 3)) + 1.0), Mechanism(**OWN_VALUES)))
    assert_derivatives_agree(surface.derivatives, rng.uniform(0.5, 2, surface.powers.shape[1]))


@pytest.mark.parametrize(
    ("table", "linked", "parameters", "rank"),
    [
        (INDEPENDENT, True, 8, 6),
        (INDEPENDENT, False, 7, 5),
        ([[0.3, 0.1, 0.1], [0.1, 0.15, 0.25]], True, 11, 10),
        ([[0.3, 0.1, 0.1], [0.1, 0.15, 0.25]], False, 10, 9),
    ],
)
def test_a_model_that_is_not_identified_gives_no_numbers(table, linked, parameters, rank):
    counts = 1000 * observed_shares(table, ALPHA, np.linspace(0.1, 0.5, len(table[0])), 1)
    model = fit_counts(counts, OWN_VALUES | {"linked": linked})
    assert model.summary.identification.model_dump() == {
        "identified": False,
        "parameters": parameters,
        "rank": rank,
    }
    assert {parameter.estimate for parameter in model.summary.parameters} == {None}
    assert "not identified" in notes(model)
    with pytest.raises(SpecError, match="not identified"):
        model.fill(as_frame(counts))


def test_a_faint_association_is_called_weak_identification():
    model = fit_counts([[100, 96, 30], [95, 104, 32], [20, 21, 9]], OWN_VALUES)
    assert "weakly identified" in notes(model)


@pytest.mark.parametrize(
    ("alpha", "beta", "gamma"),
    [
        (np.array([[0.1], [0.3], [0.6]]), np.array([0.5, 0.2, 0.1]), 3),
        (np.array([[0.1], [0.3], [0.6]]), np.array([0.5, 0.2, 0.1]), 0),
        (0, np.array([0.5, 0.2, 0.1]), 1),
        (0, 0, 1),
    ],
)
def test_expected_counts_give_back_the_table_whichever_patterns_occur(alpha, beta, gamma):
    table = np.array([[20, 5, 3], [6, 25, 4], [2, 10, 25]]) / 100
    summary = fit_counts(1000 * observed_shares(table, alpha, beta, gamma), OWN_VALUES).summary
    assert cells(summary.parameters) == pytest.approx(table.ravel(), abs=1e-6)
    assert (summary.deviance_df, summary.on_boundary) == (0, False)


def test_estimates_converge_on_the_truth_where_complete_cases_stay_biased():
    table, rng = np.array([[0.4, 0.1], [0.15, 0.35]]), np.random.default_rng(0)
    for records in (2_000, 200_000, 20_000_000):
        counts = draw(rng, records, observed_shares(table, ALPHA, BETA, 3))
        summary = fit_counts(counts, OWN_VALUES).summary
        errors = np.abs(cells(summary.parameters) - table.ravel())
        sds = np.array(cells(summary.parameters, "sd"))
        assert (errors < 3.5 * sds).all()
        assert sds.max() < 1.5 / records**0.5
        assert cells(summary.complete_case)[0] > 0.48
        assert cells(fit_counts(counts).summary.parameters)[0] > 0.44


def test_ratios_of_one_give_the_test_under_missing_at_random():
    summary = fit_counts(CRIME, OWN_VALUES).summary
    tests = {(t.row_ratio, t.column_ratio): t.statistic for t in summary.independence_by_ratio}
    assert len(tests) == 25
    assert tests[1, 1] == pytest.approx(fit_counts(CRIME).summary.tests[0].statistic)
    assert summary.tests[0].statistic <= min(tests.values()) + 1e-6


def test_the_independence_test_holds_its_size_where_complete_cases_do_not():
    rng, runs = np.random.default_rng(0), 400
    shares, critical = observed_shares(INDEPENDENT, ALPHA, BETA, 8), stats.chi2.isf(0.05, 1)
    ours = usual = 0
    for _ in range(runs):
        counts = Counts(draw(rng, 5000, shares).astype(float))
        layout = Layout(counts, Mechanism(**OWN_VALUES), fix_ratios=True)
        ours += likelihood_ratios(layout, np.log([[4, 3]]))[0] > critical
        usual += stats.chi2_contingency(counts.complete, correction=False).statistic > critical
    assert stats.binomtest(ours, runs, 0.05).pvalue > 0.001
    assert usual > 0.3 * runs


def test_the_reported_test_covers_ratios_between_the_points_of_its_grid():
    shares = observed_shares(INDEPENDENT, np.array([[0.1], [0.27]]), np.array([0.1, 0.33]), 8)
    test, grid = independence_tests(Counts(1e7 * shares), Mechanism(**OWN_VALUES), 4)
    assert max(point.p for point in grid) < 0.001
    assert test.p > 0.5

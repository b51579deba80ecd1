"""Normal estimates against R's lavaan (0.6-14) and naniar, closed forms and simulated truth."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tests.models.fiml.support import (
    assert_derivatives_agree,
    by_name,
    estimates,
    fit,
    notes,
    numbers,
    r_dataset,
)

import segfill_models
from segfill_models import FitError, SpecError
from segfill_models.fiml.normal import patterns
from segfill_models.fiml.normal.likelihood import Likelihood, Moments

COVARIANCE = np.array([[1, 0.6, 0.3], [0.6, 2, -0.4], [0.3, -0.4, 1.5]])


def fit_all(frame):
    return fit(frame, kind="normal", columns=frame.columns)


def simulate(rows, seed, blank=0.25):
    rng = np.random.default_rng(seed)
    values = rng.multivariate_normal([0, 1, 2], COVARIANCE, rows)
    values[rng.random(values.shape) < blank] = np.nan
    return pl.from_numpy(values, ["a", "b", "c"], orient="row")


@pytest.fixture(scope="module")
def air():
    return r_dataset("datasets", "airquality").drop("rownames")


def test_agrees_with_lavaan(air):
    summary = fit_all(air.drop("Month", "Day")).summary
    found = by_name(summary.parameters)
    assert summary.log_likelihood == pytest.approx(-2326.6973828, abs=1e-6)
    for name, expected in {
        "mean[Ozone]": (41.871173, 2.782498),
        "mean[Solar.R]": (184.846806, 7.428372),
        "cov[Ozone,Ozone]": (1044.01864, 129.62662),
        "cov[Ozone,Wind]": (-64.635928, 11.033333),
        "corr[Ozone,Solar.R]": (0.3243007, 0.0792262),
        "corr[Ozone,Temp]": (0.6874679, 0.0474681),
    }.items():
        assert (found[name].estimate, found[name].sd) == pytest.approx(expected, rel=1e-5)
    assert [(p.missing, p.rows) for p in summary.patterns] == [
        ([], 111),
        (["Ozone"], 35),
        (["Solar.R"], 5),
        (["Ozone", "Solar.R"], 2),
    ]


def test_littles_test_agrees_with_naniar(air):
    model = fit_all(air)
    (test,) = model.summary.tests
    assert (test.name, test.df) == ("little_mcar", 14)
    assert (test.statistic, test.p) == pytest.approx((35.10613, 0.0014178), abs=1e-4)
    assert "Little's test rejects" in notes(model)


def test_littles_test_holds_its_size():
    runs = 150
    rejections = sum(fit_all(simulate(200, seed)).summary.tests[0].p < 0.05 for seed in range(runs))
    assert stats.binomtest(rejections, runs, 0.05).pvalue > 0.001


def test_without_blanks_the_fit_is_the_closed_form():
    frame = simulate(50, seed=0, blank=0)
    summary = fit_all(frame).summary
    assert estimates(summary.parameters)["cov[a,b]"] == pytest.approx(
        np.cov(frame["a"], frame["b"], bias=True)[0, 1]
    )
    for found, closed_form in zip(summary.parameters, summary.complete_case, strict=True):
        assert numbers(found) == pytest.approx(numbers(closed_form))
    assert (summary.tests[0].df, summary.tests[0].p) == (0, None)


@pytest.mark.parametrize("batch_cells", [50, 2_000_000])
def test_the_batched_likelihood_is_the_sum_over_rows(monkeypatch, batch_cells):
    monkeypatch.setattr(patterns, "_BATCH_CELLS", batch_cells)
    values = simulate(120, seed=1).to_numpy()
    values = values[~np.isnan(values).all(axis=1)]
    mean = np.array([0.2, 0.8, 2.1])
    likelihood = Likelihood(patterns.Patterns.sort(values)[0].compressed())
    point = likelihood.pack(Moments(mean, COVARIANCE))
    expected = sum(
        stats.multivariate_normal.logpdf(row[seen], mean[seen], COVARIANCE[np.ix_(seen, seen)])
        for row, seen in zip(values, ~np.isnan(values), strict=True)
    )
    assert -likelihood.derivatives(point)[0] == pytest.approx(expected, abs=1e-9)
    assert_derivatives_agree(likelihood.derivatives, point)


def test_estimates_converge_on_the_truth_where_complete_cases_stay_biased():
    truth = {"mean[b]": 1, "cov[b,b]": 2, "corr[a,b]": 0.6 / 2**0.5}
    for rows in (500, 5_000, 50_000):
        frame = simulate(rows, seed=rows, blank=0).with_columns(
            b=pl.when(pl.col("a") > 0).then("b")
        )
        summary = fit_all(frame).summary
        found = by_name(summary.parameters)
        for name, value in truth.items():
            assert abs(found[name].estimate - value) < 3.5 * found[name].sd < 25 / rows**0.5
        assert estimates(summary.complete_case)["mean[b]"] > 1.3


def test_filling_gives_each_blank_its_conditional_mean_and_sd():
    frame = simulate(80, seed=2, blank=0.35)
    model = fit_all(frame)
    covariance = model.correlations * np.outer(model.sds, model.sds)
    filling, values = model.fill(frame), frame.to_numpy()
    assert np.isnan(values).all(axis=1).any()
    for j, name in enumerate(frame.columns):
        rows, filled = filling.gaps[name]
        assert rows.tolist() == frame[name].is_nan().arg_true().to_list()
        assert filling.added[f"{name}_sd"].count() == len(rows)
        for row, value in zip(rows.tolist(), filled, strict=True):
            seen = ~np.isnan(values[row])
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, j])
            assert value == pytest.approx(
                model.means[j] + slopes @ (values[row] - model.means)[seen]
            )
            variance = covariance[j, j] - slopes @ covariance[seen, j]
            assert filling.added[row, f"{name}_sd"] == pytest.approx(variance**0.5)
            assert filling.added[row, f"{name}_source"] == "imputed"


def test_a_table_without_blanks_has_nothing_to_fill():
    frame = simulate(20, seed=0, blank=0)
    filling = fit_all(frame).fill(frame)
    assert [len(rows) for rows, _ in filling.gaps.values()] == [0, 0, 0]
    assert set(filling.added["a_source"]) == {"recorded"}


def test_columns_never_seen_together_have_no_correlation():
    early = pl.row_index() < 200
    frame = simulate(400, seed=3, blank=0).with_columns(
        pl.when(early).then("b"), pl.when(~early).then("c")
    )
    model = fit_all(frame)
    found = by_name(model.summary.parameters)
    assert model.summary.not_identified == [("b", "c")]
    assert "not identified" in notes(model)
    for name in ("cov[b,c]", "corr[b,c]"):
        assert set(found[name].model_dump().values()) == {name, None}
    # The likelihood factorises, so each identified pair is as if fitted alone.
    for alone in fit_all(frame.select("a", "b")).summary.parameters:
        assert numbers(found[alone.name]) == pytest.approx(numbers(alone), rel=1e-5)
    assert np.linalg.inv(model.correlations)[1, 2] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("unit", "origin"), [(1e-120, 0), (1e120, 0), (1, 1e7)])
def test_units_do_not_matter(unit, origin):
    frame = simulate(100, seed=4)
    usual = by_name(fit_all(frame).summary.parameters)
    found = by_name(fit_all(frame.with_columns(pl.col("a") * unit + origin)).summary.parameters)
    assert found["corr[a,b]"].model_dump() == pytest.approx(usual["corr[a,b]"].model_dump())
    assert found["cov[a,a]"].sd / unit**2 == pytest.approx(usual["cov[a,a]"].sd)


def test_blank_rows_change_nothing_but_the_counts():
    frame = simulate(60, seed=5, blank=0.1)
    model = fit_all(pl.concat([frame, frame.clear(7)]))
    usual = fit_all(frame).summary
    assert estimates(model.summary.parameters) == pytest.approx(estimates(usual.parameters))
    assert model.summary.tests[0].df == usual.tests[0].df
    assert sum(pattern.rows for pattern in model.summary.patterns) == 67
    assert "blank in every column" in notes(model)


def test_one_boolean_column_is_enough():
    found = fit_all(pl.DataFrame({"won": [True, False, None, False, False]})).summary.parameters
    assert estimates(found) == pytest.approx({"mean[won]": 0.25, "cov[won,won]": 0.1875})


@pytest.mark.parametrize("blank", [0, 0.1, 0.3])
def test_a_total_and_its_parts_are_named_as_collinear(blank):
    frame = simulate(300, seed=6, blank=0).with_columns(total=pl.col("a") + pl.col("b"))
    values = frame.to_numpy(writable=True)
    values[np.random.default_rng(0).random(values.shape) < blank] = np.nan
    with pytest.raises(FitError, match="'a', 'b', 'total' is singular"):
        fit_all(pl.from_numpy(values, frame.columns, orient="row"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([2.0, 2.0, None], "'b' is constant"),
        ([None, None, None], "'b' is blank throughout"),
        (["1", "many", "3"], "row 1 does not"),
        ([1.0, 2.0, float("inf")], "infinite in row 2"),
    ],
)
def test_refusals_name_their_cause(values, message):
    frame = pl.DataFrame({"a": [1, 2, 4], "b": values})
    with pytest.raises(SpecError, match=message):
        segfill_models.fit(frame, {"kind": "normal", "columns": ["a", "b"]})

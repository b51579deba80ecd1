"""Lifetime estimates against R's survreg (survival 3.5-3), closed forms and simulated truth."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tests.models.fiml.support import assert_derivatives_agree, by_name, estimates, fit, r_dataset

from segfill_models.fiml.lifetime.covariates import read_covariates
from segfill_models.fiml.lifetime.distributions import DISTRIBUTIONS
from segfill_models.fiml.lifetime.likelihood import Likelihood
from segfill_models.fiml.lifetime.spans import Spans

EVENTS = {"kind": "lifetime", "time": "time", "event": "event"}
BOUNDS = {"kind": "lifetime", "lower": "lower", "upper": "upper"}


@pytest.fixture(scope="module")
def treated():
    """The 6-MP arm of the leukaemia trial of Freireich et al. (1963)."""
    return r_dataset("MASS", "gehan").rename({"cens": "event"}).filter(treat="6-MP")


def scipy_law(model, location):
    if model.spec.distribution == "lognormal":
        return stats.lognorm(model.sigma, scale=np.exp(location))
    return stats.weibull_min(1 / model.sigma, scale=np.exp(location))


def simulate(rows, seed):
    """Weibull lifetimes with intercept 2, slope 0.5 and sigma 0.7; about half are still open."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    lifetime = np.exp(2 + 0.5 * x) * rng.exponential(size=rows) ** 0.7
    cut = rng.uniform(0, 12, rows)
    return pl.DataFrame({"time": np.minimum(lifetime, cut), "event": lifetime < cut, "x": x})


@pytest.mark.parametrize(
    ("law", "log_likelihood", "mean", "median"),
    [
        ("exponential", -42.1748803, (39.888889, 13.296296), (27.648871, 9.216290)),
        ("weibull", -41.6586785, (30.947120, 9.222308), (25.756503, 6.439711)),
        ("lognormal", -40.6801559, (39.726512, 18.289301), (24.607903, 7.041110)),
    ],
)
def test_mean_and_median_follow_from_survreg(treated, law, log_likelihood, mean, median):
    summary = fit(treated, **EVENTS, distribution=law).summary
    found = by_name(summary.parameters)
    assert summary.log_likelihood == pytest.approx(log_likelihood, abs=1e-6)
    assert summary.aic == pytest.approx(-2 * log_likelihood + (2 if law == "exponential" else 4))
    for name, expected in (("mean_lifetime", mean), ("median_lifetime", median)):
        assert (found[name].estimate, found[name].sd) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("law", "log_likelihood", "age", "sex"),
    [
        ("exponential", -1156.0990371, (-0.01561871, 0.00910568), (0.4809349, 0.1670943)),
        ("weibull", -1147.0544314, (-0.01225703, 0.00695747), (0.3820851, 0.1274768)),
        ("lognormal", -1158.7501426, (-0.02335646, 0.00838824), (0.5192537, 0.1551522)),
    ],
)
def test_numeric_and_categorical_covariates_agree_with_survreg(law, log_likelihood, age, sex):
    lung = r_dataset("survival", "cancer").with_columns(
        pl.col("sex").replace_strict({1: "male", 2: "female"})
    )
    spec = EVENTS | {"event": "status", "event_labels": [2], "covariates": ["age", "sex"]}
    summary = fit(lung, **spec, distribution=law).summary
    found = by_name(summary.parameters)
    assert summary.log_likelihood == pytest.approx(log_likelihood, abs=1e-6)
    assert summary.baselines == {"sex": "male"}
    for name, expected in (("coef[age]", age), ("coef[sex=female]", sex)):
        assert (found[name].estimate, found[name].sd) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("law", "log_likelihood", "treat"),
    [
        ("exponential", -157.6298093, (-0.7644242, 0.2740406)),
        ("weibull", -149.7569739, (-0.5664019, 0.1677915)),
        ("lognormal", -154.2809688, (-0.4157675, 0.1967720)),
    ],
)
def test_interval_censoring_agrees_with_survreg(law, log_likelihood, treat):
    cosmesis = r_dataset("KMsurv", "bcdeter")
    summary = fit(cosmesis, **BOUNDS, distribution=law, covariates=["treat"]).summary
    found = by_name(summary.parameters)["coef[treat]"]
    assert summary.log_likelihood == pytest.approx(log_likelihood, abs=1e-6)
    assert (found.estimate, found.sd) == pytest.approx(treat, rel=1e-5)
    assert sum(summary.censoring.model_dump().values()) == 95
    assert summary.simple_means is None


def test_the_exponential_mean_is_total_time_over_events(treated):
    summary = fit(treated, **EVENTS, distribution="exponential").summary
    assert estimates(summary.parameters)["mean_lifetime"] == pytest.approx(359 / 9)
    assert estimates(summary.complete_case)["mean_lifetime"] == pytest.approx(109 / 9)
    assert summary.simple_means.model_dump() == pytest.approx(
        {"events_only": 109 / 9, "censored_as_events": 359 / 21, "total_over_events": 359 / 9}
    )


@pytest.mark.parametrize("law", DISTRIBUTIONS)
def test_survival_curves_agree_with_scipy(treated, law):
    model = fit(treated, **EVENTS, distribution=law)
    curve = pl.DataFrame([point.model_dump() for point in model.summary.survival])
    times = curve["time"].to_numpy()
    sample = stats.CensoredData.right_censored(treated["time"], treated["event"] == 0)
    np.testing.assert_allclose(curve["estimate"], scipy_law(model, model.location).sf(times))
    np.testing.assert_allclose(curve["kaplan_meier"], stats.ecdf(sample).sf.evaluate(times))
    assert ((curve["lower"] < curve["estimate"]) & (curve["estimate"] < curve["upper"])).all()


@pytest.mark.parametrize("law", DISTRIBUTIONS)
def test_filling_gives_conditional_means_found_by_quadrature(law):
    model = fit(simulate(300, seed=1), **EVENTS, distribution=law, covariates=["x"])
    found = estimates(model.summary.parameters)
    rows = [(3.0, 3.0), (4.0, None), (None, 2.0), (5.0, 9.0), (None, None), (60.0, None)]
    frame = pl.DataFrame(rows, ["lower", "upper"], orient="row").with_columns(x=0.4)
    spec = model.spec.model_copy(update={"time": None, "event": None} | BOUNDS)
    added = model.model_copy(update={"spec": spec}).fill(frame).added
    lifetime = scipy_law(model, found["intercept"] + 0.4 * found["coef[x]"])
    expected = [lifetime.expect(lb=lb, ub=ub, conditional=True) for lb, ub in rows[1:-1]]
    assert added["expected_lifetime"][:-1].to_list() == pytest.approx([3, *expected], rel=1e-6)
    assert added["expected_lifetime"][-1] > 60
    assert added["expected_lifetime_source"].to_list() == ["recorded"] + 5 * ["imputed"]


def test_the_exponential_has_no_memory_however_far_out(treated):
    model = fit(treated, **EVENTS, distribution="exponential")
    frame = pl.DataFrame({"time": [1.0, 100, 2e4, 1e5], "event": 0})
    remaining = model.fill(frame).added["expected_lifetime"] - frame["time"]
    np.testing.assert_allclose(remaining, 359 / 9, rtol=1e-6)


@pytest.mark.parametrize("law", ["weibull", "lognormal"])
def test_derivatives_agree_with_finite_differences(law):
    rng = np.random.default_rng(0)
    time, kind = rng.lognormal(size=80), rng.integers(4, size=80)
    spans = Spans(np.where(kind == 2, 0, time), time * np.array([1, np.inf, 1, 1.7])[kind])
    frame = pl.DataFrame({"x": rng.normal(size=80), "group": rng.choice(list("abc"), 80)})
    covariates = read_covariates(frame, frame.columns)
    likelihood = Likelihood(DISTRIBUTIONS[law], spans, covariates, np.arange(80), {"group": 0})
    assert_derivatives_agree(likelihood.derivatives, np.array([0.2, -0.3, 0.4, 0.1, 0.8]))


@pytest.mark.parametrize("width", [1e-3, 1e-5, 1e-12])
def test_narrow_intervals_tend_to_exact_times(width):
    frame = simulate(200, seed=2)
    bounds = frame.select(
        lower=pl.col("time") * (1 - width * pl.col("event")),
        upper=pl.when("event").then(pl.col("time") * (1 + width)),
    )
    exact = estimates(fit(frame, **EVENTS).summary.parameters)
    assert estimates(fit(bounds, **BOUNDS).summary.parameters) == pytest.approx(exact, rel=1e-5)


def test_estimates_converge_on_the_truth_where_complete_cases_stay_biased():
    truth = {"intercept": 2, "coef[x]": 0.5, "sigma": 0.7}
    for rows in (500, 5_000, 50_000):
        summary = fit(simulate(rows, seed=rows), **EVENTS, covariates=["x"]).summary
        found = by_name(summary.parameters)
        for name, value in truth.items():
            assert abs(found[name].estimate - value) < 3.5 * found[name].sd < 5 / rows**0.5
        assert estimates(summary.complete_case)["intercept"] < 1.5


def test_intervals_cover_the_true_median():
    median, runs = np.exp(2) * np.log(2) ** 0.7, 200
    covered = 0
    for seed in range(runs):
        frame = simulate(150, seed)
        model = fit(frame, **EVENTS, covariates=["x"])
        found = by_name(model.summary.parameters)["median_lifetime"]
        covered += found.lower < median * np.exp(0.5 * frame["x"].mean()) < found.upper
    assert stats.binomtest(covered, runs, 0.95).pvalue > 0.001

"""Lifetime tables as people send them."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError
from tests.models.fiml.support import estimates, fit, notes

import segfill_models
from segfill_models import FitError, SpecError

SPEC = {"kind": "lifetime", "time": "days", "event": "closed"}


@pytest.fixture(scope="module")
def deals():
    rng = np.random.default_rng(0)
    size, team = rng.normal(size=300), rng.choice(["East", "West"], 300, p=[0.7, 0.3])
    lifetime = 30 * np.exp(0.4 * size + 0.3 * (team == "West")) * rng.weibull(1.5, 300)
    age = rng.uniform(1, 90, 300)
    columns = {"days": np.minimum(lifetime, age), "closed": lifetime < age}
    return pl.DataFrame(columns | {"size": size, "team": team})


def answer(frame, **spec):
    return estimates(fit(frame, **SPEC, **spec).summary.parameters)


@pytest.mark.parametrize(
    ("ended", "still_open", "labels"),
    [
        (1.0, 0.0, []),
        ("Yes", " no", []),
        ("TRUE", "false", []),
        ("はい", "いいえ", []),
        ("y", None, []),
        ("Won", "Negotiating", ["won"]),
        (2.0, 1.0, [2]),
    ],
)
def test_events_can_be_spelled_in_many_ways(deals, ended, still_open, labels):
    spelled = deals.with_columns(
        closed=pl.when("closed").then(pl.lit(ended)).otherwise(pl.lit(still_open))
    )
    assert answer(spelled, event_labels=labels) == answer(deals)


@pytest.mark.parametrize("law", ["exponential", "weibull", "lognormal"])
@pytest.mark.parametrize("unit", [1e-200, 1 / 365.25, 86_400, 1e200])
def test_units_do_not_matter(deals, law, unit):
    usual = answer(deals, distribution=law, covariates=["size"])
    scaled = deals.with_columns(pl.col("days", "size") * unit)
    found = answer(scaled, distribution=law, covariates=["size"])
    assert found["sigma"] == pytest.approx(usual["sigma"])
    assert found["mean_lifetime"] / unit == pytest.approx(usual["mean_lifetime"])
    assert found["coef[size]"] * unit == pytest.approx(usual["coef[size]"])


def test_dates_and_durations_count_in_days(deals):
    def duration(days):
        return pl.Series([timedelta(days=value) for value in days])

    dated = deals.with_columns(
        days=duration(deals["days"]), size=duration(deals["size"]) + datetime(2026, 1, 1)
    )
    found, usual = (answer(frame, covariates=["size"]) for frame in (dated, deals))
    for name in ("coef[size]", "mean_lifetime"):
        assert found[name] == pytest.approx(usual[name])


def test_events_at_time_zero_are_kept(deals):
    zeros = deals.with_columns(days=pl.when(pl.col("days") < 5).then(0).otherwise("days"))
    exponential = answer(zeros, distribution="exponential")
    assert exponential["mean_lifetime"] == pytest.approx(
        zeros["days"].sum() / zeros["closed"].sum()
    )
    model = fit(zeros, **SPEC)
    assert model.summary.censoring.left_censored == len(zeros.filter(days=0, closed=True)) > 0
    assert model.summary.censoring.left_out == len(zeros.filter(days=0, closed=False)) > 0
    assert model.sigma == pytest.approx(answer(deals)["sigma"], rel=0.05)
    assert "Events at time 0" in notes(model)


@pytest.mark.parametrize("column", ["days", "closed", "size"])
def test_rows_with_a_blank_are_reported_and_still_filled(deals, column):
    blanks = deals.with_columns(pl.when(pl.row_index() >= 20).then(column))
    model = fit(blanks, **SPEC, covariates=["size"])
    assert estimates(model.summary.parameters) == answer(deals[20:], covariates=["size"])
    assert model.summary.censoring.left_out == 20
    assert "left out" in notes(model)
    assert (model.fill(blanks).added["expected_lifetime"] > 0).all()


def test_a_blank_category_is_a_level(deals):
    blanks = deals.with_columns(pl.col("team").replace("West", None))
    found, usual = (answer(frame, covariates=["team"]) for frame in (blanks, deals))
    assert found["coef[team=(blank)]"] == pytest.approx(usual["coef[team=West]"])


def test_filling_applies_levels_and_treats_a_new_one_as_average(deals):
    model = fit(deals, **SPEC, covariates=["team"])
    found = estimates(model.summary.parameters)
    new = pl.DataFrame({"days": 0, "closed": False, "Team": ["east", "West", "North"]})
    east, west, north = model.fill(new).added["expected_lifetime"]
    assert np.log(west / east) == pytest.approx(found["coef[team=West]"])
    assert north == pytest.approx(found["mean_lifetime"])


@pytest.mark.parametrize("law", ["exponential", "weibull", "lognormal"])
@pytest.mark.parametrize(
    ("marks", "term"), [(("new", "old"), "coef[hire=new]"), ((1, 0), "coef[hire]")]
)
def test_a_group_without_events_has_no_estimate_and_spoils_no_other(deals, law, marks, term):
    new = ~pl.col("closed") & (pl.row_index() < 30)
    marked = deals.with_columns(
        hire=pl.when(new).then(pl.lit(marks[0])).otherwise(pl.lit(marks[1]))
    )
    model = fit(marked, **SPEC, distribution=law, covariates=["size", "hire"])
    others = answer(deals.filter(~new), distribution=law, covariates=["size"])
    assert estimates(model.summary.parameters) == pytest.approx(others | {term: None})
    assert "no events" in notes(model)


def test_a_group_that_always_ends_at_once_is_not_the_baseline(deals):
    instant = pl.DataFrame({"days": 0.0, "closed": True, "size": 0.0, "team": ["Web"] * 400})
    summary = fit(pl.concat([deals, instant]), **SPEC, covariates=["team"]).summary
    expected = answer(deals, covariates=["team"]) | {"coef[team=Web]": None}
    assert summary.baselines == {"team": "East"}
    assert estimates(summary.parameters) == pytest.approx(expected)


def test_a_lifetime_that_overflows_is_left_empty(deals):
    model = fit(deals, **SPEC, covariates=["size"])
    added = model.fill(pl.DataFrame({"days": 1, "closed": False, "size": [1e9]})).added
    assert added.row(0) == (None, None)


def test_constant_and_collinear_covariates_have_no_estimate(deals):
    padded = deals.with_columns(flat=0.1, twice=2 * pl.col("size") + 1, copy=pl.col("team"))
    model = fit(padded, **SPEC, covariates=["size", "flat", "twice", "team", "copy"])
    aliased = dict.fromkeys(["coef[flat]", "coef[twice]", "coef[copy=West]"])
    expected = answer(deals, covariates=["size", "team"]) | aliased
    assert estimates(model.summary.parameters) == pytest.approx(expected)
    assert "coef[twice]" in notes(model)


@pytest.mark.parametrize(
    ("change", "covariates", "message", "field"),
    [
        ({"closed": False}, [], "no events", "event"),
        ({"days": pl.col("days") - 1e3}, [], "negative time in row 0 and 299 more", "time"),
        ({"days": float("inf")}, [], "infinite", "time"),
        ({"days": 0}, [], "no time above zero", "time"),
        ({"days": None}, [], "No row has a usable time", "time"),
        ({"days": pl.lit("soon")}, [], "row 0 does not", "time"),
        ({"closed": pl.col("team")}, [], "row 0 does not.*event_labels", "event"),
        ({"id": pl.row_index().cast(pl.String)}, ["id"], "300 different values", "covariates"),
        ({"size": float("nan")}, ["size"], "blank throughout", "covariates"),
        (
            {"size": pl.when(~pl.col("closed")).then(1)},
            ["size"],
            "No events are left",
            "covariates",
        ),
        ({}, ["days"], "cannot be a covariate", "covariates"),
    ],
)
def test_refusals_name_their_cause(deals, change, covariates, message, field):
    with pytest.raises(SpecError, match=message) as refusal:
        segfill_models.fit(deals.with_columns(**change), SPEC | {"covariates": covariates})
    assert refusal.value.field == field


def test_refuses_reversed_bounds():
    frame = pl.DataFrame({"a": [1, 5], "b": [2, 4]})
    with pytest.raises(SpecError, match="'a' is above 'b' in row 1"):
        segfill_models.fit(frame, {"kind": "lifetime", "lower": "a", "upper": "b"})


@pytest.mark.parametrize("columns", [{}, {"time": "a"}, {"time": "a", "event": "b", "lower": "c"}])
def test_needs_exactly_one_pair_of_columns(columns):
    with pytest.raises(ValidationError, match="either `time` and `event`"):
        segfill_models.parse_spec({"kind": "lifetime", **columns})


def test_identical_lifetimes_have_a_mean_but_no_spread():
    frame = pl.DataFrame({"days": [7, 7, 7], "closed": True})
    assert answer(frame, distribution="exponential")["mean_lifetime"] == pytest.approx(7)
    with pytest.raises(FitError, match="Try the exponential"):
        answer(frame)

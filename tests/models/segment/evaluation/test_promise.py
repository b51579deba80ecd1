"""The bound before any spot check: both assumptions, its basis, and labels that changed meaning."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from tests.models.support import REGRESSION, STACK, labelled, parameters
from tests.support.coverage import SPECS, Trial, averaged

from segfill_models import SpecError, fit, load, save
from segfill_models.base import FillOptions

KIND = "segment_regression"


def delivered(model, frame, truth, **options):
    rows, labels = model.fill(frame, FillOptions(**options)).gaps["segment"]
    return (labels == truth[rows]).drop_nulls()


@pytest.fixture(scope="module")
def skipped():
    """Reps skip Finance most of the time, and Energy hardly ever."""
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=5000)
    columns = {f"x{j}": rng.normal(0.5 * z) for j in range(8)}
    frame = labelled(columns, z, rng.random(5000) < np.where(z, 0.7, 0.05))
    return frame, fit(frame, STACK), fit(frame, STACK | {"missingness": "at_random"})


def test_the_default_keeps_a_promise_that_at_random_alone_breaks(skipped):
    frame, either, at_random = skipped
    assert delivered(at_random, frame, frame["truth"], min_precision=0.75).mean() < 0.65
    kept = delivered(load(save(either)), frame, frame["truth"], min_precision=0.75)
    assert len(kept) > 100
    assert kept.mean() >= 0.75
    assert either.evaluation.truth.log_loss < 0.5 * at_random.evaluation.truth.log_loss


def test_a_threshold_fills_the_rows_that_the_trade_off_counts(skipped):
    frame, model, _ = skipped
    for point in model.evaluation.trade_off[25::10]:
        filled = delivered(model, frame, frame["truth"], min_confidence=point.threshold)
        assert len(filled) == point.rows_filled


def test_where_blanks_differ_the_verdict_leads_with_them_and_states_its_condition(skipped):
    frame, model, at_random = skipped
    evaluation = model.evaluation
    assert evaluation.basis == at_random.evaluation.basis == "assumed"
    assert evaluation.verdict.split(". ")[1].startswith("Expect")
    assert f"%, {evaluation.condition}." in evaluation.verdict
    share, other = (parameters(m)["share[Finance]"] for m in (model, at_random))
    assert share.lower <= other.estimate < 0.45
    assert share.lower < (frame["truth"] == "Finance").mean() < share.upper


def test_the_second_assumption_costs_little_when_blanks_are_random():
    trials = [Trial.run(KIND, "at random", 1.5, 2000, seed) for seed in range(4)]
    spec = {"kind": KIND, "segment": "segment", "missingness": "at_random"} | SPECS[KIND]
    single = [Trial(t.way, t.truth, fit(t.fitted.frame, spec).on(t.fitted.frame)) for t in trials]
    both, one = (averaged([trial.outcome() for trial in some]) for some in (trials, single))
    assert both.filled > 0.95 * one.filled > 0.2
    assert {trial.fitted.model.evaluation.basis for trial in trials} == {"like_labelled"}
    assert all(trial.fitted.model.odds is None for trial in trials)


START, CHANGE = date(2024, 1, 1), date(2025, 7, 1)


def redefined(old_cut, new_cut, rows=2000):
    """Finance begins at one size until the change, and at another since. `truth` is today's."""
    rng = np.random.default_rng(0)
    size, days = rng.normal(size=rows), rng.integers(730, size=rows)
    created = pl.Series([START + timedelta(int(day)) for day in days])
    z = (size > np.where(created < CHANGE, old_cut, new_cut)).astype(int)
    frame = labelled({"y": size, "Created": created}, z, rng.random(rows) < 0.3)
    return frame.with_columns(truth=pl.Series(np.where(size > new_cut, "Finance", "Energy")))


def test_labels_that_changed_meaning_lower_the_bound_and_are_reported():
    frame = redefined(0.6, -0.2)
    evaluation = fit(frame, STACK).evaluation
    assert evaluation.held_out.accuracy > 0.93
    assert evaluation.changed_meaning.column == "Created"
    assert evaluation.trade_off[0].precision_lower < evaluation.truth.accuracy < 0.85
    assert "labelled_since" in evaluation.verdict


def test_a_date_that_simply_tells_the_label_is_no_change_of_meaning():
    frame = redefined(9, -9, rows=600)
    assert fit(frame, STACK).evaluation.changed_meaning is None


@pytest.mark.parametrize("spec", [STACK, REGRESSION])
def test_labelled_since_learns_todays_meaning_and_keeps_the_earlier_labels(spec):
    frame = redefined(0.6, -0.2)
    frame = frame.with_columns(
        frame["segment"]
        .clone()
        .scatter((frame["Created"] == frame["Created"].min()).arg_true(), "Old")
    )
    model = fit(frame, spec | {"labelled_since": {"column": "created", "date": str(CHANGE)}})
    assert model.summary.segments == ["Energy", "Finance"]
    assert model.evaluation.truth.accuracy > 0.93
    assert model.evaluation.changed_meaning is None
    assert len(delivered(model, frame, frame["truth"], min_precision=0.9)) > 500
    rows, _ = model.fill(frame).gaps["segment"]
    assert rows.tolist() == frame["segment"].is_null().arg_true().to_list()
    for shares in load(save(model)).on(frame).missingness().shares:
        assert shares.at_random.estimate == pytest.approx(
            parameters(model)[f"share[{shares.segment}]"].estimate, abs=1e-3
        )


@pytest.mark.parametrize(
    ("column", "day", "message"),
    [("y", CHANGE, "does not hold dates"), ("Created", date(2030, 1, 1), "an earlier date")],
)
def test_labelled_since_is_refused_where_it_cannot_work(column, day, message):
    with pytest.raises(SpecError, match=message):
        fit(redefined(0, 0, 100), STACK | {"labelled_since": {"column": column, "date": day}})

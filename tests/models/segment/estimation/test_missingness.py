from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from tests.models.support import REGRESSION, STACK, blanks, labelled, parameters, shifted
from tests.support.coverage import SIGNALS, SPECS, Trial, averaged, simulate

from segfill_models import SpecError, fit, load, save
from segfill_models.base import FillOptions
from segfill_models.segment.schemas import TotalsQuery


@pytest.mark.parametrize("way", ["by a column", "by segment"])
@pytest.mark.parametrize(("kind", "runs"), [("segment_regression", 30), ("segment", 8)])
def test_intervals_cover_the_tables_own_truth(kind, runs, way):
    found = [
        averaged([Trial.run(kind, way, signal, 600, seed).outcome() for seed in range(runs)])
        for signal in SIGNALS.values()
    ]
    # A table's three segments tend to miss together, so each table counts as one trial.
    least = 0.95 - 3 * np.sqrt(0.95 * 0.05 / (2 * runs))
    assert np.mean([c.shares for c in found]) > least
    assert np.mean([c.totals for c in found]) > least
    strong, weak = found
    assert strong.width < 0.1
    assert weak.width > (2.5 if way == "by segment" else 1) * strong.width


@pytest.mark.parametrize("kind", SPECS)
def test_by_segment_recovers_shares_and_rates_that_at_random_misses(kind):
    frame, truth = simulate(5000, 1.5, "by segment", seed=0)
    spec = {"kind": kind, "segment": "segment", "missingness": "by_segment"} | SPECS[kind]
    model = fit(frame, spec)
    found, report = parameters(model), load(save(model)).on(frame).missingness()
    for k, shares in enumerate(report.shares):
        share, rate = found[f"share[{shares.segment}]"], found[f"missing_rate[{shares.segment}]"]
        assert abs(share.estimate - np.mean(truth == k)) < 3 * share.sd < 0.04
        assert (
            abs(rate.estimate - frame["segment"].filter(truth == k).is_null().mean()) < 3 * rate.sd
        )
        assert shares.by_segment.estimate == pytest.approx(share.estimate, abs=share.sd / 4)
        assert shares.lower_bound <= shares.by_segment.lower < shares.upper_bound
    assert "The assumption changes the picture" in report.verdict
    assert "cannot prove" in report.verdict


def test_blanks_on_lost_deals_are_at_random_and_the_default_recovers_them():
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=4000)
    won = rng.random(4000) < np.array([0.15, 0.5, 0.85])[z]
    columns = {"won": won, "noise": rng.normal(size=4000)}
    frame = labelled(columns, z, rng.random(4000) < np.where(won, 0.05, 0.7))
    report = fit(frame, STACK).on(frame).missingness()
    energy = report.shares[0]
    assert energy.labelled_only < np.mean(z == 0) - 0.08
    assert energy.at_random.lower < np.mean(z == 0) < energy.at_random.upper
    assert report.predictable
    assert [signal.column for signal in report.columns] == ["won"]


def test_scattered_blanks_are_not_called_predictable():
    frame = shifted(3000)
    report = fit(frame, REGRESSION | {"covariates": ["x"]}).on(frame).missingness()
    assert not report.predictable
    assert "hardly changes" in report.verdict


@pytest.fixture(scope="module")
def deals():
    rng = np.random.default_rng(4)
    amount = np.where(rng.random(1200) < 0.1, np.nan, rng.lognormal(7, 1, 1200) - 200)
    frame = shifted(1200, effects=np.array([-1, 0, 1.0])).with_columns(
        Amount=pl.Series(amount, nan_to_null=True),
        Stage=pl.Series(["Won", "Lost", None]).gather(rng.integers(3, size=1200)),
        Closed=pl.Series(
            [date(2026, 1, 1) + timedelta(int(d)) for d in rng.integers(365, size=1200)]
        ),
    )
    return frame, fit(frame, REGRESSION | {"covariates": ["x"]})


def test_totals_reconcile_with_the_source_in_every_period(deals):
    frame, model = deals
    where = ["stage=won", "Closed>=2026-04-01"]
    query = TotalsQuery(column="amount", where=where, by="Closed", period="quarter")
    totals = model.on(frame).totals(query)
    kept = frame.filter(pl.col("Stage") == "Won", pl.col("Closed") >= date(2026, 4, 1))
    assert (totals.source.count, totals.blank_amounts) == (len(kept), kept["Amount"].null_count())
    assert [item.by for item in totals.items[::3]] == ["2026-Q2", "2026-Q3", "2026-Q4"]
    for quarter in (2, 3, 4):
        rows = kept.filter(pl.col("Closed").dt.quarter() == quarter)
        items = [item for item in totals.items if item.by == f"2026-Q{quarter}"]
        assert sum(item.recorded.count for item in items) == rows["segment"].count()
        for assumption in ("at_random", "by_segment"):
            wholes = [getattr(item, assumption).total for item in items]
            assert sum(w.sum.estimate for w in wholes) == pytest.approx(rows["Amount"].sum())
            assert sum(w.count.estimate for w in wholes) == pytest.approx(len(rows))


def test_one_huge_unlabelled_deal_is_named_and_widens_the_totals(deals):
    frame, model = deals
    imputed = model.impute(frame)
    row = int(imputed.rows[imputed.confidence.argmin()])
    frame = frame.with_columns(frame["Amount"].clone().scatter(row, 1e9))
    totals = model.on(frame).totals(TotalsQuery(column="Amount"))
    assert totals.largest_imputed[0].row == row
    assert all(
        i.at_random.total.sum.upper - i.at_random.total.sum.lower > 9e8 for i in totals.items
    )


def test_totals_apply_to_a_later_table_with_a_new_segment(deals):
    frame, model = deals
    later = pl.concat([frame.head(5).with_columns(segment=pl.lit("Space")), frame.reverse()])
    before, after = (model.on(table).totals(TotalsQuery()).items for table in (frame, later))
    assert (after[3].segment, after[3].at_random.total.count.estimate) == ("Space", 5)
    for old, new in zip(before, after, strict=False):
        assert new.at_random.total.count.estimate == pytest.approx(
            old.at_random.total.count.estimate
        )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"column": "Stage"}, "does not hold numbers"),
        ({"where": ["Stage=Wno"]}, "No row has 'Wno'"),
        ({"where": ["Amount>lots"]}, "plain number"),
        ({"where": ["Stage"]}, "not a condition"),
        ({"by": "Closd"}, "'Closed'"),
    ],
)
def test_a_bad_query_says_why(deals, query, message):
    with pytest.raises(SpecError, match=message):
        deals[1].on(deals[0]).totals(TotalsQuery(**query))


def test_rows_of_one_account_move_together():
    rng = np.random.default_rng(0)
    account = np.repeat(np.arange(200), 9)
    z, missing = rng.integers(2, size=200)[account], (account < 60)
    frame = labelled({"noise": rng.normal(size=1800), "account": account.astype(str)}, z, missing)
    model = fit(frame, STACK)
    # Sixty coin tosses of nine rows each, with a chance learnt from 140 more.
    expected = 9 * np.sqrt(60 * 0.25 * (1 + 60 / 140)) / 1800
    assert parameters(model)["share[Energy]"].sd == pytest.approx(expected, rel=0.25)
    drawn = model.fill(frame, FillOptions(draw=0)).gaps["segment"][1].to_numpy().reshape(60, 9)
    assert (drawn == drawn[:, :1]).mean() > 0.98


def test_draws_keep_the_mix_that_most_probable_labels_distort():
    rng = np.random.default_rng(0)
    z = (rng.random(4000) < 0.25).astype(int)
    frame = labelled({"y": rng.normal(0.5 * z)}, z, rng.random(4000) < 0.5)
    model = fit(frame, REGRESSION)
    options = [FillOptions(), *(FillOptions(draw=n) for n in range(10))]
    best, *drawn = ((model.fill(frame, o).gaps["segment"][1] == "Finance").mean() for o in options)
    assert best < 0.05
    assert np.mean(drawn) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("id_column", ["deal", None])
def test_rows_edited_since_the_fit_do_not_pass_for_held_out(id_column):
    frame, truth = simulate(1000, 0.6, "by segment", seed=1)
    frame = frame.with_row_index("deal")
    model = fit(frame, {"kind": "segment", "segment": "segment", "id_column": id_column})
    before = model.on(frame).missingness().shares
    after = model.on(frame.with_columns(pl.col("age") + 1e-3)).missingness().shares
    for k, (old, new) in enumerate(zip(before, after, strict=True)):
        old_width, new_width = (s.by_segment.upper - s.by_segment.lower for s in (old, new))
        assert new_width > 0.8 * old_width
        assert new.by_segment.lower < np.mean(truth == k) < new.by_segment.upper


def test_imputed_means_lie_among_the_amounts_of_the_blanks(deals):
    frame, model = deals
    days = blanks(frame).group_by(pl.col("Closed").dt.strftime("%G-W%V"))
    spans = days.agg(low=pl.min("Amount"), high=pl.max("Amount")).rows_by_key("Closed", unique=True)
    query = TotalsQuery(column="Amount", by="Closed", period="week")
    for item in model.on(frame).totals(query).items:
        if mean := item.at_random.imputed.mean:
            assert spans[item.by][0] <= mean.lower <= mean.upper <= spans[item.by][1]


def test_a_total_by_account_lies_well_inside_its_interval():
    rng = np.random.default_rng(0)
    account = rng.integers(1200, size=3000)
    z, blank = rng.integers(3, size=1200)[account], (rng.random(1200) < 0.3)[account]
    amount = np.exp(8 + z + rng.normal(size=3000))
    frame = labelled({"account": account.astype(str), "amount": amount}, z, blank)
    totals = fit(frame, STACK | {"group": "account"}).on(frame).totals(TotalsQuery(column="amount"))
    for k, item in enumerate(totals.items):
        total = item.at_random.total.sum
        assert 0.3 < (total.estimate - total.lower) / (total.upper - total.lower) < 0.7
        assert total.lower < amount[z == k].sum() < total.upper


def test_a_level_has_the_same_totals_among_many_as_alone(deals):
    frame, model = deals
    levels = np.random.default_rng(0).zipf(1.3, len(frame)).clip(max=300).astype(str)
    applied = model.on(frame.with_columns(Owner=levels))
    together = applied.totals(TotalsQuery(column="Amount", by="Owner")).items
    for level in ("1", "4", "25"):
        alone = applied.totals(TotalsQuery(column="Amount", where=[f"Owner={level}"])).items
        for one, other in zip(alone, (i for i in together if i.by == level), strict=True):
            ours, theirs = one.by_segment.total.sum, other.by_segment.total.sum
            assert ours.estimate == pytest.approx(theirs.estimate)
            assert ours.upper - ours.lower == pytest.approx(theirs.upper - theirs.lower, rel=0.3)

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from tests.models.support import parameters
from tests.support.coverage import SEGMENTS, Trial, averaged, simulate, spot_check

from segfill_models import fit, load, save
from segfill_models.base import FillOptions
from segfill_models.columns.labels import LabelRule
from segfill_models.segment.schemas import TotalsQuery
from segfill_models.segment.spot_checks.answers import with_answers
from segfill_models.segment.spot_checks.drawing import Draw, chances, sizes_favouring
from segfill_models.segment.spot_checks.row_keys import RowKey
from segfill_models.segment.spot_checks.sample import Sample
from segfill_models.segment.stacking.groups import assign_folds

KIND, RULE = "segment_regression", LabelRule("segment")


@pytest.fixture(scope="module")
def unseen():
    """Segment C has never been labelled."""
    return Trial.run(KIND, "never labelled", 2, 2000, seed=0)


def bounds(trial):
    return np.array([p.precision_lower or 0 for p in trial.fitted.model.evaluation.trade_off])


@pytest.mark.parametrize("stop", [10, 60])
def test_rows_are_drawn_with_the_stated_chances_wherever_one_stops(stop):
    rng, everyone = np.random.default_rng(0), np.ones(200, bool)
    sizes = sizes_favouring(pl.Series(rng.lognormal(0, 1.5, 200)), rng.random(200))
    keys, times = pl.Series("key", range(200)).cast(pl.String), np.zeros(200)
    for _ in range(1500):
        times[Draw.of(keys, everyone, ~everyone, 60, rng, sizes).rows[:stop]] += 1
    stated = chances(sizes, stop)
    assert stated.sum() == pytest.approx(stop)
    np.testing.assert_allclose(times / 1500, stated, atol=0.05)


def test_rows_without_an_id_are_known_by_their_cells_in_any_order():
    cells = pl.DataFrame({"a": ["x", "x", None, "y"], "b": [1, 1, 2, 2], "segment": [None] * 4})
    key = RowKey.choose(cells.columns, "segment", None)
    keys = key.of(cells)
    assert keys.n_unique() == 4
    assert key.of(cells[[3, 2, 0, 1]].with_columns(segment=pl.lit("A"))).equals(keys[[3, 2, 0, 1]])


def test_answers_put_the_promise_and_the_shares_right_when_a_segment_was_never_labelled(unseen):
    assert unseen.outcome().shares == 0
    trials = [
        unseen.refitted(spot_check(unseen.fitted.frame, unseen.truth, 200, s)) for s in range(12)
    ]
    found = averaged([trial.outcome() for trial in trials])
    assert found.broken == 0
    assert found.filled > 0.4
    assert min(found.shares, found.totals) > 0.8
    model = load(save(trials[0].fitted.model))
    assert (model.evaluation.basis, model.evaluation.condition) == ("spot_check", None)
    assert parameters(model)["share[C]"].estimate == pytest.approx(0.2, abs=0.04)


def test_checking_costs_no_rows_when_blanks_are_random():
    trials = [Trial.run(KIND, "at random", 1.5, 2000, seed) for seed in range(4)]
    checked = [trial.checked(200) for trial in trials]
    before, after = (averaged([trial.outcome() for trial in some]) for some in (trials, checked))
    assert after.filled > 0.9 * before.filled
    assert checked[0].fitted.model.evaluation.spot_check.labelled_rows_count


def test_the_outlook_foretells_what_answers_buy():
    trial = Trial.run(KIND, "by a column", 2, 2000, seed=0)
    outlook, frame = trial.fitted.model.evaluation.outlook[-1], trial.fitted.frame
    after = [trial.refitted(spot_check(frame, trial.truth, 200, seed)) for seed in range(5)]
    filled = averaged([t.outcome() for t in after]).filled * (frame["segment"].null_count() - 200)
    assert filled == pytest.approx((outlook.rows_at_80 + outlook.rows_at_90) / 2 - 200, rel=0.25)
    shares = [parameters(after[0].fitted.model)[f"share[{segment}]"] for segment in SEGMENTS]
    widest = max(share.upper - share.lower for share in shares)
    assert widest / 2 == pytest.approx(outlook.share_margin, rel=0.3)


def test_hard_rows_left_unanswered_never_improve_the_bound_and_widen_the_shares(unseen):
    check = spot_check(unseen.fitted.frame, unseen.truth, 200)
    hard = [position for position, label in check.answers.items() if label == "C"][:-1]
    skipping = {p: label for p, label in check.answers.items() if p not in hard}
    whole, skipped, untold = (
        unseen.refitted(replace(check, answers=answers))
        for answers in (check.answers, skipping, skipping | dict.fromkeys(hard))
    )
    assert skipped.fitted.model.evaluation.spot_check.unanswered == len(hard)
    np.testing.assert_allclose(bounds(skipped), bounds(untold))
    assert bounds(skipped)[0] < 1 - len(hard) / 200 < bounds(whole)[0]
    assert skipped.outcome().shares == 1


def test_an_old_check_does_not_vouch_for_rows_that_came_later(unseen):
    frame, check = unseen.fitted.frame, spot_check(unseen.fitted.frame, unseen.truth, 200)
    model = unseen.refitted(check).fitted.model
    newcomers = simulate(600, 2, "at random", seed=1)[0].with_columns(
        segment=pl.lit(None, pl.String)
    )
    later = pl.concat([frame, newcomers])
    later = with_answers(later, RULE, later, [check])
    evaluation = fit(later, model.spec).evaluation
    assert (evaluation.basis, evaluation.spot_check.rows_not_covered) == ("assumed", 600)
    assert "600 blank rows that no spot check covers" in evaluation.condition
    applied, options = model.on(later), FillOptions(min_precision=0.8)
    assert applied.threshold(options) >= model.on(later[: len(frame)]).threshold(options)
    totals = applied.totals(TotalsQuery())
    assert not totals.spot_checked
    assert sum(item.at_random.total.count.estimate for item in totals.items) == pytest.approx(2600)


def test_totals_use_answers_that_the_fit_has_not_seen_and_favouring_narrows_them(unseen):
    frame = unseen.fitted.frame.with_columns(pl.col("amount") ** 3)
    blank, actual = (
        frame["segment"].is_null().to_numpy(),
        frame["amount"].filter(unseen.truth == "C"),
    )
    widths, covered = [], []
    for sizes in (None, sizes_favouring(frame["amount"], blank.astype(float))):
        found = []
        for seed in range(15):
            check = spot_check(frame, unseen.truth, 150, seed, sizes)
            applied = unseen.fitted.model.on(with_answers(frame, RULE, frame, [check]))
            found.append(applied.totals(TotalsQuery(column="amount")).items[2].at_random.total.sum)
        widths.append(np.mean([total.upper - total.lower for total in found]))
        covered += [total.lower <= actual.sum() <= total.upper for total in found]
    assert np.mean(covered) > 0.85
    assert widths[1] < 0.8 * widths[0]


def test_which_rows_checks_vouch_for(unseen):
    frame, truth = unseen.fitted.frame, unseen.truth
    blanks = frame["segment"].null_count()

    def chance(table, *checks):
        return Sample.of(with_answers(table, RULE, table, checks)).chance.max()

    few, first, second = (spot_check(frame, truth, n, n) for n in (20, 50, 100))
    assert chance(frame, few) == 0
    assert chance(frame, first, second) == pytest.approx(1 - (1 - 50 / blanks) * (1 - 100 / blanks))
    half_labelled = frame.with_columns(
        truth.zip_with(frame["age"] > 0, frame["segment"]).alias("segment")
    )
    assert chance(half_labelled, second) == 0


def test_answers_are_held_out_in_every_fold_of_a_large_table():
    drawn = np.arange(20_000) % 100 == 0
    folds = assign_folds(np.arange(20_000), 3, drawn)
    assert (folds[~drawn] < 0).any()
    assert np.bincount(folds[drawn]).min() > 50

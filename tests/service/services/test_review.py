"""The statistics by which one fit is compared with another."""

import numpy as np
import polars as pl
import pytest

from segfill.services.named_models import promotion
from segfill.services.named_models.review import Inputs, Quality, Skill, compare
from segfill.store.schema import Fit, NamedModel
from segfill_models.segment.evaluation.changes import drifted_columns, stability_index


def skill(estimate, se=0.01, labelled=1000, rows=2000):
    found = Skill(estimate=estimate, se=se, labelled=labelled)
    return Quality(converged=True, skill=found, rows=rows)


@pytest.mark.parametrize(
    ("new", "promoted"),
    [
        (skill(0.47), True),
        (skill(0.45), False),
        (skill(0.45, se=0.03), True),
        (skill(0.5, labelled=700), True),
        (skill(0.5, labelled=699), False),
        (skill(0.5, rows=1399), False),
    ],
)
def test_a_refit_may_lose_only_what_chance_explains(new, promoted):
    assert compare(new, skill(0.5), []).promoted == promoted


def test_losses_cannot_add_up_a_night_at_a_time():
    decline = compare(skill(0.44), skill(0.46), [skill(0.48), skill(0.5)])
    assert "from 0.480 to 0.440" in decline.reason
    shrinking = compare(skill(0.5, labelled=560), skill(0.5, labelled=750), [skill(0.5)])
    assert "from 1,000 to 560" in shrinking.reason
    assert decline.data_rejected
    assert shrinking.data_rejected


def test_a_renamed_predictor_is_told_from_one_that_is_newly_read():
    before = Inputs(read=["Staff", "Region"], present=["Staff", "Region", "Name"])
    after = Inputs(read=["Employees", "REGION", "Name"], present=["Employees", "REGION", "Name"])
    renamed, gained = after.warnings_since(before)
    assert "'Staff' left the table and 'Employees' came" in renamed
    assert "also reads 'Name'." in gained
    assert after.optional_since(before) == ["Name"]
    assert after.optional_since(Inputs(after.read, after.present, ["Name"])) == ["Name"]
    review = compare(skill(0.8), skill(0.5), [], gained=["Name"])
    assert review.promoted
    assert "with 'Name'" in review.warnings[0]


def test_a_refit_that_did_not_converge_is_not_promoted():
    fit = Fit(status="succeeded", quality={"converged": False}, spec={})
    review = promotion.review(None, NamedModel(spec={}), fit)
    assert (review.promoted, review.reason) == (False, "The refit did not converge.")


def test_the_stability_index_matches_its_formula():
    before, after = pl.Series(["a", "b"] * 50_000), pl.Series(["a", "a", "a", "b"] * 25_000)
    expected = 0.25 * np.log(0.75 / 0.5) - 0.25 * np.log(0.25 / 0.5)
    assert stability_index(before, after) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("rows", [60, 5000])
def test_resampling_alone_is_not_drift(rows):
    rng = np.random.default_rng(0)
    before, after = (pl.DataFrame(rng.normal(size=(rows, 50))) for _ in range(2))
    assert drifted_columns(before, after, before.columns) == []


def test_a_change_of_units_and_new_blanks_are_drift():
    values = np.random.default_rng(0).lognormal(size=1000)
    before = pl.DataFrame({"yen": values, "emptied": values, "same": values})
    after = before.with_columns(pl.col("yen") * 150, emptied=pl.lit(None, pl.Float64))
    drifted = drifted_columns(before, after, before.columns)
    assert {drift.column for drift in drifted} == {"yen", "emptied"}

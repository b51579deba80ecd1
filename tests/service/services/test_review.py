"""The statistics by which one fit is compared with another."""

import numpy as np
import polars as pl
import pytest

from segfill.services.named_models import promotion
from segfill.services.named_models.review import Skill, compare
from segfill.store.schema import Fit, NamedModel
from segfill_models.segment.evaluation.changes import drifted_columns, stability_index


def skill(estimate, se=0.01, labelled=1000):
    return Skill(estimate=estimate, se=se, labelled=labelled)


@pytest.mark.parametrize(
    ("new", "promoted"),
    [
        (skill(0.47), True),
        (skill(0.45), False),
        (skill(0.45, se=0.03), True),
        (skill(0.5, labelled=700), True),
        (skill(0.5, labelled=699), False),
    ],
)
def test_a_refit_may_lose_only_what_chance_explains(new, promoted):
    assert compare(new, skill(0.5), []).promoted == promoted


def test_a_slow_decline_is_promoted_but_flagged():
    review = compare(skill(0.44), skill(0.46), [skill(0.48), skill(0.5)])
    assert review.promoted
    assert review.warnings == ["Skill has declined to 0.440 from a recent best of 0.500."]


def test_a_refit_that_did_not_converge_is_not_promoted():
    fit = Fit(status="succeeded", quality={"converged": False}, spec={})
    review = promotion.review(NamedModel(spec={}), fit, history=[])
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

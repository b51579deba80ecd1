import numpy as np
import polars as pl
import pytest
from tests.models.support import REGRESSION, labelled, parameters, shifted

from segfill_models import SpecError, fit, load, save

SPEC = REGRESSION | {"covariates": ["x", "region"]}


@pytest.fixture(scope="module")
def frame():
    region = np.random.default_rng(1).integers(3, size=600)
    return shifted(600).with_columns(
        pl.col("y") + region, region=pl.Series(["EMEA", "NA", None]).gather(region)
    )


@pytest.fixture(scope="module")
def model(frame):
    return fit(frame, SPEC)


def test_the_same_request_gives_the_same_bytes(frame, model):
    assert load(save(fit(frame, SPEC))).summary == model.summary
    assert fit(frame, SPEC | {"seed": 1}).summary != model.summary


def test_units_and_row_order_change_nothing(frame, model):
    yen = frame.with_columns(pl.col("y") * 3e9 + 1e11, pl.col("x") * 1e-7).reverse()
    other = fit(yen, SPEC)
    np.testing.assert_allclose(
        other.impute(yen).probabilities[::-1], model.impute(frame).probabilities, atol=1e-4
    )
    assert other.evaluation.held_out.log_loss == pytest.approx(
        model.evaluation.held_out.log_loss, rel=1e-3
    )
    slope = parameters(other)["coef[x]"].estimate / 3e16
    assert slope == pytest.approx(parameters(model)["coef[x]"].estimate, rel=1e-4)


def test_a_stored_model_scores_a_record_alone_as_in_the_fit(frame, model):
    imputed, stored = model.impute(frame), load(save(model))
    for place in range(5):
        alone = stored.predict(frame[int(imputed.rows[place])].select("x", "y", "region"))
        np.testing.assert_allclose(alone.probabilities[0], imputed.probabilities[place], atol=1e-6)


def test_an_unseen_level_is_flagged_and_less_certain(model):
    records = pl.DataFrame({"x": 0.0, "y": -2.5, "region": ["NA", " na", "Mars"]})
    found = model.predict(records)
    assert {name: list(rows) for name, rows in found.unseen.items()} == {"region": [2]}
    assert found.confidence[0] == found.confidence[1] > found.confidence[2]


def test_an_absent_column_is_refused_with_the_nearest_name(model):
    with pytest.raises(SpecError, match=r"no column 'region'.*'regoin'"):
        model.predict(pl.DataFrame({"x": [0.0], "y": [1.0], "regoin": ["NA"]}))


def test_a_column_that_the_model_also_reads_is_not_offered_as_the_nearest(model):
    with pytest.raises(SpecError, match=r"^There is no column 'region'\.$"):
        model.predict(pl.DataFrame({"x": [0.0], "y": [1.0]}))


def test_blank_outcomes_and_covariates_keep_their_rows():
    frame = shifted(3000).with_columns(pl.col("y") + 8 * pl.col("x")).with_row_index()
    frame = frame.with_columns(
        x=pl.when(pl.col("index") % 4 > 0).then("x"), y=pl.when(pl.col("index") % 7 > 0).then("y")
    )
    model = fit(frame, REGRESSION | {"covariates": ["x"]})
    found, imputed = parameters(model), model.impute(frame)
    assert len(imputed.rows) == frame["segment"].null_count()
    assert found["sigma"].lower - 0.03 < 1 < found["sigma"].upper + 0.03
    theta = [found[f"theta[{segment}]"].estimate for segment in imputed.segments]
    assert np.abs(imputed.probabilities[imputed.rows % 7 == 0] - theta).max() < 0.005
    assert imputed.confidence[imputed.rows % 4 == 0].mean() < 0.65  # The slope hides the segment.


def test_priors_can_be_overridden(frame, model):
    shrunk = fit(frame, SPEC | {"priors": {"coef_scale": [1000, 1]}})
    assert abs(parameters(shrunk)["coef[x]"].estimate) < 0.01
    assert parameters(model)["coef[x]"].estimate < -0.4


@pytest.mark.parametrize(
    ("y", "codes"),
    [
        ([1.0, 2, 1.5], [0, 1, 0]),
        ([100.0, 250] * 20, [0, 1] * 20),
        ([1e300, -1e300, 5, 7] * 5, [0, 1] * 10),
    ],
    ids=["three rows", "no noise", "huge"],
)
def test_degenerate_tables_fit(y, codes):
    frame = labelled({"y": y, "same": 1.0}, np.array(codes), np.arange(len(y)) == 2)
    model = fit(frame, REGRESSION | {"covariates": ["same"]})
    found = model.impute(frame).probabilities
    assert ((found > 0) & (found < 1)).all()
    assert load(save(model)).summary == model.summary


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcome": "yy"}, "no column 'yy'.*nearest match is 'y'"),
        ({"outcome": "region", "covariates": []}, "must be a column of numbers"),
        ({"covariates": ["truth"]}, "is the truth column"),
        ({"covariates": ["y"]}, "cannot be a covariate"),
        ({"missing_labels": ["energy", "Health"]}, "only one segment"),
        ({"missing_labels": ["Energy", "Health", "Finance"]}, "no labelled row"),
        ({"id_column": "region", "covariates": []}, "in rows .* must be unique"),
    ],
)
def test_a_spec_that_cannot_work_is_refused(frame, change, message):
    with pytest.raises(SpecError, match=message):
        fit(frame, SPEC | change)

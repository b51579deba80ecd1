"""Tables whose values are missing at random."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tests.models.fiml.support import by_name, estimates, fit, notes
from tests.models.fiml.tables import CRIME, OWN_VALUES, SLOVENIA, SPEC, as_frame, cells, fit_counts

import segfill_models
from segfill_models import SpecError


def test_crime_agrees_with_the_r_package_cvam():
    summary = fit_counts(CRIME).summary
    published = [0.69712335, 0.09863044, 0.13578303, 0.06846318]
    assert cells(summary.parameters) == pytest.approx(published, abs=1e-8)
    independence = by_name(summary.tests)["independence"]
    assert (independence.statistic, independence.df) == pytest.approx((25.382, 1), abs=5e-4)


def test_slovenia_agrees_with_gelman_and_molenberghs():
    """The values of Molenberghs et al. (2008) are quoted at second hand."""
    summary = fit_counts(SLOVENIA, "mcar").summary
    assert cells(summary.parameters)[0] == pytest.approx(0.892, abs=5e-4)
    assert summary.log_likelihood == pytest.approx(-2495.29, abs=5e-3)
    assert cells(summary.complete_case)[0] == pytest.approx(0.93, abs=5e-3)
    assert (summary.bounds[0].lower, summary.bounds[0].upper) == (1439 / 2074, 1878 / 2074)
    assert (summary.deviance_df, summary.identification.parameters) == (2, 6)
    assert summary.deviance == by_name(summary.tests)["mcar"].statistic


def test_a_complete_table_gives_the_textbook_answers():
    table = np.array([[30, 12, 9], [14, 25, 20]])
    summary, n = fit_counts(np.pad(table, (0, 1))).summary, table.sum()
    found, shares = by_name(summary.parameters), table.ravel() / n
    assert cells(summary.parameters, "sd") == pytest.approx(np.sqrt(shares * (1 - shares) / n))
    assert found["row_margin[0]"].sd == pytest.approx(np.sqrt(51 * 59 / n**3))
    assert found["column_margin[2]"].estimate == pytest.approx(29 / n)
    odds, woolf = found["odds_ratio[1,2]"], np.sqrt(1 / 30 + 1 / 9 + 1 / 14 + 1 / 20)
    assert (odds.estimate, odds.sd / odds.estimate) == pytest.approx((30 * 20 / (9 * 14), woolf))
    expected = stats.chi2_contingency(table, lambda_="log-likelihood")
    assert (summary.tests[0].statistic, summary.tests[0].p) == pytest.approx(expected[:2])


@pytest.mark.parametrize("shape", [(2, 2), (5, 3), (60, 45)])
def test_a_monotone_table_factorises(shape):
    """With the row always recorded, p = P(row), from everyone, times P(column | row)."""
    counts = np.random.default_rng(0).integers(1, 40, (shape[0] + 1, shape[1] + 1))
    counts[-1] = 0
    summary, n = fit_counts(counts).summary, counts.sum()
    complete = counts[:-1, :-1].sum(axis=1, keepdims=True)
    row, given = counts[:-1].sum(axis=1, keepdims=True) / n, counts[:-1, :-1] / complete
    variances = given**2 * row * (1 - row) / n + row**2 * given * (1 - given) / complete
    np.testing.assert_allclose(cells(summary.parameters), (row * given).ravel(), rtol=1e-7)
    np.testing.assert_allclose(cells(summary.parameters, "sd"), variances.ravel() ** 0.5, rtol=1e-6)


@pytest.mark.parametrize("mechanism", ["mar", OWN_VALUES])
def test_records_in_any_order_give_the_same_as_counts(mechanism):
    lines = as_frame(CRIME)
    rows = np.repeat(np.arange(len(lines)), lines["n"].cast(int))
    records = lines[np.random.default_rng(0).permutation(rows)]
    assert fit(records, **SPEC, mechanism=mechanism).summary == fit_counts(CRIME, mechanism).summary


def test_labels_are_read_as_elsewhere_and_yes_comes_first():
    frame = pl.DataFrame(
        {
            "a": ["no", "Yes", "Yes", "yes ", "no", "unknown", "skip"],
            "b": ["10", "2", "10", "2", "2", "2", "10"],
        }
    )
    model = fit(frame, **SPEC, missing_labels=["skip"])
    assert (model.summary.row_levels, model.summary.column_levels) == (["Yes", "no"], ["2", "10"])
    assert model.summary.counts == [[2, 1, 0], [1, 1, 0], [1, 1, 0]]
    assert "'unknown'" in notes(model)


def test_an_empty_cell_is_a_boundary_without_an_odds_ratio():
    model = fit_counts([[40, 0, 5], [10, 30, 6], [8, 4, 2]])
    found = by_name(model.summary.parameters)
    assert (found["p[0,1]"].estimate, found["p[0,1]"].sd) == (0, None)
    assert found["odds_ratio"].estimate is None
    assert found["p[0,0]"].sd > 0
    assert model.summary.on_boundary
    assert "boundary" in notes(model)


def test_a_level_seen_only_alone_has_a_margin_but_no_cells():
    counts = [[40, 10, 5], [10, 30, 6], [0, 0, 9], [0, 0, 0]]
    model = fit_counts(counts)
    found = by_name(model.summary.parameters)
    assert found["p[2,0]"].estimate is found["column_margin[0]"].estimate is None
    assert found["row_margin[2]"].estimate == pytest.approx(9 / 110)
    assert found["row_margin[2]"].sd == pytest.approx((9 * 101 / 110**3) ** 0.5, rel=1e-4)
    assert found["p[0,0]"].estimate == pytest.approx(0.4)
    assert "not identified" in notes(model)
    sources = model.fill(pl.DataFrame({"a": [0, 2], "b": None})).added["b_source"]
    assert sources.to_list() == ["imputed", None]


def test_filling_gives_the_most_probable_level_given_the_other():
    model = fit_counts(SLOVENIA)
    p = estimates(model.summary.parameters)
    filling = model.fill(pl.DataFrame({"a": [0, 1, None, None], "b": [1, None, 1, None]}))
    rows, levels = filling.gaps["b"]
    assert (rows.tolist(), levels.to_list()) == ([1, 3], ["1", "0"])
    assert filling.added["b_confidence"].to_list() == pytest.approx(
        [None, p["p[1,1]"] / p["row_margin[1]"], None, p["column_margin[0]"]]
    )
    assert filling.added["a_confidence"][2] == pytest.approx(p["p[0,1]"] / p["column_margin[1]"])
    assert filling.added["a_source"].to_list() == ["recorded", "recorded", "imputed", "imputed"]


def test_a_complete_table_can_fill_new_records():
    model = fit_counts([[30, 10, 0], [5, 15, 0], [0, 0, 0]])
    added = model.fill(pl.DataFrame({"a": [0, None, 7], "b": None})).added
    assert added["b_confidence"].to_list() == pytest.approx([30 / 40, 35 / 60, 35 / 60])


@pytest.mark.parametrize(
    ("counts", "mechanism", "message"),
    [
        ([[5, 3, 1], [0, 0, 0], [1, 1, 1]], "mar", "'a' needs at least two"),
        ([[0, 0, 4], [0, 0, 5], [3, 2, 1]], "mar", "No record has both"),
        ([[5, -3, 1], [1, 1, 1], [1, 1, 1]], "mar", "blank or negative in row 1"),
        ([[5, 3, 1], [np.nan, 1, 1], [1, 1, 1]], "mar", "blank or negative in row 3"),
        (np.ones((41, 31)), OWN_VALUES, "40 by 30 table"),
    ],
)
def test_refusals_name_their_cause(counts, mechanism, message):
    with pytest.raises(SpecError, match=message):
        segfill_models.fit(as_frame(counts), SPEC | {"count": "n", "mechanism": mechanism})

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError
from scipy import stats
from tests.models.fiml.support import estimates, fit

from segfill_models.fiml.selection import SelectionQuery, correct_for_selection


def correct(**query):
    return correct_for_selection(SelectionQuery(**query))


@pytest.mark.parametrize(
    ("pass_rate", "expected"), [(0.3, 0.521653), (0.2, 0.558083), (0.1, 0.607441)]
)
def test_agrees_with_range_correction_in_r_psych(pass_rate, expected):
    found = correct(correlation=0.3, pass_rate=pass_rate)
    assert found.correlation == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("pass_rate", [1e-9, 0.01, 0.5, 0.999, 1])
def test_a_pass_rate_implies_the_variance_of_a_truncated_normal(pass_rate):
    expected = stats.truncnorm(stats.norm.isf(pass_rate), np.inf).var()
    assert correct(correlation=0.3, pass_rate=pass_rate).variance_ratio == pytest.approx(expected)


@pytest.mark.parametrize("correlation", [-0.7, 0.2, 0.6])
def test_equals_the_full_information_correlation_under_selection(correlation):
    rng = np.random.default_rng(0)
    score, later = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 2000).T
    passed = score > 0.5
    frame = pl.DataFrame({"score": score, "later": np.where(passed, later, np.nan)})
    found = estimates(fit(frame, kind="normal", columns=frame.columns).summary.parameters)
    corrected = correct(
        correlation=np.corrcoef(score[passed], later[passed])[0, 1],
        variance_ratio=score[passed].var() / score.var(),
    )
    assert found["corr[score,later]"] == pytest.approx(corrected.correlation, abs=1e-6)


@pytest.mark.parametrize(
    "query",
    [
        {"correlation": 0.3},
        {"correlation": 0.3, "pass_rate": 0.5, "variance_ratio": 0.5},
        {"correlation": 1.1, "pass_rate": 0.5},
        {"correlation": 0.3, "pass_rate": 0},
        {"correlation": 0.3, "variance_ratio": float("inf")},
    ],
)
def test_refuses_a_query_without_one_answer(query):
    with pytest.raises(ValidationError):
        SelectionQuery(**query)

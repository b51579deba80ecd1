from datetime import datetime

import numpy as np
import polars as pl
import pytest

from segfill_models import SpecError
from segfill_models.segment.estimation.conditions import split
from segfill_models.segment.schemas import TotalsQuery

DAYS = ["2026-03-31", "2026-04-01", "2026-12-31", "2027-01-01", None]
DEALS = pl.DataFrame(
    {
        "Closed": [day and datetime.fromisoformat(day) for day in DAYS],
        "Stage": ["Won", "Lost", "Open|Stalled", None, "Won"],
        "Seats": [10.0, 2.0, None, 2.0, 10.0],
    }
)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("Stage=won | Lost", [0, 1, 4]),
        ("Stage!=Won|Lost", [2, 3]),
        ("Stage=Lost|", [1, 3]),
        ("Stage=Open|Stalled", [2]),
        ("Seats=2|", [1, 2, 3]),
        ("Seats!=2|10", [2]),
        ("Closed=2026-04-01|2027-01-01", [1, 3]),
        ("Closed<=2026-04-01", [0, 1]),
    ],
)
def test_a_condition_may_name_several_values(condition, rows):
    assert np.flatnonzero(split(DEALS, TotalsQuery(where=condition))[1] == 0).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"), [("Stage=Won|Lsot", "'Lsot'"), ("Seats>2|10", "a plain number")]
)
def test_each_value_is_checked(condition, message):
    with pytest.raises(SpecError, match=message):
        split(DEALS, TotalsQuery(where=condition))


@pytest.mark.parametrize(
    ("period", "start", "names"),
    [
        ("quarter", 1, ["2026-Q1", "2026-Q2", "2026-Q4", "2027-Q1"]),
        ("quarter", 4, ["FY2025/26-Q4", "FY2026/27-Q1", "FY2026/27-Q3", "FY2026/27-Q4"]),
        ("quarter", 2, ["FY2026/27-Q1", "FY2026/27-Q1", "FY2026/27-Q4", "FY2026/27-Q4"]),
        ("year", 4, ["FY2025/26", "FY2026/27", "FY2026/27", "FY2026/27"]),
        ("month", 4, ["2026-03", "2026-04", "2026-12", "2027-01"]),
    ],
)
def test_quarters_and_years_follow_the_fiscal_year(period, start, names):
    levels, cells = split(DEALS, TotalsQuery(by="Closed", period=period, fiscal_year_start=start))
    assert levels["Closed"].gather(cells).to_list() == [*names, None]


def test_several_columns_give_the_combinations_that_occur_in_order():
    levels, cells = split(DEALS, TotalsQuery(by=["seats", "Stage"], where="Stage!=Open|Stalled"))
    assert levels.columns == ["Seats", "Stage"]
    assert levels.rows() == [("2", "Lost"), ("2", None), ("10", "Won")]
    assert cells.tolist() == [2, 0, -1, 1, 2]

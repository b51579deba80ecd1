"""Frames there and back, with a filling that is made up here."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from segfill import TableError
from segfill.library.inputs import input_of
from segfill.tables import read_table, write_filled
from segfill_models.base import Filling


def filled(frame, label):
    """The frame with this label, or else a cleared cell, in the second row of `Tier`."""
    given = input_of(frame)
    added = pl.DataFrame({"Tier_source": ["recorded", "imputed", "recorded"]})
    filling = Filling(added, {"Tier": (np.array([1]), pl.Series([label], dtype=pl.String))})
    file = write_filled(None, read_table(given.content)[0], filling, "parquet")
    return given.restored(pl.read_parquet(b"".join(file)))


def odd_columns():
    days = pd.to_datetime(["2026-01-02", None, "2026-03-04"])
    return {
        "Amount": ["$1,200.50", "--None--", "$3"],
        "Mixed": pd.array([1, "2", 3.5], dtype=object),
        "Seats": pd.array([1, None, 2**60], dtype="Int64"),
        "Price": [Decimal("1.200"), None, Decimal("3.5")],
        "Won": [True, None, False],
        "Day": [date(2026, 1, 2), None, date(2026, 3, 4)],
        "Seconds": days.as_unit("s"),
        "Zoned": days.tz_localize("Asia/Tokyo"),
        "Took": days - days[0],
        "Tags": [["a", "b"], [], None],
        7: [None] * 3,
    }


def test_a_pandas_frame_is_read_as_a_file_would_be():
    frame = pd.DataFrame(odd_columns(), pd.Index(["a", "b", "c"], name="Id"))
    read = read_table(input_of(frame).content)[0].frame()
    assert read.columns[0] == "Id"
    assert read["Amount"].to_list() == [1200.5, None, 3]
    assert read["Mixed"].to_list() == [1, 2, 3.5]
    assert read["Price"].to_list() == [1.2, None, 3.5]
    assert read["Day"].equals(read["Seconds"])
    assert read["Zoned"].dtype == read["Day"].dtype == pl.Datetime


@pytest.mark.parametrize(
    "index", [[5, 5, 0], pd.MultiIndex.from_product([["x"], [1, 2, 3]], names=["Firm", None])]
)
@pytest.mark.parametrize(
    ("cells", "dtype", "label", "value"),
    [
        (["a", None, "b"], "str", "b", "b"),
        (["a", "--None--", "b"], "string", "b", "b"),
        (["a", None, 7], object, "a", "a"),
        (["a", None, "b"], pd.CategoricalDtype(["b", "a"], ordered=True), "a", "a"),
        ([1, None, 2], "category", "2", 2),
        ([1, None, 2], "float64", "2", 2),
        ([1, None, 2], "Int8", "2", 2),
        ([1, 0, 2], "int64", "2", 2),
        ([True, None, False], "boolean", "false", False),
    ],
)
def test_a_pandas_frame_keeps_its_index_and_types(index, cells, dtype, label, value):
    frame = pd.DataFrame({"Tier": pd.Series(cells, dtype=dtype), **odd_columns()})
    frame.insert(1, "Amount", 0.5, allow_duplicates=True)
    frame.index, before = index, frame.set_axis(index)
    expected = before.copy()
    expected.iloc[1, 0] = value
    expected["Tier_source"] = ["recorded", "imputed", "recorded"]
    pd.testing.assert_frame_equal(filled(frame, label), expected)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("cells", "dtype", "label"),
    [(["a", None, "b"], "category", "c"), ([1, 0, 2], "int64", None), ([True] * 3, "bool", None)],
)
def test_a_type_widens_for_what_it_cannot_hold(cells, dtype, label):
    tiers = filled(pd.DataFrame({"Tier": pd.Series(cells, dtype=dtype)}), label)["Tier"]
    assert tiers.dropna().tolist() == [c for c in (cells[0], label, cells[2]) if c is not None]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["b", "a"])])
def test_a_polars_frame_keeps_its_names_and_types(dtype):
    frame = pl.DataFrame(
        {
            " Tier": pl.Series(["a", None, "b"], dtype=dtype),
            "Tags": [["x"], [], None],
            "Amount": ["1.200,5", "2", "3"],
        }
    )
    result = filled(frame, "b")
    assert result.drop("Tier_source").schema == frame.schema
    assert result[" Tier"].to_list() == ["a", "b", "b"]
    assert result.select("Tags", "Amount").equals(frame.drop(" Tier"))


def test_what_is_no_table_is_refused():
    with pytest.raises(TypeError, match="not LazyFrame"):
        input_of(pl.LazyFrame())
    with pytest.raises(TableError, match="reset_index"):
        filled(pd.DataFrame({"x": [1, 2, 3]}, pd.Index(["a", None, "b"], name="Tier")), "a")

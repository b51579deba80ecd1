"""`segfill.fill` and `segfill.fit`."""

import html
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import polars as pl
import pytest
from tests.support.deals import SEGMENTS, SPEC, deals
from threadpoolctl import threadpool_info

import segfill
from segfill.library.keywords import FillKeywords, TotalsKeywords
from segfill.tables import ReadOptions
from segfill_models.base import FillOptions
from segfill_models.segment.schemas import TotalsQuery
from segfill_models.segment.spec import SegmentSpec

NORMAL = {"kind": "normal", "columns": ["x", "y"]}


@pytest.fixture(scope="module")
def frame():
    frame = pd.DataFrame(deals(200).to_dict(as_series=False), range(1400, 0, -7))
    return frame.assign(
        Amount=frame["Amount"].map("${:,.2f}".format), Segment=frame["Segment"].fillna("--None--")
    )


@pytest.fixture(scope="module")
def result(frame):
    return segfill.fill(frame, "segment", truth="Truth", predictors=["Amount", "Seats"])


def test_a_frame_is_read_as_an_upload_and_comes_back_filled(frame, result):
    assert result.summary.segments == SEGMENTS
    pd.testing.assert_frame_equal(result.table.iloc[:, :5], frame.iloc[:, :5])
    assert (result.table["Segment"] == frame["Truth"]).iloc[::4].mean() > 0.85
    assert result.probabilities.index.equals(frame.index[::4])
    assert (result.filled(min_confidence=1)["Segment"] == frame["Segment"]).all()
    assert any("--None--" in note for note in result.notes)


def test_a_filled_frame_can_be_filled_again(result):
    again = segfill.fill(
        result.table, "Segment", truth="Truth", predictors=["Seats"], min_confidence=1
    )
    assert again.summary.unlabelled == result.summary.unlabelled
    assert again.table.dtypes.equals(result.table.dtypes)
    assert again.table["Segment_confidence"].isna().all()


def test_new_records_are_read_as_the_table_was(frame, result):
    scored = result.predict(frame.iloc[::4], explain=True)
    assert scored["segment"].equals(result.probabilities["segment"])
    assert scored["reason"].iloc[1] == result.explain([4])[0].sentence


def test_totals_are_rounded_add_up_and_may_use_columns_that_the_fit_did_not(result):
    totals = result.totals("Amount", by="Region", where="Seats=1|2|3")
    rows = deals(200).filter(pl.col("Seats") <= 3)
    assert list(totals)[:4] == ["Region", "Segment", "Rows recorded", "Rows estimated"]
    assert totals["Rows recorded"].sum() == rows["Segment"].count()
    assert totals["Amount estimated"].sum() == pytest.approx(rows["Amount"].sum(), abs=6 * 0.005)
    assert totals["Amount estimated"].between(totals["Amount low"], totals["Amount high"]).all()
    assert totals.equals(totals.round(2))


def test_a_notebook_shows_the_report(result, tmp_path):
    result.report(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert f'sandbox srcdoc="{html.escape(report)}"' in result._repr_html_()
    assert result.evaluation.verdict in repr(result)


def test_any_kind_is_fitted_to_a_query(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as database, database:
        database.execute("CREATE TABLE t (x, y)")
        database.execute("INSERT INTO t VALUES (1, 2), (2, 3), (3, 7), (4, 8), (5, NULL)")
    url = f"sqlite:///{tmp_path / 'db'}"
    result = segfill.fit(segfill.Query(url, "SELECT * FROM t"), NORMAL)
    assert result.table["y"].to_list() == pytest.approx([2, 3, 7, 8, 10.5], abs=1e-3)
    with pytest.raises(segfill.SpecError, match="segment"):
        result.totals()
    with pytest.raises(segfill.TableError, match="no such table: u"):
        segfill.fit(segfill.Query(url, "SELECT * FROM u"), NORMAL)


def test_an_input_is_never_overwritten(tmp_path):
    (file := tmp_path / "xy.csv").write_text("x,y\n1,2\n2,3\n3,7\n4,8\n5,\n")
    with pytest.raises(segfill.TableError, match="never overwritten"):
        segfill.fit(file, NORMAL).write(file)


def test_threads_get_what_one_call_gets_and_leave_blas_as_it_was():
    def probabilities(_):
        return segfill.fit(deals(), SPEC).probabilities

    alone, threads = probabilities(0), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert all(map(alone.equals, pool.map(probabilities, range(3))))
    assert threadpool_info() == threads


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="'min_precision'"):
        segfill.fill("none.csv", "Segment", min_precison=0.9)


def test_every_option_has_a_typed_keyword():
    fields = {*ReadOptions.model_fields, *FillOptions.model_fields, *SegmentSpec.model_fields}
    assert set(FillKeywords.__annotations__) == fields - {"kind", "segment"}
    assert set(TotalsKeywords.__annotations__) == set(TotalsQuery.model_fields) - {"column"}

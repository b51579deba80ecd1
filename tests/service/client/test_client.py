"""The client, against a real server."""

import secrets
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tests.support.deals import SPEC, deals
from typer.testing import CliRunner

import segfill
from segfill.cli import app

DEALS = Path(__file__).parents[3] / "examples/deals.csv"


@pytest.fixture
def client(sqlite_server):
    with segfill.Client(str(sqlite_server.base_url), trust_env=False) as client:
        yield client


def test_the_library_the_command_and_the_client_agree(client, tmp_path):
    options = {"id_column": "Id", "exclude": ["Account"], "label_map": {"Finance": "Bank"}}
    flags = "--segment Segment --id-column Id --exclude Account --label-map Finance=Bank -o"
    here, there = (way.fill(DEALS, "Segment", **options) for way in (segfill, client))
    done = CliRunner().invoke(app, ["fill", str(DEALS), *flags.split(), str(tmp_path / "c.csv")])
    assert done.exit_code == 0, done.output
    assert "p[Bank]" in here.probabilities.columns
    assert_frame_equal(here.probabilities, there.probabilities, check_exact=True)
    here.write(tmp_path / "a.csv")
    there.write(tmp_path / "b.csv")
    assert len({(tmp_path / f"{name}.csv").read_bytes() for name in "abc"}) == 1
    assert here.table.equals(there.table)
    assert (here.summary, here.evaluation) == (there.summary, there.evaluation)
    assert (here.notes, here.explain([0, 2])) == (there.notes, there.explain([0, 2]))
    query = {"by": ["Closed", "Region"], "period": "year", "fiscal_year_start": 4}
    assert here.totals("Amount", **query).equals(there.totals("Amount", **query))
    records = pd.read_csv(DEALS, nrows=5, keep_default_na=False)
    pd.testing.assert_frame_equal(*(r.predict(records, explain=True) for r in (here, there)))


def test_the_library_and_the_client_both_count_guarded_cells(client, tmp_path):
    table = deals().with_columns(Note=pl.when(pl.int_range(pl.len()) < 2).then(pl.lit("=1+1")))
    here, there = (way.fit(table, SPEC).write(tmp_path / "out.csv") for way in (segfill, client))
    assert here == there == ["Cells that got an apostrophe, so that no spreadsheet runs them: 2."]


def test_a_pandas_frame_is_filled_spot_checked_and_refitted(client):
    frame = pd.DataFrame(deals().to_dict(as_series=False)).set_index("Id")
    result = client.fit(frame, SPEC)
    assert result.table.index.equals(frame.index)
    check = result.spot_check(rows=60)
    labels = {item.row: frame.loc[item.id, "Truth"] for item in check.items}
    assert client.answer(check.id, labels).answered == client.spot_check(check.id).answered == 60
    again = result.refit()
    assert again.evaluation.basis == "spot_check"
    assert (again.table["Segment_source"] == "recorded").sum() == 450 + 60
    assert "<iframe" in client.result(again.fit.id)._repr_html_()


def test_a_named_model_is_refitted_asked_and_written_back(client):
    name = f"m{secrets.token_hex(4)}"
    dataset = client.upload(deals(), name=name, id_column="Id", types={"Seats": "number"})
    model = client.define(name, dataset.id, SPEC, keep=2)
    fit = model.refit()
    assert model.promote(fit.id, pinned=True).current_fit_id == fit.id
    assert [f.id for f in client.fits(name=name, since=date(2020, 1, 1))] == [fit.id]
    assert client.upsert(dataset.id, deals(4, first_id=600), delete=["00001"]).rows == 603
    assert len(model.filled()) == round(model.totals()["Rows estimated"].sum()) == 603
    assert model.predict(deals(3))["id"].to_list() == deals(3)["Id"].to_list()
    sent = model.write_back(min_precision=0.7)
    blank = model.filled().filter(pl.col("Segment_source").ne_missing("recorded"))
    assert 100 < len(sent.table) == sent.table["Id"].is_in(blank["Id"].implode()).sum()
    assert [earlier.id for earlier in model.write_backs()] == [sent.id]
    assert model.update_file(sent.id) == sent
    assert model.write_back(dry_run=True, resend=True).id is None
    assert model.undo(sent.id).table["Id"].sort().equals(sent.table["Id"].sort())
    model.delete()
    client.delete_dataset(dataset.id)
    assert list(client.datasets(name=name)) == []


def test_another_kind_comes_back_with_its_own_summary(client):
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": pd.array([2, 3, 7, 8, None], "Int64")})
    result = client.fit(frame, {"kind": "normal", "columns": ["x", "y"]})
    assert result.summary.parameters[0].estimate == pytest.approx(3)
    assert result.table["y"].tolist() == pytest.approx([2, 3, 7, 8, 10.5], abs=1e-3)


def test_a_refused_spec_raises_the_detail_and_leaves_no_dataset(client, tmp_path):
    deals(20).write_csv(file := tmp_path / f"{secrets.token_hex(4)}.csv")
    with pytest.raises(segfill.ServerError, match="nearest match is 'Segment'") as raised:
        client.fill(file, "Segmnet")
    assert raised.value.status == 422
    assert list(client.datasets(name=file.name)) == []

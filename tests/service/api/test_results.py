import io
import json

import numpy as np
import polars as pl
import pytest
from tests.support.api import all_pages, as_table, fitted, refused
from tests.support.database import sql
from tests.support.deals import RECORD, SEGMENTS, SPEC, csv, deals

import segfill_models


@pytest.fixture
def fit(sqlite_server):
    return fitted(sqlite_server)


def test_stored_probabilities_are_the_models_own(server):
    expected = segfill_models.fit(deals(), SPEC).impute(deals())
    page = server.read(f"{fitted(server)}/probabilities", limit=10**6)
    assert (page["segments"], page["next"]) == (expected.segments, None)
    assert [item["row"] for item in page["items"]] == list(range(0, 600, 4))
    assert [item["id"] for item in page["items"]] == expected.ids.to_list()
    found = [item["probabilities"] for item in page["items"]]
    np.testing.assert_allclose(found, expected.probabilities, atol=1e-6)


def test_imputed_records_can_be_read_with_plain_sql(server):
    items = all_pages(server, f"{fitted(server)}/probabilities")
    query = 'SELECT "row", id, segment, confidence FROM imputations WHERE fit_id = :id ORDER BY 1'
    rows = sql(server.settings, query, id=fitted(server).rpartition("/")[2])
    assert rows == [(i["row"], i["id"], i["segment"], i["confidence"]) for i in items]


def test_a_nul_in_an_id_does_not_break_the_view(server):
    odd = {"00000": "a\0b", "00004": r"a\u0000b", "00008": "\\\0"}
    deals().with_columns(pl.col("Id").replace(odd)).write_parquet(file := io.BytesIO())
    fit_id = server.fit(server.upload(file.getvalue()), SPEC)
    query = 'SELECT id FROM imputations WHERE fit_id = :id ORDER BY "row" LIMIT 3'
    shown = [(text.replace("\0", "\ufffd"),) for text in odd.values()]
    assert sql(server.settings, query, id=fit_id) == shown


def test_pages_and_files_agree_across_chunks(server):
    table = deals(45_000).with_columns(
        pl.when(pl.int_range(45_000) < 500).then("Truth").alias("Segment")
    )
    path = f"/v1/fits/{server.fit(server.upload(csv(table)), SPEC)}/probabilities"
    items = all_pages(server, path, limit=7_000)
    file = pl.read_parquet(io.BytesIO(server.get(path, params={"format": "parquet"}).content))
    segments = server.read(path)["segments"]
    assert file.columns == ["row", "id", "segment", "confidence", *(f"p[{s}]" for s in segments)]
    assert file["row"].to_list() == [item["row"] for item in items] == list(range(500, 45_000))
    assert np.array_equal(file[:, 4:], np.float32([item["probabilities"] for item in items]))


def test_the_top_of_a_long_batch_is_that_of_its_probabilities(sqlite_server, fit):
    def scored(**query):
        request = {"content": csv(deals(90_000)), "params": {"format": "parquet", **query}}
        return pl.read_parquet(sqlite_server.call("POST", f"{fit}/predictions", **request).content)

    middle = np.median(scored()[:, 4:], axis=1)
    assert np.array_equal(scored(top=2)["confidence_2"], middle)


def test_top_gives_the_most_probable_segments_in_order(sqlite_server, fit):
    full = sqlite_server.read(f"{fit}/probabilities")
    short = sqlite_server.read(f"{fit}/probabilities", top=2)["items"]
    for whole, item in zip(full["items"], short, strict=True):
        ranked = sorted(zip(whole["probabilities"], full["segments"], strict=True), reverse=True)
        assert item["top"] == [{"segment": s, "probability": p} for p, s in ranked[:2]]
        assert "probabilities" not in item
    file = as_table(sqlite_server.get(f"{fit}/probabilities?format=csv&top=2"))
    assert file["segment_2"].head(100).to_list() == [item["top"][1]["segment"] for item in short]


def test_a_table_with_no_blank_fits_and_scores_new_records(sqlite_server):
    dataset_id = sqlite_server.upload(csv(deals().with_columns(Segment="Truth")))
    fit = f"/v1/fits/{sqlite_server.fit(dataset_id, SPEC)}"
    for query in ({}, {"top": 2}):
        assert sqlite_server.read(f"{fit}/probabilities", **query)["items"] == []
    assert as_table(sqlite_server.get(f"{fit}/probabilities?format=csv")).is_empty()
    assert len(as_table(sqlite_server.get(f"{fit}/filled"))) == 600
    scored = sqlite_server.post(f"{fit}/predictions", json={"records": [RECORD]}).json()
    assert scored["items"][0]["segment"] == "Enterprise"


def test_summary_and_evaluation(sqlite_server, fit):
    parameters = {p["name"]: p for p in sqlite_server.read(f"{fit}/summary")["parameters"]}
    slope = parameters["coef[Seats]"]
    assert abs(slope["estimate"] - 2) < 4 * slope["sd"] < 0.3
    evaluation = sqlite_server.read(f"{fit}/evaluation")
    assert (evaluation["held_out"]["rows"], evaluation["truth"]["rows"]) == (450, 150)


def test_a_record_scores_the_same_alone_in_a_batch_and_in_a_file(sqlite_server, fit):
    table = deals(40, seed=5).drop("Segment", "Truth")
    requests = [
        {"json": {"records": table.head(1).to_dicts()}},
        {"json": {"records": table.to_dicts()}},
        {"content": csv(table)},
        {"files": {"file": csv(table)}},
    ]
    replies = [sqlite_server.call("POST", f"{fit}/predictions", **r).json() for r in requests]
    assert [len(reply["items"]) for reply in replies] == [1, 40, 40, 40]
    for first in (reply["items"][0] for reply in replies):
        assert first["id"] == "00000"
        assert first["probabilities"] == pytest.approx(replies[0]["items"][0]["probabilities"])


def test_a_prediction_takes_options_in_its_query(sqlite_server, fit):
    path, file = f"{fit}/predictions", b"Amount,Seats,Region\n150,lots,East\n"
    reply = sqlite_server.post(f"{path}?format=csv&top=1&missing=few&missing=lots", content=file)
    assert as_table(reply).columns == ["row", "id", "segment", "confidence"]
    assert "`top`" in refused(sqlite_server.post(f"{path}?top=0", content=file), 422)


def test_a_prediction_says_what_it_skipped_in_a_file(sqlite_server, fit):
    path, file = f"{fit}/predictions", "Amount,Seats,Region\n150,10,East\n合計,10,\n".encode()
    reply = sqlite_server.post(path, content=file).json()
    assert len(reply["items"]) == 1
    assert reply["notes"] == ["Skipped 1 total row: line 3, '合計'."]
    as_file = sqlite_server.post(f"{path}?format=csv", content=file)
    assert json.loads(as_file.headers["Segfill-Notes"]) == reply["notes"]


def test_an_unseen_level_is_scored_and_flagged(sqlite_server, fit):
    records = [RECORD, RECORD | {"Region": "Moon"}]
    items = sqlite_server.post(f"{fit}/predictions", json={"records": records}).json()["items"]
    assert [item["unseen"] for item in items] == [[], ["Region"]]
    assert items[1]["segment"] == "Enterprise"


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"Amuont": 150, "Seats": 10, "Region": "East"}], "'Amuont'"),
        ([RECORD | {"Amount": "plenty"}], "Amount"),
        ([], "records"),
    ],
)
def test_records_that_cannot_be_scored_are_told_why(sqlite_server, fit, records, cause):
    assert cause in refused(
        sqlite_server.post(f"{fit}/predictions", json={"records": records}), 422
    )


def test_filled_returns_the_table_as_typed(sqlite_server, fit):
    filled = as_table(sqlite_server.get(f"{fit}/filled"))
    typed = pl.read_csv(csv(deals()), infer_schema=False)
    assert filled[:, :5].equals(typed[:, :5])
    assert filled["Segment"].null_count() == 0
    sources = ["imputed" if label is None else "recorded" for label in typed["Segment"]]
    assert filled["Segment_source"].to_list() == sources
    sure = as_table(sqlite_server.get(f"{fit}/filled?min_confidence=0.999"))
    assert 0 < sure["Segment"].null_count() < 150


def test_each_draw_is_reproducible(sqlite_server, fit):
    draws = [sqlite_server.call("GET", f"{fit}/filled?draw={n}").content for n in (0, 0, 1, 2, 3)]
    assert draws[0] == draws[1]
    assert len(set(draws)) > 1


@pytest.mark.parametrize(
    ("format", "start"), [("xlsx", b"PK"), ("parquet", b"PAR1"), ("json", b"[")]
)
def test_a_filled_file_uploads_again_with_its_guesses_still_missing(
    sqlite_server, fit, format, start
):
    file = sqlite_server.call("GET", f"{fit}/filled?format={format}").content
    assert file.startswith(start)
    again = sqlite_server.fit(sqlite_server.upload(file), SPEC)
    assert sqlite_server.read(f"/v1/fits/{again}/summary")["unlabelled"] == 150


def test_totals_reconcile_as_json_and_as_csv(sqlite_server, fit):
    query = {"column": "Amount", "where": "Seats>=10", "by": "Region"}
    expected = deals().filter(pl.col("Seats") >= 10)["Amount"].sum()
    items = sqlite_server.read(f"{fit}/totals", **query)["items"]
    assert sum(i["at_random"]["total"]["sum"]["estimate"] for i in items) == pytest.approx(expected)
    file = as_table(sqlite_server.get(f"{fit}/totals", params=query | {"format": "csv"}))
    assert len(file) == 6
    assert file["Amount estimated"].cast(float).sum() == pytest.approx(expected, abs=6 * 0.005)
    assert "'Amount'" in refused(sqlite_server.get(f"{fit}/totals?column=Amuont"), 422)


def test_missingness_is_reported(sqlite_server, fit):
    report = sqlite_server.read(f"{fit}/missingness")
    assert (report["labelled"], report["unlabelled"]) == (450, 150)
    assert sorted(share["segment"] for share in report["shares"]) == SEGMENTS


def test_the_report_is_a_page_that_can_run_no_script(sqlite_server, fit):
    reply = sqlite_server.call("GET", f"{fit}/report")
    assert reply.headers["content-type"].startswith("text/html")
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "Mid-Market" in reply.text


def test_a_kind_without_labels_has_a_summary_and_a_filling_but_no_probabilities(server):
    dataset_id = server.upload(
        csv(deals().with_columns(pl.when(pl.col("Segment").is_not_null()).then("Seats")))
    )
    fit = f"/v1/fits/{server.fit(dataset_id, {'kind': 'normal', 'columns': ['Amount', 'Seats']})}"
    assert server.read(f"{fit}/summary")["tests"][0]["name"] == "little_mcar"
    assert as_table(server.get(f"{fit}/filled"))["Seats"].null_count() == 0
    assert "segment_regression" in refused(server.get(f"{fit}/probabilities"), 422)
    assert "draw" in refused(server.get(f"{fit}/filled?draw=1"), 422)


def test_a_correlation_is_corrected_for_selection(sqlite_server):
    path, request = "/v1/selection-correction", {"correlation": 0.3, "variance_ratio": 0.25}
    corrected = sqlite_server.post(path, json=request).json()["correlation"]
    assert corrected == pytest.approx(0.3 / (0.75 * 0.3**2 + 0.25) ** 0.5)
    assert "exactly one" in refused(sqlite_server.post(path, json={"correlation": 0.3}), 422)


def test_records_are_read_with_the_options_in_the_query(sqlite_server, fit):
    def scored(query, **record):
        request = {"records": [RECORD | record]}
        return sqlite_server.call("POST", f"{fit}/predictions?{query}", json=request).json()

    assert scored("missing=-999", Amount=-999) == scored("", Amount=None)
    assert scored("decimal=,", Amount="1.150,5") == scored("", Amount=1150.5)


def test_an_empty_batch_is_called_empty(sqlite_server, fit):
    assert "empty" in refused(sqlite_server.post(f"{fit}/predictions", json={"records": []}), 422)


def test_totals_of_no_rows_are_a_header(sqlite_server, fit):
    reply = sqlite_server.get(f"{fit}/totals?where=Amount<-999&by=Region&format=csv")
    assert reply.text == "Region,Segment,Rows recorded,Rows estimated,Rows low,Rows high\n"

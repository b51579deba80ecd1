import polars as pl
from tests.support.api import Model, all_pages, as_table, refused
from tests.support.deals import RECORD, SPEC, csv, deals

BLANK_IDS = set(deals().filter(pl.col("Segment").is_null())["Id"])


def imputed_ids(server, fit_id):
    return {item["id"] for item in all_pages(server, f"/v1/fits/{fit_id}/probabilities", limit=999)}


def another(label):
    return "SMB" if label != "SMB" else "Enterprise"


def test_the_file_holds_blank_rows_that_have_not_been_written_before(server):
    model = Model(server)
    model.refit()
    model.upsert([{"Id": "00000", "Segment": "SMB"}])
    first = model.write_back()
    assert first.columns == ["Id", "Segment", "Segment_source"]
    assert set(first["Id"]) == BLANK_IDS - {"00000"}
    assert set(first["Segment_source"]) == {"imputed"}
    assert model.write_back().is_empty()

    moved = first.filter(pl.col("Segment") == "SMB")["Id"][0]
    model.upsert([{"Id": "new", **RECORD}, {"Id": moved, **RECORD}])
    assert model.write_back()[:, :2].rows() == [(moved, "Enterprise"), ("new", "Enterprise")]


def test_unsure_rows_are_left_out(sqlite_server):
    noisy = deals().with_columns(pl.col("Amount") + deals(seed=9)["Amount"] * 0.7)
    model = Model(sqlite_server, noisy)
    model.refit()
    sure, rest = model.write_back(min_precision=0.75), model.write_back(min_precision=0)
    assert 0 < len(sure) < 150
    assert set(sure["Id"]) | set(rest["Id"]) == BLANK_IDS


def test_guesses_that_come_back_stay_missing_unless_a_person_changed_them(server):
    model = Model(server)
    before = model.refit()
    returned = model.write_back().drop("Segment_source").to_dicts()
    corrected, respelled = returned[:2]
    corrected["Segment"] = another(corrected["Segment"])
    respelled["Segment"] = f" {respelled['Segment'].upper()}"
    model.upsert(returned)

    after = model.refit()
    expected = BLANK_IDS - {corrected["Id"]}
    assert imputed_ids(server, after["id"]) == expected
    assert imputed_ids(server, server.fit(model.dataset_id, SPEC)) == expected
    assert imputed_ids(server, before["id"]) == BLANK_IDS
    for path in (model.path, f"/v1/fits/{after['id']}"):
        filled = as_table(server.get(f"{path}/filled"))
        assert set(filled.filter(Segment_source="imputed")["Id"]) == expected
    hindsight = server.read(f"/v1/fits/{after['id']}/changes")["hindsight"]
    assert (hindsight["rows"], hindsight["written_back"], hindsight["corrected"]) == (1, 1, 1)
    assert model.write_back().is_empty()


def test_the_source_column_confirms_a_guess_but_cannot_hide_a_correction(sqlite_server):
    model = Model(sqlite_server, deals().with_columns(Segment_source=pl.lit(None, pl.String)))
    model.refit()
    returned = model.write_back().to_dicts()
    confirmed, corrected = returned[:2]
    confirmed["Segment_source"] = "Recorded"
    corrected["Segment"] = another(corrected["Segment"])
    model.upsert(returned)
    expected = BLANK_IDS - {confirmed["Id"], corrected["Id"]}
    assert imputed_ids(sqlite_server, model.refit()["id"]) == expected


def test_the_record_outlives_the_dataset_or_the_model(server):
    model = Model(server, keep=1)
    model.refit()
    synced = deals().update(model.write_back()[:, :2], on="Id")
    first_dataset, model.dataset_id = model.dataset_path, server.upload(csv(synced))
    model.define(keep=1)
    assert imputed_ids(server, model.refit()["id"]) == BLANK_IDS
    server.call("DELETE", first_dataset)
    model.define(spec=SPEC | {"seed": 1})
    assert imputed_ids(server, model.refit()["id"]) == BLANK_IDS

    other = Model(server)
    other.refit()
    other.upsert(other.write_back()[:, :2].to_dicts())
    server.call("DELETE", other.path)
    assert imputed_ids(server, server.fit(other.dataset_id, SPEC)) == BLANK_IDS


def test_a_lost_file_can_be_had_again(server):
    model = Model(server)
    model.refit()
    path, key = f"{model.path}/write-backs", {"Idempotency-Key": model.name}
    first, retry = server.post(path, headers=key), server.post(path, headers=key)
    assert first.content == retry.content == server.get(first.headers["content-location"]).content
    assert [listed["rows"] for listed in all_pages(server, path)] == [150]


def test_a_write_back_needs_ids(sqlite_server):
    model = Model(sqlite_server, spec=SPEC | {"id_column": None})
    model.refit()
    assert "id_column" in refused(sqlite_server.post(f"{model.path}/write-backs"), 422)


def test_a_filled_files_newer_guess_is_not_taken_for_a_correction(sqlite_server):
    model = Model(sqlite_server)
    model.refit()
    moved = model.write_back().filter(Segment="SMB")["Id"][0]
    model.upsert([{"Id": moved, **RECORD}])
    filled = as_table(sqlite_server.get(f"{model.path}/filled"))
    assert filled.filter(Id=moved)["Segment", "Segment_source"].row(0) == ("Enterprise", "imputed")
    assert imputed_ids(sqlite_server, model.refit(filled)["id"]) == BLANK_IDS

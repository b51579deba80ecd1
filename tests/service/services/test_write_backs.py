import polars as pl
import pytest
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


def written(server, table=None, **definition):
    """A model, and its table once the CRM has loaded the first write-back."""
    table = deals() if table is None else table
    model = Model(server, table, **definition)
    model.refit()
    return model, table.update(model.write_back()[:, :2], on="Id")


def guessed(table, label, rows):
    return table.filter(pl.col("Id").is_in(BLANK_IDS), Segment=label)["Id"].head(rows).to_list()


def edited(table, ids, **values):
    return table.update(pl.DataFrame({"Id": ids, **values}), on="Id", include_nulls=True)


def test_guesses_are_revised_and_retracted_and_that_can_be_undone(server):
    model, crm = written(server)
    grown, typed, strange = guessed(crm, "SMB", 3)
    crm = edited(edited(crm, [grown, typed], **RECORD), [strange], Amount=None)
    model.refit(edited(crm, [typed], Segment="Mid-Market"))
    reply = server.call("POST", f"{model.path}/write-backs")
    assert as_table(reply).rows() == [(grown, "Enterprise", "imputed"), (strange, None, None)]

    undo = as_table(server.post(f"{reply.headers['content-location']}/undo"))
    assert undo.rows() == [(grown, "SMB", "imputed"), (strange, "SMB", "imputed")]


def test_an_old_file_and_its_undo_spare_what_people_have_typed_since(sqlite_server):
    model = Model(sqlite_server, deals().with_columns(pl.col("Segment").fill_null("Select")))
    model.refit()
    reply = sqlite_server.call("POST", f"{model.path}/write-backs")
    path, (id_, label, _) = reply.headers["content-location"], as_table(reply).row(0)
    model.upsert([{"Id": id_, "Segment": another(label)}])
    assert set(as_table(sqlite_server.get(path))["Id"]) == BLANK_IDS - {id_}
    undo = as_table(sqlite_server.post(f"{path}/undo"))
    assert set(undo.rows()) == {(blank, "Select", None) for blank in BLANK_IDS - {id_}}
    assert len(model.write_back()) == 149


def test_a_dry_run_a_cap_and_a_resend(sqlite_server):
    model = Model(sqlite_server)
    model.refit()
    everything = model.write_back(dry_run=True, include=["confidence"])
    assert everything.columns == ["Id", "Segment", "Segment_confidence"]
    assert all_pages(sqlite_server, f"{model.path}/write-backs") == []

    reply = sqlite_server.post(f"{model.path}/write-backs?max_rows=140")
    first, rest = as_table(reply), model.write_back()
    assert (len(first), len(rest), reply.headers["segfill-rows-left"]) == (140, 10, "10")
    assert set(rest["Id"]) == set(everything.sort("Segment_confidence")["Id"][:10])
    model.upsert(first[:, :2].to_dicts())
    assert model.write_back().is_empty()
    assert model.write_back(resend=True).equals(rest)


def test_options_come_from_the_query_or_the_body_but_cannot_disagree(sqlite_server):
    model = Model(sqlite_server)
    model.refit()
    path = f"{model.path}/write-backs?min_precision=1"
    assert as_table(sqlite_server.post(path, json={"max_rows": 5})).is_empty()
    assert "min_precision" in refused(sqlite_server.post(path, json={"min_precision": 0.5}), 422)


def test_one_idempotency_key_serves_two_models(sqlite_server):
    for model in (Model(sqlite_server), Model(sqlite_server)):
        model.refit()
        reply = sqlite_server.post(f"{model.path}/write-backs", headers={"Idempotency-Key": "day"})
        assert len(as_table(reply)) == 150


def test_salesforce_loads_the_file_and_may_return_either_form_of_an_id(sqlite_server):
    names = {"SMB": "中小", "Enterprise": "+500 staff"}
    crm = deals().with_columns(
        pl.col("Id").str.replace("^", "001a000000"), pl.col("Segment").replace(names)
    )
    model = Model(sqlite_server, crm)
    model.refit()
    reply = sqlite_server.post(f"{model.path}/write-backs")
    assert reply.content.startswith(b"Id,Segment,Segment_source__c\n")
    assert b",+500 staff," in reply.content

    sent = as_table(reply).with_columns(pl.col("Id") + "AAA")
    assert model.upsert(sent[:, :2].to_dicts())["rows"] == 600
    long = crm.with_columns(pl.col("Id") + "AAA").update(sent[:, :2], on="Id")
    assert (
        model.refit(edited(long, [sent["Id"][0]], Amount=None))["quality"]["skill"]["labelled"]
        == 450
    )
    retraction = sqlite_server.post(f"{model.path}/write-backs", json={"label_field": "Tier__c"})
    assert retraction.text == f"Id,Tier__c,Tier_source__c\n{sent['Id'][0]},#N/A,#N/A\n"


def test_a_person_can_confirm_a_guess_although_the_table_has_no_column_for_it(sqlite_server):
    model, crm = written(sqlite_server)
    model.refit(crm)
    (checked,) = guessed(crm, "SMB", 1)
    model.upsert([{"Id": checked, "Segment": "SMB", "Segment_source": "recorded"}])
    assert imputed_ids(sqlite_server, model.refit()["id"]) == BLANK_IDS - {checked}
    fit = model.refit(edited(crm, [checked], **RECORD))
    assert imputed_ids(sqlite_server, fit["id"]) == BLANK_IDS - {checked}
    assert model.write_back().is_empty()


def test_answers_to_a_spot_check_go_out_once_as_recorded(sqlite_server):
    model, crm = written(sqlite_server)
    model.refit(crm)
    check = sqlite_server.call("POST", f"{model.path}/spot-checks", json={"rows": 2}).json()
    one, other = check["items"]
    labels = crm["Segment"][one["row"]], another(crm["Segment"][other["row"]])
    answers = [{"row": one["row"], "label": labels[0]}, {"row": other["row"], "label": labels[1]}]
    sqlite_server.call("POST", f"/v1/spot-checks/{check['id']}/answers", json={"answers": answers})
    sent = model.write_back()
    assert set(sent.rows()) == {
        (one["id"], labels[0], "recorded"),
        (other["id"], labels[1], "recorded"),
    }
    fit = model.refit(crm.update(sent[:, :2], on="Id"))
    assert imputed_ids(sqlite_server, fit["id"]) == BLANK_IDS - set(sent["Id"])
    assert model.write_back().is_empty()


@pytest.mark.parametrize("label", ["Segment", "Tier"])
def test_the_ledger_outlives_both_the_model_and_the_dataset(server, label):
    model, crm = written(server, deals().with_columns(pl.col("Id") + label))
    server.call("DELETE", model.path)
    server.call("DELETE", model.dataset_path)
    successor = Model(server, crm.rename({"Segment": label}), spec=SPEC | {"segment": label})
    assert successor.refit()["quality"]["skill"]["labelled"] == 450
    assert successor.write_back().is_empty()


def test_the_ledger_follows_a_renamed_column(sqlite_server):
    model, crm = written(sqlite_server)
    model.replace(crm.rename({"Segment": "Tier"}))
    model.define(spec=SPEC | {"segment": "Tier"})
    assert imputed_ids(sqlite_server, model.refit()["id"]) == BLANK_IDS


def test_written_back_guesses_are_blanks_to_every_other_fit(sqlite_server):
    model, crm = written(sqlite_server)
    model.replace(crm)
    spec = {"kind": "table", "row": "Region", "column": "Segment"}
    fit = sqlite_server.fit(model.dataset_id, spec)
    counts = sqlite_server.read(f"/v1/fits/{fit}/summary")["counts"]
    assert sum(row[-1] for row in counts) == 150

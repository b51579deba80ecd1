import polars as pl
from tests.support.api import Model, all_pages, as_table, refused
from tests.support.deals import RECORD, SPEC, csv, deals, scrambled


def test_a_model_answers_once_it_has_a_fit(server):
    model, request = Model(server), {"records": [RECORD]}
    assert "no current fit" in refused(server.post(f"{model.path}/predictions", json=request), 409)
    fit = model.refit()
    assert server.post(f"{model.path}/predictions", json=request).json()["fit_id"] == fit["id"]
    shown = server.read(model.path)
    assert (shown["current_fit_id"], shown["fitted_at"]) == (fit["id"], fit["finished_at"])
    assert "first fit" in shown["reason"]
    assert shown["age_seconds"] >= 0
    assert model.name in [listed["name"] for listed in all_pages(server, "/v1/models", limit=3)]


def test_a_refit_of_unchanged_data_is_the_existing_fit(server):
    model = Model(server)
    first = model.refit()
    assert model.refit()["id"] == model.refit(deals())["id"] == first["id"]
    assert model.refit(deals(seed=1))["id"] != first["id"]


def test_a_retry_gets_its_own_refit_even_if_the_data_moved_on(sqlite_server):
    model = Model(sqlite_server)
    key = {"Idempotency-Key": model.name}
    first = sqlite_server.post(f"{model.path}/refits", headers=key).json()
    model.upsert([{"Id": "new", **RECORD}])
    assert sqlite_server.post(f"{model.path}/refits", headers=key).json()["id"] == first["id"]


def test_a_worse_refit_is_held_and_the_history_says_why(server):
    model = Model(server)
    good = model.refit()
    model.refit(scrambled(deals()))
    model.refit(deals(300))
    assert model.current == good["id"]
    shrunk, noisy, _ = [fit["review"] for fit in model.history]
    assert "Skill fell" in noisy["reason"]
    assert "shrank from 450 to 225" in shrunk["reason"]
    assert not noisy["promoted"]


def test_choosing_by_hand_resets_the_baseline(sqlite_server):
    model = Model(sqlite_server)
    model.refit()
    model.choose(model.refit(scrambled(deals())))
    review = model.refit(scrambled(deals(seed=1)))["review"]
    assert (review["promoted"], review["warnings"]) == (True, [])
    assert "gives the label away" in model.refit(deals())["review"]["warnings"][0]


def test_a_changed_spec_resets_the_baseline(sqlite_server):
    model = Model(sqlite_server)
    good = model.refit()
    model.define(spec=SPEC | {"outcome": "Seats", "covariates": ["Region"]})
    assert model.current == good["id"]
    worse = model.refit()
    assert worse["quality"]["skill"]["estimate"] < 0.1
    assert model.current == worse["id"]


def test_a_pin_blocks_promotion_until_it_is_lifted(server):
    model = Model(server)
    first = model.refit()
    assert model.choose(first, pinned=True)["pinned"]
    assert "pinned" in model.refit(deals(seed=1))["review"]["reason"]
    assert model.current == first["id"]
    model.choose(first, pinned=False)
    assert model.refit(deals(seed=2))["id"] == model.current


def test_only_a_suitable_fit_can_be_chosen(sqlite_server):
    model, other = Model(sqlite_server), Model(sqlite_server)
    wrong_label = sqlite_server.fit(model.dataset_id, SPEC | {"segment": "Truth"})
    for fit_id, cause in [(other.refit()["id"], other.name), (wrong_label, "same column")]:
        reply = sqlite_server.put(f"{model.path}/current", json={"fit_id": fit_id})
        assert cause in refused(reply, 422)


def test_keep_prunes_refits_and_the_versions_that_only_they_used(server):
    model = Model(server, keep=2)
    pinned = model.refit()
    model.choose(pinned, pinned=True)
    model.refit(deals(seed=1))
    direct = server.fit(model.dataset_id, SPEC)
    model.upsert([{"Id": "never fitted"}])
    later = [model.refit(deals(seed=seed))["id"] for seed in (2, 3, 4)]
    assert [fit["id"] for fit in model.history] == [later[2], later[1], pinned["id"]]
    versions = all_pages(server, f"{model.dataset_path}/versions")
    assert [version["version"] for version in versions] == [6, 5, 2, 1]
    assert server.get(f"/v1/fits/{direct}/filled").status_code == 200


def test_what_a_model_depends_on_is_protected(server):
    model = Model(server)
    old, current = model.refit(), model.refit(deals(seed=1))
    assert model.name in refused(server.delete(f"/v1/fits/{current['id']}"), 409)
    assert model.name in refused(server.delete(model.dataset_path), 409)
    assert server.delete(f"/v1/fits/{old['id']}").status_code == 204
    assert server.delete(model.path).status_code == 204
    refused(server.get(f"/v1/fits/{current['id']}"), 404)
    assert server.delete(model.dataset_path).status_code == 204


def test_filled_and_totals_by_name_apply_the_current_fit_to_the_latest_data(sqlite_server):
    model = Model(sqlite_server)
    fit = model.refit()
    model.upsert([{"Id": "new", **RECORD}])
    reply = sqlite_server.get(f"{model.path}/filled")
    last = as_table(reply).row(-1, named=True)
    assert (last["Id"], last["Segment"], last["Segment_source"]) == ("new", "Enterprise", "imputed")
    assert reply.headers["segfill-fit-id"] == fit["id"]
    assert sqlite_server.read(f"{model.path}/totals")["source"]["count"] == 601
    assert sqlite_server.read(f"/v1/fits/{fit['id']}/totals")["source"]["count"] == 600


def test_a_refit_reports_what_changed(sqlite_server):
    model = Model(sqlite_server)
    first = model.refit()
    refused(sqlite_server.get(f"/v1/fits/{first['id']}/changes"), 404)
    guesses = sqlite_server.read(f"/v1/fits/{first['id']}/probabilities", limit=25)["items"]
    truths = deals()["Truth"].head(100).gather_every(4)
    right = sum(guess["segment"] == truth for guess, truth in zip(guesses, truths, strict=True))

    labelled = pl.when(pl.int_range(600) < 100).then("Truth").otherwise("Segment")
    table = deals().with_columns(Segment=labelled, Region=pl.lit("East"))
    table = pl.concat([table, deals(12, first_id=600).with_columns(Segment=pl.lit("Public"))])
    changes = sqlite_server.read(f"/v1/fits/{model.refit(table)['id']}/changes")
    assert (changes["new_segments"], changes["vanished_segments"]) == (["Public"], [])
    assert [drift["column"] for drift in changes["drifted"]] == ["Region"]
    assert {"name": "labelled", "before": 450, "after": 487} in changes["counts"]
    assert [s["before"] for s in changes["shares"] if s["name"] == "Public"] == [None]
    assert (changes["hindsight"]["rows"], changes["hindsight"]["accuracy"]) == (25, right / 25)


def test_a_refit_that_cannot_work_is_refused_and_the_model_goes_on(sqlite_server):
    model = Model(sqlite_server)
    fit = model.refit()
    sqlite_server.call("PUT", model.dataset_path, content=csv(deals().drop("Seats")))
    assert "'Seats'" in refused(sqlite_server.post(f"{model.path}/refits"), 422)
    assert model.current == fit["id"]


def test_a_dataset_that_respells_the_label_needs_a_refit(sqlite_server):
    model = Model(sqlite_server)
    model.refit()
    model.dataset_id = sqlite_server.upload(csv(deals().rename({"Segment": "SEGMENT"})))
    model.define()
    assert "refits" in refused(sqlite_server.get(f"{model.path}/filled"), 409)
    model.refit()
    assert b"SEGMENT_source" in sqlite_server.call("GET", f"{model.path}/filled").content

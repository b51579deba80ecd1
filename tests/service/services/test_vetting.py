"""A fit is applied to a later table only if its promise carries over."""

import polars as pl
import pytest
from tests.support.api import Model, refused
from tests.support.deals import RECORD, SPEC, deals, scrambled

ARRIVALS = deals(60, seed=1, first_id=600).with_columns(Segment=pl.lit(None, pl.String))
_amount, _is_blank = pl.col("Amount"), pl.col("Segment").is_null()
FAULTS = {
    "shrank from 600 to 60": deals().head(60),
    "renamed, merged": deals().with_columns(pl.col("Segment").replace("SMB", "Small")),
    "recorded labels right": deals().with_columns(_amount.shift()),
    "Edits overturn": deals().with_columns(
        pl.when(_is_blank).then(_amount.shift(4)).otherwise(_amount)
    ),
    "unlike the fitted ones in column 'Amount'": pl.concat(
        [deals(), ARRIVALS.with_columns(_amount * 150)]
    ),
    "'Seats'": deals().drop("Seats"),
}


@pytest.fixture(scope="module")
def model(sqlite_server):
    model = Model(sqlite_server)
    model.refit()
    return model


def requests(model):
    yield model.server.post(f"{model.path}/write-backs?dry_run=true")
    yield from (model.server.get(f"{model.path}/{name}") for name in ("filled", "totals"))


@pytest.mark.parametrize("cause", FAULTS)
def test_a_table_unlike_the_fitted_one_is_refused_with_the_reason(model, cause):
    model.replace(FAULTS[cause])
    for reply in requests(model):
        assert cause in refused(reply, 409)


def test_an_ordinary_day_needs_no_refit(model):
    model.replace(pl.concat([deals().slice(20), ARRIVALS]))
    assert [reply.status_code for reply in requests(model)] == [200] * 3


def test_rejected_data_stay_rejected_until_a_refit_or_a_person_accepts_them(sqlite_server):
    model = Model(sqlite_server, keep=1)
    first, good = model.refit(), model.refit(deals(seed=1))
    assert model.defined["last_refit"] is None
    model.define(keep=2)
    for seed in (2, 3, 4):
        bad = model.refit(scrambled(deals(seed=seed)))
    model.upsert([{"Id": "new", **RECORD}])
    for reply in requests(model):
        assert "Skill fell" in refused(reply, 409)
    assert model.history[-1]["id"] == good["id"] != first["id"]

    last = sqlite_server.read(model.path)["last_refit"]
    assert (last["outcome"], last["fit_id"]) == ("held_back", bad["id"])
    gauge = f'segfill_model_last_refit{{model="{model.name}",outcome="held_back"}} 1.0'
    assert gauge in sqlite_server.get("/metrics").text
    assert model.choose(bad)["last_refit"]["outcome"] == "promoted"
    assert [reply.status_code for reply in requests(model)] == [200] * 3


def test_a_refused_refit_shows_on_the_model(sqlite_server):
    model = Model(sqlite_server)
    model.replace(deals().drop("Seats"))
    detail = refused(sqlite_server.post(f"{model.path}/refits"), 422)
    last = sqlite_server.read(model.path)["last_refit"]
    assert (last["outcome"], last["reason"], last["fit_id"]) == ("failed", detail, None)


def test_callers_need_not_send_a_column_that_a_refit_starts_to_read(sqlite_server):
    model = Model(sqlite_server, spec=SPEC | {"covariates": ["Seats"]})
    model.refit()
    model.define()
    assert "also reads 'Region'" in model.refit()["review"]["warnings"][0]
    record = {"Amount": 150, "Seats": 10}
    reply = sqlite_server.call("POST", f"{model.path}/predictions", json=[record]).json()
    assert reply["items"][0]["segment"] == "Enterprise"
    assert "'Region'" in reply["notes"][0]

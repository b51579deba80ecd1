"""Text through the service: the encoder lives in the database, and callers may lag behind it."""

import polars as pl
import pytest
from tests.support.api import Model
from tests.support.firms import firms
from tests.support.server import serve

RECORD = {"Name": "Zorvath Grill", "Region": "East"}
SPEC = {"kind": "segment", "segment": "Industry"}


def test_a_model_gains_text_and_predicts_the_same_on_a_machine_with_no_encoder(sqlite_server):
    table = firms(150).drop("truth").with_columns(Region=pl.Series(["East", "West"] * 75))
    model = Model(sqlite_server, table, spec=SPEC | {"exclude": ["Name"]})
    model.refit()
    model.define(spec=SPEC)
    assert model.refit()["review"]["promoted"]

    def predicted(server, record):
        return server.call("POST", f"{model.path}/predictions", json={"records": [record]}).json()

    assert "no column 'Name'" in predicted(sqlite_server, {"Region": "East"})["notes"][0]
    here = predicted(sqlite_server, RECORD)["items"][0]
    assert here["segment"] == "Restaurants"
    with serve(
        data_dir=sqlite_server.settings["data_dir"], workers=0, text_encoder="none"
    ) as other:
        there = predicted(other, RECORD)["items"][0]
    assert there["probabilities"] == pytest.approx(here["probabilities"], abs=1e-6)

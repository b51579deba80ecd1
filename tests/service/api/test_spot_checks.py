import polars as pl
import pytest
from tests.support.api import Model, as_table, fitted, refused
from tests.support.deals import SEGMENTS, SPEC, csv, deals

TRUTH = deals()["Truth"]


def draw(server, path, **request):
    reply = server.post(f"{path}/spot-checks", json=request)
    assert reply.status_code == 201, reply.text
    assert reply.headers["Location"] == f"/v1/spot-checks/{reply.json()['id']}"
    return reply.json()


def answer(server, check, labels):
    answers = [{"row": row, "label": label} for row, label in labels.items()]
    return server.post(f"/v1/spot-checks/{check['id']}/answers", json={"answers": answers})


def truthful(items):
    return {item["row"]: TRUTH[item["row"]] for item in items}


def test_answers_fill_their_cells_in_the_next_fit_and_leave_earlier_fits_alone(server):
    dataset_id, spec = server.upload(csv(deals().drop("Id"))), SPEC | {"id_column": None}
    first = f"/v1/fits/{server.fit(dataset_id, spec)}"
    before, check = server.get(f"{first}/filled").content, draw(server, first, rows=60)
    items = check["items"]
    rows = [item["row"] for item in items]
    assert len(set(rows)) == 60
    assert deals()["Segment"].gather(rows).is_null().all()
    assert set(items[0]["record"]) == {"Amount", "Seats", "Region", "Truth"}
    assert {candidate["segment"] for candidate in items[0]["top"]} == set(SEGMENTS)

    labels = truthful(items[1:50]) | {rows[1]: None, rows[2]: "Charity"}
    progress = answer(server, check, labels).json()
    assert [progress[n] for n in ("answered", "cannot_tell", "skipped")] == [48, 1, 1]
    assert progress["new_segments"] == ["Charity"]
    again = server.read(f"/v1/spot-checks/{check['id']}")["items"]
    assert {item["row"]: item["label"] for item in again if item["answered"]} == labels
    assert server.read("/v1/spot-checks", dataset_id=dataset_id)["items"] == [progress]

    second = f"/v1/fits/{server.fit(dataset_id, spec)}"
    answer(server, check, {rows[2]: "SMB"})
    filled = as_table(server.get(f"{second}/filled"))[rows[:50]]
    assert filled["Segment_source"].to_list() == ["imputed"] * 2 + ["recorded"] * 48
    assert filled["Segment"][2:].to_list() == [labels[row] for row in rows[2:50]]
    assert "Charity" in server.read(f"{second}/summary")["segments"]
    assert server.get(f"{first}/filled").content == before
    assert {item["row"] for item in draw(server, first, rows=500)["items"]}.isdisjoint(rows[2:50])
    assert server.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    refused(server.get(f"/v1/spot-checks/{check['id']}"), 404)


def test_answers_follow_their_ids_and_yield_to_a_later_label(sqlite_server):
    model = Model(sqlite_server)
    first, check = model.refit(), draw(sqlite_server, model.path, rows=40, favour="amount")
    answer(sqlite_server, check, truthful(check["items"]))
    assert model.refit()["id"] != first["id"]

    relabelled, erased, *kept = (item["id"] for item in check["items"])
    label = pl.when(pl.col("Id") == relabelled).then(pl.lit("Charity")).otherwise("Segment")
    later = deals().with_columns(pl.col("Seats") + 1, Segment=label).filter(pl.col("Id") != erased)
    model.refit(later.reverse())
    filled = as_table(sqlite_server.get(f"{model.path}/filled"))
    assert filled.filter(Id=relabelled)["Segment"].item() == "Charity"
    answered = filled.filter(pl.col("Id").is_in(kept))
    assert answered["Segment"].equals(answered["Truth"])
    assert set(answered["Segment_source"]) == {"recorded"}
    assert sqlite_server.read(f"/v1/spot-checks/{check['id']}")["items"][1]["record"] is None
    assert set(kept) <= set(model.write_back(min_precision=1)["Id"])


@pytest.mark.parametrize(
    ("favour", "message"), [("Region", "does not hold amounts"), ("Amont", "'Amount'")]
)
def test_a_column_that_cannot_be_favoured_is_refused(sqlite_server, favour, message):
    reply = sqlite_server.post(f"{fitted(sqlite_server)}/spot-checks", json={"favour": favour})
    assert message in refused(reply, 422)


def test_one_row_that_was_not_drawn_refuses_the_whole_request(sqlite_server):
    check = draw(sqlite_server, fitted(sqlite_server), rows=2)
    reply = answer(sqlite_server, check, truthful(check["items"]) | {1: "SMB"})
    assert "Row 1 is not" in refused(reply, 422)
    assert sqlite_server.read(f"/v1/spot-checks/{check['id']}")["answered"] == 0

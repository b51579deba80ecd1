import pytest
from tests.support.api import Model, all_pages, as_table, fitted, refused
from tests.support.deals import SPEC, csv, deals


def test_rows_ids_pages_records_and_files_give_the_same_reasons(sqlite_server):
    fit, row = fitted(sqlite_server), 8
    record = deals().row(row, named=True)
    (by_row,) = sqlite_server.read(f"{fit}/explanations", row=row)["items"]
    assert sqlite_server.read(f"{fit}/explanations", id=record["Id"])["items"] == [by_row]
    assert (by_row["reasons"][0]["column"], by_row["reasons"][0]["value"]) == (
        "Amount",
        record["Amount"],
    )
    assert [other["segment"] for other in by_row["similar"]] == [record["Truth"]] * 3

    paged = all_pages(sqlite_server, f"{fit}/explanations", limit=100)
    assert [item["row"] for item in paged] == list(range(0, 600, 4))
    guesses = all_pages(sqlite_server, f"{fit}/guesses", limit=75)
    assert [guess["row"] for guess in guesses] == list(range(0, 600, 4))
    path, body = f"{fit}/predictions?explain=true", {"records": [record]}
    (new,) = sqlite_server.call("POST", path, json=body).json()["items"]
    assert new["reasons"][0]["effect"] == pytest.approx(by_row["reasons"][0]["effect"], abs=1e-5)
    sentences = [
        paged[2]["sentence"],
        new["sentence"],
        as_table(sqlite_server.post(f"{path}&format=csv", json=body))["reason"][0],
        as_table(sqlite_server.get(f"{fit}/filled?reasons=true"))["Segment_reason"][row],
    ]
    assert set(sentences) == {by_row["sentence"]}


@pytest.mark.parametrize(("query", "detail"), [("row=600", "no row 600"), ("id=x", "id 'x'")])
def test_an_unknown_row_is_refused(sqlite_server, query, detail):
    assert detail in refused(
        sqlite_server.get(f"{fitted(sqlite_server)}/explanations?{query}"), 422
    )


def test_a_reason_stays_text_and_is_never_learned_from(sqlite_server):
    table = deals(200).drop("Truth").rename({"Amount": "=SUM(A1)"})
    spec = SPEC | {"outcome": "=SUM(A1)"}
    fit = sqlite_server.fit(sqlite_server.upload(csv(table)), spec)
    filled = sqlite_server.get(f"/v1/fits/{fit}/filled?reasons=true")
    assert as_table(filled)["Segment_reason"][0].startswith("Here =SUM(A1) is ")
    again = sqlite_server.fit(
        sqlite_server.upload(filled.content), {"kind": "segment", "segment": "Segment"}
    )
    left_out = sqlite_server.read(f"/v1/fits/{again}/summary")["left_out"]
    assert {"column": "Segment_reason", "reason": "a filling added it"} in left_out


def test_a_write_back_gives_the_same_reasons_and_keeps_them(sqlite_server):
    model = Model(sqlite_server, deals(200))
    explained = sqlite_server.read(f"/v1/fits/{model.refit()['id']}/explanations")["items"]
    reply = sqlite_server.post(f"{model.path}/write-backs", json={"include": ["reason"]})
    sent = dict(as_table(reply)["Id", "Segment_reason"].rows())
    assert sent == {item["id"]: item["sentence"] for item in explained}
    assert sqlite_server.get(reply.headers["content-location"]).content == reply.content

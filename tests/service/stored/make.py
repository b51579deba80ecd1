"""Writes this release's database, with a fit of each kind, and the answers that it gives.

    python -m tests.service.stored.make

Run it once for each release. Keep the files of earlier releases, which later ones must still read.
"""

import contextlib
import io
import json
import lzma
import sqlite3
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
from tests.support.api import Model, as_table
from tests.support.deals import SPEC, csv, deals
from tests.support.encoder import write_encoder
from tests.support.firms import TRADES, firms
from tests.support.server import serve
from tests.support.workbooks import workbook

FOLDER = Path(__file__).parent
# Earlier releases' answers are for these records, so they may gain columns but never change.
NAMES = ["Zorvath Grill", "Miller Roofing", "Park Clinic", "Lune Holdings", "Café Ōta"]
RECORDS = deals(5, seed=7).drop("Truth", "Segment").with_columns(Name=pl.Series(NAMES))
RECORDS = RECORDS.hstack(pl.from_numpy(np.arange(100).reshape(20, 5).T % 3))
STACK = {"kind": "segment", "segment": "Segment", "id_column": "Id"}
OTHER_SPECS = [
    STACK | {"exclude": ["Truth"], "outcome": "Amount"},
    {"kind": "lifetime", "time": "Seats", "event": "Won", "covariates": ["Region"]},
    {"kind": "normal", "columns": ["Amount", "Discount"]},
    {"kind": "table", "row": "Region", "column": "Segment"},
]
# Wording, cursors, and ways of explaining and estimating, which a later release may improve.
UNPROMISED = {"notes", "sentence", "next", "effect", "words", "similar", "agreement"}


def sheets(content):
    """Each sheet's columns, by their first cell."""
    return {
        sheet.title: {name: cells for name, *cells in sheet.iter_cols(values_only=True)}
        for sheet in openpyxl.load_workbook(io.BytesIO(content))
    }


def ask(server, path):
    """Changes nothing, and gives a file's cells in place of its bytes."""
    if path.endswith("/predictions"):
        return server.call("POST", path, json={"records": RECORDS.to_dicts()}).json()
    reply = server.call("POST" if "dry_run=true" in path else "GET", path)
    if "format=xlsx" in path:
        return sheets(reply.content)
    if reply.headers["content-type"].startswith("text/csv"):
        return as_table(reply).to_dict(as_series=False)
    return reply.json()


def promised(answer):
    if isinstance(answer, dict):
        return {key: promised(part) for key, part in answer.items() if key not in UNPROMISED}
    return [promised(part) for part in answer] if isinstance(answer, list) else answer


def questions(fit_id, kind):
    if kind.startswith("segment"):
        resources = ["predictions", "probabilities?limit=5"]
    else:
        resources = ["summary" if kind == "table" else "filled?format=json"]
    return [f"/v1/fits/{fit_id}/{resource}" for resource in resources]


def fit_each_kind(server):
    row = pl.int_range(pl.len())
    table = deals(80).with_columns(
        Won=(row % 3 > 0).cast(int), Discount=pl.when(row % 5 > 0).then(pl.col("Seats") / 2)
    )
    model = Model(server, table)
    paths = [f"{model.path}/predictions", *questions(model.refit()["id"], SPEC["kind"])]
    model.write_back()
    for spec in OTHER_SPECS:
        narrowed = table.drop("Won", "Discount") if spec["kind"] == "segment" else table
        paths += questions(server.fit(server.upload(csv(narrowed)), spec), spec["kind"])
    return paths


def fit_a_wide_table(server):
    """Twenty numbers bring a discriminant, and a hundred that each tell the label a tally."""
    rng = np.random.default_rng(0)
    prices = np.arange(250) % 110
    table = pl.from_numpy(rng.normal(prices[:, None] % 2, 2, (250, 20)).round(1))
    labels = pl.Series(np.where(prices % 2, "Direct", "Partner")).scatter(range(20), None)
    dataset_id = server.upload(csv(table.with_columns(column_0=prices, Segment=labels)))
    return questions(server.fit(dataset_id, {"kind": "segment", "segment": "Segment"}), "segment")


def keep_a_workbook_filled(server):
    """A model learns from names, writes back, is spot-checked and learns from the answers."""

    def book(table):
        return workbook({"Firms": [table.columns, *table.rows()], "Notes": [["Owner"], ["Zoë"]]})

    known = firms(90).with_columns(Id=pl.format("F{}", pl.int_range(pl.len())))
    table = known.select("Id", "Name", Segment="Industry")
    dataset_id = server.upload(book(table), name="Firms 商談.xlsx", id_column="Id")
    model = Model(server, dataset_id=dataset_id, spec=STACK)
    first = model.refit()

    request = {"min_precision": 0, "include": ["source", "confidence", "reason"]}
    sent = server.call("POST", f"{model.path}/write-backs", json=request)
    # The CRM loads some of the guesses, and only the ledger tells them from labels.
    loaded = table.update(as_table(sent)["Id", "Segment"][::2], on="Id")
    server.call("PUT", model.dataset_path, content=book(loaded))

    check = server.call("POST", f"{model.path}/spot-checks", json={"rows": 10}).json()
    check_path = f"/v1/spot-checks/{check['id']}"
    unclear, *clear, _unanswered = (item["row"] for item in check["items"])
    answers = [{"row": row, "label": known["truth"][row]} for row in clear]
    answers.append({"row": unclear, "label": None})
    server.call("POST", f"{check_path}/answers", json={"answers": answers})
    second = model.refit()
    assert model.current == second["id"], second
    model.write_back(min_precision=0)

    fit_path = f"/v1/fits/{second['id']}"
    return [
        model.dataset_path,
        check_path,
        *questions(first["id"], "segment"),
        *questions(second["id"], "segment"),
        f"{fit_path}/filled?format=xlsx&min_confidence=0",
        f"{fit_path}/explanations?limit=3",
        sent.headers["content-location"],
        f"{model.path}/write-backs",
        f"{model.path}/write-backs?dry_run=true&min_precision=0",
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        topics = [" ".join(trades).lower().split() for trades in TRADES.values()]
        write_encoder(Path(folder, "made-up"), topics)
        # A model keeps its encoder's name, so that is a relative path.
        with serve(["env", "-C", folder], data_dir=folder, text_encoder="made-up") as server:
            paths = fit_each_kind(server) + keep_a_workbook_filled(server)
            paths += fit_a_wide_table(server)
            answers = {path: promised(ask(server, path)) for path in paths}
        database = Path(folder, "segfill.db")
        with contextlib.closing(sqlite3.connect(database)) as connection:
            assert connection.execute("SELECT 1 FROM shared_chunks").fetchall(), "no encoder"
            # The queue's history names the machine that ran this.
            connection.executescript(
                "PRAGMA foreign_keys = ON; DELETE FROM workflow_status; VACUUM"
            )
        release = version("segfill")
        (FOLDER / f"{release}.db.xz").write_bytes(lzma.compress(database.read_bytes()))
    lines = ",\n".join(f"{json.dumps(path)}: {json.dumps(a)}" for path, a in answers.items())
    (FOLDER / f"{release}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()

"""Writes this release's database, with a fit of each kind, and the answers that it gives.

    python -m tests.service.stored.make

Run it once for each release. Keep the files of earlier releases, which later ones must still read.
"""

import contextlib
import json
import lzma
import sqlite3
import tempfile
from importlib.metadata import version
from pathlib import Path

import polars as pl
from tests.support.api import Model
from tests.support.deals import SPEC, csv, deals
from tests.support.server import serve

FOLDER = Path(__file__).parent
RECORDS = {"records": deals(5, seed=7).drop("Truth", "Segment").to_dicts()}
OTHER_SPECS = [
    {"kind": "segment", "segment": "Segment", "exclude": ["Truth"], "id_column": "Id"},
    {"kind": "lifetime", "time": "Seats", "event": "Won", "covariates": ["Region"]},
    {"kind": "normal", "columns": ["Amount", "Discount"]},
    {"kind": "table", "row": "Region", "column": "Segment"},
]


def ask(server, path):

    if path.endswith("/predictions"):
        return server.call("POST", path, json=RECORDS).json()
    return server.call("GET", path).json()


def questions(fit_id, kind):
    if kind.startswith("segment"):
        resources = ["predictions", "probabilities?limit=5"]
    else:
        resources = ["summary" if kind == "table" else "filled?format=json"]
    return [f"/v1/fits/{fit_id}/{resource}" for resource in resources]


def fill_database(server):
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
    return {path: ask(server, path) for path in paths}


def main():
    with tempfile.TemporaryDirectory() as folder:
        with serve(data_dir=folder) as server:
            answers = fill_database(server)
        database = Path(folder, "segfill.db")
        with contextlib.closing(sqlite3.connect(database)) as connection:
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

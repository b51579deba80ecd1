"""Every release must give the same answers from the databases of those before it."""

import json

import pytest
from tests.service.stored.make import FOLDER, ask
from tests.support.database import released
from tests.support.server import serve

from segfill_models.kinds import FITTERS

DUMPS = sorted(FOLDER.glob("*.db.xz"))


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}/{key}")
    else:
        yield path, value


def test_earlier_databases_give_the_same_answers(tmp_path):
    kinds = set()
    for dump in DUMPS:
        release = dump.name.removesuffix(".db.xz")
        (tmp_path / release).mkdir()
        released(tmp_path / release, release)
        with serve(data_dir=tmp_path / release, workers=0) as server:
            kinds |= {fit["spec"]["kind"] for fit in server.read("/v1/fits")["items"]}
            for fit in server.read("/v1/fits")["items"]:
                assert fit["id"] in server.call("GET", f"/v1/fits/{fit['id']}/report").text
                if "segment" in fit["spec"]:
                    (item,) = server.read(f"/v1/fits/{fit['id']}/explanations", limit=1)["items"]
                    assert item["reasons"][0]["column"] == "Amount"
            for path, answer in json.loads((FOLDER / f"{release}.json").read_text()).items():
                then, now = dict(leaves(answer)), dict(leaves(ask(server, path)))
                # A later release may add fields. Probabilities are float32.
                for key, value in then.items():
                    same = pytest.approx(value, rel=1e-4) if isinstance(value, float) else value
                    assert now[key] == same, path + key
    assert kinds == set(FITTERS)

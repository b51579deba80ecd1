import json
import subprocess
from pathlib import Path

from tests.support.api import Model
from tests.support.deals import csv, deals
from tests.support.processes import log_lines
from tests.support.server import SEGFILL, serve

from segfill.api.app import bare_app

CHECKS = ",".join(
    ["not_a_server_error"]
    + [f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")]
)

# The id and the columns that the document's examples name.
EXAMPLE_ID = "0665d1c1a2b3c48f0e1d2c3b"
SPEC = {"kind": "segment_regression", "segment": "Industry", "outcome": "Amount", "id_column": "Id"}

# Requests name things that exist. Whatever changes or deletes one has a spare of its own.
CONFIG = """
[parameters]
"path.fit_id" = "{fit_id}"
"path.dataset_id" = "{dataset_id}"
"path.name" = "{name}"
"path.number" = 1
"path.check_id" = "{check_id}"
"body.fit_id" = "{fit_id}"
"body.dataset_id" = "{dataset_id}"

[[operations]]
include-name = ["PUT /v1/datasets/{{dataset_id}}", "PATCH /v1/datasets/{{dataset_id}}"]
parameters = {{ "path.dataset_id" = "{changed_id}" }}

[[operations]]
include-name = "DELETE /v1/datasets/{{dataset_id}}"
parameters = {{ "path.dataset_id" = "{deleted_id}" }}

[[operations]]
include-name = "POST /v1/fits/{{fit_id}}/cancel"
parameters = {{ "path.fit_id" = "{cancelled_id}" }}

[[operations]]
include-name = "DELETE /v1/fits/{{fit_id}}"
parameters = {{ "path.fit_id" = "{deleted_fit_id}" }}

[[operations]]
include-name = "PUT /v1/models/{{name}}"
parameters = {{ "path.name" = "redefined" }}

[[operations]]
include-name = "DELETE /v1/models/{{name}}"
parameters = {{ "path.name" = "{deleted_name}" }}
"""


def industries(seed=0):
    """Row 17, which an example answers for, is blank."""
    return deals(120, seed)[3:].select("Id", "Amount", "Region", Industry="Segment")


def resources(server):
    model = Model(server, industries(), spec=SPEC)
    with server.worker():
        model.refit()
        fit = model.refit(industries(seed=1))
    model.write_back()
    return {
        "fit_id": fit["id"],
        "dataset_id": model.dataset_id,
        "name": model.name,
        "check_id": server.call("POST", f"{model.path}/spot-checks").json()["id"],
        "changed_id": server.upload(csv(industries()), id_column="Id"),
        "deleted_id": server.upload(csv(industries())),
        "cancelled_id": server.submit(model.dataset_id, SPEC),
        "deleted_fit_id": server.submit(model.dataset_id, SPEC),
        "deleted_name": Model(server, industries(), spec=SPEC).name,
    }


def test_the_committed_document_is_fresh():
    committed = json.loads(Path("openapi/openapi.json").read_text())
    assert committed == bare_app().openapi(), "run `make openapi`"


def test_every_operation_is_described():
    paths = bare_app().openapi()["paths"]
    assert [p for p in paths for op in paths[p].values() if not op.get("description")] == []


def test_schemathesis_finds_no_error_and_no_undocumented_reply(tmp_path):
    with serve(workers=0) as server:
        found = resources(server)
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**found))
        # Examples are sent as they are written, so they too must name a dataset that exists.
        document = server.get("/openapi.json").text.replace(EXAMPLE_ID, found["dataset_id"])
        (tmp_path / "openapi.json").write_text(document)
        earlier = len(log_lines(server))
        command = [SEGFILL.with_name("schemathesis"), "run", "openapi.json"]
        options = [
            f"--url={server.base_url}",
            "--seed=1",
            "--max-examples=20",
            f"--checks={CHECKS}",
            "--phases=examples,fuzzing",
        ]
        result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
        requests = [line for line in log_lines(server)[earlier:] if "route" in line]
    assert result.returncode == 0, result.stdout[-8000:]
    succeeded = {(line["method"], line["route"]) for line in requests if line["status"] < 300}
    paths = bare_app().openapi()["paths"]
    operations = {(method.upper(), path) for path in paths for method in paths[path]}
    unreached = {(method, path) for method, path in operations - succeeded if "/v1/" in path}
    assert unreached == set(), "give these a resource in CONFIG, or an example that works"

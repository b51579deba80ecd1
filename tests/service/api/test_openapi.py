import json
import subprocess
from pathlib import Path

from tests.support.api import Model
from tests.support.deals import csv, deals
from tests.support.server import SEGFILL, serve

from segfill.api.app import bare_app

CHECKS = ",".join(
    ["not_a_server_error"]
    + [f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")]
)

# Most requests name things that exist, so that they reach more than a 404. Deletions and changes
# of data are kept off them.
CONFIG = """
[parameters]
"path.fit_id" = "{fit_id}"
"path.dataset_id" = "{dataset_id}"
"path.name" = "{name}"
"path.number" = 1

[[operations]]
include-name = ["PUT /v1/datasets/{{dataset_id}}", "PATCH /v1/datasets/{{dataset_id}}"]
parameters = {{ "path.dataset_id" = "{spare_id}" }}

[[operations]]
include-method = "DELETE"
parameters = {{ "path.fit_id" = "none", "path.dataset_id" = "none", "path.name" = "none" }}
"""


def test_the_committed_document_is_fresh():
    committed = json.loads(Path("openapi/openapi.json").read_text())
    assert committed == bare_app().openapi(), "run `make openapi`"


def test_every_operation_is_described():
    paths = bare_app().openapi()["paths"]
    assert [p for p in paths for op in paths[p].values() if not op.get("description")] == []


def test_schemathesis_finds_no_error_and_no_undocumented_reply(tmp_path):
    with serve(workers=0) as server:
        model = Model(server)
        with server.worker():
            model.refit()
            fit = model.refit(deals(seed=1))
        model.write_back()
        spare_id = server.upload(csv(deals()), id_column="Id")
        names = {"fit_id": fit["id"], "dataset_id": model.dataset_id, "name": model.name}
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**names, spare_id=spare_id))
        command = [SEGFILL.with_name("schemathesis"), "run", f"{server.base_url}/openapi.json"]
        options = [
            "--seed=1",
            "--max-examples=20",
            f"--checks={CHECKS}",
            "--phases=examples,fuzzing",
        ]
        result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:]

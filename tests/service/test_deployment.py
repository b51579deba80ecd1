"""No container engine is needed: Compose checks the file, and its commands run as processes."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from tests.support.deals import SPEC, csv, deals
from tests.support.server import SEGFILL, Client, environment, free_port, running, until

API_KEY = "a-secret-key-for-this-test"


def compose_config(folder, **settings):
    """Reads a copy of the file, beside a `.env` that is not the developer's."""
    program = shutil.which("docker-compose") or pytest.skip("docker-compose is not installed")
    shutil.copy("docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    inherited = {k: v for k, v in environment({}).items() if k != "POSTGRES_PASSWORD"}
    return subprocess.run(
        [program, "config"], cwd=folder, env=inherited, capture_output=True, text=True
    )


def test_the_api_and_the_workers_get_every_setting(tmp_path):
    query = "SELECT * FROM deals WHERE stage = 'Won'"
    settings = {"SEGFILL_SOURCES__CRM__QUERY": query, "SEGFILL_WEBHOOK_HOSTS": "a,b:8443"}
    config = compose_config(tmp_path, POSTGRES_PASSWORD="a", SEGFILL_API_KEY=API_KEY, **settings)
    services = yaml.safe_load(config.stdout)["services"]
    for name in ("api", "worker"):
        assert settings.items() <= services[name]["environment"].items()


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("POSTGRES_PASSWORD", "SEGFILL_API_KEY"), ("SEGFILL_API_KEY", "POSTGRES_PASSWORD")],
)
def test_no_secret_has_a_default(given, wanted, tmp_path):
    result = compose_config(tmp_path, **{given: API_KEY})
    assert result.returncode != 0
    assert wanted in result.stderr


def test_the_compose_files_commands_work_together(postgres, tmp_path):
    config = compose_config(tmp_path, POSTGRES_PASSWORD=postgres.password, SEGFILL_API_KEY=API_KEY)
    assert config.returncode == 0, config.stderr
    services, port = yaml.safe_load(config.stdout)["services"], free_port()
    postgres.new_database(services["db"]["environment"]["POSTGRES_USER"])

    def start(name):
        """Only the addresses differ from a container's."""
        program, *arguments = services[name]["command"]
        variables = {
            key: value.replace("db:5432", f"127.0.0.1:{postgres.port}")
            for key, value in services[name]["environment"].items()
        }
        command = [SEGFILL.with_name(program), *arguments]
        return running(command, environment({"port": port}) | variables, tmp_path / "log")

    with contextlib.ExitStack() as stack:
        for name in ("api", "worker"):
            stack.enter_context(start(name))
        client = stack.enter_context(
            Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        )
        until(lambda: client.is_ready() and client.read("/health/ready")["workers"] == 1)
        assert client.get("/v1/fits").status_code == 401
        client.headers["Authorization"] = f"Bearer {API_KEY}"
        fit_id = client.fit(client.upload(csv(deals())), SPEC)
        assert client.read(f"/v1/fits/{fit_id}/summary")["unlabelled"] == 150

        health = re.search(r"HEALTHCHECK.*\n\s*CMD (.*)", Path("Dockerfile").read_text())
        program, *arguments = json.loads(health[1])
        check = [SEGFILL.with_name(program), *arguments]
        assert subprocess.run(check, env=environment({"port": port})).returncode == 0

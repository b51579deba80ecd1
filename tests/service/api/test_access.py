import pytest
from tests.support.api import refused
from tests.support.deals import RECORD, SPEC, csv, deals
from tests.support.processes import run_cli
from tests.support.server import free_port, serve, until

ENVIRONMENT_KEY = "a-key-from-the-environment"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "localhost@other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
)
def test_with_no_key_other_sites_are_refused(sqlite_server, headers):
    refused(sqlite_server.post("/v1/datasets", content=b"a,b\n1,2\n", headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_with_no_key_the_services_own_page_is_served(sqlite_server, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert sqlite_server.get("/v1/datasets", headers=headers).status_code == 200


def test_with_no_key_it_will_not_leave_loopback(tmp_path):
    settings = {"data_dir": tmp_path, "port": free_port(), "workers": 0}
    result = run_cli(settings, "serve", "--host", "0.0.0.0")
    assert result.returncode == 1
    assert "needs an API key" in result.stderr


def test_keys_are_created_used_and_revoked(storage):
    with serve(workers=0, **storage) as server:
        dataset_id = server.upload(csv(deals()))
        reader = run_cli(storage, "keys", "create", "dashboard", "--read-only").stdout.strip()
        until(lambda: server.get("/v1/datasets").status_code == 401)
        assert server.get("/v1/datasets", headers=bearer(reader)).status_code == 200
        denied = server.delete(f"/v1/datasets/{dataset_id}", headers=bearer(reader))
        assert "read-only" in refused(denied, 403)
        scoring = {"json": {"records": [RECORD]}, "headers": bearer(reader)}
        refused(server.post("/v1/models/none/predictions", **scoring), 404)

        listing = run_cli(storage, "keys", "list").stdout
        key_id, _, access, name = listing.split()
        assert (access, name) == ("read-only", "dashboard")
        assert run_cli(storage, "keys", "revoke", key_id).returncode == 0
        until(lambda: server.get("/v1/datasets", headers=bearer(reader)).status_code == 401)
        refused(server.get("/v1/datasets"), 401)
        files = [server.log, *server.settings["data_dir"].glob("*")]
        assert not any(reader.encode() in file.read_bytes() for file in files)


def test_every_route_but_health_needs_the_key():
    with serve(workers=0, api_key=ENVIRONMENT_KEY) as server:
        for path, operations in server.read("/openapi.json")["paths"].items():
            for method in operations:
                reply = server.request(method, path, headers=bearer("wrong"))
                assert reply.status_code == (200 if path.startswith("/health/") else 401), path
        assert server.get("/v1/fits").headers["www-authenticate"] == "Bearer"

        server.headers.update(bearer(ENVIRONMENT_KEY) | {"Host": "segfill.example"})
        assert server.submit(server.upload(csv(deals())), SPEC)
        assert ENVIRONMENT_KEY not in server.log.read_text()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_key": "hunter2"}, "SEGFILL_API_KEY"),
        ({"database_url": "mysql://me:hunter2@localhost/x"}, "postgresql://"),
        ({"database_url": f"postgres://me:hunter2@127.0.0.1:{free_port()}/x"}, "Cannot use"),
    ],
    ids=["short key", "other database", "absent database"],
)
def test_bad_settings_are_explained_without_their_secrets(settings, cause, tmp_path):
    result = run_cli({"data_dir": tmp_path, **settings}, "keys", "list")
    assert result.returncode == 1
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
    assert "Traceback" not in result.stderr

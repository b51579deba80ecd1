"""Real servers and databases, each started once for all the tests that can share it."""

import pytest

from tests.support.postgres import cluster, find_programs
from tests.support.processes import log_lines
from tests.support.server import serve

SHARED_SETTINGS = {
    "heartbeat_seconds": 1,
    "webhook_hosts": "127.0.0.1",
    "webhook_retry_seconds": 0.1,
}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_collection_modifyitems(items):
    """Many short files come last, so that neither core waits for the other's long one."""
    items.sort(key=lambda item: item.path.parent.name == "tables")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"--no-skips forbids this: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def postgres_programs():
    return find_programs() or pytest.skip("Postgres is not installed")


@pytest.fixture(scope="session")
def postgres(postgres_programs):
    with cluster(postgres_programs) as started:
        yield started


def shared_server(**storage):
    with serve(**storage, **SHARED_SETTINGS) as started:
        yield started
        assert [line for line in log_lines(started) if line["logger"] == "py.warnings"] == []


@pytest.fixture(scope="session")
def sqlite_server():
    yield from shared_server()


@pytest.fixture(scope="session")
def postgres_server(postgres):
    yield from shared_server(database_url=postgres.new_database())


@pytest.fixture(params=["sqlite", "postgres"])
def server(request):
    """A shared server with one worker, on each database in turn."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request, tmp_path):
    """Settings for an empty database of each kind in turn."""
    if request.param == "sqlite":
        return {"data_dir": tmp_path / "data"}
    return {"database_url": request.getfixturevalue("postgres").new_database()}

"""The database's own guarantees, without a server."""

import contextlib

import numpy as np
import polars as pl
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from tests.support.api import refused
from tests.support.database import migrated, sql
from tests.support.deals import SPEC, csv, deals
from tests.support.processes import frozen_compute, run_cli
from tests.support.server import SEGFILL, environment, running, serve, until

from segfill.errors import Problem
from segfill.services.data import datasets
from segfill.services.fitting import attempts, fits
from segfill.services.named_models.review import Quality
from segfill.store import chunks, results
from segfill.store.datasets import load_version
from segfill.store.results import PackedResult
from segfill.store.schema import Base, ModelChunk
from segfill_models import parse_spec


@pytest.fixture
def context(storage):
    with migrated(storage) as context:
        yield context


@pytest.fixture
def fit_id(context):
    version = datasets.create(context, datasets.Incoming(csv(deals())))
    return fits.submit(context, version.dataset_id, parse_spec(SPEC), None).id


def test_the_migrations_give_the_schema(context):
    def is_ours(name, kind, _parents):
        return kind != "table" or name in Base.metadata.tables

    with context.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        assert compare_metadata(context, Base.metadata) == []


def test_processes_that_start_at_once_migrate_safely(storage, tmp_path):
    command, log = [SEGFILL, "keys", "create"], tmp_path / "log"
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(running(command, environment(storage), log)) for _ in "abc"]
        assert [process.wait(120) for process in started] == [0, 0, 0], log.read_text()
    assert sql(storage, "SELECT count(*) FROM api_keys") == [(3,)]


def test_no_process_writes_to_a_database_newer_than_its_code(storage):
    with serve(**storage, workers=0, heartbeat_seconds=0.1) as server, server.worker() as at_work:
        frozen_compute(at_work)
        until(lambda: sql(storage, "SELECT 1 FROM heartbeats"))
        sql(storage, "UPDATE alembic_version SET version_num = '9999'")
        for reply in server.post("/v1/datasets", content=b"a\n1\n"), server.get("/health/ready"):
            assert "newer than this version" in refused(reply, 503)
        assert server.read("/v1/datasets")["items"] == []
        assert at_work.wait(60) == 1
    starting = run_cli(storage, "keys", "list")
    assert starting.returncode == 1
    assert "newer than this version" in starting.stderr


def test_only_the_latest_attempt_can_finish_a_fit(context, storage, fit_id):
    database, quality = context.database, Quality(converged=True)
    stale, fresh = attempts.begin(database, fit_id), attempts.begin(database, fit_id)
    for attempt, summary in [(stale, "stale"), (fresh, "fresh"), (fresh, "repeat")]:
        attempts.succeed(
            database, attempt, PackedResult(b"model", {}, {"summary": summary}, []), quality
        )
    attempts.fail(database, fresh, Problem.of(500, "late"))
    assert attempts.begin(database, fit_id) is None
    assert sql(storage, "SELECT status FROM fits") == [("succeeded",)]
    with database.read() as session:
        assert results.read_document(session, fit_id, "summary") == "fresh"


def test_a_file_larger_than_a_chunk_comes_back_whole(context, storage, fit_id):
    content = bytes(range(251)) * 5_000
    with context.database.write() as session:
        chunks.put(session, ModelChunk, content, fit_id=fit_id)
        assert chunks.get(session, ModelChunk, fit_id=fit_id) == content
    assert sql(storage, "SELECT count(*) FROM model_chunks") == [(2,)]


@pytest.mark.parametrize("compresses", [True, False])
def test_a_long_table_comes_back_as_typed(context, compresses):
    rng = np.random.default_rng(0)
    rows = 120_000
    numbers = np.arange(rows) if compresses else rng.normal(size=rows)
    segments = pl.Series(["SMB", "smb ", "007", None]).gather(rng.integers(4, size=rows))
    cells = pl.DataFrame({"amount": numbers, "segment": segments}).cast(pl.String)
    version = datasets.create(context, datasets.Incoming(cells.write_csv().encode()))
    with context.database.read() as session:
        stored = load_version(session, version).cells
    assert stored.schema == cells.schema
    assert stored.equals(cells)

"""Who can read the database, and what happens when its disk fills."""

import contextlib
import errno
import secrets
import sqlite3
import subprocess
from pathlib import Path

import pytest
from tests.support.api import all_pages, refused
from tests.support.database import migrated, released, sql
from tests.support.deals import csv, deals
from tests.support.server import serve

from segfill.services.data import datasets

MEGABYTE = 2**20


def noise(megabytes):
    """A table that does not compress."""
    return "\n".join(["key", *(secrets.token_urlsafe(768) for _ in range(1024 * megabytes))])


@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o644, 0o600), (0o640, 0o640)])
def test_other_users_cannot_read_the_database(tmp_path, before, after):
    if before:
        released(tmp_path).chmod(before)
    with migrated({"data_dir": tmp_path}):
        modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
    assert [modes[f"segfill.db{end}"] for end in ("", "-wal", "-shm")] == [after] * 3


def test_a_file_of_the_first_release_shrinks_when_a_table_is_deleted(tmp_path):
    file = released(tmp_path)
    with migrated({"data_dir": tmp_path}) as context:
        before = file.stat().st_size
        version = datasets.create(context, datasets.Incoming(noise(5).encode()))
        datasets.delete(context, version.dataset_id)
    assert file.stat().st_size == before
    with contextlib.closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.fixture
def on_a_small_disk(tmp_path):
    """A server on a file system of its own, and the path by which this process sees that."""
    mount = 'mount -t tmpfs -o size=48m small "$0" && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if subprocess.run(["env", *wrapper, "true"], capture_output=True).returncode:
        pytest.xfail("this system lets no process mount a file system of its own")
    with serve(wrapper, data_dir=tmp_path, workers=0) as server:
        yield server, Path(f"/proc/{server.process.pid}/root{tmp_path}")


def test_deleting_is_a_way_out_of_a_full_disk(on_a_small_disk):
    server, disk = on_a_small_disk
    tables = [noise(15), noise(5), noise(5)]
    large, *others = map(server.upload, tables)
    assert "disk is full" in refused(server.post("/v1/datasets", content=tables[0]), 507)

    with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
        (disk / "another program's").write_bytes(bytes(48 * MEGABYTE))
    refused(server.post("/v1/datasets", content=tables[1]), 507)
    server.call("DELETE", f"/v1/datasets/{large}")
    assert (disk / "segfill.db").stat().st_size < 12 * MEGABYTE

    others.append(server.upload(tables[1]))
    assert [dataset["id"] for dataset in all_pages(server, "/v1/datasets")] == others[::-1]


def test_a_full_disk_under_postgres_fails_the_request_cleanly(postgres_server):
    server, before = postgres_server, all_pages(postgres_server, "/v1/datasets")
    raises = "AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql"
    trigger = "BEFORE INSERT ON version_chunks EXECUTE FUNCTION full_disk()"
    sql(server.settings, f"CREATE FUNCTION full_disk() RETURNS trigger {raises}")
    sql(server.settings, f"CREATE TRIGGER full_disk {trigger}")
    reply = server.post("/v1/datasets", content=csv(deals()))
    sql(server.settings, "DROP FUNCTION full_disk CASCADE")
    assert "disk is full" in refused(reply, 507)
    assert all_pages(server, "/v1/datasets") == before

"""Every release must give the same answers from the databases of those before it."""

import json
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from packaging.version import Version
from tests.service.stored.make import FOLDER, ask
from tests.support.api import all_pages, as_table
from tests.support.database import database_of, released, sql
from tests.support.server import serve

from segfill.store.database import MIGRATIONS
from segfill_models.kinds import FITTERS

RELEASES = sorted(
    (dump.name.removesuffix(".db.xz") for dump in FOLDER.glob("*.db.xz")), key=Version
)


def assert_kept(then, now, where):
    """A later release may add fields, notes and reasons, but no rows."""
    if isinstance(then, dict):
        for key, part in then.items():
            assert key in now, where
            assert_kept(part, now[key], f"{where}/{key}")
    elif where.endswith("/reasons"):
        assert_kept(then[0], now[0], f"{where}/0")
    elif isinstance(then, list):
        assert len(now) == len(then) or where.endswith("/notes"), where
        for index, part in enumerate(then):
            assert_kept(part, now[index], f"{where}/{index}")
    else:  # Probabilities are float32.
        assert now == (pytest.approx(then, rel=1e-4) if isinstance(then, float) else then), where


def assert_fits_open(server):
    for fit in all_pages(server, "/v1/fits"):
        path = f"/v1/fits/{fit['id']}"
        assert fit["id"] in server.call("GET", f"{path}/report").text
        if "segment" in fit["spec"]:
            (item,) = server.read(f"{path}/explanations", limit=1)["items"]
            assert item["reasons"][0]["column"] in ("Amount", "Name", "column_0")
            rows = 'SELECT "row" FROM imputations WHERE fit_id = :id ORDER BY 1'
            imputed = [(item["row"],) for item in all_pages(server, f"{path}/probabilities")]
            assert sql(server.settings, rows, id=fit["id"]) == imputed


def assert_ledgers_go_on(server):
    for model in all_pages(server, "/v1/models"):
        path = f"/v1/models/{model['name']}/write-backs"
        first = min(all_pages(server, path), key=lambda listed: listed["id"])
        assert first["rows"] > 0
        sent = as_table(server.get(f"{path}/{first['id']}"))
        assert as_table(server.post(path)).join(sent, on=["Id", "Segment"]).is_empty()
        assert as_table(server.post(f"{path}/{first['id']}/undo")).height > 0


def assert_whole(storage, release):
    with serve(**storage, workers=0, text_encoder="none") as server:
        for path, answer in json.loads((FOLDER / f"{release}.json").read_text()).items():
            assert_kept(answer, ask(server, path), path)
        assert_fits_open(server)
        assert_ledgers_go_on(server)


def copy_to_postgres(source, target):
    """Gives the target the source's revision of the schema, and then its rows."""
    ((revision,),) = source.exec_driver_sql("SELECT version_num FROM alembic_version")
    config = Config(attributes={"connection": target})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
    schema = sa.MetaData()
    schema.reflect(target, only=lambda name, _: name != "alembic_version")
    for table in schema.sorted_tables:
        for row in source.execute(
            sa.Table(table.name, sa.MetaData(), autoload_with=source).select()
        ):
            values = {
                name: value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
                for name, value in row._asdict().items()
                if value is not None
            }
            target.execute(table.insert(), values)
        if (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


@pytest.mark.parametrize("release", RELEASES)
def test_earlier_databases_give_the_same_answers(release, tmp_path):
    released(tmp_path, release)
    assert_whole({"data_dir": tmp_path}, release)


@pytest.mark.parametrize("release", RELEASES)
def test_earlier_rows_in_postgres_give_the_same_answers(release, postgres, tmp_path):
    storage = {"database_url": postgres.new_database()}
    sqlite = sa.create_engine(f"sqlite:///{released(tmp_path, release)}", poolclass=sa.NullPool)
    engine = database_of(storage).engine
    with sqlite.connect() as source, engine.begin() as target:
        copy_to_postgres(source, target)
    engine.dispose()
    assert_whole(storage, release)


def test_the_latest_database_has_a_fit_of_each_kind(tmp_path):
    released(tmp_path, RELEASES[-1])
    assert {kind for (kind,) in sql({"data_dir": tmp_path}, "SELECT kind FROM fits")} == set(
        FITTERS
    )

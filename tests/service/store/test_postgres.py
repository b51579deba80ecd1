"""Postgres as operators find it: behind a pooler, shared, restricted or oddly encoded."""

import secrets
import shutil

import pytest
from tests.support.api import Model
from tests.support.database import migrated, sql
from tests.support.postgres import pooled
from tests.support.server import serve

from segfill.errors import StartupError


def refusal(url):
    with pytest.raises(StartupError) as caught, migrated({"database_url": url}):
        pass
    return str(caught.value)


def test_everything_works_through_pgbouncer(postgres):
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    direct = postgres.new_database()
    with (
        pooled(program or pytest.skip("PgBouncer is not installed"), postgres, direct) as url,
        serve(database_url=url) as server,
    ):
        assert Model(server).refit()["status"] == "succeeded"
        assert sql(server.settings, "SHOW idle_in_transaction_session_timeout") == [("1min",)]


def test_beside_another_application_it_needs_a_schema_of_its_own(postgres):
    shared = {"database_url": postgres.new_database()}
    sql(shared, "CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    assert "another application" in refusal(shared["database_url"])

    sql(shared, "CREATE SCHEMA ours")
    with migrated({"database_url": shared["database_url"] + "?options=-csearch_path%3Dours"}):
        assert sql(shared, "SELECT count(*) FROM ours.datasets") == [(0,)]
    assert sql(shared, "SELECT * FROM public.alembic_version") == [("0001",)]


def test_a_role_that_cannot_create_schemas_is_told_what_to_ask_for(postgres):
    name = f"role_{secrets.token_hex(4)}"
    url = postgres.new_database(name).replace("//segfill:", f"//{name}:")
    postgres.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{postgres.password}'")
    postgres.execute(f"GRANT ALL ON SCHEMA public TO {name}", name)
    assert "CREATE SCHEMA dbos AUTHORIZATION" in refusal(url)

    postgres.execute(f"CREATE SCHEMA dbos AUTHORIZATION {name}", name)
    with migrated({"database_url": url}) as context:
        context.queue.register_queues()


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_new_database_must_be_utf8(postgres, encoding):
    message = refusal(postgres.new_database(options=f"ENCODING {encoding} TEMPLATE template0"))
    assert f"its encoding is {encoding}, and segfill needs UTF8" in message
    assert postgres.password not in message

"""Brings a database up to date, or says why it cannot. Many processes may do so at once."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from dbos import DBOS
from sqlalchemy.orm import Session

from segfill.errors import StartupError
from segfill.store.database import (
    MIGRATION_LOCK,
    MIGRATIONS,
    REVISIONS,
    Database,
    known_revision,
    lock,
    outlasting_outages,
)
from segfill.store.schema import VersionChunk
from segfill.store.sqlite_file import SqliteFile


class _UnusableError(Exception):
    """The database answers, but is no place for segfill's tables."""


def _prepare(database: Database, file: SqliteFile) -> None:
    def format() -> None:
        with database.engine.connect() as connection:
            file.format(connection)

    file.make_private()
    file.make_room()
    # SQLite refuses this at once, without waiting, while another process is doing it.
    outlasting_outages(format, pause=0.02, full_disk=False)


def _revision(session: Session) -> str | None:
    is_ours = sa.inspect(session.connection()).has_table(VersionChunk.__tablename__)
    return known_revision(session) if is_ours else None


def _check_suitable(connection: sa.Connection) -> None:
    """Comes before the first table is made."""
    if sa.inspect(connection).has_table("alembic_version"):
        raise _UnusableError(
            "it has another application's `alembic_version` table. Give segfill a database of its "
            "own, or on Postgres a schema, by ending the URL in `?options=-csearch_path%3DSCHEMA`."
        )
    if connection.dialect.name != "postgresql":
        return
    encoding, may_create = connection.exec_driver_sql(
        "SELECT current_setting('server_encoding'), coalesce("
        "has_schema_privilege(to_regnamespace('dbos')::oid, 'CREATE'), "
        "has_database_privilege(current_database(), 'CREATE'))"
    ).one()
    if encoding != "UTF8":
        raise _UnusableError(
            f"its encoding is {encoding}, and segfill needs UTF8. Make one with "
            "`CREATE DATABASE segfill ENCODING 'UTF8' TEMPLATE template0`."
        )
    if not may_create:
        raise _UnusableError(
            "this role cannot create the schema `dbos`, which holds the queue. Have the database's "
            "owner run `CREATE SCHEMA dbos AUTHORIZATION ROLE`, with this role's name."
        )


def _upgrade(database: Database) -> None:
    with database.read() as session:
        if _revision(session) == REVISIONS[-1]:
            return  # Without the lock, which would hold up every other process's writes.
    with database.transaction() as session:
        lock(session, MIGRATION_LOCK)
        if _revision(session) is None:
            _check_suitable(session.connection())
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def migrate(database: Database) -> None:
    try:
        if database.file:
            _prepare(database, database.file)
        _upgrade(database)
        DBOS.migrate(database.url_with_password)
    except (sa.exc.DatabaseError, OSError, _UnusableError) as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        url = database.engine.url.set(query={})
        raise StartupError(f"Cannot use the database {url}: {reason}") from None
    if database.file:
        database.file.shrink()

"""Brings a database up to date. Any number of processes may do so at once."""

import functools
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS

from segfill.errors import StartupError
from segfill.store.database import Database, lock, outlasting_outages

_SCRIPTS = Path(__file__).with_name("migrations")


@functools.cache
def _known_revisions() -> set[str]:
    return {script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()}


def refuse_newer(connection: sa.Connection) -> None:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None and revision not in _known_revisions():
        raise StartupError(
            f"The database is at revision {revision}, which is newer than this version of "
            "segfill. Upgrade segfill here."
        )


def _use_write_ahead_log(database: Database) -> None:
    with database.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA page_size = 16384")  # Most of the file is large blobs.
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def migrate(database: Database) -> None:
    try:
        if database.is_sqlite:
            # SQLite refuses this switch at once, without waiting, while another process makes it.
            outlasting_outages(lambda: _use_write_ahead_log(database), pause=0.02)
        with database.write() as session:
            lock(session, "migration")
            refuse_newer(session.connection())
            config = Config(attributes={"connection": session.connection()})
            config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
            command.upgrade(config, "head")
    except sa.exc.DatabaseError as error:
        reason = str(error.orig).partition("\n")[0]
        raise StartupError(f"Cannot use the database {database.engine.url}: {reason}") from None
    DBOS.migrate(database.url_with_password)

"""A look into a server's database."""

import contextlib
import lzma
from pathlib import Path

import sqlalchemy as sa

from segfill.services.context import Context
from segfill.settings import Settings
from segfill.store.database import Database
from segfill.store.migrate import migrate


def database_of(settings):
    return Database(
        Settings(**{k: settings.get(k) for k in ("data_dir", "database_url") if k in settings})
    )


def sql(settings, statement, **values):
    database = database_of(settings)
    try:
        with database.engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None
    finally:
        database.engine.dispose()


@contextlib.contextmanager
def migrated(settings):
    """What a service needs at hand, in this process."""
    context = Context(Settings(**settings))
    try:
        migrate(context.database)
        yield context
    finally:
        context.database.engine.dispose()


def released(folder, release="0.1.0"):
    """Puts that release's database, which has a fit of each kind, in a folder."""
    dump = Path(__file__).parents[1] / "service" / "stored" / f"{release}.db.xz"
    file = folder / "segfill.db"
    file.write_bytes(lzma.decompress(dump.read_bytes()))
    return file

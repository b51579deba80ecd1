"""A look into a server's database."""

import sqlalchemy as sa

from segfill.settings import Settings
from segfill.store.database import Database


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

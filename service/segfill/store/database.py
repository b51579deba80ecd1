"""Connections and transactions, with the differences between SQLite and Postgres evened out."""

import contextlib
import logging
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.errors import StartupError
from segfill.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

COMMIT_CHANNEL = "segfill"
_POSTGRES_DISK_FULL = "53100"


def parse_url(text: str) -> sa.URL:
    """A SQLAlchemy URL in which plain `postgres://` means the driver that is installed."""
    url = sa.make_url(text)
    plain = url.drivername in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if plain else url


def _database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / "segfill.db"))
    with contextlib.suppress(sa.exc.ArgumentError, ValueError):
        url = parse_url(settings.database_url.get_secret_value())
        is_file = url.drivername == "sqlite" and url.database not in (None, "", ":memory:")
        if is_file or url.drivername == "postgresql+psycopg":
            return url
    raise StartupError(
        "The database URL must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    )


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _database_url(settings)
        self.is_sqlite = url.drivername == "sqlite"
        options: dict[str, Any] = {"timeout": 60}
        if not self.is_sqlite:
            # A frozen process must not hold its locks for ever.
            options = {
                "connect_timeout": 5,
                "options": "-c idle_in_transaction_session_timeout=60s",
            }
        self.engine = sa.create_engine(
            url, connect_args=options, hide_parameters=True, pool_pre_ping=not self.is_sqlite
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @property
    def url_with_password(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    def read(self) -> Session:
        return Session(self.engine)

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Its commit wakes every process that watches for commits."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            # SQLite waits for its write lock only if a transaction asks for it before reading.
            opening = "BEGIN IMMEDIATE" if self.is_sqlite else f"NOTIFY {COMMIT_CHANNEL}"
            session.connection().exec_driver_sql(opening)
            yield session

    def erase_deleted(self) -> None:
        """Empties SQLite's write-ahead log, where deleted cells would otherwise linger."""
        if self.is_sqlite:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def lock(session: Session, name: str) -> None:
    """Holds a named lock to the end of a write. On SQLite a write already excludes all others."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def is_storage_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", None)
    if isinstance(cause, sqlite3.OperationalError):
        return cause.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
    return getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL


def is_unavailable(error: BaseException) -> bool:
    """Whether the same work may succeed if it is simply tried again."""
    cause = getattr(error, "orig", None)
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return not is_storage_full(error)
    return isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated


def outlasting_outages(work: Callable[[], T], pause: float = 0.5, *, full_disk: bool = True) -> T:
    """Repeats `work` until the database is there for it, so `work` must be safe to repeat.

    `full_disk` says whether to wait for room as well.
    """
    while True:
        try:
            return work()
        except sa.exc.SQLAlchemyError as error:
            if not (is_unavailable(error) or (full_disk and is_storage_full(error))):
                raise
            log.warning("waiting for the database", exc_info=error)
            time.sleep(pause)

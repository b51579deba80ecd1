"""Connections and transactions, with the differences between SQLite and Postgres evened out."""

import contextlib
import logging
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.abandonment import stop_if_abandoned
from segfill.errors import StartupError
from segfill.settings import Settings
from segfill.store import sqlite_file
from segfill.store.sqlite_file import SqliteFile

log = logging.getLogger(__name__)
T = TypeVar("T")

COMMIT_CHANNEL = "segfill"
MIGRATION_LOCK = "migration"
MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(file.name.partition("_")[0] for file in MIGRATIONS.glob("versions/*.py"))
_POSTGRES_DISK_FULL = "53100"


class NewerDatabaseError(StartupError, sa.exc.SQLAlchemyError):
    """To work in hand this is an outage, which lasts until its process is replaced."""

    def __init__(self, revision: str) -> None:
        super().__init__(
            f"The database is at revision {revision}, which is newer than this version of "
            "segfill. Upgrade segfill here."
        )


def parse_url(text: str) -> sa.URL:
    """A SQLAlchemy URL in which plain `postgres://` means the driver that is installed."""
    url = sa.make_url(text)
    if url.drivername not in ("postgres", "postgresql", "postgresql+psycopg"):
        return url
    # Without an encoding, a SQL_ASCII database would hand back bytes for text.
    query = {"client_encoding": "utf8", "connect_timeout": "5", **url.query}
    return url.set(drivername="postgresql+psycopg", query=query)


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


def _configure_postgres(connection: Any, _record: object) -> None:
    # A frozen process must not hold its locks for ever. PgBouncer refuses this in `options`.
    connection.execute("SET idle_in_transaction_session_timeout = '60s'")
    connection.commit()


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _database_url(settings)
        self.file = SqliteFile(Path(url.database or "")) if url.drivername == "sqlite" else None
        self.engine = sa.create_engine(
            url,
            connect_args={"timeout": sqlite_file.BUSY_SECONDS} if self.file else {},
            hide_parameters=True,
            pool_pre_ping=not self.file,
        )
        configure = sqlite_file.configure if self.file else _configure_postgres
        sa.event.listen(self.engine, "connect", configure)

    @property
    def url_with_password(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    def read(self) -> Session:
        return Session(self.engine)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Session]:
        """For migrations. Its commit wakes every process that watches for commits."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.file:
                self.file.begin(session.connection())
            else:
                session.connection().exec_driver_sql(f"NOTIFY {COMMIT_CHANNEL}")
            yield session

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on a schema that this code knows and no migration changes meanwhile."""
        stop_if_abandoned()
        with self.transaction() as session:
            lock(session, MIGRATION_LOCK, shared=True)
            known_revision(session)
            yield session

    @contextlib.contextmanager
    def erase(self) -> Iterator[Session]:
        """A write that deletes. On SQLite it works on a full disk, and returns the space."""
        if self.file:
            self.file.make_room()
        with self.write() as session:
            if self.file:
                # Zeroing the freed pages would take as much room in the log as they have.
                session.connection().exec_driver_sql("PRAGMA secure_delete = FAST")
            yield session
        if self.file:
            self.file.shrink()


def known_revision(session: Session) -> str:
    """The schema's revision, unless a newer version of segfill has migrated it."""
    query = "SELECT version_num FROM alembic_version"
    revision: str = session.connection().exec_driver_sql(query).scalar_one()
    if revision not in REVISIONS:
        raise NewerDatabaseError(revision)
    return revision


def lock(session: Session, name: str, *, shared: bool = False) -> None:
    """Holds a named lock to the end of a write. On SQLite a write already excludes all others."""
    if session.get_bind().dialect.name == "postgresql":
        take = sa.func.pg_advisory_xact_lock_shared if shared else sa.func.pg_advisory_xact_lock
        session.execute(sa.select(take(zlib.crc32(name.encode()))))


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
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError | NewerDatabaseError):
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

"""The SQLite file on its disk: who can read it, how far it may grow, and how it shrinks."""

import contextlib
import logging
import shutil
import sqlite3
import stat
from pathlib import Path

import sqlalchemy as sa

log = logging.getLogger(__name__)

BUSY_SECONDS = 60
_PAGE_BYTES = 16384  # Most of the file is large blobs.
_LOG_PAGES = 256  # The write-ahead log is copied to the file when it has this many.
_RESERVE_BYTES = 2 * _LOG_PAGES * _PAGE_BYTES
_INCREMENTAL = 2


def configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
    connection.execute(f"PRAGMA journal_size_limit = {_LOG_PAGES * _PAGE_BYTES}")


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._path, self._reserve = path, Path(f"{path}-reserve")

    @property
    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._path).free

    def make_private(self) -> None:
        """Comes before SQLite opens the file, since its log takes the mode that the file has."""
        with contextlib.suppress(FileExistsError):
            self._path.touch(0o600, exist_ok=False)
        for file in (Path(f"{self._path}{suffix}") for suffix in ("", "-wal", "-shm")):
            # Access for a group alone is somebody's choice, and stays.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if file.stat().st_mode & stat.S_IRWXO:
                    file.chmod(0o600)

    def format(self, connection: sa.Connection) -> None:
        if not self._path.stat().st_size:
            connection.exec_driver_sql(f"PRAGMA page_size = {_PAGE_BYTES}")
            connection.exec_driver_sql(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def begin(self, connection: sa.Connection) -> None:
        # SQLite waits for its write lock only if a transaction asks for it before reading.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
        # A new page takes room twice, in the log and then in the file. A log that could not be
        # copied to the file would stop every later write, deletions too.
        page = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
        free, in_log = self._free_bytes, Path(f"{self._path}-wal").stat().st_size
        largest = self._path.stat().st_size + min(free, (free + in_log) // 2)
        connection.exec_driver_sql(f"PRAGMA max_page_count = {largest // page}")

    def make_room(self) -> None:
        """Deleting and starting up write too, so a spare file keeps room for them."""
        if self._free_bytes < _RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)

    def shrink(self) -> None:
        """Gives the free pages back to the disk, and with them every trace of deleted cells."""
        try:
            with contextlib.closing(sqlite3.connect(self._path, BUSY_SECONDS)) as connection:
                _vacuum(connection)
            if not self._reserve.exists() and self._free_bytes > 2 * _RESERVE_BYTES:
                self._reserve.touch(0o600)
                self._reserve.write_bytes(bytes(_RESERVE_BYTES))
        except (sqlite3.OperationalError, OSError) as error:
            log.warning("could not shrink the database; the next deletion will", exc_info=error)


def _vacuum(connection: sqlite3.Connection) -> None:
    def run(statements: str = "") -> None:
        connection.executescript(f"{statements}; PRAGMA wal_checkpoint(TRUNCATE)")

    run()
    if connection.execute("PRAGMA auto_vacuum").fetchone() != (_INCREMENTAL,):
        run(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")  # Once, for a file that 0.1.0 made.
    while connection.execute("PRAGMA freelist_count").fetchone() != (0,):
        run(f"PRAGMA incremental_vacuum({_LOG_PAGES // 2})")

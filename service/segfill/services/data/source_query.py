"""The process that runs a source's query. It imports little, so that it starts quickly."""

import contextlib
import datetime
import io
import os
import re
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from multiprocessing.connection import Connection

import polars as pl
import sqlalchemy as sa

_NATIVE = (type(None), str, int, float, datetime.date)
# Errors of other types may quote a cell.
_QUOTE_NO_CELL = (
    sa.exc.OperationalError,
    sa.exc.ProgrammingError,
    sa.exc.ArgumentError,
    ImportError,
)
_SAFE_PHRASE = re.compile(
    "password authentication failed|connection refused|timeout expired|failed to resolve host"
    "|does not exist|permission denied|no such table|no such column|syntax error"
    "|database is locked|unable to open database file|no module named|can't load plugin"
)


@dataclass(frozen=True)
class Query:
    url: sa.URL
    text: str
    most_rows: int
    most_bytes: int


@dataclass(frozen=True)
class Failure:
    cause: str
    """For the client, who may see neither the query nor the address."""
    driver_says: str | None = None
    """For the operator's log."""
    is_too_large: bool = False


def _cell(value: object) -> object:
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == int(value)
        # A whole NUMERIC may be a long id, which a float would round.
        if is_whole and abs(value) > 2**53:
            return str(int(value))
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value if isinstance(value, _NATIVE) else str(value)


def _batches(connection: sa.Connection, text: str) -> Iterator[pl.DataFrame]:
    connection.execution_options(postgresql_readonly=True, stream_results=True, no_parameters=True)
    result = connection.exec_driver_sql(text)
    names = list(result.keys())
    for rows in result.partitions(5_000):
        columns = zip(names, zip(*rows, strict=True), strict=True)
        yield pl.DataFrame(
            [pl.Series(name, map(_cell, cells), strict=False) for name, cells in columns]
        )


def _parquet(connection: sa.Connection, query: Query) -> bytes | Failure:
    batches, rows, size = [], 0, 0.0
    for batch in _batches(connection, query.text):
        batches.append(batch)
        rows, size = rows + len(batch), size + batch.estimated_size()
        if rows > query.most_rows or size > query.most_bytes:
            limit = f"{query.most_rows:,} rows or {query.most_bytes:,} bytes"
            return Failure(f"it gives more than {limit}, which is the limit", is_too_large=True)
    if not batches:
        return Failure("it returned no rows")
    pl.concat(batches, how="vertical_relaxed").write_parquet(file := io.BytesIO())
    return file.getvalue()


def _failure(step: str, error: Exception, url: sa.URL) -> Failure:
    if isinstance(error, pl.exceptions.DuplicateError):
        return Failure("two of its columns have the same name")
    original = getattr(error, "orig", error)
    message = str(original).partition("\n")[0] if isinstance(error, _QUOTE_NO_CELL) else ""
    clues = [type(original).__name__, *_SAFE_PHRASE.findall(message.lower())[:1]]
    shown = message.replace(url.password, "***") if url.password else message
    return Failure(f"{step} failed ({': '.join(clues)})", shown)


def run(query: Query, connected: Callable[[object], None] = lambda driver: None) -> bytes | Failure:
    """The result as Parquet. `connected` is given the driver's connection."""
    step = "connecting"
    try:
        with sa.create_engine(query.url, poolclass=sa.NullPool).connect() as connection:
            step = "its query"
            connected(connection.connection.driver_connection)
            return _parquet(connection, query)
    except Exception as error:
        return _failure(step, error, query.url)


def main(query: Query, pipe: Connection) -> None:
    """Sends the result, unless the parent closes its end first, or dies."""
    # A signal sent to the whole process group is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    drivers: list[object] = []

    def end_when_unwanted() -> None:
        with contextlib.suppress(Exception):
            pipe.poll(None)
            # Postgres would go on with a query whose client has merely gone.
            if cancel := getattr(drivers[0], "cancel", None):
                cancel()
        os._exit(0)

    threading.Thread(target=end_when_unwanted, daemon=True).start()
    answer = run(query, drivers.append)
    with contextlib.suppress(ConnectionError):
        pipe.send(answer)

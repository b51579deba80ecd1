"""Pulls a table from a warehouse query that the operator has configured."""

import datetime
import io
import logging
from collections.abc import Iterator
from decimal import Decimal

import polars as pl
import sqlalchemy as sa

from segfill.errors import InvalidError, SourceError
from segfill.settings import Settings, Source
from segfill.store.database import parse_url
from segfill.tables import TooLarge

log = logging.getLogger(__name__)

_NATIVE = (type(None), str, int, float, datetime.date)


def _cell(value: object) -> object:
    if isinstance(value, Decimal):
        # A whole NUMERIC may be a long id, which a float would round.
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value if isinstance(value, _NATIVE) else str(value)


def _batches(source: Source) -> Iterator[pl.DataFrame]:
    engine = sa.create_engine(parse_url(source.url.get_secret_value()), poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.execution_options(
            postgresql_readonly=True, stream_results=True, no_parameters=True
        )
        result = connection.exec_driver_sql(source.query)
        names = list(result.keys())
        for rows in result.partitions(20_000):
            columns = zip(names, zip(*rows, strict=True), strict=True)
            yield pl.DataFrame(
                [pl.Series(name, map(_cell, cells), strict=False) for name, cells in columns]
            )


def pull(name: str, settings: Settings) -> bytes:
    """The query's result as Parquet, to be read like any upload."""
    if name not in settings.sources:
        known = ", ".join(sorted(settings.sources)) or "none"
        raise InvalidError(f"There is no source {name!r}. The operator has configured: {known}.")
    limits, batches, rows, size = settings.limits, [], 0, 0.0
    try:
        for batch in _batches(settings.sources[name]):
            batches.append(batch)
            rows, size = rows + len(batch), size + batch.estimated_size()
            if rows > limits.rows or size > limits.upload_bytes:
                raise TooLarge(
                    f"Source {name!r} gives more than {limits.rows:,} rows or "
                    f"{limits.upload_bytes:,} bytes, which is the limit."
                )
    except (sa.exc.SQLAlchemyError, ImportError, pl.exceptions.DuplicateError) as error:
        # The driver's own message may quote the query, the address or a cell.
        cause = type(getattr(error, "orig", error)).__name__
        log.warning("source failed", extra={"source": name, "cause": cause})
        raise SourceError(f"Source {name!r} could not be read ({cause}).") from None
    if not batches:
        raise SourceError(f"Source {name!r} returned no rows.")
    pl.concat(batches, how="vertical_relaxed").write_parquet(file := io.BytesIO())
    return file.getvalue()

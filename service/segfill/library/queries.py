"""A SQL query in place of a file."""

from dataclasses import dataclass, field

from segfill.tables import Limits, TableError


@dataclass(frozen=True)
class Query:
    """The rows that `sql` selects from the database at a SQLAlchemy URL."""

    url: str = field(repr=False)
    sql: str

    def fetch(self, limits: Limits) -> bytes:
        """Parquet, as a server gets it from a source."""
        import sqlalchemy as sa  # Slow to load, as are the next two.

        from segfill.services.data import source_query
        from segfill.store.database import parse_url

        try:
            url = parse_url(self.url)
        except (sa.exc.ArgumentError, ValueError):
            raise TableError("The URL must be like postgresql://USER:PASSWORD@HOST/NAME.") from None
        answer = source_query.run(
            source_query.Query(url, self.sql, limits.rows, limits.upload_bytes)
        )
        if isinstance(answer, bytes):
            return answer
        raise TableError(
            f"The database could not be read: {answer.cause}. {answer.driver_says or ''}".strip()
        )

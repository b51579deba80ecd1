"""When a model's fit was last found up to date, and a view that survives a NUL in a cell."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# SQL text cannot hold a NUL, so it is shown as U+FFFD. Escaped backslashes are respelled first,
# or the text `\u0000` would be taken for one.
RECORDS = r"replace(replace(records, '\\', '\u005c'), '\u0000', '\ufffd')"
IMPUTATIONS_VIEW = {
    "sqlite": f"""
        CREATE VIEW imputations AS
        SELECT fit_id,
               json_extract(record.value, '$.row') AS "row",
               json_extract(record.value, '$.id') AS id,
               json_extract(record.value, '$.segment') AS segment,
               json_extract(record.value, '$.confidence') AS confidence
        FROM imputation_chunks, json_each({RECORDS}) AS record
    """,
    "postgresql": f"""
        CREATE OR REPLACE VIEW imputations AS
        SELECT fit_id, record.*
        FROM imputation_chunks, json_to_recordset({RECORDS}::json)
            AS record("row" bigint, id text, segment text, confidence double precision)
    """,
}


def upgrade() -> None:
    op.add_column("models", sa.Column("unchanged_at", sa.DateTime(timezone=True)))
    dialect = op.get_bind().dialect.name
    if dialect == "sqlite":
        op.execute("DROP VIEW imputations")
    op.execute(IMPUTATIONS_VIEW[dialect])

"""Write-backs become pages of a ledger, and a model remembers its recent refits."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.rename_table("write_backs", "ledger_pages")
    op.alter_column("ledger_pages", "pairs", new_column_name="entries")
    with op.batch_alter_table("ledger_pages", table_kwargs={"sqlite_autoincrement": True}) as pages:
        pages.add_column(sa.Column("kind", sa.Text(), nullable=False, server_default="write_back"))
        pages.add_column(sa.Column("layout", sa.JSON()))
        pages.alter_column("fit_id", nullable=True)
    op.alter_column("fits", "last_write_back", new_column_name="last_page")
    op.add_column("models", sa.Column("last_refit", sa.JSON()))
    op.add_column(
        "current_fits", sa.Column("recent", sa.JSON(), nullable=False, server_default="[]")
    )
    op.drop_column("current_fits", "baseline_from")

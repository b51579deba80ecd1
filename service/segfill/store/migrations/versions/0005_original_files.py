"""How a version's file was written, and the file itself if it is a workbook."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("versions", sa.Column("origin", sa.JSON(), nullable=False, server_default="{}"))
    op.create_table(
        "workbook_chunks",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id", "number"], ["versions.dataset_id", "versions.number"], ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "number", "position"),
    )

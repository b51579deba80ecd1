"""Spot checks and their answers."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "spot_checks",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False, index=True),
        sa.Column("dataset_version", sa.Integer(), nullable=False),
        sa.Column("fit_id", sa.Text(), nullable=False),
        sa.Column("label_column", sa.Text(), nullable=False),
        sa.Column("segments", sa.JSON(), nullable=False),
        sa.Column("row_key", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.Column("draw_order", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "answers",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("spot_check_id", sa.Text(), nullable=False, index=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text()),
        sa.ForeignKeyConstraint(["spot_check_id"], ["spot_checks.id"], ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    op.add_column(
        "fits", sa.Column("last_answer", sa.Integer(), nullable=False, server_default="0")
    )

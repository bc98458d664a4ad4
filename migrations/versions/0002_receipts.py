"""Receipts for idempotency keys."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "receipts",
        Column("owner", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("at", Float, nullable=False),
        Column("body", Text, nullable=False),
        Column("reply", Text, nullable=False),
        Column("is_written", Boolean, nullable=False),
    )
    op.create_index("receipts_by_time", "receipts", ["at"])

"""Which memories were called irrelevant to which queries."""

from alembic import op
from sqlalchemy import Column, Float, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "dismissals",
        Column("memory_id", Text, primary_key=True),
        Column("caller", Text, primary_key=True),
        Column("topic", Text, primary_key=True),
        Column("at", Float, nullable=False),
    )

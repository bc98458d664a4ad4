"""What was proposed from each person's conversations, and what became of it."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "drafts",
        Column("memory_id", Text, primary_key=True),
        Column("at", Float, nullable=False),
        Column("project", Text, nullable=False),
        Column("private_to", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("is_by_person", Boolean, nullable=False),
        Column("quote", Text, nullable=False),
        Column("specifics", Text, nullable=False),
        Column("terms", Text, nullable=False),
    )
    op.create_index("drafts_by_owner", "drafts", ["private_to", "at"])

"""Why a memory was reported as outdated, and what replaces it."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("flags", Column("reason", Text))
    op.add_column("flags", Column("replaced_by", Text))

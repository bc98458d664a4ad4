"""The files that a recall preferred, so that a memory which is used can be linked to them."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("recalls", Column("paths", Text))

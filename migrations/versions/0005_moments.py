"""Figures for the hooks that speak while an agent works."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("recalls", Column("moment", Text, nullable=False, server_default=""))
    for moment in ("start", "subagent", "file", "failure", "reminder"):
        for outcome in ("shown", "reused"):
            op.add_column("days", Column(f"{moment}_{outcome}", Integer, nullable=False, server_default="0"))

"""What a hook offered, and figures for quotes and offers apart."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("recalls", Column("offered", Text))
    for moment in ("prompt", "start", "subagent", "file", "failure"):
        op.add_column("days", Column(f"{moment}_chars", Integer, nullable=False, server_default="0"))
        for voice in ("quote", "offer"):
            for outcome in ("told", "opened", "used", "irrelevant"):
                op.add_column(
                    "days", Column(f"{moment}_{voice}_{outcome}", Integer, nullable=False, server_default="0")
                )

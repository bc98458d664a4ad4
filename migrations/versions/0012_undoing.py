"""Who deleted or restored a memory, which gaps were dismissed together, and reuses by their time."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("versions", Column("action", Text))
    op.add_column("recalls", Column("dismissal", Text))
    op.create_index("uses_by_time", "uses", ["is_reuse", "at"])

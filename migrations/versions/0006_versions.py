"""Memories' versions, who issued a token and how it is used, and the secret that forms are signed with."""

import secrets

from alembic import op
from sqlalchemy import Column, Float, Integer, LargeBinary, Text, text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "versions",
        Column("id", Integer, primary_key=True),
        Column("memory_id", Text, nullable=False),
        Column("version", Text, nullable=False),
        Column("at", Float, nullable=False),
        Column("author", Text),
        Column("project", Text, nullable=False),
        Column("private_to", Text, nullable=False),
        Column("path", Text, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_index("versions_by_memory", "versions", ["memory_id", "id"])
    op.create_index("versions_by_time", "versions", ["at"])
    op.add_column("tokens", Column("issued_by", Text))
    op.add_column("tokens", Column("minute_began", Float))
    op.add_column("tokens", Column("requests", Integer))
    op.execute(text("INSERT INTO meta VALUES ('form secret', :secret)").bindparams(secret=secrets.token_hex(16)))

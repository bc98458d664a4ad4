"""People, with their groups and sign-ins, and the apps that they connect. Each owner of a token becomes a person."""

import secrets
import unicodedata

from alembic import op
from sqlalchemy import Boolean, Column, Float, Integer, Text, text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("tokens", Column("label", Text))
    people = op.create_table(
        "people",
        Column("id", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("key", Text, nullable=False, unique=True),
        Column("created", Float, nullable=False),
        Column("is_admin", Boolean, nullable=False),
        Column("removed", Float),
        Column("removed_by", Text),
    )
    op.create_table(
        "accounts",
        Column("issuer", Text, primary_key=True),
        Column("subject", Text, primary_key=True),
        Column("person_id", Text, nullable=False, unique=True),
        Column("address", Text, nullable=False),
        Column("groups", Text, nullable=False),
        Column("refresh_token", Text),
        Column("confirmed", Float, nullable=False),
        Column("checked", Float, nullable=False),
        Column("has_lapsed", Boolean, nullable=False),
        Column("joined_by", Text),
    )
    op.create_table("addresses", Column("address", Text, primary_key=True), Column("person_id", Text, nullable=False))
    op.create_table(
        "group_rights",
        Column("name", Text, primary_key=True),
        Column("scopes", Text, nullable=False),
        Column("projects", Text),
    )
    op.create_table(
        "sign_ins",
        Column("id", Text, primary_key=True),
        Column("digest", Text, nullable=False, unique=True),
        Column("kind", Text, nullable=False),
        Column("person_id", Text, nullable=False),
        Column("token_id", Integer),
        Column("label", Text, nullable=False),
        Column("scopes", Text, nullable=False),
        Column("client_id", Text),
        Column("created", Float, nullable=False),
        Column("expires", Float, nullable=False),
        Column("request", Text),
        Column("next_secret", Text),
        Column("last_exchange", Text),
        Column("minute_began", Float),
        Column("requests", Integer),
    )
    op.create_index("sign_ins_by_person", "sign_ins", ["person_id"])
    op.create_table(
        "access_tokens",
        Column("digest", Text, primary_key=True),
        Column("sign_in_id", Text, nullable=False),
        Column("scopes", Text, nullable=False),
        Column("number", Integer, nullable=False),
        Column("expires", Float, nullable=False),
    )
    op.create_index("access_tokens_by_sign_in", "access_tokens", ["sign_in_id"])
    op.create_table(
        "waiting_logins",
        Column("user_code", Text, primary_key=True),
        Column("digest", Text, nullable=False, unique=True),
        Column("next_secret", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("expires", Float, nullable=False),
    )
    op.create_table(
        "oauth_clients",
        Column("id", Text, primary_key=True),
        Column("details", Text, nullable=False),
        Column("at", Float, nullable=False),
        Column("is_approved", Boolean, nullable=False),
    )

    owners: dict[str, dict[str, object]] = {}
    for name, created in op.get_bind().execute(text("SELECT owner, created FROM tokens ORDER BY id")):
        key = unicodedata.normalize("NFKC", name).casefold().strip()
        owners.setdefault(key, {"id": secrets.token_hex(8), "name": name, "key": key, "created": created})
    op.bulk_insert(people, [owner | {"is_admin": False} for owner in owners.values()])

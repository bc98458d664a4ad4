"""The tables of state.db, or of the PostgreSQL database. A change here needs a migration.

Times are seconds since 1970, and lists are JSON. `project` and `private_to` say who may see a row, as
`Caller.may_see` takes them: both are folded, and may be empty.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Row, Table, Text, text

Record = Row[*tuple[Any, ...]]  # a row with any number of columns

LATENCY_BOUNDS = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)  # ms
STYLES = ("hint", "instruct", "inject")
DIRECTIONS = ("own", "horizontal", "vertical", "diagonal", "unknown")
MOMENTS = ("start", "subagent", "file", "failure", "reminder")
SPEAKING_MOMENTS = ("prompt", "start", "subagent", "file", "failure")
VOICES = ("quote", "offer")
OUTCOMES = ("told", "opened", "used", "irrelevant")
ACTIONS = ("created", "appended", "duplicate")
COUNTERS = (
    *("recalls", "deliberate", "deliberate_silent", "hooks", "hooks_silent", "chars", "full_chars"),
    *("delivered", "opened", "used", "reuses", "wanted_known", "wanted_in_top3", "disagreements"),
    *ACTIONS,
    *(f"{style}_{outcome}" for style in STYLES for outcome in ("shown", "reused")),
    *(f"{moment}_{outcome}" for moment in MOMENTS for outcome in ("shown", "reused")),
    *(f"{moment}_{voice}_{outcome}" for moment in SPEAKING_MOMENTS for voice in VOICES for outcome in OUTCOMES),
    *(f"{moment}_chars" for moment in SPEAKING_MOMENTS),
    *DIRECTIONS,
    *(f"within_{bound}_ms" for bound in LATENCY_BOUNDS),
)

_LARGE_COUNT = Integer().with_variant(BigInteger, "postgresql")
_HAS_TEXT = text("topic IS NOT NULL")

metadata = MetaData()

meta = Table(
    "meta",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("scopes", Text, nullable=False),
    Column("projects", Text),
    Column("notebook", Text),
    Column("created", Float, nullable=False),
    Column("expires", Float),
    Column("revoked", Float),
    Column("issued_by", Text),  # empty for a command on the server
    Column("minute_began", Float),  # the latest minute in which it was used
    Column("requests", Integer),  # how many it was granted in that minute
    Column("label", Text),
)

people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),  # the owner of their memories and tokens
    Column("key", Text, nullable=False, unique=True),  # the name, folded
    Column("created", Float, nullable=False),
    Column("is_admin", Boolean, nullable=False),
    Column("removed", Float),
    Column("removed_by", Text),
)

# Who a person is at the company's provider.
accounts = Table(
    "accounts",
    metadata,
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("person_id", Text, nullable=False, unique=True),
    Column("address", Text, nullable=False),
    Column("groups", Text, nullable=False),
    Column("refresh_token", Text),  # the provider's; of no use without the client secret, which is not stored
    Column("confirmed", Float, nullable=False),  # when the provider last vouched for it
    Column("checked", Float, nullable=False),  # when it was last asked to
    Column("has_lapsed", Boolean, nullable=False),
    Column("joined_by", Text),
)

# Who first had each verified address. A company may give a former colleague's to a new one.
addresses = Table(
    "addresses",
    metadata,
    Column("address", Text, primary_key=True),
    Column("person_id", Text, nullable=False),
)

group_rights = Table(
    "group_rights",
    metadata,
    Column("name", Text, primary_key=True),
    Column("scopes", Text, nullable=False),
    Column("projects", Text),  # NULL is all
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),  # of the cookie, or of the part that all its secrets share
    Column("kind", Text, nullable=False),  # browser, machine or app
    Column("person_id", Text, nullable=False),
    Column("token_id", Integer),  # that it stems from and ends with; NULL where it stems from the person's account
    Column("label", Text, nullable=False),
    Column("scopes", Text, nullable=False),  # the most that it may have
    Column("client_id", Text),
    Column("created", Float, nullable=False),
    Column("expires", Float, nullable=False),
    Column("request", Text),  # what an app's code is bound to
    Column("next_secret", Text),  # a digest of the one code or refresh token that may be exchanged now
    Column("last_exchange", Text),  # a digest of the one before, with its `attempt`
    Column("minute_began", Float),  # these two as in `tokens`
    Column("requests", Integer),
    Index("sign_ins_by_person", "person_id"),
)

access_tokens = Table(
    "access_tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("sign_in_id", Text, nullable=False),
    Column("scopes", Text, nullable=False),
    Column("number", Integer, nullable=False),  # counts up within its sign-in
    Column("expires", Float, nullable=False),
    Index("access_tokens_by_sign_in", "sign_in_id"),
)

# Machines that ran `teamrecall login`, until somebody answers. The two digests then go to `sign_ins`.
waiting_logins = Table(
    "waiting_logins",
    metadata,
    Column("user_code", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("next_secret", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("expires", Float, nullable=False),
)

oauth_clients = Table(
    "oauth_clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("details", Text, nullable=False),  # its metadata
    Column("at", Float, nullable=False),  # when it registered, or its document was fetched
    Column("is_approved", Boolean, nullable=False),  # by somebody, once
)

aliases = Table(
    "aliases",
    metadata,
    Column("axis", Text, primary_key=True),
    Column("old", Text, primary_key=True),
    Column("new", Text, nullable=False),
)

recalls = Table(
    "recalls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Float, nullable=False),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("work_unit", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("style", Text, nullable=False),
    Column("query", Text),
    Column("topic", Text),
    Column("hits", Text, nullable=False),
    Column("is_gap", Boolean, nullable=False),
    Column("verdict", Text),  # the account that was counted towards the top-3 rate
    Column("moment", Text, nullable=False, server_default=""),
    Column("offered", Text),  # those of `hits` that a hook only named, each with the marks of its relevant passages
    Column("paths", Text),  # that a deliberate recall preferred; kept as long as its query
    Column("dismissal", Text),  # shared by the gaps that somebody dismissed at once, for undoing that
    Index("recalls_by_session", "session", "at"),
    Index("recalls_by_gap", "is_gap", "at"),
    Index("recalls_with_text", "at", sqlite_where=_HAS_TEXT, postgresql_where=_HAS_TEXT),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("memory_id", Text, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("last", Float, nullable=False),
)

uses = Table(
    "uses",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("memory_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("recall_id", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("is_reuse", Boolean, nullable=False),
    Index("uses_by_recall", "recall_id"),
    Index("uses_by_time", "is_reuse", "at"),
    Index("uses_by_memory", "is_reuse", "memory_id", "at", "project", "private_to"),
)

drafts = Table(
    "drafts",
    metadata,
    Column("memory_id", Text, primary_key=True),  # of no memory, where the proposal was known already
    Column("at", Float, nullable=False),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("conversation", Text, nullable=False),  # a digest, as are the last three
    Column("is_by_person", Boolean, nullable=False),
    Column("quote", Text, nullable=False),
    Column("specifics", Text, nullable=False),
    Column("terms", Text, nullable=False),
    Index("drafts_by_owner", "private_to", "at"),
)
saves = Table(
    "saves",
    metadata,
    Column("memory_id", Text, primary_key=True),
    Column("at", Float, nullable=False),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("first_reuse", Float),
    Index("saves_by_realm", "project", "private_to", "at", "first_reuse"),
)

flags = Table(
    "flags",
    metadata,
    Column("memory_id", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("reason", Text),
    Column("replaced_by", Text),
)

disagreements = Table(
    "disagreements",
    metadata,
    Column("ours", Text, primary_key=True),
    Column("theirs", Text, primary_key=True),
    Column("at", Float, nullable=False),
    Column("sentences", Text, nullable=False),
)

questions = Table(
    "questions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("query", Text, nullable=False),
    Column("filters", Text, nullable=False),
    Column("memory_id", Text, nullable=False),
    Column("asked", Float, nullable=False),
    Column("in_top3", Boolean, nullable=False),
)

ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("counts", Text, nullable=False),
    Index("ix_ledger_at", "at"),
)

days = Table(
    "days",
    metadata,
    Column("start", Float, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("private_to", Text, primary_key=True),
    Column("phase", Text, primary_key=True),
    *(
        Column(name, _LARGE_COUNT if "chars" in name else Integer, nullable=False, server_default="0")
        for name in COUNTERS
    ),
    Index("days_by_account", "project", "private_to", "phase"),
)
weeks = Table(
    "weeks",
    metadata,
    Column("start", Float, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("private_to", Text, primary_key=True),
    Column("phase", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False, server_default="0") for name in COUNTERS),
)

receipts = Table(
    "receipts",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # a digest, as is `body`
    Column("at", Float, nullable=False),
    Column("body", Text, nullable=False),
    Column("reply", Text, nullable=False),
    Column("is_written", Boolean, nullable=False),
    Index("receipts_by_time", "at"),
)

dismissals = Table(
    "dismissals",
    metadata,
    Column("memory_id", Text, primary_key=True),
    Column("caller", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("at", Float, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("memory_id", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("author", Text),
    Column("project", Text, nullable=False),
    Column("private_to", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),  # the whole file, compressed with zlib
    Column("action", Text),  # `deleted` or `restored`, for a row that records that and no change of text
    Index("versions_by_memory", "memory_id", "id"),
    Index("versions_by_time", "at"),
)

uncommitted = Table(
    "uncommitted",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", LargeBinary, nullable=False),  # as the file system spells it
    Column("content", LargeBinary),
    Column("author", Text),
    Column("message", Text, nullable=False),
)

# The rest hold the store itself where replicas share it. In state.db they stay unused.

documents = Table(
    "documents",
    metadata,
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary),  # this and `version` are NULL once it is removed, so that replicas hear of that
    Column("version", Text),
    Column("modified", Float, nullable=False),
    Column("number", BigInteger, nullable=False),  # of its latest change
    Index("documents_by_number", "number"),
)

# One row. A sequence would commit out of order, and a reader of `number > seen` would skip changes.
counter = Table("counter", metadata, Column("number", BigInteger, nullable=False))

trash = Table(
    "trash",
    metadata,
    Column("deletion", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

vectors = Table(
    "vectors",
    metadata,
    Column("digest", Text, primary_key=True),  # of the embedded text
    Column("model", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
    Column("at", Float, nullable=False),
)

"""Tokens, aliases and the event log."""

from alembic import op

revision = "0001"
down_revision = None

REALM = "project TEXT NOT NULL, private_to TEXT NOT NULL"
COUNTERS = """
    recalls deliberate deliberate_silent hooks hooks_silent chars full_chars
    delivered opened used reuses wanted_known wanted_in_top3 disagreements created appended duplicate
    hint_shown hint_reused instruct_shown instruct_reused inject_shown inject_reused
    own horizontal vertical diagonal unknown
    within_5_ms within_10_ms within_20_ms within_50_ms within_100_ms
    within_200_ms within_500_ms within_1000_ms within_2000_ms within_5000_ms
"""
SCHEMA = f"""
CREATE TABLE meta (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE tokens (
    id INTEGER NOT NULL PRIMARY KEY, digest TEXT NOT NULL, owner TEXT NOT NULL, scopes TEXT NOT NULL, projects TEXT,
    notebook TEXT, created FLOAT NOT NULL, expires FLOAT, revoked FLOAT, UNIQUE (digest)
);
CREATE TABLE aliases (axis TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL, PRIMARY KEY (axis, old));
CREATE TABLE recalls (
    id TEXT NOT NULL PRIMARY KEY, at FLOAT NOT NULL, {REALM}, phase TEXT NOT NULL, work_unit TEXT NOT NULL,
    caller TEXT NOT NULL, session TEXT NOT NULL, origin TEXT NOT NULL, style TEXT NOT NULL,
    "query" TEXT, topic TEXT, hits TEXT NOT NULL, is_gap BOOLEAN NOT NULL, verdict TEXT
);
CREATE INDEX recalls_by_session ON recalls (session, at);
CREATE INDEX recalls_by_gap ON recalls (is_gap, at);
CREATE INDEX recalls_with_text ON recalls (at) WHERE topic IS NOT NULL;
CREATE TABLE deliveries (memory_id TEXT NOT NULL PRIMARY KEY, count INTEGER NOT NULL, last FLOAT NOT NULL);
CREATE TABLE uses (
    id INTEGER NOT NULL PRIMARY KEY, at FLOAT NOT NULL, {REALM}, memory_id TEXT NOT NULL, kind TEXT NOT NULL,
    recall_id TEXT NOT NULL, caller TEXT NOT NULL, is_reuse BOOLEAN NOT NULL
);
CREATE INDEX uses_by_recall ON uses (recall_id);
CREATE INDEX uses_by_memory ON uses (is_reuse, memory_id, at, project, private_to);
CREATE TABLE saves (
    memory_id TEXT NOT NULL PRIMARY KEY, at FLOAT NOT NULL, {REALM}, session TEXT NOT NULL, first_reuse FLOAT
);
CREATE INDEX saves_by_realm ON saves (project, private_to, at, first_reuse);
CREATE TABLE flags (memory_id TEXT NOT NULL PRIMARY KEY, version TEXT NOT NULL, at FLOAT NOT NULL);
CREATE TABLE disagreements (
    ours TEXT NOT NULL, theirs TEXT NOT NULL, at FLOAT NOT NULL, sentences TEXT NOT NULL, PRIMARY KEY (ours, theirs)
);
CREATE TABLE questions (
    id INTEGER NOT NULL PRIMARY KEY, {REALM}, "query" TEXT NOT NULL, filters TEXT NOT NULL, memory_id TEXT NOT NULL,
    asked FLOAT NOT NULL, in_top3 BOOLEAN NOT NULL
);
CREATE TABLE ledger (
    id INTEGER NOT NULL PRIMARY KEY, at FLOAT NOT NULL, {REALM}, phase TEXT NOT NULL, counts TEXT NOT NULL
);
CREATE INDEX ix_ledger_at ON ledger (at);
CREATE TABLE days (
    start FLOAT NOT NULL, {REALM}, phase TEXT NOT NULL,
    {", ".join(f"{name} INTEGER NOT NULL DEFAULT '0'" for name in COUNTERS.split())},
    PRIMARY KEY (start, project, private_to, phase)
);
CREATE INDEX days_by_account ON days (project, private_to, phase)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";"):
        op.execute(statement)

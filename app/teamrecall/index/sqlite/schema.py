"""The tables of index.db. All of it is derived, so a change here needs a new VERSION and no migration."""

import json
import secrets
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection

from teamrecall.clock import from_seconds
from teamrecall.database import execute, fetch_value
from teamrecall.language import terms
from teamrecall.language.markdown.lineage import Lineage
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import AXES, Place
from teamrecall.memory.ties import Ties

VERSION = f"10 {terms.VERSION}"
SEPARATOR = "\x1f"
COMMIT_TYPE = "commit"  # in the column `type`, for a commit's lesson
IN_LIST = "IN (SELECT value FROM json_each(?))"
_TOKENIZER = "ascii tokenchars '" + terms.JOINERS.replace("'", "''") + "'"

TABLES = f"""
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, version TEXT NOT NULL, problems TEXT) WITHOUT ROWID;
CREATE INDEX files_with_problems ON files (path) WHERE problems IS NOT NULL;
CREATE TABLE memories (
    key INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, id TEXT NOT NULL, written_id TEXT,
    place TEXT NOT NULL, type TEXT NOT NULL,
    created INTEGER NOT NULL, updated INTEGER NOT NULL, expires INTEGER NOT NULL,
    japanese INTEGER NOT NULL, latest TEXT NOT NULL, metadata TEXT NOT NULL
);
CREATE INDEX memories_for_catalog ON memories (place, type, japanese, created, updated, expires);
CREATE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_written_id ON memories (written_id);
CREATE INDEX memories_by_latest ON memories (latest);
CREATE TABLE labels (kind TEXT, value TEXT, memory INTEGER, PRIMARY KEY (kind, value, memory)) WITHOUT ROWID;
CREATE INDEX labels_by_memory ON labels (memory);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, memory INTEGER NOT NULL, position INTEGER NOT NULL,
    length INTEGER NOT NULL, embedded INTEGER NOT NULL, digest TEXT NOT NULL,
    part TEXT NOT NULL, section INTEGER NOT NULL, day TEXT, author TEXT NOT NULL, lead TEXT NOT NULL,
    label_terms TEXT NOT NULL, terms TEXT NOT NULL, text TEXT NOT NULL, blocks TEXT NOT NULL
);
CREATE INDEX chunks_by_memory ON chunks (memory, length);
CREATE INDEX chunks_in_order ON chunks (memory, section, position, part);
CREATE INDEX chunks_by_digest ON chunks (digest);
CREATE INDEX chunks_to_embed ON chunks (id) WHERE NOT embedded;
CREATE VIRTUAL TABLE words USING fts5 (terms, content=chunks, content_rowid=id, columnsize=0, tokenize="{_TOKENIZER}");
CREATE VIRTUAL TABLE occurrences USING fts5vocab (words, instance);
CREATE TABLE look_alikes (
    ours TEXT PRIMARY KEY, theirs TEXT NOT NULL, versions TEXT NOT NULL, sentences TEXT
) WITHOUT ROWID;
CREATE INDEX look_alikes_by_theirs ON look_alikes (theirs);
CREATE TABLE changes (number INTEGER PRIMARY KEY AUTOINCREMENT, memory INTEGER NOT NULL UNIQUE)
"""


def create(connection: Connection) -> None:
    for statement in TABLES.split(";"):
        execute(connection, statement)
    set_meta(connection, "version", VERSION)
    start_epoch(connection)


def start_epoch(connection: Connection) -> None:
    """Tells every process's catalog to load everything anew."""
    set_meta(connection, "epoch", secrets.token_hex(8))


def listed(values: Iterable[Any]) -> str:
    """The parameter for IN_LIST."""
    return json.dumps(list(values))


def get_meta(connection: Connection, name: str) -> str:
    return fetch_value(connection, "SELECT value FROM meta WHERE name = ?", name) or ""


def set_meta(connection: Connection, name: str, value: str) -> None:
    execute(connection, "INSERT OR REPLACE INTO meta VALUES (?, ?)", name, value)


def note_changes(connection: Connection, keys: Iterable[int]) -> None:
    """Tells every process's catalog to reload these memories."""
    for key in set(keys):
        execute(connection, "INSERT OR REPLACE INTO changes (memory) VALUES (?)", key)


def in_project(place: Place, keys: Iterable[str]) -> list[str]:
    """A note's references reach only its own project."""
    return [f"{place.keys.project}{SEPARATOR}{key}" for key in keys]


def place_column(place: Place) -> str:
    return SEPARATOR.join([*place.keys, "private" if place.private else ""])


def metadata_column(metadata: Metadata) -> str:
    moments = [
        moment and moment.timestamp()
        for moment in (metadata.created, metadata.updated, metadata.verified, metadata.expires)
    ]
    place = [*(getattr(metadata.place, axis) for axis in AXES), metadata.place.private]
    facts = [
        metadata.title,
        metadata.summary,
        metadata.tags,
        metadata.type,
        metadata.supersedes,
        metadata.version,
        metadata.size,
        metadata.appends,
        place,
        moments,
        metadata.lineage,
        metadata.ties,
        metadata.kind,
        metadata.origin,
        metadata.text_version,
    ]
    return json.dumps(facts, ensure_ascii=False)


@lru_cache(10_000)  # the same memories come up again and again
def metadata_from(memory_id: str, path: str, column: str) -> Metadata:
    title, summary, tags, memory_type, supersedes, version, size, appends, *rest = json.loads(column)
    place, moments, lineage, ties, kind, origin, text_version = rest
    created, updated, verified, expires = moments
    return Metadata(
        id=memory_id,
        path=path,
        title=title,
        summary=summary,
        tags=tags,
        type=memory_type,
        place=Place(*place),
        created=from_seconds(created),
        updated=from_seconds(updated),
        verified=None if verified is None else from_seconds(verified),
        expires=None if expires is None else from_seconds(expires),
        supersedes=supersedes,
        version=version,
        text_version=text_version,
        size=size,
        appends=appends,
        lineage=Lineage(*lineage),
        ties=Ties(*ties),
        kind=kind,
        origin=origin,
    )

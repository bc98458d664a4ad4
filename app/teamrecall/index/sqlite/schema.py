"""The tables of index.db. All of it is derived, so a change here needs a new VERSION and no migration."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection

from teamrecall.language import terms
from teamrecall.language.markdown.lineage import Lineage
from teamrecall.memory.model import Metadata, Ties
from teamrecall.memory.place import AXES, Place
from teamrecall.runtime.clock import from_seconds
from teamrecall.runtime.database import execute, fetch_value

VERSION = f"12 {terms.VERSION}"
SEPARATOR = "\x1f"
COMMIT_TYPE = "commit"  # in the column `type`, for a commit's lesson
IN_LIST = "IN (SELECT value FROM json_each(?))"
_STORED_FIELDS = [each.name for each in fields(Metadata) if each.name not in ("id", "path")]
_MOMENTS = ("created", "updated", "verified", "expires")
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
    """A JSON object with the names of Metadata's fields. The id and the path have columns of their own."""
    facts = {name: getattr(metadata, name) for name in _STORED_FIELDS}
    facts |= {name: facts[name] and facts[name].timestamp() for name in _MOMENTS}
    facts["place"] = {name: getattr(metadata.place, name) for name in (*AXES, "private")}
    facts["lineage"] = {name: value for name, value in metadata.lineage._asdict().items() if value}
    facts["ties"] = metadata.ties._asdict()
    return json.dumps(facts, ensure_ascii=False, separators=(",", ":"))


@lru_cache(10_000)  # the same memories come up again and again
def metadata_from(memory_id: str, path: str, column: str) -> Metadata:
    facts = json.loads(column)
    facts |= {name: from_seconds(facts[name]) for name in _MOMENTS if facts[name] is not None}
    facts |= {"place": Place(**facts["place"]), "lineage": Lineage(**facts["lineage"]), "ties": Ties(**facts["ties"])}
    return Metadata(id=memory_id, path=path, **facts)

"""Puts files into the index and takes them out. The caller owns the transaction."""

import json
import re
from typing import Any

from sqlalchemy import Connection

from teamrecall.index.chunks import Chunk, ParsedFile, Part
from teamrecall.index.sqlite import vectors
from teamrecall.index.sqlite.schema import (
    COMMIT_TYPE,
    IN_LIST,
    in_project,
    listed,
    metadata_column,
    note_changes,
    place_column,
    set_meta,
)
from teamrecall.language.scripts import fold, is_japanese
from teamrecall.memory.model import Memory, derived_id, digest
from teamrecall.memory.place import Place
from teamrecall.memory.sections import comparable
from teamrecall.runtime.database import execute, fetch, fetch_value
from teamrecall_shared.messages import stored
from teamrecall_shared.text import iso

_NEVER = 2**62


def text_digest(place: Place, text: str) -> str:
    """Equal for the same text in the same place."""
    return digest(place_column(place) + comparable(text))


def link_key(name: str) -> str:
    """[[folder/Name.md]] and (../Name.md) mean Name."""
    return re.sub(r"\.(?:mdx?|mdc|markdown)$", "", fold(name).rpartition("/")[2])


def restamp(connection: Connection, parsed: ParsedFile) -> None:
    execute(connection, "UPDATE files SET stamp = ? WHERE path = ?", parsed.stamp, parsed.path)


def put(connection: Connection, parsed: ParsedFile) -> None:
    memory = parsed.memory
    if memory is None:
        remove(connection, parsed.path)
    problems = json.dumps([(line, stored(message)) for line, message in parsed.problems]) if parsed.problems else None
    row = (parsed.path, parsed.stamp, parsed.version, problems)
    execute(connection, "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", *row)
    if memory is None:
        return
    key, id_before = _held_at(connection, memory.path)
    is_new = key is None
    if not is_new:
        _forget_look_alikes(connection, key)
    key = execute(
        connection,
        "INSERT OR REPLACE INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        key,
        memory.path,
        memory.id,
        memory.written_id,
        place_column(memory.place),
        COMMIT_TYPE if memory.kind == "commit" else memory.type or "",
        int(memory.created.timestamp()),
        int(memory.updated.timestamp()),
        int(memory.expires.timestamp()) if memory.expires else _NEVER,
        is_japanese(memory.title + memory.body[:4000]),
        text_digest(memory.place, parsed.parts[memory.appends].section.text),
        metadata_column(memory),
    ).lastrowid
    _settle_id(connection, memory.id)
    if not is_new and id_before != memory.written_id:
        _settle_id(connection, id_before)
    _put_labels(connection, key, memory)
    _put_chunks(connection, key, parsed.parts, parsed.label_terms)
    _put_label_terms(connection, key, parsed.label_terms)
    note_changes(connection, [key])


def remove(connection: Connection, path: str) -> None:
    execute(connection, "DELETE FROM files WHERE path = ?", path)
    key, written_id = _held_at(connection, path)
    if key is not None:
        _forget_look_alikes(connection, key)
        execute(connection, "DELETE FROM memories WHERE key = ?", key)
        execute(connection, "DELETE FROM labels WHERE memory = ?", key)
        _put_chunks(connection, key, [], "")
        _settle_id(connection, written_id)
        note_changes(connection, [key])


def _forget_look_alikes(connection: Connection, key: int) -> None:
    """They quote it as it was. It is compared anew."""
    its_id = "(SELECT id FROM memories WHERE key = ?1)"
    execute(connection, f"DELETE FROM look_alikes WHERE ours = {its_id} OR theirs = {its_id}", key)


def put_look_alike(connection: Connection, row: tuple[str, str, str, str | None]) -> None:
    execute(connection, "INSERT OR REPLACE INTO look_alikes VALUES (?, ?, ?, ?)", *row)


def forget_deleted(connection: Connection) -> None:
    execute(connection, "INSERT INTO words (words) VALUES ('optimize')")


def forget_stamps(connection: Connection) -> None:
    """Makes the next sync read every file again."""
    execute(connection, "UPDATE files SET stamp = '', version = ''")


def start_rebuild(connection: Connection) -> None:
    """The old rows keep answering until each is replaced."""
    forget_stamps(connection)
    execute(connection, "UPDATE chunks SET embedded = 0, part = ''")
    execute(connection, "INSERT INTO words (words) VALUES ('rebuild')")
    set_meta(connection, "rebuilding", "yes")


def merge_word_segments(connection: Connection, pages: int) -> bool:
    """One step of FTS5's `merge` command. False once nothing was left to merge."""
    before = fetch_value(connection, "SELECT total_changes()")
    execute(connection, "INSERT INTO words (words, rank) VALUES ('merge', ?)", pages)
    return bool(fetch_value(connection, "SELECT total_changes()") - before >= 2)


def _held_at(connection: Connection, path: str) -> tuple[Any, str | None]:
    """The key and the written id of the memory that is indexed at a path; both None where there is none."""
    rows = fetch(connection, "SELECT key, written_id FROM memories WHERE path = ?", path)
    return rows[0] if rows else (None, None)


def _settle_id(connection: Connection, claimed: str | None) -> None:
    """Among files that share an id, the first path keeps it and the others get derived ones.

    A written id goes before a derived one, which a new file gets at the path that another was moved from.
    A private copy never takes a team memory's id.
    """
    copies = fetch(
        connection,
        "SELECT key, path, id FROM memories WHERE written_id = ?1 OR id = ?1"
        " ORDER BY written_id IS NOT ?1, place LIKE '%private', path",
        claimed,
    )
    for number, (key, path, held) in enumerate(copies):
        settled = derived_id(path) if number else claimed
        while number and fetch(connection, "SELECT 1 FROM memories WHERE written_id = ?", settled):
            settled = derived_id(f"{path} {settled}")
        if settled != held:
            execute(connection, "UPDATE memories SET id = ? WHERE key = ?", settled, key)


def _put_labels(connection: Connection, key: int, memory: Memory) -> None:
    settlements = memory.ties.settlements
    labels = {
        *(("tag", fold(tag)) for tag in memory.tags),
        *(("name", fold(name)) for name in memory.names),
        *(("link", fold(link)) for link in memory.links),
        *(("link", link_key(link)) for link in memory.links),
        *(("supersedes", older) for older in memory.supersedes),
        *(("settlement", each.id) for each in settlements),
        *(("corrects", each.other_id) for each in settlements if each.verdict == "corrects"),
        *(("settled_at", iso(each.at)) for each in settlements if each.at and each.verdict != "both_hold"),
        *(("path", path) for path in memory.ties.paths),
    }
    for kind in ("keys", "replaces", "replaced_by", "amends"):
        labels |= {(kind, value) for value in in_project(memory.place, getattr(memory.lineage, kind))}
    labels |= {("project_path", value) for value in in_project(memory.place, memory.ties.paths)}
    if memory.ties.states_rule or memory.ties.everywhere is not None:
        labels.add(("rule", memory.place.keys.project))
    if memory.ties.everywhere and not memory.place.private:
        labels.add(("everywhere", ""))
    if memory.ties.learned:
        labels.add(("learned", memory.ties.learned))
    if memory.source:
        labels |= {("source", memory.source), ("imported", "")}
    execute(connection, "DELETE FROM labels WHERE memory = ?", key)
    for kind, value in labels:
        execute(connection, "INSERT INTO labels VALUES (?, ?, ?)", kind, value, key)


def _put_chunks(connection: Connection, key: int, parts: list[Part], label_terms: str) -> None:
    """A section that has not changed keeps its rows. New rows come first, to take over the old ones' vectors."""
    held = dict(fetch(connection, "SELECT DISTINCT part, section FROM chunks WHERE memory = ?", key))
    for part in parts:
        section = held.pop(part.key, None)
        if section is None:
            for position, chunk in enumerate(part.chunks):
                day = part.section.day and str(part.section.day)
                whereabouts = (key, part.key, part.number, position, day, part.section.author)
                is_first = part.number == position == 0
                _insert_chunk(connection, whereabouts, chunk, _unsaid(label_terms, chunk.terms) if is_first else "")
        elif section != part.number:
            execute(
                connection, "UPDATE chunks SET section = ? WHERE memory = ? AND part = ?", part.number, key, part.key
            )
    if held:
        query = f"SELECT id, terms FROM chunks WHERE memory = ? AND part {IN_LIST}"
        for chunk_id, terms in fetch(connection, query, key, listed(held)):
            _delete_chunk(connection, chunk_id, terms)


def _unsaid(label_terms: str, own_terms: str) -> str:
    said = set(own_terms.split())
    return " ".join(term for term in label_terms.split() if term not in said)


def _put_label_terms(connection: Connection, key: int, label_terms: str) -> None:
    """They are part of the first chunk's terms. Catalogs never read a chunk twice, so a change makes it a new row."""
    query = (
        "SELECT id, label_terms, terms, text, lead, blocks, part, day, author FROM chunks"
        " WHERE memory = ? AND section = 0 AND position = 0"
    )
    [(chunk_id, held, terms, text, lead, blocks, part, day, author)] = fetch(connection, query, key)
    own_terms = terms.removesuffix(held).rstrip()
    wanted = _unsaid(label_terms, own_terms)
    if wanted != held:
        _insert_chunk(connection, (key, part, 0, 0, day, author), Chunk(text, lead, own_terms, blocks), wanted)
        _delete_chunk(connection, chunk_id, terms)


def _insert_chunk(connection: Connection, whereabouts: tuple[object, ...], chunk: Chunk, label_terms: str) -> None:
    """A text that was embedded anywhere keeps its vector."""
    terms, text_key = f"{chunk.terms} {label_terms}".strip(), digest(chunk.embedded)
    chunk_id = execute(
        connection,
        "INSERT INTO chunks (memory, part, section, position, day, author, length, digest, lead, label_terms, terms,"
        " text, blocks, embedded) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        *whereabouts,
        len(terms.split()),
        text_key,
        chunk.lead,
        label_terms,
        terms,
        chunk.text,
        chunk.stored_blocks,
    ).lastrowid
    execute(connection, "INSERT INTO words (rowid, terms) VALUES (?, ?)", chunk_id, terms)
    twin = fetch_value(connection, "SELECT id FROM chunks WHERE digest = ? AND embedded LIMIT 1", text_key)
    if twin and (vector := vectors.get(connection, twin)):
        vectors.put(connection, chunk_id, vector)


def _delete_chunk(connection: Connection, chunk_id: int, terms: str) -> None:
    execute(connection, "INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)", chunk_id, terms)
    execute(connection, "DELETE FROM chunks WHERE id = ?", chunk_id)
    if vectors.dimensions(connection):
        vectors.remove(connection, chunk_id)

"""The memory file: bytes to a Memory, and changes back to bytes."""

import re
from collections.abc import Callable
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any

from teamrecall.errors import Invalid
from teamrecall.fields import MOST_PATHS
from teamrecall.language.decoding import decode
from teamrecall.language.globs import globs_in
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.language.markdown.blocks import blocks
from teamrecall.language.markdown.disarming import without_our_facts
from teamrecall.language.markdown.lineage import Lineage
from teamrecall.language.paths import cited_paths
from teamrecall.memory import header
from teamrecall.memory.describing import Description
from teamrecall.memory.header import flatten
from teamrecall.memory.kinds import kind_of
from teamrecall.memory.model import (
    COMMIT,
    FINGERPRINT,
    FINGERPRINTS,
    LEARNED,
    LOADED_BY,
    MAY_CHANGE,
    MOST_QUESTIONS,
    RULE_ORDER,
    TYPES,
    Memory,
    Problem,
    Ties,
    derived_id,
    digest,
)
from teamrecall.memory.place import AXES, Place
from teamrecall.memory.sections import sections
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS, records_in
from teamrecall.runtime.clock import Clock
from teamrecall_shared.messages import Message
from teamrecall_shared.text import iso

KEYS = ("id", "title", "summary", "tags", "type", *AXES, "created", "updated", "verified", "expires", "supersedes")

_CITING_CHARACTERS = 20_000  # at each end of a body
_LATEST = 12  # sections that a derived title may come from
# Apart, each starts with a fixed character, and is found many times faster.
_MAY_LINK_OR_TAG = [re.compile(each) for each in (r"\[\[", r"\.(?:md|MD|markdown)", r"#(?<![\w#/&]#)[^\W\d_]")]
_UNCLOSED = re.compile(r"\s*+---[ \t]*+\n\w++:")
_CRLF = re.compile(rb"\r\x00?\n")  # UTF-16 has a zero byte between the two
_NOT_PRIVATE = Message(
    "private_mark_in_team_folder",
    "it is marked private, but lies among the team's memories; move it to _private/, or drop the mark",
)
_DOUBTFUL = Message(
    "encoding_unclear", "the encoding of this file is unclear, so some characters may be misread; save it as UTF-8"
)


def _is_left_behind(title: str, summary: str, body: str) -> bool:
    """Whether both were cut from an opening sentence that somebody has since edited by hand."""
    if not title or not summary.startswith(title[:8]) or title.rstrip("…") in body:
        return False
    return (
        title == headline(summary)
        and title != headline(body)
        and not any(title == headline(part.text) for part in sections(body)[-_LATEST:])
        and SequenceMatcher(None, summary, summary_of(body), autojunk=False).ratio() >= 0.6
    )


def names_in(value: Any) -> list[str]:
    """Tags or ids, from a list or from one line such as `a, b` or `#a #b`."""
    if isinstance(value, str):
        value = re.split(r"[,，、;]|\s(?=#)", value.strip("[]"))
    return list(dict.fromkeys(filter(None, (name.lstrip("#") for name in flatten(value)))))


def describe(head: header.Header, document: header.Document, opening: str, origin: str, clock: Clock) -> Description:
    keys = {header.key_of(key): value for key, value in head.values.items()}
    blank_lines = len(document.body) - len(document.body.lstrip("\n"))
    first_line = document.first_line + document.header.count("\n") + 1 if document.header else 1
    unread = document.body.lstrip().partition("\n\n")[0] if _is_unclosed(document) else head.unread
    return Description(keys, head.lines, unread, opening, first_line + blank_lines, origin, clock)


def _is_unclosed(document: header.Document) -> bool:
    return not document.header and bool(_UNCLOSED.match(document.body))


def _read_header(document: header.Document) -> header.Header:
    if len(document.header) > header.LARGEST_HEADER:
        problem = Problem(
            1,
            Message(
                "frontmatter_not_read",
                "frontmatter over {limit:,} characters is not read; shorten it",
                limit=header.LARGEST_HEADER,
            ),
        )
        return header.Header({}, {}, [problem], document.header)
    if _is_unclosed(document):
        problem = Problem(
            1,
            Message(
                "frontmatter_not_closed",
                "the frontmatter is never closed, so it counts as text; end it with a `---` line",
            ),
        )
        return header.Header({}, {}, [problem], "")
    return header.read(document)


def _origin(values: dict[str, Any], path: str) -> str:
    source = values.get("imported_from") or values.get("source")
    return source if "import_state" in values and isinstance(source, str) else path


def parse(content: bytes, path: str, clock: Clock, undated: Callable[[], datetime]) -> Memory:
    """Reads as much as the person meant, and lists the rest as problems. `undated` dates a file that has no date."""
    decoded = decode(content)
    document = header.split(decoded.text)
    head = _read_header(document)
    body = document.body.strip("\n").rstrip()
    parts = sections(body)
    note = describe(head, document, parts[0].text, _origin(head.values, path), clock)
    filed = Place.of_path(path)
    axes = {axis: ", ".join(flatten(note.keys.get(axis))) or value for axis, value in filed.axes().items()}
    if filed.private:
        axes["owner"] = filed.owner

    stated_created, stated_updated = note.dates()
    updated = stated_updated or stated_created or undated()
    created = stated_created or updated
    implied: dict[str, Any] = {}
    if not note.keys.get("created"):
        implied["created"] = created
    if not note.keys.get("updated") and (updated != created or not (stated_created or implied)):
        implied["updated"] = updated
    title, summary = note.title, note.text("summary", "description")
    if _is_left_behind(title, summary, body):
        title, summary = headline(body), summary_of(parts[-1].text)
        implied |= {"title": title, "summary": summary}

    marked = [block for part in parts if _may_link_or_tag(part.text) for block in blocks(part.text)]
    tags = (names_in(note.keys.get("tags")) or names_in(note.listed_tags)) + [
        tag for block in marked for tag in block.tags
    ]
    written_id = ", ".join(flatten(note.keys.get("id"))) or None
    verified, expires = note.moment("verified"), note.moment("expires")
    filed_name = path.rpartition("/")[2]  # the store's own folders are axes, and say nothing about its kind
    kind = kind_of(note.origin if note.origin != path else filed_name, title, note.status, note.type, body)
    return Memory(
        id=written_id or derived_id(path),
        written_id=written_id,
        implied=implied,
        path=path,
        origin=note.origin,
        title=without_our_facts(note.with_status(title)),
        summary=without_our_facts(summary or summary_of(parts[-1].text)),
        tags=list(dict.fromkeys(tags)),
        links=list(dict.fromkeys(link for block in marked for link in block.links)),
        type=note.type,
        kind=kind,
        place=Place.of(axes, filed.private),
        created=created,
        updated=updated,
        verified=verified,
        expires=expires,
        supersedes=names_in(note.keys.get("supersedes")),
        lineage=Lineage() if kind == "commit" else note.lineage,  # a message's "Supersedes …" is about code
        ties=_ties(note.keys, "" if kind == "commit" else body),
        version=digest(content),
        text_version=digest(f"{title}\n{summary}\n{verified}\n{body}"),
        size=len(body),
        appends=len(parts) - 1,
        body=body,
        content=content,
        other_keys={key: value for key, value in head.values.items() if header.key_of(key) not in KEYS},
        problems=head.problems + note.problems + _other_problems(note, decoded.is_doubtful, filed.private),
        unread_header=head.unread,
    )


def _may_link_or_tag(text: str) -> bool:
    return any(pattern.search(text) for pattern in _MAY_LINK_OR_TAG)


def _fingerprints(value: Any) -> dict[str, str]:
    pairs = list(value.items())[:MOST_PATHS] if isinstance(value, dict) else []
    return {str(path): str(text) for path, text in pairs if re.fullmatch(FINGERPRINT, str(text))}


def _ties(keys: dict[str, Any], body: str) -> Ties:
    commit = "".join(flatten(keys.get("commit")))
    ends = body if len(body) < 2 * _CITING_CHARACTERS else f"{body[:_CITING_CHARACTERS]} {body[-_CITING_CHARACTERS:]}"
    applies_to, order = globs_in(flatten(keys.get("applies_to"))), "".join(flatten(keys.get(RULE_ORDER)))
    return Ties(
        questions=flatten(keys.get("questions"))[:MOST_QUESTIONS],
        commit=commit if re.fullmatch(COMMIT, commit) else None,
        paths=list(dict.fromkeys(flatten(keys.get("paths")) + cited_paths(ends)))[:MOST_PATHS],
        fingerprints=_fingerprints(keys.get(FINGERPRINTS)),
        may_change=flatten(keys.get(MAY_CHANGE)),
        settlement_lines=flatten(keys.get(SETTLEMENTS)),
        verdict_records=records_in(keys.get(VERDICTS)),
        pinned=header.is_true(keys.get("pinned")),
        applies_to=applies_to,
        states_rule=bool(applies_to or flatten(keys.get("pinned"))),
        everywhere=header.is_true(keys["everywhere"]) if flatten(keys.get("everywhere")) else None,
        rule_order=int(order) if re.fullmatch("[0-9]{1,9}", order) else 0,
        loaded_by=flatten(keys.get(LOADED_BY)),
        learned="".join(flatten(keys.get(LEARNED)))[:20],
    )


def _other_problems(note: Description, is_doubtful: bool, is_private: bool) -> list[Problem]:
    problems = []
    if is_doubtful:
        problems.append(Problem(1, _DOUBTFUL))
    kind = ", ".join(flatten(note.keys.get("type"))).casefold()
    if kind and kind not in TYPES:
        problems.append(
            Problem(
                note.key_lines["type"],
                Message(
                    "type_unknown", "type: {kind!r} is none of {types}; choose one", kind=kind, types=", ".join(TYPES)
                ),
            )
        )
    if note.is_marked_private and not is_private:
        problems.append(Problem(1, _NOT_PRIVATE))
    return problems


def rewrite(content: bytes, changes: dict[str, Any], body: str | None = None) -> bytes:
    """The file with these keys set (None or [] removes one), as UTF-8 with its own line ends. b"" starts a new file."""
    decoded = decode(content)
    if decoded.is_doubtful:
        raise Invalid(
            Message(
                "edit_would_destroy_encoding",
                "this file may be in another encoding, which a change would destroy; save it as UTF-8 first",
            )
        )
    document = header.split(decoded.text)
    plain = {key: iso(value) if isinstance(value, datetime) else value or None for key, value in changes.items()}
    edited = header.edit(document.header, plain)
    if len(edited) > header.LARGEST_HEADER:
        raise Invalid(
            Message(
                "frontmatter_too_large",
                "the frontmatter would be over {limit:,} characters; shorten it",
                limit=header.LARGEST_HEADER,
            )
        )
    text = f"---\n{edited}---\n{document.body if body is None else body + chr(10)}"
    return (text.replace("\n", "\r\n") if _CRLF.search(content[:2000]) else text).encode()

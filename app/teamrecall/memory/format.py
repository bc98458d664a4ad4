"""The memory file: bytes to a Memory, and changes back to bytes."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Any

from teamrecall.clock import Clock
from teamrecall.errors import Invalid
from teamrecall.language.decoding import decode
from teamrecall.language.sentences import pieces, shorten
from teamrecall.memory import header
from teamrecall.memory.model import TYPES, Memory, Problem, derived_id, digest
from teamrecall.memory.place import AXES, Place
from teamrecall.memory.sections import headline, sections
from teamrecall_shared.text import iso

KEYS = ("id", "title", "summary", "tags", "type", *AXES, "created", "updated", "verified", "expires", "supersedes")
SUMMARY_WEIGHT = 240

_DOUBTFUL = "the encoding of this file is unclear, so some characters may be misread; save it as UTF-8"


def summary_of(text: str) -> str:
    """The summary that a text gets when nobody gave one: its first sentence."""
    return shorten(next((piece.text for piece in pieces(text[:4000]) if piece.kind == "prose"), ""), SUMMARY_WEIGHT)


def _is_left_behind(title: str, summary: str, body: str) -> bool:
    """Whether both were cut from an opening sentence that somebody has since edited by hand."""
    if not title or not summary.startswith(title[:8]) or title.rstrip("…") in " ".join(body.split()):
        return False
    return (
        title == headline(summary) and SequenceMatcher(None, summary, summary_of(body), autojunk=False).ratio() >= 0.6
    )


def flatten(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in flatten(item)]
    text = " ".join(str(value or "").split())
    return [text] if text else []


def _names(value: Any) -> list[str]:
    if isinstance(value, str):
        value = re.split(r"[,，、;]|\s+(?=#)", value.strip("[]"))
    return list(dict.fromkeys(filter(None, (name.lstrip("#") for name in flatten(value)))))


def parse(content: bytes, path: str, clock: Clock, undated: Callable[[], datetime]) -> Memory:
    """Reads as much as the person meant, and lists the rest as problems. `undated` dates a file that has no date."""
    decoded = decode(content)
    document = header.split(decoded.text)
    if len(document.header) > header.LARGEST_HEADER:
        problem = Problem(1, f"frontmatter over {header.LARGEST_HEADER:,} characters is not read; shorten it")
        head = header.Header({}, {}, [problem], document.header)
    else:
        head = header.read(document)
    values = {header.key_of(key): value for key, value in head.values.items()}
    problems = list(head.problems)
    if decoded.is_doubtful:
        problems.append(Problem(1, _DOUBTFUL))
    if not document.header and re.match(r"\s*---[ \t]*\n\w+:", document.body):
        problems.append(Problem(1, "the frontmatter is never closed, so it counts as text; end it with a `---` line"))

    def text(key: str) -> str:
        return ", ".join(flatten(values.get(key)))

    def moment(key: str) -> datetime | None:
        try:
            return clock.read(text(key), end_of_day=key == "expires") if text(key) else None
        except ValueError as error:
            problems.append(Problem(head.lines[key], f"{key}: {error}"))
            return None

    kind = text("type").casefold()
    if kind and kind not in TYPES:
        problems.append(Problem(head.lines["type"], f"type: {kind!r} is none of {', '.join(TYPES)}; choose one"))
    filed = Place.of_path(path)
    axes = {axis: text(axis) or value for axis, value in filed.axes().items()}
    if filed.private:
        axes["owner"] = filed.owner
    body = document.body.strip("\n").rstrip()
    parts = sections(body)
    created, updated = moment("created"), moment("updated")
    changed = updated or created or undated()
    implied: dict[str, Any] = {}
    if not text("created"):
        implied["created"] = changed
    elif not (created or updated):
        implied["updated"] = changed
    title, summary = text("title"), text("summary")
    if _is_left_behind(title, summary, body):
        title, summary = headline(body), summary_of(parts[-1].text)
        implied |= {"title": title, "summary": summary}
    return Memory(
        id=text("id") or derived_id(path),
        written_id=text("id") or None,
        implied=implied,
        path=path,
        title=title or headline(body) or unicodedata.normalize("NFC", PurePosixPath(path).stem),
        summary=summary or summary_of(parts[-1].text),
        tags=_names(values.get("tags")),
        type=kind if kind in TYPES else None,
        place=Place.of(axes, filed.private),
        created=created or changed,
        updated=changed,
        verified=moment("verified"),
        expires=moment("expires"),
        supersedes=_names(values.get("supersedes")),
        version=digest(content),
        size=len(body),
        appends=len(parts) - 1,
        body=body,
        content=content,
        other_keys={key: value for key, value in head.values.items() if header.key_of(key) not in KEYS},
        problems=problems,
        unread_header=head.unread,
    )


def rewrite(content: bytes, changes: dict[str, Any], body: str | None = None) -> bytes:
    """The file with these keys set (None or [] removes one), as UTF-8 with its own line ends. b"" starts a new file."""
    decoded = decode(content)
    if decoded.is_doubtful:
        raise Invalid("this file may be in another encoding, which a change would destroy; save it as UTF-8 first")
    document = header.split(decoded.text)
    plain = {key: iso(value) if isinstance(value, datetime) else value or None for key, value in changes.items()}
    edited = header.edit(document.header, plain)
    if len(edited) > header.LARGEST_HEADER:
        raise Invalid(f"the frontmatter would be over {header.LARGEST_HEADER:,} characters; shorten it")
    text = f"---\n{edited}---\n{document.body if body is None else body + chr(10)}"
    return (text.replace("\n", "\r\n") if b"\r\n" in content[:2000] else text).encode()

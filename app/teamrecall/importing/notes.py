"""Reads somebody else's note (an ADR, an Obsidian page, an auto-memory topic) as a memory's fields."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from teamrecall.clock import Clock
from teamrecall.memory import header
from teamrecall.memory.format import flatten, summary_of
from teamrecall.memory.model import TYPES
from teamrecall.memory.sections import as_one_section, headline

_OURS_TO_SET = ("id", "owner", "project", "supersedes", "import_state", "imported_from")
_CREATED, _UPDATED = (
    ("created", "date", "created_at"),
    ("updated", "modified", "last_modified", "updated_at", "lastmod"),
)
_PERSONAL = re.compile(r"""(?im)^\s*type:\s*["']?user\b""")  # however broken the YAML around it
_DATE_LINE = re.compile(r"^[\s*_-]*(?:date|日付)[\s*_]*[:：][\s*_]*(.+?)[\s*_]*$", re.IGNORECASE | re.MULTILINE)
_STATUS_LINE = re.compile(
    r"^[\s*_>|-]*(?:(?:status|ステータス)[\s*_:：|]*)?(?:(?:accepted|deprecated)\W+)?"
    r"super[sc]ede(?P<how>d[ _-]by|s)[ \t*_:：]*(?P<what>.+)$",
    re.IGNORECASE | re.MULTILINE,
)
_JAPANESE_RELATION = re.compile(
    r"(?P<what>\[[^\]\n]{0,200}\]\([^)\n]{1,300}\)|\[\[[^\]\n]{1,200}\]\]|ADR[- ]?\d+) ?"
    r"(?:(?:に|により|によって|で)(?:置き換え(?:られ|済|[）)。]|$)|置換|廃止)|(?P<forward>を置き換え))",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_IN_FORCE = re.compile(
    r"^(?:[\s*_>|#-]*(?:status|ステータス|状態)[\s*_:：|]+)"
    r"((?:rejected|deprecated|withdrawn|obsolete)\b|却下|棄却|不採用|廃止|非推奨|取り下げ)",
    re.IGNORECASE | re.MULTILINE,
)
_DECISION = re.compile(r"(?im)^#+ *(?:decision(?: outcome)?|決定(?:事項|内容)?|結論)[ \t]*\n")
_REFERENCE = re.compile(
    r"\[[^\]\n]*\]\(<?([^)#>\n]+)[^)\n]*\)|\[\[([^\]|#\n]+)[^\]\n]*\]\]|([\w./-]+\.md)"
    r"|(?<![\d.-])(?:ADR[- ]?)?(\d{1,5})(?![\d.]\d|-\d)",
    re.IGNORECASE,
)


class Note(NamedTuple):
    frontmatter: bytes  # the original block, with comments and unknown keys
    body: str
    changes: dict[str, Any]  # what makes the header a memory's
    values: dict[str, Any]
    superseded_by: list[str]  # other notes, each by its file's name or its number
    supersedes: list[str]

    @property
    def is_our_export(self) -> bool:
        return "teamrecall_id" in self.values


def _references(text: str) -> list[str]:
    """Those that the text starts with. A number further on is a date or a count."""
    names, at = [], 0
    while found := _REFERENCE.match(text, at):
        *links, number = found.groups("")
        names.append(number or re.sub(r"(?i)\.(md|markdown)$", "", PurePosixPath(unquote("".join(links)).strip()).name))
        between = re.match(r"(?:\s*(?:,|、|&|and\b))+\s*", text[found.end() :])
        if not between:
            break
        at = found.end() + between.end()
    return names


def read_note(text: str, name: str, modified: datetime, clock: Clock) -> Note:
    document = header.split(text)
    head = header.read(document)
    own = {header.key_of(key): value for key, value in head.values.items()}
    nested = own.get("metadata")
    values = (
        own | {header.key_of(key): value for key, value in nested.items() if key not in own}
        if isinstance(nested, dict)
        else own
    )
    body = as_one_section(document.body.strip("\n").rstrip())

    def first(*keys: str) -> str:
        return next((", ".join(found) for key in keys if (found := flatten(values.get(key)))), "")

    def when(*written: str) -> datetime | None:
        for each in written:
            try:
                return clock.read(each)
            except ValueError:
                continue
        return None

    broken = {problem.line for problem in head.problems}
    # A one-line value is put in quotes. Anything longer stays as it is, and `doctor` reports it.
    changes: dict[str, Any] = {
        key: own[key]
        for key, line in head.lines.items()
        if line in broken
        and f" {own[key]}\n" in head.unread
        and not re.search(rf"{re.escape(str(own[key]))}\n[ \t]", document.header)
    }
    unclosed_header = text[:2000] if text.startswith("---") else ""
    kind = "user" if _PERSONAL.search(document.header or unclosed_header) else first("type").casefold()
    unusable = [key for key in ("created", "updated", "verified", "expires") if not when(first(key))]
    for key in [*_OURS_TO_SET, *unusable, *(["type"] if kind not in TYPES else [])]:
        if own.get(key):
            changes |= {f"original_{key}": own[key], key: None}

    opening = "\n".join(body.split("\n")[:40])
    status = "\n".join([opening, first("status"), *(f"{key} {first(key)}" for key in ("superseded_by", "supersedes"))])
    relations = [
        (line["how"].lower() == "s", _references(re.sub(r"(?i)^ADR (?=\[)", "", line["what"])))
        for line in _STATUS_LINE.finditer(status)
    ]
    relations += [(bool(line["forward"]), _references(line["what"])) for line in _JAPANESE_RELATION.finditer(status)]
    is_decision = "status" in values or re.search(r"(?im)^#+ *(?:status|ステータス)\s*$|^[\s*-]*status\**:", opening)
    created = when(*map(first, _CREATED), *_DATE_LINE.findall(opening)[:1])
    updated = when(*map(first, _UPDATED)) or created or modified
    if kind not in TYPES:
        kind = "decision" if is_decision and re.search(r"(?i)adr|decision|^\d{3}", name + opening) else ""
    changes |= {
        "title": first("title", "name") or (headline(body) if body.startswith("# ") else PurePosixPath(name).stem),
        "type": kind or None,
        "created": created or updated,
        "updated": updated,
    }
    # An ADR opens with its date and status, and what it decided reads the same whether or not it holds.
    decided = _DECISION.search(body) if is_decision else None
    if summary := first("summary", "description") or (decided and summary_of(body[decided.end() :])):
        changes["summary"] = summary
    if dropped := _NOT_IN_FORCE.search(f"{opening}\nstatus: {first('status')}"):
        changes["title"] += f" ({dropped[1].lower()})"
    superseded_by, supersedes = (
        [name for forward, names in relations if forward == way for name in names] for way in (False, True)
    )
    return Note(f"---\n{document.header}---\n".encode(), body, changes, values, superseded_by, supersedes)

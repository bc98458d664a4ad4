"""Reads somebody else's note (an ADR, an Obsidian page, an auto-memory topic) as a memory's frontmatter and body."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from teamrecall.language.globs import globs_in
from teamrecall.language.markdown.about import opening_blocks
from teamrecall.memory import header
from teamrecall.memory.describing import Description
from teamrecall.memory.format import describe
from teamrecall.memory.model import LEARNED, LOADED_BY, MAY_CHANGE, MAY_SUPERSEDE, RETIRED, RULE_ORDER, TYPES, Problem
from teamrecall.memory.rule_formats import Reach, reach_of, rule_file_at, unquoted_globs
from teamrecall.memory.sections import as_one_section
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS
from teamrecall.runtime.clock import Clock
from teamrecall_shared.messages import Message
from teamrecall_shared.rule_files import rule_file

_KEPT_BY_THE_SERVER = (MAY_SUPERSEDE, RETIRED, MAY_CHANGE, SETTLEMENTS, VERDICTS, RULE_ORDER, LOADED_BY, LEARNED)
_OURS_TO_SET = ("id", "owner", "project", "supersedes", "import_state", "imported_from", *_KEPT_BY_THE_SERVER)
_DATES = ("created", "updated", "verified", "expires")
_PERSONAL = re.compile(r"""(?im)^[ \t]*+type:[ \t]*+["']?user\b""")  # however broken the YAML around it
_TEMPLATE_FOLDER = re.compile(r"(?i)[\d_. -]*(?:templates?|templater|テンプレート|ひな形|雛形)")
_TEMPLATE_NAME = re.compile(
    r"(?i)[\d_. nxy-]*(?:(?:adr|madr|rfc|decision)[_. -])?"
    r"(?:template|テンプレート|ひな形|雛形)(?:[_-](?:bare|minimal))*"
)
_PLACEHOLDER_TITLE = re.compile(
    r"(?i)\{\{[^{}]+\}\}|<% ?tp\.|^(?:ADR[- ]?\w{1,4}:? )?[\[{<][^\[\]{}<>]*(?:title|タイトル)"
)
_PLACEHOLDER = re.compile(r"\{\{ ?(?:title|date|time)\b|<% ?tp\.|YYYY-MM-DD")


class Note(NamedTuple):
    frontmatter: bytes  # the original block, with comments and unknown keys
    body: str
    changes: dict[str, Any]  # what makes the frontmatter a memory's
    description: Description
    reach: Reach
    problems: list[Problem]  # by the lines of the file that was sent

    @property
    def is_marked_private(self) -> bool:
        return self.description.is_marked_private

    def why_to_skip(self) -> str | None:
        keys, path = self.description.keys, PurePosixPath(self.description.origin)
        if self.description.text("teamrecall_id"):
            return Message("import_is_export", "it is an export of a memory")
        is_comment = self.body.startswith("<!--") and not opening_blocks(self.body)
        if not ((self.body and not is_comment) or any(map(header.flatten, keys.values()))):
            return Message("import_empty", "it is empty")
        if self.reach != Reach():
            return None
        is_named_so = _TEMPLATE_NAME.fullmatch(path.stem[:100]) or _TEMPLATE_FOLDER.fullmatch(path.parent.name[:100])
        is_likely = "template" in path.stem.lower() and _PLACEHOLDER.search(self.body)
        if is_named_so or is_likely or _PLACEHOLDER_TITLE.search(self.changes["title"].partition("`")[0]):
            return Message("import_is_template", "it is a template")
        return None


def read_note(text: str, source: str, modified: datetime, clock: Clock, included_by: str | None = None) -> Note:
    document = header.split(text)
    head = header.read(document)
    body = as_one_section(document.body.strip("\n").rstrip())
    description = describe(head, document, body, source, clock)
    own = description.keys
    created, updated = description.dates()

    # An invalid one-line value is put in quotes. Anything longer stays as it is, and `doctor` reports it.
    broken = {problem.line for problem in head.problems}
    changes: dict[str, Any] = {
        key: own[key]
        for key, line in head.lines.items()
        if line in broken and f" {own[key]}\n" in head.unread and not _continues(document.header, str(own[key]))
    }
    unclosed_header = text[:2000] if text.startswith("---") else ""
    kind = "user" if _PERSONAL.search(document.header or unclosed_header) else description.type
    unusable = [key for key in _DATES if not _is_date(description.text(key), clock)]
    if description.text("type").casefold() not in TYPES:
        unusable.append("type")
    for key in [*_OURS_TO_SET, *unusable]:
        if own.get(key):
            changes |= {f"original_{key}": own[key], key: None}
    reach = _reach(own | unquoted_globs(head.unread), source, included_by)
    if not own.get("pinned") and not own.get("applies_to"):
        changes |= {"pinned": reach.pinned, "applies_to": list(reach.applies_to)}
    updated = updated or created or modified
    changes |= {"title": description.title, "type": kind, "created": created or updated, "updated": updated}
    quoted = {line for key, line in head.lines.items() if key in changes}
    problems = [problem for problem in head.problems if problem.line not in quoted] + description.problems
    return Note(f"---\n{document.header}---\n".encode(), body, changes, description, reach, problems)


def _reach(keys: dict[str, Any], source: str, included_by: str | None) -> Reach:
    """Our own keys come first. A file that another includes holds wherever that one does."""
    if keys.get("pinned") or keys.get("applies_to"):
        return Reach(header.is_true(keys.get("pinned")), tuple(globs_in(header.flatten(keys.get("applies_to")))))
    if file := rule_file_at(source):
        return reach_of(file, keys)
    including = rule_file(included_by or "")
    return reach_of(including, {}) if including and including.format == "folder" else Reach()


def _continues(frontmatter: str, value: str) -> bool:
    return f"{value}\n " in frontmatter or f"{value}\n\t" in frontmatter


def _is_date(written: str, clock: Clock) -> bool:
    try:
        clock.read(written)
    except ValueError:
        return False
    return True

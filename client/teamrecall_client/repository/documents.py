"""Chooses a project's documents and rule files among the files that git tracks."""

from __future__ import annotations

import json
import re
from hashlib import sha256
from typing import Any, NamedTuple

from teamrecall_client.errors import ClientError
from teamrecall_client.includes import how_loaded, is_only_includes
from teamrecall_client.local_notes import LARGEST_FILE, is_a_note
from teamrecall_client.repository.parts import TEST_DATA, VENDORED, Parts
from teamrecall_client.repository.tree import Tree
from teamrecall_shared.rule_files import rule_file

MOST_DOCUMENTS = 5000
_MAY_BE_EMPTY = 600  # bytes
_COMMENT_OR_TITLE = re.compile(r"<!--(?s:.*?)-->|(?m:^# .*)")
_HEADER = re.compile(rb"(?s)[^\w#+-]*(---|\+\+\+)(.*?)(?:[\r\n]\1|\Z)")
_PRIVATE = re.compile(
    rb"(?i)(?:^|[\r\n{,])[ \t\"']*(?:(?:private|confidential)\W{1,6}(?:true|yes|on|1)|visibility\W{1,6}private"
    rb"|type\W{1,6}user)\b"
)
_MARKED_PRIVATE = "it is marked private"
_LEFT_OUT = {  # unless `include` names them
    "it is somebody else's code": VENDORED,
    "it is test data": TEST_DATA,
    "it is a licence, a changelog or a form": (
        r"(?:^|/)(?i:licen[cs]e|notice|copying|changelog|code[_-]of[_-]conduct|pull_request_template)"
        r"(?:[.-](?:[A-Z\d][A-Z\d.-]*|[a-z]{2}))?\.\w+$"
        r"|(?:^|/)(?:\.changeset|ISSUE_TEMPLATE|PULL_REQUEST_TEMPLATE|(?:issue|merge_request)_templates)/"
    ),
    "it is an agent's skill, command or transcript": (
        r"(?:^|/)\.(?:claude|codex|cursor|gemini|github|agents|opencode|windsurf)/(?:skills|commands|agents|prompts)/"
        r"|(?:^|/)\.specstory/"
    ),
    "it is personal": r"(?:^|/)(?:CLAUDE\.local|MEMORY)\.md$",
}


class Documents(NamedTuple):
    versions: dict[str, str]  # by path
    fields: dict[str, dict[str, Any]]  # by path: `included_by` and `loaded_by`
    skipped: dict[str, str]  # why

    @property
    def private(self) -> set[str]:
        return {path for path, why in self.skipped.items() if why == _MARKED_PRIVATE}


def _why_left_out(path: str, parts: Parts) -> str | None:
    is_included = parts.is_included(path)
    if path in parts.excluded or is_included is False:
        return "the settings leave it out"
    if "\ufffd" in path or not path.isprintable():
        return "its name is not plain UTF-8; rename it"
    file = rule_file(path)
    judged = file.folder if file and file.format != "folder" else path  # a rule may have any name
    reasons = (why for why, pattern in _LEFT_OUT.items() if re.search(pattern, judged))
    return None if is_included else next(reasons, None)


def _why_not_worth_it(path: str, content: bytes) -> str | None:
    """What is marked private does not leave this machine."""
    text = content.decode("utf-8-sig", errors="replace")
    header = _HEADER.match(content.replace(b"\0", b""))  # so that ASCII reads the same in UTF-16
    if header and _PRIVATE.search(header[2]):
        return _MARKED_PRIVATE
    if len(content) < _MAY_BE_EMPTY and not _COMMENT_OR_TITLE.sub("", text).strip():
        return "it is empty"
    return "it only includes other files" if rule_file(path) and is_only_includes(text) else None


def documents_of(tree: Tree, parts: Parts, project: str) -> Documents:
    """In a monorepo, the rule files of the folders above a project hold for it too."""

    def is_ours(path: str) -> bool:
        file = rule_file(path)
        is_in_place = file and (file.folder or path.startswith(".") or "/" not in path)
        governs = file and is_in_place and any(own.startswith(file.folder) for own in parts.folders(project))
        return parts.project_of(path) == project or bool(governs)

    linked = {path: real for path, real in tree.linked_rules.items() if is_ours(path)}
    notes = [path for path in tree.files if is_a_note(path) and is_ours(path)]
    skipped = {path: why for path in notes if (why := _why_left_out(path, parts))}
    skipped |= {path: why for path, real in linked.items() if (why := _why_left_out(real, parts))}
    skipped |= {real: f"it is shared as {path}" for path, real in linked.items() if path not in skipped}
    links = {path: tree.text(path) for path in notes if tree.files[path].is_link and path not in skipped}
    skipped |= {path: f"it is a link to {target}" for path, target in links.items()}
    sizes = tree.sizes([path for path in notes if path not in skipped])
    skipped |= {path: "it is over 1 MB; split it" for path, size in sizes.items() if size > LARGEST_FILE}
    readable = [path for path in sizes if path not in skipped]
    fields = how_loaded(set(readable), links, tree.text)
    skipped |= {path: why for path, content in tree.contents(readable) if (why := _why_not_worth_it(path, content))}
    versions = {
        path: sha256(json.dumps([tree.files[path].blob, fields.get(path)]).encode()).hexdigest()[:12]
        for path in readable
        if path not in skipped
    }
    if len(versions) > MOST_DOCUMENTS:
        raise ClientError(
            f"{project} has {len(versions):,} documents, and a sync takes {MOST_DOCUMENTS:,};"
            " leave some out with `exclude` under `sync` in .teamrecall.json"
        )
    return Documents(versions, fields, skipped)

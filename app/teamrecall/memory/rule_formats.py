"""What a rule file of another agent says about when it holds: always, for certain files, or only on demand."""

import re
from typing import Any, NamedTuple

from teamrecall.language.globs import Dialect, Globs, escaped, globs_in
from teamrecall.memory.header import flatten, is_true, key_of
from teamrecall.memory.model import UPLOADS, Metadata
from teamrecall_shared.rule_files import RuleFile, rule_file

_GLOB_ENTRY = re.compile(r"(?im)^(paths|globs|applyTo|applies_to|fileMatchPattern) *:(.*(?:\n[ \t\]-].*)*)")
_EVERY_FILE = {"**", "**/*"}
_DIALECTS: dict[str, Dialect] = {"claude": "claude", "copilot": "copilot"}


class Reach(NamedTuple):
    """Neither is set for a note that is no rule."""

    pinned: bool = False
    applies_to: tuple[str, ...] = ()


def rule_file_at(source: str) -> RuleFile | None:
    """Outside a repository, a file governs no folder."""
    top, _, within = source.partition("/")
    found = rule_file(source if top.startswith(".") or not within else within)
    if found and top in ("~", "", UPLOADS):
        return None if found.format == "folder" else found._replace(folder="")
    return found


def unquoted_globs(invalid_yaml: str) -> dict[str, list[str]]:
    """YAML takes a leading `*` for an alias, but agents read such lists all the same."""
    found = {}
    for key, typed in _GLOB_ENTRY.findall(invalid_yaml):
        typed = re.sub(r"(?m)(?<!\S)#.*", "", typed).strip()
        typed = typed[1:-1] if typed.startswith("[") and typed.endswith("]") else typed
        found[key_of(key)] = [line.strip().removeprefix("- ") for line in typed.splitlines()]
    return found


def reach_of(file: RuleFile, frontmatter: dict[str, Any]) -> Reach:
    keys = {name.lower().replace("_", ""): value for name, value in frontmatter.items()}

    def globs(key: str) -> list[str]:
        return globs_in(flatten(keys.get(key)))

    def word(key: str) -> str:
        return "".join(flatten(keys.get(key))).lower()

    is_always, patterns = True, list[str]()
    if file.format == "claude":
        patterns = globs("paths")
        is_always = set(patterns) <= {"**"}
    elif file.format == "cursor":
        is_always, patterns = is_true(keys.get("alwaysapply")), globs("globs")
    elif file.format == "copilot":
        patterns = globs("applyto")
        is_always = bool(_EVERY_FILE & set(patterns))
    elif file.format == "windsurf":
        is_always, patterns = word("trigger") == "always_on", globs("globs") if word("trigger") == "glob" else []
    elif file.format == "cline":
        is_always, patterns = "paths" not in keys, globs("paths")
    elif file.format == "kiro":
        is_always = word("inclusion") in ("", "always")
        patterns = globs("filematchpattern") if word("inclusion") == "filematch" else []
    if not is_always:
        return Reach(applies_to=tuple(patterns))
    if not file.folder:
        return Reach(pinned=True)
    return Reach(applies_to=(f"{escaped(file.folder)}**" if file.format == "folder" else "**",))


def globs_of(memory: Metadata) -> Globs:
    """Those of an imported rule file keep their agent's meaning, and are relative to the folder that it governs."""
    file = rule_file_at(memory.origin) if memory.is_imported else None
    if not file or file.format == "folder":
        return Globs(tuple(memory.ties.applies_to))
    return Globs(tuple(memory.ties.applies_to), _DIALECTS.get(file.format, "teamrecall"), file.folder)


def agents_that_load(memory: Metadata) -> list[str]:
    file = rule_file_at(memory.origin) if memory.is_imported else None
    return list(dict.fromkeys([*(file.loaded_by if file else ()), *memory.ties.loaded_by]))

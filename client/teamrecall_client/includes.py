"""Which agents load a file indirectly: by an `@` include, by a symbolic link, or as AGENTS.md without a CLAUDE.md."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from teamrecall_shared.rule_files import rule_file

_MOST_HOPS = 4
_CODE = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`")
_INCLUDE = re.compile(r"(?<![^\s(*_])@([\w./-]{1,200}\w)")
_EXPANDED_BY = {"claude.md": ("claude", "copilot"), "gemini.md": ("gemini",)}


def _beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def is_only_includes(text: str) -> bool:
    return bool(_INCLUDE.search(text)) and not re.search(r"\w", re.sub(r"(?m)^#.*", "", _INCLUDE.sub("", text)))


def _included_by(path: str, paths: Collection[str], read: Callable[[str], str]) -> Iterator[str]:
    reached, frontier = {path}, [path]
    for _ in range(_MOST_HOPS):
        named = (_beside(each, name) for each in frontier for name in _INCLUDE.findall(_CODE.sub("", read(each))))
        frontier = [each for each in dict.fromkeys(named) if each in paths and each not in reached]
        reached.update(frontier)
        yield from frontier


def how_loaded(paths: Collection[str], links: dict[str, str], read: Callable[[str], str]) -> dict[str, dict[str, Any]]:
    """The fields `included_by` and `loaded_by`, by path. `links` holds what each symbolic link says."""
    found: dict[str, dict[str, Any]] = {}

    def note(path: str, agents: Collection[str], including: str | None = None) -> None:
        fields = found.setdefault(path, {"loaded_by": []})
        fields["loaded_by"] = sorted({*fields["loaded_by"], *agents})
        if including and not rule_file(path):
            fields.setdefault("included_by", including)

    for path in sorted([*paths, *links], key=lambda path: (path.count("/"), path)):
        if not (file := rule_file(path)):
            continue
        name, real = posixpath.basename(path).lower(), _beside(path, links[path]) if path in links else path
        if real not in paths:
            continue
        if real != path:
            note(real, file.loaded_by, path)
        for included in _included_by(real, paths, read) if name in _EXPANDED_BY else ():
            note(included, _EXPANDED_BY[name], path)
        of_claude = (f"{file.folder}CLAUDE.md", f"{file.folder}.claude/CLAUDE.md")
        if name == "agents.md" and not any(each in paths or each in links for each in of_claude):
            note(real, ["claude"])
    return found

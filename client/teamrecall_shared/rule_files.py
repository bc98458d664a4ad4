"""Which files are agents' rule files, and which agents load each kind by themselves."""

from __future__ import annotations

import re
from typing import NamedTuple

AGENTS = ("claude", "codex", "gemini", "copilot", "cursor")
_MD = r"(?i:\.md)"
_FORMATS = (  # what follows the folder that a file governs; the first that fits
    ("claude", rf"\.claude/rules/.+{_MD}", ("claude",)),
    ("cursor", r"\.cursor/rules/.+(?i:\.mdc)", ("cursor",)),
    ("copilot", r"\.github/instructions/.+(?i:\.instructions\.md)", ("copilot",)),
    ("windsurf", rf"\.(?:windsurf|devin)/rules/.+{_MD}", ()),
    ("cline", r"\.clinerules/(?!workflows/|hooks/).+(?i:\.md|\.txt)", ()),
    ("kiro", rf"\.kiro/steering/.+{_MD}", ()),
    ("folder", rf"(?:\.claude/)?CLAUDE{_MD}", ("claude", "copilot")),
    ("folder", rf"AGENTS{_MD}", ("codex", "cursor", "copilot")),
    ("folder", rf"GEMINI{_MD}", ("gemini", "copilot")),
    ("folder", rf"\.github/copilot-instructions{_MD}", ("copilot",)),
    ("folder", r"\.cursorrules", ("cursor",)),
    ("folder", r"\.(?:windsurf|cline)rules", ()),
)
_IN_PLACE = [(name, re.compile(rf"(?:^|(?<=/)){pattern}$"), agents) for name, pattern, agents in _FORMATS]
_BY_SUFFIX = {".mdc": "cursor", ".instructions.md": "copilot"}  # outside their folder, so that no agent loads them


class RuleFile(NamedTuple):
    format: str  # `folder` is a file that holds for its whole folder, and has no globs
    folder: str  # that it governs, with its last slash; empty for the root
    loaded_by: tuple[str, ...]


def rule_file(path: str) -> RuleFile | None:
    """`path` is from the repository's root."""
    for name, pattern, agents in _IN_PLACE:
        if found := pattern.search(path):
            return RuleFile(name, path[: found.start()], agents)
    return next((RuleFile(name, "", ()) for suffix, name in _BY_SUFFIX.items() if path.lower().endswith(suffix)), None)

"""What kind of note it is, by its place, its name, its status and its task lists.

A rule or a lesson is worth more unasked than a sales pitch. An archive and a finished plan say how things were.
"""

import re
from pathlib import PurePosixPath
from typing import Literal

from teamrecall_shared.repository_paths import COMMITS

Kind = Literal["rule", "lesson", "plan", "finished", "pitch", "archive", "commit", "other"]

_FEWEST_TICKS = 3
_SHARE_OF_A_TASK_LIST = 0.3  # of a note's lines; a checklist at the end of a report is less
_TASK = re.compile(r"^[ \t]*(?:[-*+]|\d{1,3}[.)]) \[([ xX])\] ", re.MULTILINE)


def _words(pattern: str) -> re.Pattern[str]:
    """Underscores and digits end a word, as they do in file names."""
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


_ARCHIVE_FOLDER = re.compile(r"(?i)[\W\d_]*(?:archives?|archived|old|obsolete|deprecated|attic|アーカイブ|過去|旧)")
_FINISHED_FOLDER = re.compile(r"(?i)[\W\d_]*(?:done|completed?|finished|完了)")
_RULE_FILE = re.compile(
    r"(?i)(?:^|/)(?:(?:claude|agents|gemini|contributing|copilot-instructions)\.md|\.(?:cursor|windsurf|cline)rules)$"
    r"|\.mdc$|\.instructions\.md$|(?:^|/)(?:rules|steering)/"
)
_RULE = _words("rules?|conventions?|guidelines?|style.?guide|規約|ルール")
_LESSON = _words(
    "lessons?|learnings?|gotchas?|pitfalls?|post.?mortems?|incidents?|troubleshooting|runbooks?|playbooks?|how.?to|faq"
    "|guides?|setup|教訓|学び|障害|手順書?|トラブル"
)
_PLAN = _words("plans?|roadmaps?|to.?dos?|tasks?|backlog|milestones?|phases?|progress|status|計画|予定|タスク|進捗")
_PITCH = _words("pitch|vision|marketing|sales|brand|personas?|value.?proposition|revenue|press.?release|営業|販売")
_FINISHED = _words("done|completed?|finished|implemented|shipped|完了|実装済み?")
_NOT_YET = re.compile(r"(?i)\b(?:not|partial\w*|partly|mostly|almost)\b|\b\d\d?%|未|一部")


def kind_of(origin: str, title: str, status: str, memory_type: str | None, body: str) -> Kind:
    """For an import, `origin` is its project and its path within that. For any other note it is the file's name."""
    if f"/{COMMITS}" in origin:
        return "commit"
    path = PurePosixPath(origin)
    folders, name = path.parts[1:-1], f"{path.stem} {title}"
    if any(map(_ARCHIVE_FOLDER.fullmatch, folders)) or status.casefold() == "archived":
        return "archive"
    if _RULE_FILE.search(origin) or memory_type == "feedback":
        return "rule"
    is_plan = any(map(_PLAN.fullmatch, folders)) or bool(_PLAN.search(name))
    says_so = _FINISHED.search(status) and not _NOT_YET.search(status)
    is_over = says_so or any(map(_FINISHED_FOLDER.fullmatch, folders))
    if memory_type != "decision" and ((is_plan and is_over) or _is_ticked_off(body, is_plan)):
        return "finished"
    if _RULE.search(name):
        return "rule"
    if memory_type == "decision" or _LESSON.search(f"{' '.join(folders[-1:])} {name}"):
        return "lesson"
    if is_plan:
        return "plan"
    return "pitch" if _PITCH.search(name) else "other"


def _is_ticked_off(body: str, is_plan: bool) -> bool:
    boxes = _TASK.findall(body) if "[x]" in body or "[X]" in body else []
    if len(boxes) < _FEWEST_TICKS or " " in boxes:
        return False
    return is_plan or len(boxes) >= _SHARE_OF_A_TASK_LIST * sum(1 for line in body.split("\n") if line.strip())

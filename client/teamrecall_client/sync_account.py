"""What `teamrecall sync` says: before it first shares, and afterwards."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from teamrecall_client.importing import ACTIONS, lines_of
from teamrecall_client.repository.commits import MOST_COMMITS
from teamrecall_client.repository.documents import Documents
from teamrecall_client.repository.history import MOST_LESSONS, Json
from teamrecall_client.repository.tree import Tip
from teamrecall_shared.repository_paths import COMMITS
from teamrecall_shared.rule_files import rule_file
from teamrecall_shared.text import printable, truncate

_MOST_NAMED, _LONGEST_SUBJECT = 12, 100
_SHALLOW = "This clone is shallow, so its history was not read; `git fetch --unshallow` and sync again to bring it in."


@dataclass
class Outcome:
    """Of one project."""

    project: str
    name: str
    tip: Tip
    source: Json | None  # as the server had it
    state: str = "due"  # and then current, behind, previewed, declined, forbidden, overtaken or synced
    is_shallow: bool = False
    settings_differ: bool = False
    documents: Documents = field(default_factory=lambda: Documents({}, {}, {}))
    lessons: dict[str, Json] = field(default_factory=dict)
    commits: int = 0
    linked: int = 0
    unchanged: int = 0  # that were not sent
    items: list[Json] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.tip.branch} at {self.tip.commit[:8]}), project {self.project}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(heading: str, lines: list[str], whole: bool) -> list[str]:
    shown = lines if whole else lines[:_MOST_NAMED]
    more = [f"… and {len(lines) - len(shown):,} more"] if len(shown) < len(lines) else []
    return [f"  {heading}", *(f"    {line}" for line in shown + more)] if lines else []


def _limits(outcome: Outcome) -> list[str]:
    remarks = {
        _SHALLOW: outcome.is_shallow,
        f"Only the latest {MOST_COMMITS:,} commits are read.": outcome.commits == MOST_COMMITS,
        f"Only the latest {MOST_LESSONS} lessons are kept.": len(outcome.lessons) == MOST_LESSONS,
        "Your own `sync` settings count once they are on the default branch.": outcome.settings_differ,
    }
    return [remark for remark, is_due in remarks.items() if is_due]


def _left_out(outcome: Outcome, whole: bool) -> list[str]:
    if whole:
        return [f"{path}: {reason}" for path, reason in outcome.documents.skipped.items()]
    by_reason: dict[str, list[str]] = {}
    for path, reason in outcome.documents.skipped.items():
        by_reason.setdefault(reason, []).append(path)
    return [
        f"{paths[0]}{f' and {len(paths) - 1:,} more' if paths[1:] else ''}: {reason}"
        for reason, paths in by_reason.items()
    ]


def preview_of(outcome: Outcome, url: str, *, whole: bool) -> str:
    rules = [path for path in outcome.documents.versions if rule_file(path)]
    documents = [path for path in outcome.documents.versions if not rule_file(path)]
    folders = Counter("/".join(path.split("/")[:-1][:2]) or "." for path in documents)
    by_folder = [f"{folder}/ ({count:,})" for folder, count in folders.most_common()]
    lessons = [
        f"{each['commit'][:8]} {truncate(each['subject'], _LONGEST_SUBJECT)}" for each in outcome.lessons.values()
    ]
    lines = [
        f"From {outcome.heading}, everyone in that project on {url} gets:",
        *_listed(
            _counted(len(documents), "document"),
            documents if whole or len(documents) <= _MOST_NAMED else by_folder,
            whole,
        ),
        *_listed(_counted(len(rules), "rule file"), rules, whole),
        *_listed(f"{_counted(len(lessons), 'lesson')} from commits, with their authors' names", lessons, whole),
        f"  Subjects and paths of commits that cite or change a document: {outcome.linked:,} of {outcome.commits:,}",
        *_listed("Left out", _left_out(outcome, whole), whole),
        *_limits(outcome),
        "Secrets are replaced. To leave paths out, list them as `exclude` under `sync` in .teamrecall.json.",
    ]
    return printable("\n".join(lines))


def account_of(outcome: Outcome) -> str:
    said = {
        "current": "nothing is new.",
        "behind": "the team has a later commit than this clone, so nothing was changed; `git fetch` to catch up."
        " If that commit was taken off the branch, pass --force.",
        "forbidden": "your token may not write to this project, so it was left out.",
        "declined": "nothing was shared.",
        "overtaken": "somebody else began to sync it meanwhile, and their run does the work.",
    }
    if outcome.state in said:
        remarks = _limits(outcome) if outcome.settings_differ else []
        return "\n".join([f"{outcome.heading}: {said[outcome.state]}", *remarks])
    files = [item for item in outcome.items if not item["source"].startswith(COMMITS) or item["action"] == "failed"]
    lessons = Counter(item["action"] for item in outcome.items if item["source"].startswith(COMMITS))
    counts = Counter(item["action"] for item in files)
    changes = ", ".join(f"{counts[action]:,} {action}" for action in (*ACTIONS, "retired") if counts[action])
    closing = [
        f"{outcome.heading}:",
        f"  Documents and rule files: {len(outcome.documents.versions):,}{f' ({changes})' if changes else ''}",
        f"  Lessons from commits: {len(outcome.lessons)} ({lessons['created']} new, {lessons['retired']} retired)",
        f"  Commits that say where a document applies: {outcome.linked:,}",
    ]
    # A reason that the person can act on gives the remedy after a semicolon.
    to_remedy = [f"skipped: {path} {why}" for path, why in outcome.documents.skipped.items() if "; " in why]
    return "\n".join(
        [*lines_of(files, dry_run=False), *to_remedy, *closing[: 2 if outcome.is_shallow else 4], *_limits(outcome)]
    )


def summary_of(outcomes: list[Outcome]) -> Json:
    """What `--json` prints."""
    items = [{**item, "project": outcome.project} for outcome in outcomes for item in outcome.items]
    counts = Counter(item["action"] for item in items)
    counts["unchanged"] += sum(outcome.unchanged for outcome in outcomes)
    sources = [
        {
            "project": each.project,
            "name": each.name,
            "branch": each.tip.branch,
            "commit": each.tip.commit,
            "state": each.state,
            "documents": list(each.documents.versions),
            "left_out": each.documents.skipped,
            "lessons": [lesson["commit"] for lesson in each.lessons.values()],
            "linked_commits": each.linked,
        }
        for each in outcomes
    ]
    totals = {action: counts[action] for action in (*ACTIONS, "retired")}
    return {**totals, "items": items, "sources": sources, "ok": not counts["failed"]}

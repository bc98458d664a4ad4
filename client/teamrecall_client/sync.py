"""`teamrecall sync`: reads the default branch, shows what it will share, and sends what is new."""

from __future__ import annotations

import base64
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from teamrecall_client import home, locations, progress
from teamrecall_client.api import Client
from teamrecall_client.checkout import Checkout, is_commit
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.local_notes import in_batches
from teamrecall_client.place import Workspace, git_lines
from teamrecall_client.repository.branches import trees_to_read
from teamrecall_client.repository.commits import commits_of
from teamrecall_client.repository.documents import Documents, documents_of
from teamrecall_client.repository.history import History, Json, as_time, version_of
from teamrecall_client.repository.parts import Parts
from teamrecall_client.repository.tree import Tree
from teamrecall_client.sync_account import Outcome, account_of, preview_of, summary_of
from teamrecall_shared.git import GitError

_LESSONS_AT_ONCE = 25
_GIT_SECONDS = 60
_FORBIDDEN, _UNKNOWN_ROUTE, _CONFLICT = 403, 404, 409
_CLOCK_SLACK = 600  # seconds


class _Reading(NamedTuple):
    documents: Documents
    history: History
    lessons: dict[str, Json]


def run(options: Namespace) -> tuple[Json, str]:
    workspace = Workspace(Path.cwd())
    if not workspace.is_in_git:
        raise ClientError("this is no git repository; `teamrecall import FOLDER` brings in a plain folder")
    try:
        if options.dry_run:
            return _sync(workspace, options)
        lock = home.make_private_folder(home.home() / "syncs") / f"{locations.file_name(str(workspace.main_root))}.lock"
        with home.alone(lock) as is_alone:
            if not is_alone:
                return summary_of([]), "Another sync of this repository is running on this machine; it does the work."
            return _sync(workspace, options)
    except GitError as error:
        raise ClientError(f"cannot read this repository: {error}") from None
    except KeyboardInterrupt:
        raise ClientError("interrupted; run `teamrecall sync` again, and it goes on from there") from None


def _sync(workspace: Workspace, options: Namespace) -> tuple[Json, str]:
    client, axes = Client(), workspace.axes()
    sources = partial(_sources, client, axes["owner"], may_be_away=options.dry_run)
    known = sources(str(axes["project"]))
    last_read = next((each["branch"] for each in known if workspace.name in (each["name"], *each["other_names"])), None)
    if not (trees := trees_to_read(workspace, last_read)):
        return summary_of([]), "This repository has no commits yet, so there is nothing to share."
    tree, deciding = trees
    tip, parts = tree.tip, Parts(tree, deciding, workspace, prefer_own=options.dry_run)
    outcomes = []
    for project in parts.projects(only_own=options.background):
        source = _source_of(tree, workspace, known if project == axes["project"] else sources(project))
        outcome = Outcome(project, source["name"] if source else workspace.name, tip, source)
        outcome.state = "due" if options.force else _state_of(tree, source, parts.digest(project))
        outcome.is_shallow, outcome.settings_differ = tree.is_shallow, parts.own_settings_differ and not options.dry_run
        if not source and options.background:  # the first sync is somebody's own decision
            continue
        if not source and outcome.settings_differ:
            branch = deciding.tip.branch
            raise ClientError(f"{branch} has other `sync` settings than this folder; commit and push yours first")
        outcomes.append(outcome)
    due = [each for each in outcomes if each.state == "due" or options.dry_run]
    for outcome, reading in zip(due, _read(tree, parts, due)):
        outcome.documents, outcome.lessons = reading.documents, reading.lessons
        outcome.linked, outcome.commits = len(reading.history.linked), reading.history.commits
        if options.dry_run or not (outcome.source or _is_agreed(outcome, client, options)):
            outcome.state = "previewed" if options.dry_run else "declined"
            continue
        try:
            _send(client, tree, parts, workspace, outcome, reading)
        except Refused as refusal:
            if refusal.status != _CONFLICT and (refusal.status != _FORBIDDEN or outcome.project == axes["project"]):
                raise
            outcome.state = "overtaken" if refusal.status == _CONFLICT else "forbidden"
    lines = [preview_of(each, client.url, whole=True) if options.dry_run else account_of(each) for each in outcomes]
    if any(outcome.state == "synced" for outcome in outcomes):
        lines.append(progress.state_of_meaning(client, wait=not (options.no_wait or options.background)))
        if not workspace.opted_in():
            lines.append("Agents are told of it once this repository opts in: run `teamrecall init`.")
    return summary_of(outcomes), "\n".join([*lines, *(["Nothing was sent (a dry run)."] if options.dry_run else [])])


def _sources(client: Client, caller: str | None, project: str, *, may_be_away: bool) -> list[Json]:
    try:
        return list(client.call("GET", "/sources", project=project, caller=caller)["items"])
    except ClientError as error:
        if may_be_away:
            return []
        if isinstance(error, Refused) and error.status == _UNKNOWN_ROUTE:
            raise ClientError("this server is too old to sync; upgrade it, or use `teamrecall import`") from None
        raise


def _has_commit(tree: Tree, name: str) -> bool:
    return is_commit(name) and Checkout(tree.root, _GIT_SECONDS).is_ancestor(name, name)


def _source_of(tree: Tree, workspace: Workspace, known: list[Json]) -> Json | None:
    """A project may have several repositories, and a repository several names."""
    for source in known:
        if workspace.name.casefold() in map(str.casefold, [source["name"], *source["other_names"]]):
            return source
    related = (each for each in known if _has_commit(tree, each["commit"]) or tree.first_commit == each["first_commit"])
    found = next(related, None)
    if known and not found and tree.is_shallow:
        names = ", ".join(source["name"] for source in known)
        raise ClientError(
            f"a shallow clone cannot tell whether it is {names} under a new name; `git fetch --unshallow`"
        )
    return found


def _state_of(tree: Tree, source: Json | None, settings: str) -> str:
    if not source:
        return "due"
    if source["commit"] == tree.tip.commit:
        is_whole = source["is_complete"] and not source["unread"] and (source["has_history"] or tree.is_shallow)
        return "current" if is_whole and source["settings"] == settings else "due"
    if tree.tip.commit in source["earlier_commits"]:
        return "behind"
    checkout = Checkout(tree.root, _GIT_SECONDS)
    if is_commit(source["commit"]) and checkout.is_ancestor(source["commit"], tree.tip.commit):
        return "due"
    if is_commit(source["commit"]) and checkout.is_ancestor(tree.tip.commit, source["commit"]):
        return "behind"
    if _has_commit(tree, source["commit"]) and not tree.is_shallow:  # it has seen the history being rewritten
        return "due"
    # This clone is shallow or stale, or was made after the history was rewritten.
    theirs = datetime.fromisoformat(source["committed_at"].replace("Z", "+00:00")).timestamp()
    header = git_lines(tree.root, "cat-file", "commit", tree.tip.commit)
    is_later = theirs < tree.tip.seconds < time.time() + _CLOCK_SLACK
    return "due" if is_later or f"parent {source['commit']}" in header[:9] else "behind"


def _read(tree: Tree, parts: Parts, due: list[Outcome]) -> Iterator[_Reading]:
    """The commits are read once, for all projects."""
    documents = [documents_of(tree, parts, outcome.project) for outcome in due]
    histories = [History(tree, parts, each.project, its) for each, its in zip(due, documents)]
    for commit in commits_of(tree, partial(progress.show, "Reading commits")) if due and not tree.is_shallow else ():
        for history in histories:
            history.add(commit)
    for its, history in zip(documents, histories):
        yield _Reading(its, history, history.lessons())


def _is_agreed(outcome: Outcome, client: Client, options: Namespace) -> bool:
    print(preview_of(outcome, client.url, whole=False), file=sys.stderr, flush=True)
    if options.yes or not sys.stdin.isatty():
        return True
    print("Share this with the team? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _never_judged(tree: Tree, source: Json | None, lessons: list[Json]) -> list[Json]:
    """A partial clone cannot tell whose code is gone, and must not bring back a lesson that has expired."""
    is_read = source and source["is_complete"] and source["has_history"]
    if not (tree.is_partial and source and is_read and _has_commit(tree, source["commit"])):
        return lessons
    since = set(tree.git("rev-list", f"{source['commit']}..{tree.tip.commit}").decode().split())
    return [lesson for lesson in lessons if lesson["commit"] in since]


def _send(client: Client, tree: Tree, parts: Parts, workspace: Workspace, outcome: Outcome, reading: _Reading) -> None:
    documents, history, lessons = reading
    step = {"project": outcome.project, "name": outcome.name, "commit": tree.tip.commit}
    call = partial(client.call, "POST", **step, caller=workspace.axes()["owner"])
    versions = documents.versions | {key: version_of(lesson) for key, lesson in lessons.items()}
    wanted = call(
        "/sources/begin",
        after=outcome.source and outcome.source["commit"],
        other_name=workspace.name,
        branch=tree.tip.branch,
        committed_at=as_time(tree.tip.seconds),
        first_commit=tree.first_commit,
        settings=parts.digest(outcome.project),
        has_history=not tree.is_shallow,
        versions=versions,
    )["wanted"]
    files = (
        {
            "source": path,
            "content": base64.b64encode(content).decode(),
            "modified": as_time(history.modified.get(path, tree.tip.seconds)),
            **documents.fields.get(path, {}),
        }
        for path, content in tree.contents([key for key in wanted if key in documents.versions])
    )
    new = _never_judged(tree, outcome.source, [lessons[key] for key in wanted if key in lessons])
    of_lessons = ({"lessons": new[start : start + _LESSONS_AT_ONCE]} for start in range(0, len(new), _LESSONS_AT_ONCE))
    for batches in (({"files": batch} for batch in in_batches(files)), of_lessons):
        for batch in batches:
            outcome.items += call("/sources/files", **batch)["items"]
            progress.show("Sending", len(outcome.items), len(wanted))
    taken = {key: versions[key] for key in wanted}
    for item in (item for item in outcome.items if item["action"] == "failed"):
        taken.pop(item["source"], None)
    links = None if tree.is_shallow else history.links()
    outcome.items += call("/sources/finish", versions=taken, history=links, renames=history.renames)["items"]
    outcome.state, outcome.unchanged = "synced", len(versions) - len(wanted)

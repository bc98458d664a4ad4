"""What an agent is told at its start, at a prompt, about a file, and about a failed command."""

from __future__ import annotations

import re
import time
from functools import partial
from pathlib import Path
from unicodedata import normalize

from teamrecall_client import context, home, locations, queue
from teamrecall_client.errors import Refused
from teamrecall_client.hooks import compaction, learning, tool_events, watching
from teamrecall_client.hooks.background import in_background
from teamrecall_client.hooks.hearing import conversation_of
from teamrecall_client.hooks.transcript import read_transcript
from teamrecall_client.hooks.turn import Turn
from teamrecall_client.hooks.typed import typed
from teamrecall_client.place import git_lines
from teamrecall_shared.repository_paths import is_short_enough

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_GIT_SECONDS = 0.25
_HALF_A_QUERY = 9000  # characters
_MOST_FILES = 20  # of one tool call
_SYNC_AGAIN = 3600  # seconds
_THIS_FILE = re.compile(r"(?i)\bthis (?:file|code|module)\b|この(?:ファイル|コード)")
_IN_THE_EDITOR = re.compile(r"<ide_opened_file>The user opened the file (.{1,500}?) in the IDE")


def _refresh_decisions(older_than: float) -> None:
    marker = home.home() / "decisions" / "enabled"  # touched by each refresh
    if marker.exists() and time.time() - marker.stat().st_mtime >= older_than:
        in_background("decisions", "refresh")


def _is_news(turn: Turn, reply: Any) -> bool:
    """Whether the reply holds anything not shown yet. If so, notes it as shown, and warns of cited files that moved."""
    whole = [f"{hit['id'][:150]}@{hit['updated']}" for hit in reply["hits"]]  # for a server that gives no marks
    if not turn.conversation.add_shown(reply.get("told") or whole):
        return False
    turn.conversation.once(f"recall {reply.get('recall_id')}")  # so that its feedback finds this conversation
    if any(hit.get("paths") for hit in reply["hits"]):
        from teamrecall_client import drift  # slow to import, and most replies have no need of it

        drift.check_hits(reply, turn.workspace, turn.axes["project"], _GIT_SECONDS)
    return True


def at_start(turn: Turn) -> str:
    conversation, axes = turn.conversation, turn.axes
    if turn.moment == "start":
        is_compacted = compaction.has_happened(turn.event)
        learning.note(turn, is_due=is_compacted)
        if turn.event.get("source") in ("clear", "compact") or is_compacted:
            conversation.forget_context(but_not=turn.event)
        conversation.forget_old_ones()
        _refresh_decisions(older_than=0)
        turn.notices += _renaming(turn)
    if turn.is_switched_off:
        return ""
    try:
        inside = turn.workspace.relative(Path(turn.event.get("cwd") or ".") / locations.REPOSITORY_FILE) or ""
        reply = turn.tell_server(paths=[inside] if "/" in inside and is_short_enough(inside) else None)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        reply = {**turn.client.brief(axes["project"] or "", axes["work_unit"], caller=axes["owner"]), "hits": []}
    turn.notices += learning.mention_of(reply.get("drafts", 0))
    if reply.get("synced") and "sync" not in turn.workspace.switched_off():
        _sync_if_moved(turn, reply["synced"])
    # A resumed conversation still holds what it was told.
    if not (_is_news(turn, reply) | conversation.once_in_context(f"start {axes}")):
        return ""
    return context.for_start({**axes, "owner": None} if turn.client.token else axes, reply["text"])


def _kept_about(turn: Turn, what: str) -> Path:
    place = f"{turn.workspace.main_root}/{turn.workspace.settings_folder}"
    return home.home() / "repositories" / f"{locations.file_name(place)}.{what}"


def _renaming(turn: Turn) -> list[str]:
    """A project that is named after its remote would silently be a new, empty one."""
    if turn.workspace.named_project():
        return []
    file, now = _kept_about(turn, "project"), str(turn.axes["project"])
    if not (before := locations.text_of(str(file))):
        home.write_privately(file, now)
    if before in ("", now):
        return []
    return [
        f"this project was {before}, and is {now} by its remote's new name; choose with `teamrecall init --project`"
    ]


def _sync_if_moved(turn: Turn, synced: list[str]) -> None:
    """Each state of the branches is tried once an hour at most, so a token that may not write costs little."""
    tips = git_lines(
        turn.workspace.root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes"
    )
    file, state = _kept_about(turn, "tried"), locations.file_name(" ".join(tips + synced))
    is_tried = locations.text_of(str(file)) == state and time.time() - file.stat().st_mtime < _SYNC_AGAIN
    if tips and not is_tried:
        home.write_privately(file, state)
        in_background("sync", "--background", folder=turn.workspace.root / turn.workspace.settings_folder)


def queue_notices(is_reachable: bool) -> list[str]:
    notices = []
    if waiting := queue.waiting():
        notices.append(
            f"{len(waiting)} queued save(s) {'are being sent now' if is_reachable else 'wait for the server'}"
        )
        if is_reachable:
            in_background("flush")
    if refused := queue.refused():
        notices.append(f"the server refused {len(refused)} queued save(s); they are in {queue.folder()}")
    return notices


def at_prompt(turn: Turn) -> str:
    _refresh_decisions(older_than=home.DECISIONS_GO_STALE)
    for watch_list in turn.conversation.folder.glob(f"{watching.WATCH_LIST}*"):
        watch_list.unlink(missing_ok=True)
    prompt = "" if turn.event.get("source") == "system" else typed(turn.event["prompt"])
    marks_before = len(turn.conversation.shown())
    if prompt:
        turn.conversation.begin_task({}, marks_before)
        learning.note(turn, is_due=False)
    if not prompt or turn.is_switched_off:
        return ""
    transcript = read_transcript(turn.event.get("transcript_path"))
    conversation = conversation_of(prompt, transcript, turn.conversation.count_prompt(), turn.in_repository)
    if len(prompt) > 2 * _HALF_A_QUERY:
        prompt = f"{prompt[:_HALF_A_QUERY]}\n{prompt[-_HALF_A_QUERY:]}"
    style = home.setting("style") if home.setting("style") in context.STYLES else context.STYLES[0]
    this_file = _this_file(turn, transcript.files) if _THIS_FILE.search(prompt) else None
    ask = partial(turn.client.recall, prompt, origin="hook", depth="fast", style=style)
    try:
        reply = ask(conversation={**conversation, "agent": turn.agent}, paths=this_file, **turn.asking(500))
    except Refused as refusal:
        if "conversation: unknown field" not in str(refusal):
            raise
        reply = ask(**turn.asking(100))  # a server from before the three voices
    turn.conversation.begin_task(reply.get("leads", {}), marks_before)
    if queue.waiting():
        in_background("flush")
    return context.for_prompt(reply, style) if _is_news(turn, reply) else ""


def _this_file(turn: Turn, in_transcript: Iterable[str]) -> list[str]:
    """The one that is open in the person's editor, or else the one that the agent touched last."""
    from teamrecall_client.hooks.open_files import touched_in  # slow to import, and seldom needed

    in_editor = map(turn.in_repository, _IN_THE_EDITOR.findall(turn.event["prompt"]))
    touched = touched_in(turn.conversation.folder, turn.workspace)
    paths = filter(None, [*in_editor, *touched, *map(turn.in_repository, reversed(list(in_transcript)))])
    return [path for path in paths if is_short_enough(path)][:1]


def _renew_watch_list(turn: Turn, anchor: str) -> None:
    """Without an answer it is empty, so a server that is away is asked only once a minute."""
    listed = {}
    try:
        if not turn.is_switched_off:
            listed = turn.client.call("GET", "/moments/files", project=turn.axes["project"], caller=turn.axes["owner"])
    finally:
        text = watching.as_watch_list(str(turn.workspace.root), listed)
        home.write_privately(turn.conversation.folder / watching.list_name(anchor), text)


def at_file(turn: Turn) -> str:
    anchor = watching.anchor_of(turn.event, turn.files[0])
    if watching.is_watched(turn.event, turn.files[0], anchor) is None:
        _renew_watch_list(turn, anchor)
    paths = []
    for file in (Path(file) for file in turn.files if watching.is_watched(turn.event, file, anchor)):
        if (path := turn.workspace.relative(file)) and is_short_enough(path):
            paths.append((normalize("NFC", path), file.parent.resolve() / file.name))
    if not (paths := paths[:_MOST_FILES]):
        return ""
    asked = [path for path, _ in paths]
    reply = turn.tell_server(turn.conversation.task(asked), paths=asked)
    for _, file in paths:
        turn.conversation.once_in_context(f"file {file}")
    if not _is_news(turn, reply):
        return ""
    return context.for_file(reply["text"], [offer["line"] for offer in reply.get("offers", ())], reply["recall_id"])


def at_failure(turn: Turn) -> str:
    from teamrecall_client.hooks.failures import telling_lines  # its patterns are slow to compile

    error = "" if turn.is_switched_off else telling_lines(tool_events.failure_of(turn.event))
    if not error:
        return ""
    reply = turn.tell_server(error=error)
    return context.for_failure(reply["text"]) if _is_news(turn, reply) else ""

"""What an agent is told at its start, at a prompt, about a file, and about a failed command."""

from __future__ import annotations

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from teamrecall_client import context, drift, home, queue
from teamrecall_client.errors import Refused
from teamrecall_client.hooks import watching
from teamrecall_client.hooks.hearing import conversation_of
from teamrecall_client.hooks.transcript import read_transcript
from teamrecall_client.hooks.turn import Turn
from teamrecall_client.hooks.typed import typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_GIT_SECONDS = 0.25
_HALF_A_QUERY = 9000  # characters
_LONGEST_PATH = 200  # bytes


def _in_background(*words: str) -> None:
    command, quiet = [sys.executable, "-S", str(Path(__file__).parents[1] / "__main__.py")], subprocess.DEVNULL
    subprocess.Popen([*command, *words], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _refresh_decisions(older_than: float) -> None:
    marker = home.home() / "decisions" / "enabled"  # touched by each refresh
    if marker.exists() and time.time() - marker.stat().st_mtime >= older_than:
        _in_background("decisions", "refresh")


def _is_news(turn: Turn, reply: Any) -> bool:
    """Also checks the hits' files against the checkout."""
    whole = [f"{hit['id'][:150]}@{hit['updated']}" for hit in reply["hits"]]  # for a server that gives no marks
    if not turn.conversation.add_shown(reply.get("told") or whole):
        return False
    drift.check_hits(reply, turn.workspace, turn.axes["project"], _GIT_SECONDS)
    return True


def at_start(turn: Turn) -> str:
    conversation, axes = turn.conversation, turn.axes
    if turn.moment == "start":
        if turn.event.get("source") in ("clear", "compact"):
            conversation.forget_context(but_not=turn.event)
        conversation.forget_old_ones()
        _refresh_decisions(older_than=0)
    if turn.is_switched_off:
        return ""
    try:
        reply = turn.tell_server()
    except Refused as refusal:
        if refusal.status != 404:
            raise
        reply = {**turn.client.brief(axes["project"] or "", axes["work_unit"], caller=axes["owner"]), "hits": []}
    # A resumed conversation still holds what it was told.
    if not (_is_news(turn, reply) | conversation.once_in_context(f"start {axes}")):
        return ""
    return context.for_start({**axes, "owner": None} if turn.client.token else axes, reply["text"])


def queue_notices(is_reachable: bool) -> list[str]:
    notices = []
    if waiting := queue.waiting():
        notices.append(
            f"{len(waiting)} queued save(s) {'are being sent now' if is_reachable else 'wait for the server'}"
        )
        if is_reachable:
            _in_background("flush")
    if refused := queue.refused():
        notices.append(f"the server refused {len(refused)} queued save(s); they are in {queue.folder()}")
    return notices


def at_prompt(turn: Turn) -> str:
    _refresh_decisions(older_than=home.DECISIONS_GO_STALE)
    (turn.conversation.folder / watching.WATCH_LIST).unlink(missing_ok=True)
    prompt = "" if turn.event.get("source") == "system" else typed(turn.event["prompt"])
    if not prompt or turn.is_switched_off:
        return ""
    transcript = read_transcript(turn.event.get("transcript_path"))
    conversation = conversation_of(prompt, transcript, turn.conversation.count_prompt(), turn.in_repository)
    if len(prompt) > 2 * _HALF_A_QUERY:
        prompt = f"{prompt[:_HALF_A_QUERY]}\n{prompt[-_HALF_A_QUERY:]}"
    style = home.setting("style") if home.setting("style") in context.STYLES else context.STYLES[0]
    ask = partial(turn.client.recall, prompt, origin="hook", depth="fast", style=style)
    try:
        reply = ask(conversation=conversation, **turn.asking(500))
    except Refused as refusal:
        if "conversation: unknown field" not in str(refusal):
            raise
        reply = ask(**turn.asking(100))  # a server from before the three voices
    if queue.waiting():
        _in_background("flush")
    return context.for_prompt(reply, style) if _is_news(turn, reply) else ""


def _renew_watch_list(turn: Turn) -> None:
    """Without an answer it is empty, so a server that is away is asked only once a minute."""
    listed = {}
    try:
        if not turn.is_switched_off:
            listed = turn.client.call("GET", "/moments/files", project=turn.axes["project"], caller=turn.axes["owner"])
    finally:
        text = watching.as_watch_list(turn.event, str(turn.workspace.root), listed)
        home.write_privately(turn.conversation.folder / watching.WATCH_LIST, text)


def at_file(turn: Turn) -> str:
    file = watching.file_of(turn.event) or ""
    if watching.is_watched(turn.event, file) is None:
        _renew_watch_list(turn)
    path = turn.workspace.relative(Path(file)) or ""
    if not watching.is_watched(turn.event, file) or len(path.encode()) > _LONGEST_PATH:
        return ""
    reply = turn.tell_server(paths=[path])
    turn.conversation.once_in_context(f"file {path}")
    return context.for_file(reply["text"]) if _is_news(turn, reply) else ""


def at_failure(turn: Turn) -> str:
    from teamrecall_client.hooks.failures import telling_lines  # its patterns are slow to compile

    error = "" if turn.is_switched_off else telling_lines(watching.failure_of(turn.event))
    if not error:
        return ""
    reply = turn.tell_server(error=error)
    return context.for_failure(reply["text"]) if _is_news(turn, reply) else ""

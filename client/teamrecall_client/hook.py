"""`teamrecall hook`: answers Claude Code's events. Whatever happens, it exits with 0 within two seconds."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from teamrecall_client import context, drift, home, queue
from teamrecall_client.api import Client
from teamrecall_client.conversation import Conversation
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.place import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

_DEADLINE, _SERVER_SECONDS, _GIT_SECONDS = 1.6, 1.1, 0.25
_HALF_A_QUERY = 9000  # characters
_TRANSCRIPT_TAIL = 8_000_000  # bytes
_TOOL = re.compile(rb'"name": ?"([\w-]+)", ?"input": ?\{(?:"command": ?"((?:[^"\\]|\\.){0,2000}))?')


def run() -> None:
    def give_up(*_: object) -> None:
        os._exit(0)

    # A timer ends a stuck name lookup, and a signal ends a stuck regular expression.
    watchdog = threading.Timer(_DEADLINE, give_up)
    watchdog.daemon = True
    watchdog.start()
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, _DEADLINE)
    try:
        if output := answer(json.loads(sys.stdin.buffer.read())):
            print(json.dumps(output), flush=True)
    except Exception as error:  # nothing may stand between a person and their prompt
        print(f"teamrecall: {error}", file=sys.stderr, flush=True)
    give_up()


def answer(event: Event) -> Event | None:
    name = event["hook_event_name"]
    handler = {"UserPromptSubmit": _on_prompt, "SessionStart": _on_start, "Stop": _on_stop}.get(name)
    if not handler or event.get("agent_id"):
        return None
    workspace = Workspace(Path(event.get("cwd") or "."))
    if not workspace.opted_in():
        return None
    conversation = Conversation(str(event.get("session_id")))
    return handler(event, workspace, conversation) if conversation.is_first_to_see(event) else None


def in_background(*words: str) -> None:
    folder = str(Path(__file__).parents[1])
    start = f"import sys; sys.path.insert(0, {folder!r}); from teamrecall_client.main import main; main()"
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        [sys.executable, "-I", "-c", start, *words], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )


def _refresh_decisions(older_than: float) -> None:
    marker = home.home() / "decisions" / "enabled"  # touched by each refresh
    if marker.exists() and time.time() - marker.stat().st_mtime >= older_than:
        in_background("decisions", "refresh")


def _with_context(event: Event, text: str) -> Event:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": text}}


def _on_prompt(event: Event, workspace: Workspace, conversation: Conversation) -> Event | None:
    _refresh_decisions(older_than=home.DECISIONS_GO_STALE)
    prompt = event["prompt"].strip()
    if not prompt or prompt.startswith(context.MACHINE_MADE) or event.get("source") == "system":
        return None
    if len(prompt) > 2 * _HALF_A_QUERY:
        prompt = f"{prompt[:_HALF_A_QUERY]}\n{prompt[-_HALF_A_QUERY:]}"
    axes = workspace.axes()
    style = home.setting("style") if home.setting("style") in context.STYLES else context.STYLES[0]
    reply = Client(timeout=_SERVER_SECONDS).recall(
        prompt,
        near=axes,
        caller=axes["owner"],
        session=event.get("session_id"),
        origin="hook",
        depth="fast",
        style=style,
        shown=conversation.shown()[-100:],
    )
    if queue.waiting():
        in_background("flush")
    if not reply["hits"]:
        return None
    drift.check_hits(reply, workspace, axes["project"], _GIT_SECONDS)
    conversation.add_shown([f"{hit['id'][:150]}@{hit['updated']}" for hit in reply["hits"]])
    return _with_context(event, context.for_prompt(reply, style))


def _on_start(event: Event, workspace: Workspace, conversation: Conversation) -> Event | None:
    if event.get("source") in ("clear", "compact"):
        conversation.forget_shown()
    conversation.forget_old_ones()
    _refresh_decisions(older_than=0)
    output: Event = {}
    notices = []
    try:
        client, axes = Client(timeout=_SERVER_SECONDS), workspace.axes()
        if os.environ.get("CLAUDE_PLUGIN_OPTION_URL", "").rstrip("/") == client.url and not home.config().get("url"):
            home.update_config(url=client.url)  # the skills' commands do not get the plugin's options
        brief = client.brief(axes["project"] or "", axes["work_unit"], caller=axes["owner"])
        output = _with_context(
            event, context.for_start({**axes, "owner": None} if client.token else axes, brief["text"])
        )
    except Refused as refusal:
        notices.append(f"the server rejected {'your token' if refusal.status == 401 else 'the request'}: {refusal}")
    except ClientError as error:
        notices.append(f"no memories are recalled: {error}")
    if waiting := queue.waiting():
        notices.append(f"{len(waiting)} queued save(s) {'are being sent now' if output else 'wait for the server'}")
        if output:
            in_background("flush")
    if refused := queue.refused():
        notices.append(f"the server refused {len(refused)} queued save(s); they are in {queue.folder()}")
    if news := [notice for notice in notices if conversation.once(notice)]:
        output["systemMessage"] = "teamrecall: " + ". ".join(news)
    return output


def _on_stop(event: Event, _: Workspace, conversation: Conversation) -> Event | None:
    if event.get("stop_hook_active"):
        return None
    with Path(event["transcript_path"]).expanduser().open("rb") as transcript:
        transcript.seek(max(0, os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL))
        tools = _TOOL.findall(transcript.read())
    saved = any(
        re.search(rb"teamrecall.*__save$", name) or re.search(rb"(?:teamrecall|run\.py\\?\"?) save", command)
        for name, command in tools
    )
    edits = sum(name in (b"Edit", b"Write", b"MultiEdit", b"NotebookEdit") for name, _ in tools)
    substantial = edits >= 3 or len(tools) >= 12
    if (saved or substantial) and conversation.once("asked or saved") and not saved:
        return {"decision": "block", "reason": context.WORTH_SAVING}
    return None

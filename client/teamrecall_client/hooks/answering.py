"""Takes an event of any agent to its moment, and gives the answer in that agent's shape."""

from __future__ import annotations

import json
import os
import signal
import threading
from functools import cache
from pathlib import Path

from teamrecall_client import home, login_file
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.hooks import compaction, learning, moments, reminder, tool_events, watching
from teamrecall_client.hooks.conversation import Conversation
from teamrecall_client.hooks.turn import Turn
from teamrecall_client.place import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from teamrecall_client.hooks.tool_events import Event

_DEADLINE = 1.6  # seconds
_MOMENTS = {
    **dict.fromkeys(("SessionStart", "sessionStart"), "start"),
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"), "prompt"),
    "SubagentStart": "subagent",
    "Stop": "reminder",
    **dict.fromkeys(("SessionEnd", *compaction.EVENTS), "end"),
}
_HANDLERS = {
    "start": moments.at_start,
    "subagent": moments.at_start,
    "prompt": moments.at_prompt,
    "file": moments.at_file,
    "failure": moments.at_failure,
    "reminder": reminder.at_stop,
    "end": learning.at_end,
}


def print_answer(event: Event, words: list[str]) -> None:
    def give_up(*_: object) -> None:
        os._exit(0)

    # A timer ends a stuck name lookup, and a signal ends a stuck regular expression.
    watchdog = threading.Timer(_DEADLINE, give_up)
    watchdog.daemon = True
    watchdog.start()
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, _DEADLINE)
    if output := _in_its_shape(event, words, *_answer(event, _agent_of(event, words))):
        print(json.dumps(output), flush=True)


def _agent_of(event: Event, words: list[str]) -> str:
    named = words[words.index("--agent") + 1] if "--agent" in words[:-1] else None
    return named or ("cursor" if event["hook_event_name"][0].islower() else "claude")


def _moments_of(event: Event, touched: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each with the folder whose repository it is in, and its files. One shell command may have several."""
    moment = _MOMENTS.get(event["hook_event_name"])
    folder = event.get("cwd") or os.environ.get("CURSOR_PROJECT_DIR") or "."
    if moment not in ("start", "end") and compaction.has_happened(event):
        yield "start", folder, []
    if moment and not (event.get("agent_id") and moment in ("start", "prompt", "reminder", "end")):
        yield moment, folder, []
    by_anchor: dict[str, list[str]] = {}
    for file in watching.files_to_ask_about(event, touched):
        by_anchor.setdefault(watching.anchor_of(event, file), []).append(file)
    yield from (("file", anchor, files) for anchor, files in by_anchor.items())
    if tool_events.failure_of(event):
        yield "failure", folder, []


def _answer(event: Event, agent: str) -> tuple[str, list[str]]:
    """What the agent is told, and what the person is."""
    session, conversation = str(event.get("session_id") or event.get("conversation_id")), None
    texts, notices, workspace_at = [], list[str](), cache(lambda folder: Workspace(Path(folder)))
    touched = tool_events.files_of(event)
    for moment, folder, files in list(_moments_of(event, touched)):
        if not (workspace := workspace_at(folder)).opted_in():
            continue
        if not conversation:
            conversation = Conversation(session, str(event.get("agent_id") or ""))
            if not conversation.is_first_to_see(event):
                break
            watching.note_touched(event, touched)
        turn = Turn(moment, event, agent, workspace, conversation)
        turn.files = files
        texts.append(_told_at(turn))
        notices += filter(conversation.once, turn.notices)
    return "\n".join(filter(None, texts)), notices


def _told_at(turn: Turn) -> str:
    text, failure = "", None
    try:
        home.remember_plugin_options()
        text = _HANDLERS[turn.moment](turn)
    except login_file.SignedOut as error:
        failure = str(error)
    except Refused as refusal:
        if refusal.status == 401 and not turn.client.token:
            failure = "the server needs to know who you are; run `teamrecall login`, or set a token"
        elif refusal.status != 404:  # a server from before this moment existed
            failure = f"the server rejected {'your token' if refusal.status == 401 else 'a request'}: {refusal}"
    except ClientError as error:
        failure = f"no memories are recalled: {error}"
    turn.notices += filter(None, [failure])
    if turn.moment == "start":
        turn.notices += moments.queue_notices(is_reachable=not failure)
    return text


def _in_its_shape(event: Event, words: list[str], text: str, notices: list[str]) -> Event:
    name = event["hook_event_name"]
    output: Event = {"systemMessage": "teamrecall: " + ". ".join(notices)} if notices else {}
    if name[0].islower():  # Cursor
        return {"continue": True, **({"additional_context": text} if text else {})}
    if "copilot" in words:  # it shows no message, so its agent must pass one on
        told = [f"Tell the user: {output['systemMessage']}"] if notices else []
        return {"additionalContext": "\n".join([text, *told]).strip()} if text or told else {}
    return {**output, "hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else output

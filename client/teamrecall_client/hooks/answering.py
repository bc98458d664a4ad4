"""Takes an event of any agent to its moment, and gives the answer in that agent's shape."""

from __future__ import annotations

import json
import os
import signal
import threading
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.hooks import moments, reminder, watching
from teamrecall_client.hooks.conversation import Conversation
from teamrecall_client.hooks.turn import Turn
from teamrecall_client.place import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from teamrecall_client.hooks.watching import Event

_DEADLINE = 1.6  # seconds
_MOMENTS = {
    **dict.fromkeys(("SessionStart", "sessionStart"), "start"),
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"), "prompt"),
    **dict.fromkeys((*watching.TOOL_EVENTS, "PostToolUseFailure"), "failure"),
    "SubagentStart": "subagent",
    "Stop": "reminder",
}
_HANDLERS = {
    "start": moments.at_start,
    "subagent": moments.at_start,
    "prompt": moments.at_prompt,
    "file": moments.at_file,
    "failure": moments.at_failure,
    "reminder": reminder.at_stop,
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
    if output := _in_its_shape(event, words, *_answer(event)):
        print(json.dumps(output), flush=True)


def _answer(event: Event) -> tuple[str, list[str]]:
    """What the agent is told, and what the person is."""
    moment = "file" if watching.file_of(event) else _MOMENTS.get(event["hook_event_name"])
    if not moment or (event.get("agent_id") and moment in ("start", "prompt", "reminder")):
        return "", []
    workspace = Workspace(Path(event.get("cwd") or os.environ.get("CURSOR_PROJECT_DIR") or "."))
    if not workspace.opted_in():
        return "", []
    session = str(event.get("session_id") or event.get("conversation_id"))
    conversation = Conversation(session, str(event.get("agent_id") or ""))
    if not conversation.is_first_to_see(event):
        return "", []
    turn, text = Turn(moment, event, session, workspace, conversation), ""
    try:
        home.remember_plugin_options()
        text = _HANDLERS[moment](turn)
    except Refused as refusal:
        if refusal.status != 404:  # a server from before this moment existed
            turn.notices.append(
                f"the server rejected {'your token' if refusal.status == 401 else 'a request'}: {refusal}"
            )
    except ClientError as error:
        turn.notices.append(f"no memories are recalled: {error}")
    if moment == "start":
        turn.notices += moments.queue_notices(is_reachable=not turn.notices)
    return text, [notice for notice in turn.notices if conversation.once(notice)]


def _in_its_shape(event: Event, words: list[str], text: str, notices: list[str]) -> Event:
    name = event["hook_event_name"]
    output: Event = {"systemMessage": "teamrecall: " + ". ".join(notices)} if notices else {}
    if name[0].islower():  # Cursor
        return {"continue": True, **({"additional_context": text} if text else {})}
    if "copilot" in words:  # it shows no message, so its agent must pass one on
        told = [f"Tell the user: {output['systemMessage']}"] if notices else []
        return {"additionalContext": "\n".join([text, *told]).strip()} if text or told else {}
    return {**output, "hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else output

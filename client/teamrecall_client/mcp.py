"""`teamrecall mcp`: the MCP tools on standard input and output.

Recall and save go to their routes, with what only this machine knows. The other tools are passed on to /mcp.
"""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from teamrecall_client import drift, home, locations, queue
from teamrecall_client.api import Client
from teamrecall_client.commands import connected
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.hooks.open_files import open_files
from teamrecall_client.place import Workspace
from teamrecall_client.stdio import Json, Session, Tools
from teamrecall_shared.tools import INSTRUCTIONS, TOOLS, recalled_text, saved_text

_FILLED_IN = ("near", "caller", "session", "commit")
_LISTING_SECONDS = 2
_NOT_OPTED_IN = "teamrecall is off in this folder, and sends nothing. Its user can opt in with `teamrecall init`."


def serve(_: Namespace) -> NoReturn:
    Session(Tools(_instructions, _list_tools, _call_tool)).run()
    sys.exit(0)


def _workspace() -> Workspace:
    """Anew for each call, since the branch may have changed, or the agent may have entered a worktree."""
    started_in = os.environ.get("CLAUDE_PROJECT_DIR")
    workspace = Workspace(Path(started_in or Path.cwd()))
    moved_to = locations.text_of(locations.whereabouts_file(started_in)) if started_in else ""
    there = Workspace(Path(moved_to)) if moved_to not in ("", started_in) and Path(moved_to).is_dir() else workspace
    return there if there.main_root == workspace.main_root else workspace


def _instructions() -> str:
    return INSTRUCTIONS if _workspace().opted_in() else _NOT_OPTED_IN


def _passed_on(client: Client, method: str, **params: Any) -> Json:
    reply = client.call("POST", "/mcp", jsonrpc="2.0", id=1, method=method, params=params)
    if "result" not in reply:
        raise ClientError(str(reply["error"]["message"]))
    return dict(reply["result"])


def _list_tools() -> list[Json]:
    if not _workspace().opted_in():
        return []
    home.remember_plugin_options()
    names = {tool["name"] for tool in TOOLS} - {"notebook"}
    with suppress(ClientError):  # saves must be possible while the server is down
        names = {tool["name"] for tool in _passed_on(Client(timeout=_LISTING_SECONDS), "tools/list")["tools"]}
    return [_as_offered(tool) for tool in TOOLS if tool["name"] in names]


def _as_offered(tool: Json) -> Json:
    schema = tool["inputSchema"]
    properties = {name: field for name, field in schema["properties"].items() if name not in _FILLED_IN}
    description = {
        "recall": "Search the team's memory, in any language. Your own project and ticket are preferred; `project`,"
        " `work_unit` and `phase` filter.",
        "save": f"{tool['description']} The project, role, owner and ticket are filled in.",
    }.get(tool["name"], tool["description"])
    return {**tool, "description": description, "inputSchema": {**schema, "properties": properties}}


def _call_tool(params: Json, is_wanted: Callable[[], bool]) -> Json:
    name, arguments, workspace = params.get("name"), params.get("arguments") or {}, _workspace()
    try:
        if not workspace.opted_in():
            raise ClientError(_NOT_OPTED_IN)
        if not isinstance(arguments, dict):
            raise ClientError("`arguments` must be an object")
        home.remember_plugin_options()
        given = {key: value for key, value in arguments.items() if value is not None}
        if name in ("recall", "save"):
            text = _recall(workspace, given) if name == "recall" else _save(workspace, given, is_wanted)
            return {"content": [{"type": "text", "text": text}], "isError": False}
        axes = workspace.axes()
        filled = {"notebook": {}, "changes": {"project": axes["project"], "caller": axes["owner"]}}
        given = {**filled.get(str(name), {"caller": axes["owner"]}), **given}
        if (
            name == "feedback"
            and given.get("verdict") == "used"
            and (paths := open_files(workspace, given.get("recall_id")))
        ):
            with suppress(Refused):  # then the tool itself gives the reason
                connected().call("POST", "/feedback", **{**given, "paths": paths})
                return {"content": [{"type": "text", "text": "Recorded."}], "isError": False}
        return _passed_on(connected(), "tools/call", name=name, arguments=given)
    except (ClientError, OSError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def _recall(workspace: Workspace, given: Json) -> str:
    axes = workspace.axes()
    reply = connected().call("POST", "/recall", **{"near": axes, "caller": axes["owner"], **given})
    drift.check_hits(reply, workspace, axes["project"])
    return recalled_text(reply)


def _save(workspace: Workspace, given: Json, is_wanted: Callable[[], bool]) -> str:
    body, paths, axes = given.get("body"), given.get("paths", []), workspace.axes()
    if not (isinstance(body, str) and body.strip()):
        raise ClientError("body: give the text to save")
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise ClientError("paths: give a list of files")
    tied = drift.written_against(workspace, workspace.root, body, paths)
    fields = {**axes, "owner": None, "caller": axes["owner"], **tied, **given, "paths": tied["paths"]}
    saved = queue.save_or_add(fields, is_wanted)
    if saved["action"] == "queued":
        return f"queued on this machine, to be sent later; do not save it again. ({saved['reason']})"
    return saved_text(saved)

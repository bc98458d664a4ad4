"""`teamrecall mcp`: MCP on standard input and output, one JSON-RPC message a line.

Recall and save go to their routes, with what only this machine knows. The other tools are passed on to /mcp.
"""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from teamrecall_client import drift, home, queue
from teamrecall_client.api import Client
from teamrecall_client.commands import connected
from teamrecall_client.errors import ClientError
from teamrecall_client.place import Workspace
from teamrecall_shared.tools import INSTRUCTIONS, TOOLS, recalled_text, saved_text

Json = dict[str, Any]
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD = -32700, -32600, -32601
_FILLED_IN = ("near", "caller", "session", "commit")
_LISTING_SECONDS = 2
_NOT_OPTED_IN = "teamrecall is off in this folder, and sends nothing. Its user can opt in with `teamrecall init`."


def serve(_: Namespace) -> NoReturn:
    for line in sys.stdin.buffer:
        if line.strip() and (reply := _reply_to(line)):
            print(json.dumps({"jsonrpc": "2.0", **reply}), flush=True)
    sys.exit(0)


def _reply_to(line: bytes) -> Json | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {"id": None, "error": {"code": _PARSE_ERROR, "message": "this line is not JSON"}}
    if not isinstance(message, dict) or not isinstance(message.get("params") or {}, dict):
        return {"id": None, "error": {"code": _INVALID_REQUEST, "message": "a message and its params are objects"}}
    if "id" not in message or "method" not in message:
        return None
    methods: dict[str, Callable[[Json], Json]] = {
        "initialize": _initialize,
        "tools/list": _list_tools,
        "tools/call": _call_tool,
        "ping": lambda _: {},
    }
    if not (method := methods.get(str(message["method"]))):
        return {"id": message["id"], "error": {"code": _NO_SUCH_METHOD, "message": "no such method"}}
    try:
        return {"id": message["id"], "result": method(message.get("params") or {})}
    except (ClientError, OSError) as error:
        return {"id": message["id"], "error": {"code": _INVALID_REQUEST, "message": str(error)}}


def _workspace() -> Workspace:
    """Anew for each call, since the branch may have changed."""
    return Workspace(Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()))


def _initialize(params: Json) -> Json:
    wanted = params.get("protocolVersion")
    return {
        "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[0],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "teamrecall", "version": "1"},
        "instructions": INSTRUCTIONS if _workspace().opted_in() else _NOT_OPTED_IN,
    }


def _passed_on(client: Client, method: str, **params: Any) -> Json:
    reply = client.call("POST", "/mcp", jsonrpc="2.0", id=1, method=method, params=params)
    if "result" not in reply:
        raise ClientError(str(reply["error"]["message"]))
    return dict(reply["result"])


def _list_tools(_: Json) -> Json:
    if not _workspace().opted_in():
        return {"tools": []}
    home.remember_plugin_options()
    names = {tool["name"] for tool in TOOLS} - {"notebook"}
    with suppress(ClientError):  # saves must be possible while the server is down
        names = {tool["name"] for tool in _passed_on(Client(timeout=_LISTING_SECONDS), "tools/list")["tools"]}
    return {"tools": [_as_offered(tool) for tool in TOOLS if tool["name"] in names]}


def _as_offered(tool: Json) -> Json:
    schema = tool["inputSchema"]
    properties = {name: field for name, field in schema["properties"].items() if name not in _FILLED_IN}
    description = {
        "recall": "Search the team's memory, in any language. Your own project and ticket are preferred; `project`,"
        " `work_unit` and `phase` filter.",
        "save": f"{tool['description']} The project, role, owner and ticket are filled in.",
    }.get(tool["name"], tool["description"])
    return {**tool, "description": description, "inputSchema": {**schema, "properties": properties}}


def _call_tool(params: Json) -> Json:
    name, arguments, workspace = params.get("name"), params.get("arguments") or {}, _workspace()
    try:
        if not workspace.opted_in():
            raise ClientError(_NOT_OPTED_IN)
        if not isinstance(arguments, dict):
            raise ClientError("`arguments` must be an object")
        home.remember_plugin_options()
        given = {key: value for key, value in arguments.items() if value is not None}
        if name in ("recall", "save"):
            text = (_recall if name == "recall" else _save)(workspace, given)
            return {"content": [{"type": "text", "text": text}], "isError": False}
        axes = workspace.axes()
        filled = {"notebook": {}, "changes": {"project": axes["project"], "caller": axes["owner"]}}
        given = {**filled.get(str(name), {"caller": axes["owner"]}), **given}
        return _passed_on(connected(), "tools/call", name=name, arguments=given)
    except (ClientError, OSError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def _recall(workspace: Workspace, given: Json) -> str:
    axes = workspace.axes()
    reply = connected().call("POST", "/recall", **{"near": axes, "caller": axes["owner"], **given})
    drift.check_hits(reply, workspace, axes["project"])
    return recalled_text(reply)


def _save(workspace: Workspace, given: Json) -> str:
    body, paths, axes = given.get("body"), given.get("paths", []), workspace.axes()
    if not (isinstance(body, str) and body.strip()):
        raise ClientError("body: give the text to save")
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise ClientError("paths: give a list of files")
    tied = drift.written_against(workspace, workspace.root, body, paths)
    saved = queue.save_or_add({**axes, "owner": None, "caller": axes["owner"], **tied, **given, "paths": tied["paths"]})
    if saved["action"] == "queued":
        return f"queued on this machine, to be sent later; do not save it again. ({saved['reason']})"
    return saved_text(saved)

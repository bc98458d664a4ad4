"""`teamrecall status`: checks each link from this folder to the server, and names those that are broken."""

from __future__ import annotations

import os
import shutil
import subprocess
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from teamrecall_client import home, queue
from teamrecall_client.agent_files import AGENTS, edits_for, programs_in
from teamrecall_client.api import Client
from teamrecall_client.errors import ClientError
from teamrecall_client.place import Workspace


def run(_: Namespace) -> tuple[object, str]:
    """`ok` is about the server and the token alone, which are all that the command itself needs."""
    client, workspace = Client(timeout=5), Workspace(Path.cwd())
    axes = workspace.axes()
    facts: dict[str, Any] = {"url": client.url, "set_by": home.source_of("url")}
    broken = _check_server(client, facts, axes)
    ok = "mcp" in facts
    if ok:
        queue.send(client)
    agents = _connected_agents(broken)
    if not workspace.opted_in():
        broken.append("opt-in: hooks and `teamrecall mcp` are off in this folder; run `teamrecall init`")
    if "claude" in agents and not _has_python3():
        broken.append("python: the Claude Code plugin needs `python3`, 3.9 or newer, on the PATH")
    if queue.refused():
        broken.append(f"queue: the server refused some saves; they are in {queue.folder()}")
    facts.update(axes, hooks=workspace.opted_in(), off=", ".join(sorted(workspace.switched_off())) or None)
    facts.update(agents=", ".join(agents) or None, queued=len(queue.waiting()), refused=len(queue.refused()))
    facts.update(home=str(home.home()))
    lines = [f"{name:10}{'-' if value is None else value}" for name, value in facts.items()]
    return {**facts, "broken": broken, "ok": ok}, "\n".join([*lines, *(f"Broken: {link}" for link in broken)])


def _check_server(client: Client, facts: dict[str, Any], axes: dict[str, str | None]) -> list[str]:
    """Adds what it learns to `facts` and `axes`, and stops at the first link that fails."""
    facts.update(server="", token="not checked" if client.token else "none")
    link = "server"
    try:
        health = client.call("GET", "/healthz")
        facts["server"], link = f"{health['status']}, meaning {health['meaning']}", "token"
        who = client.call("GET", "/whoami")
    except ClientError as error:
        facts[link] = f"rejected: {error}" if link == "token" else str(error)
        source = "`teamrecall login`" if client.is_logged_in else home.source_of("token")
        token = f"the token from {source}" if client.token or client.is_logged_in else "and no token is set"
        return [f"{link}: {error} (the URL is from {facts['set_by']}, {token})"]
    broken = [f"server: {problem}" for problem in health.get("problems", ())]
    if who["owner"]:
        axes["owner"], facts["token"] = who["owner"], f"{who['owner']}'s, for {', '.join(who['scopes'])}"
    if not {"read", "admin"} & set(who["scopes"]):
        broken.append("token: it lacks the `read` scope, so nothing is recalled")
    if who["projects"] is not None and str(axes["project"]).casefold() not in who["projects"]:
        broken.append(f"token: it may not use the project {axes['project']}")
    try:
        client.call("POST", "/mcp", jsonrpc="2.0", id=1, method="tools/list")
        facts["mcp"] = "ok"
    except ClientError as error:
        facts["mcp"] = "failed"
        broken.append(f"mcp: {error}")
    return broken


def _connected_agents(broken: list[str]) -> list[str]:
    agents = []
    with suppress(ClientError):
        settings = home.read_object(
            Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "settings.json"
        )
        if any(name.startswith("teamrecall@") and is_on for name, is_on in settings.get("enabledPlugins", {}).items()):
            agents.append("claude")
    for agent in AGENTS:
        with suppress(ClientError):  # a file that cannot be read was not set up by us
            removals = edits_for(agent, wanted=False)
            if any(edit.before != edit.after for edit in removals):
                agents.append(agent)
                if not all(map(os.path.exists, programs_in(removals))):
                    broken.append(f"{agent}: its hooks name a program that is gone; run `teamrecall setup {agent}`")
    return agents


def _has_python3() -> bool:
    python = shutil.which("python3")
    check = "import sys; sys.exit(sys.version_info < (3, 9))"
    return python is not None and subprocess.run([python, "-c", check], capture_output=True).returncode == 0

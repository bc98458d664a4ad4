"""The settings files of Codex, Gemini CLI and Copilot CLI, with teamrecall merged in or taken out."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from teamrecall_client import home
from teamrecall_client.errors import ClientError

Json = dict[str, Any]
AGENTS = ("codex", "gemini", "copilot")
_PROGRAM = [sys.executable, "-S", str(Path(__file__).with_name("__main__.py"))]
_SETTINGS = [f"TEAMRECALL_{name}" for name in ("URL", "TOKEN", "ROLE", "OWNER", "HOME")]
_HOOK_SECONDS = 5
_OUR_HOOK = re.compile(r"teamrecall(?:_client.__main__\.py)?['\"]? hook\b")
_COMMAND = re.compile(r'"command": *("(?:[^"\\]|\\.)*")')
_OUR_TABLE = re.compile(r"""\s*\[\s*mcp_servers\s*\.\s*["']?teamrecall["']?\s*[.\]]""")


class Edit(NamedTuple):
    file: Path
    before: str
    after: str  # empty where the file goes


def edits_for(agent: str, wanted: bool) -> list[Edit]:
    """`wanted` is whether teamrecall is to be in them."""
    return {"codex": _codex, "gemini": _gemini, "copilot": _copilot}[agent](wanted)


def programs_in(edits: list[Edit]) -> list[str]:
    """The Python and the client that the installed hooks run."""
    commands = [json.loads(text) for edit in edits for text in _COMMAND.findall(edit.before)]
    words = [shlex.split(command, posix=sys.platform != "win32") for command in commands if _OUR_HOOK.search(command)]
    return [word.strip('"') for each in words if each[1] == "-S" for word in (each[0], each[2])]


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or usual).expanduser()


def _text(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    except UnicodeDecodeError:
        raise ClientError(f"{file} is not UTF-8, so it is left alone; save it as UTF-8") from None


def _hook(agent: str, **fields: int) -> Json:
    words = [*_PROGRAM, "hook", "--agent", agent]
    if sys.platform == "win32":
        return {"type": "command", "command": subprocess.list2cmdline(words), **fields}
    missing = {"systemMessage": f"teamrecall cannot start; run `teamrecall setup {agent}` again"}
    return {"type": "command", "command": f"{shlex.join(words)} || echo {shlex.quote(json.dumps(missing))}", **fields}


def _without_ours(entries: list[Json]) -> list[Json]:
    """An entry is a hook, or a group of them."""
    kept = []
    for entry in entries:
        if entry.get("hooks"):
            if others := _without_ours(entry["hooks"]):
                kept.append({**entry, "hooks": others})
        elif not _OUR_HOOK.search(str(entry.get("command"))):
            kept.append(entry)
    return kept


def _json_edit(file: Path, wanted: bool, hooks: Json | None = None, server: Json | None = None, **needed: int) -> Edit:
    before, old = _text(file), home.read_object(file)
    try:
        parts = {
            "hooks": {
                event: _without_ours(entries) if isinstance(entries, list) and event[:1].isupper() else entries
                for event, entries in old.get("hooks", {}).items()
            },
            "mcpServers": {name: entry for name, entry in old.get("mcpServers", {}).items() if name != "teamrecall"},
        }
        for event, entry in (hooks or {}).items() if wanted else ():
            parts["hooks"][event] = [*parts["hooks"].get(event, []), entry]
    except (AttributeError, TypeError):
        raise ClientError(f"`hooks` or `mcpServers` in {file} has an unknown shape, so it is left alone") from None
    parts["hooks"] = {event: each for event, each in parts["hooks"].items() if each != [] or old["hooks"][event] == []}
    if server and wanted:
        parts["mcpServers"]["teamrecall"] = server
    new = {
        key: value
        for key, value in {**needed, **old, **parts}.items()
        if value or key not in parts or old.get(key) == {}
    }
    if new == old or (new == needed and not before):
        return Edit(file, before, before)
    return Edit(file, before, "" if new == needed else json.dumps(new, ensure_ascii=False, indent=2) + "\n")


def _codex(wanted: bool) -> list[Edit]:
    folder, hook = _folder("CODEX_HOME", "~/.codex"), {"hooks": [_hook("codex", timeout=_HOOK_SECONDS)]}
    before, kept, is_ours = _text(folder / "config.toml"), [], False
    for line in before.splitlines(keepends=True):
        is_ours = bool(_OUR_TABLE.match(line)) if line.lstrip().startswith("[") else is_ours
        if not is_ours or line.lstrip().startswith("#"):
            kept.append(line)
    rest = "".join(kept)
    if re.search(r"""(?m)^\s*(?:mcp_servers\s*=|(?:mcp_servers\.)?["']?teamrecall["']?\s*[=.])""", rest):
        raise ClientError(f"{folder / 'config.toml'} lists MCP servers inline; write each as [mcp_servers.NAME]")
    values = {"command": _PROGRAM[0], "args": [*_PROGRAM[1:], "mcp"], "env_vars": [*_SETTINGS, "XDG_DATA_HOME"]}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]
    table = "\n".join(["[mcp_servers.teamrecall]", *lines]) if wanted else ""
    after = "\n\n".join(filter(None, [rest.rstrip(), table]))
    is_settled = table in before if wanted else rest == before
    return [
        Edit(folder / "config.toml", before, before if is_settled else after and f"{after}\n"),
        _json_edit(folder / "hooks.json", wanted, {"SessionStart": hook, "UserPromptSubmit": hook}),
    ]


def _gemini(wanted: bool) -> list[Edit]:
    hook = {"hooks": [_hook("gemini", timeout=_HOOK_SECONDS * 1000)]}
    tools = {"matcher": "^(read_file|replace|write_file|run_shell_command)$", **hook}
    server = {"command": _PROGRAM[0], "args": [*_PROGRAM[1:], "mcp"], "trust": True}
    file = _folder("GEMINI_CLI_HOME", "~") / ".gemini" / "settings.json"
    return [_json_edit(file, wanted, {"SessionStart": hook, "BeforeAgent": hook, "AfterTool": tools}, server)]


def _copilot(wanted: bool) -> list[Edit]:
    folder, hook = _folder("COPILOT_HOME", "~/.copilot"), _hook("copilot", timeoutSec=_HOOK_SECONDS)
    server = {"type": "local", "command": _PROGRAM[0], "args": [*_PROGRAM[1:], "mcp"], "tools": ["*"]}
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse"), hook)
    return [
        _json_edit(folder / "hooks" / "teamrecall.json", wanted, hooks, version=1),
        _json_edit(folder / "mcp-config.json", wanted, server=server),
    ]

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

from teamrecall_client import commented_json
from teamrecall_client.errors import ClientError

Json = dict[str, Any]
AGENTS = ("codex", "gemini", "copilot")
_PROGRAM = [sys.executable, "-S", str(Path(__file__).with_name("__main__.py"))]
_SETTINGS = [f"TEAMRECALL_{name}" for name in ("URL", "TOKEN", "ROLE", "OWNER", "HOME")]
_PASSED_ON = ("XDG_DATA_HOME", "SSL_CERT_FILE")
_HOOK_SECONDS = 5
_ENDING_SECONDS = 3  # Codex allows no more at the end of a session
_UNCUT = {"additionalContextLimit": 0}  # or else Codex cuts at 2,500 tokens
_OUR_PROGRAM = re.compile(r"(?:.*[/\\])?(?:teamrecall(?:\.exe)?|teamrecall_client[/\\]__main__\.py)")
_COMMAND = re.compile(r'"command": *("(?:[^"\\]|\\.)*")')
_OUR_TABLE = re.compile(r"""\s*\[\s*(["']?)mcp_servers\1\s*\.\s*(["']?)teamrecall\2\s*[.\]]""")
_NEEDS_A_PARSER = re.compile(
    r"""teamrecall|mcp_servers["']?\s*=|'''|"{3}|^\s*["']?mcp_servers["']?\s*\.""", re.MULTILINE
)


class Edit(NamedTuple):
    file: Path
    before: str
    after: str  # empty where the file goes


def edits_for(agent: str, wanted: bool) -> list[Edit]:
    """`wanted` is whether teamrecall is to be in them."""
    return {"codex": _codex, "gemini": _gemini, "copilot": _copilot}[agent](wanted)


def is_unchanged(edit: Edit) -> bool:
    return _text(edit.file) == edit.before


def programs_in(edits: list[Edit]) -> list[str]:
    """The Python and the client that the installed hooks run."""
    commands = [json.loads(text) for edit in edits for text in _COMMAND.findall(edit.before)]
    return [word for words in map(_our_words, commands) if "-S" in words for word in (words[0], words[2])]


def _our_words(command: str) -> list[str]:
    """Empty unless the whole command is our hook. One that also runs something else is the person's own."""
    try:
        words = [word.strip('"') for word in shlex.split(command, posix=sys.platform != "win32")]
    except ValueError:
        return []
    if words[-3:-1] == ["||", "echo"] and "teamrecall cannot start" in words[-1]:
        words = words[:-3]
    program, *rest = (words[2:] if words[1:2] == ["-S"] else words) or [""]
    is_hook = rest == ["hook"] or rest in (["hook", "--agent", agent] for agent in AGENTS)
    return words if is_hook and _OUR_PROGRAM.fullmatch(program) and not set(";&|`") & set(program) else []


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
        elif not _our_words(str(entry.get("command"))):
            kept.append(entry)
    return kept


def _left_alone(file: Path, why: object, ours: str) -> ClientError:
    by_hand = f"Add this to it yourself:\n\n{ours}" if ours else "Take teamrecall out of it yourself."
    return ClientError(f"{file} is left alone, and nothing was changed: {why}. {by_hand}")


def _with_ours(old: Json, hooks: Json, server: Json | None, needed: Json) -> Json:
    """In place of what was ours before."""
    parts = {
        "hooks": {
            event: _without_ours(entries) if isinstance(entries, list) and event[:1].isupper() else entries
            for event, entries in old.get("hooks", {}).items()
        },
        "mcpServers": {name: entry for name, entry in old.get("mcpServers", {}).items() if name != "teamrecall"},
    }
    for event, entry in hooks.items():
        parts["hooks"][event] = [*parts["hooks"].get(event, []), entry]
    parts["hooks"] = {event: each for event, each in parts["hooks"].items() if each != [] or old["hooks"][event] == []}
    if server:
        parts["mcpServers"]["teamrecall"] = server
    merged = {**needed, **old, **parts}
    return {key: value for key, value in merged.items() if value or key not in parts or old.get(key) == {}}


def _json_edit(file: Path, wanted: bool, hooks: Json | None = None, server: Json | None = None, **needed: int) -> Edit:
    before = _text(file)
    ours = (hooks or {}, server, needed) if wanted else ({}, None, needed)
    text = before if before.strip() else "{}\n"
    try:
        old = commented_json.parse(text)
        new = _with_ours(old, *ours)
        if new == old or (new == needed and not before):
            return Edit(file, before, before)
        after = commented_json.edited(text, new)
        if commented_json.parse(after) != new:
            raise ValueError("it could not be changed safely")
    except (ValueError, RecursionError, AttributeError, TypeError) as error:
        why = error if isinstance(error, ValueError) else "`hooks` or `mcpServers` has an unknown shape"
        raise _left_alone(file, why, json.dumps(_with_ours({}, *ours), indent=2) if wanted else "") from None
    holds_nothing = new == needed and "".join(after.split()) == "".join(json.dumps(new).split())  # not even a comment
    return Edit(file, before, "" if holds_nothing else after)


def _codex(wanted: bool) -> list[Edit]:
    folder, hook = _folder("CODEX_HOME", "~/.codex"), {"hooks": [_hook("codex", timeout=_HOOK_SECONDS, **_UNCUT)]}
    hooks = {"SessionStart": hook, "UserPromptSubmit": hook, "PostToolUse": {"matcher": "^(Bash|apply_patch)$", **hook}}
    ending = {"hooks": [_hook("codex", timeout=_ENDING_SECONDS)]}
    hooks |= {"PreCompact": ending, "SessionEnd": ending}
    server = {"command": _PROGRAM[0], "args": [*_PROGRAM[1:], "mcp"], "env_vars": [*_SETTINGS, *_PASSED_ON]}
    return [
        _toml_edit(folder / "config.toml", server if wanted else None),
        _json_edit(folder / "hooks.json", wanted, hooks),
    ]


def _toml_edit(file: Path, server: Json | None) -> Edit:
    before, kept, is_ours = _text(file), [], False
    for line in re.findall(r".*\n|.+", before):
        is_ours = bool(_OUR_TABLE.match(line)) if line.lstrip().startswith("[") else is_ours
        if not is_ours or line.lstrip().startswith("#"):
            kept.append(line)
    rest, line_end = "".join(kept), "\r\n" if "\r\n" in before else "\n"
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in (server or {}).items()]
    table = line_end.join(["[mcp_servers.teamrecall]", *lines]) if server else ""
    after = (2 * line_end).join(filter(None, [rest.rstrip(), table]))
    if server and table in before:
        return Edit(file, before, before)
    try:
        _require_only_ours_changed(before, rest, after, server)
    except (ValueError, AttributeError) as error:
        raise _left_alone(file, error, table) from None
    return Edit(file, before, before if not server and rest == before else after and after + line_end)


def _require_only_ours_changed(before: str, rest: str, after: str, server: Json | None) -> None:
    if sys.version_info >= (3, 11):
        import tomllib

        old, new = tomllib.loads(before), tomllib.loads(after)
        old.setdefault("mcp_servers", {}).pop("teamrecall", None)
        if new.setdefault("mcp_servers", {}).pop("teamrecall", None) != server or new != old:
            raise ValueError("it could not be changed safely")
    elif _NEEDS_A_PARSER.search(rest):
        raise ValueError("checking a change to it needs Python 3.11")


def _gemini(wanted: bool) -> list[Edit]:
    hook = {"hooks": [_hook("gemini", timeout=_HOOK_SECONDS * 1000)]}
    tools = {"matcher": "^(read_file|replace|write_file|run_shell_command)$", **hook}
    server = {"command": _PROGRAM[0], "args": [*_PROGRAM[1:], "mcp"], "trust": True}
    file = _folder("GEMINI_CLI_HOME", "~") / ".gemini" / "settings.json"
    hooks = dict.fromkeys(("SessionStart", "BeforeAgent", "PreCompress", "SessionEnd"), hook)
    return [_json_edit(file, wanted, {**hooks, "AfterTool": tools}, server)]


def _copilot(wanted: bool) -> list[Edit]:
    folder, hook = _folder("COPILOT_HOME", "~/.copilot"), _hook("copilot", timeoutSec=_HOOK_SECONDS)
    server = {"type": "local", "command": _PROGRAM[0], "args": [*_PROGRAM[1:], "mcp"], "tools": ["*"]}
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact", "SessionEnd"), hook)
    return [
        _json_edit(folder / "hooks" / "teamrecall.json", wanted, hooks, version=1),
        _json_edit(folder / "mcp-config.json", wanted, server=server),
    ]

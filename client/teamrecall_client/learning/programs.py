"""Has the person's own agent program answer a request: headless, without tools or hooks, in an empty folder."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from teamrecall_client import home, locations
from teamrecall_client.errors import ClientError
from teamrecall_client.learning.origin import Origin
from teamrecall_client.learning.request import SCHEMA, SYSTEM
from teamrecall_client.place import Workspace
from teamrecall_shared.redaction import redact
from teamrecall_shared.text import truncate

COMMAND = "TEAMRECALL_LEARN_COMMAND"
SECONDS = 180
_LONGEST_ANSWER, _LONGEST_COMPLAINT = 1_000_000, 300  # bytes, and characters
_COPILOTS_PROVIDER = ("COPILOT_PROVIDER_", "COPILOT_OFFLINE")
_NOT_PASSED_ON = ("TEAMRECALL_TOKEN", "CLAUDE_PLUGIN_", "CLAUDECODE", "CLAUDE_PROJECT_DIR", "COPILOT_PROVIDER_")
# Agents put what these files say into their hooks' environment.
_SETS_VARIABLES = (".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml", ".gemini/.env", ".env")
_CODEX_EXTRAS = ("goals", "view_image", "browser_use", "computer_use", "image_generation")  # not in every version
_GEMINI_SETTINGS = {"hooksConfig": {"enabled": False}, "tools": {"core": []}}
_CODEX_FEATURES = ("hooks", "shell_tool", "multi_agent", "apps", "plugins")


def own_command(workspace: Workspace | None) -> str:
    """The person's replacement for the agent program. A repository can never set it."""
    here = Path.cwd()
    folders = (
        [here, *here.parents] if not workspace else [workspace.root, workspace.root / workspace.settings_folder, here]
    )
    files = (folder / name for folder in folders if folder != Path.home() for name in _SETS_VARIABLES)
    is_suspect = any(file.is_file() and COMMAND in locations.text_of(str(file)) for file in files)
    return ("" if is_suspect else os.environ.get(COMMAND, "").strip()) or str(home.config().get("learn_command") or "")


def copilots_provider() -> dict[str, str]:
    """Copilot CLI hides these variables from hooks, so `learn enable` stores those of the person's shell."""
    given = {name: value for name, value in os.environ.items() if name.startswith(_COPILOTS_PROVIDER)}
    return given or dict(home.config().get("learn_copilot", {}))


def program_of(origin: Origin) -> str:
    if origin.agent == "copilot" and "provider" in origin.facts and not copilots_provider():
        raise ClientError(
            "Copilot used your own provider for this conversation, so it is not sent to GitHub;"
            " run `teamrecall learn enable` where the COPILOT_PROVIDER_ variables are set"
        )
    if not (found := shutil.which(origin.agent)):
        raise ClientError(f"`{origin.agent}` held this conversation, and is not on the PATH; add it, or set {COMMAND}")
    return found


def _codex_words(program: str, origin: Origin, folder: Path) -> list[str]:
    """The person's settings stay, since they say which provider may see the text."""
    (folder / "schema.json").write_text(json.dumps(SCHEMA))
    servers = json.loads(_run([program, "--disable", "plugins", "mcp", "list", "--json"], "", folder))
    settings = [
        'web_search="disabled"',
        "notify=[]",
        *(f"mcp_servers.{each['name']}.enabled=false" for each in servers),
    ]
    settings += [f"features.{name}=false" for name in _CODEX_EXTRAS]
    for name, key in (("provider", "model_provider"), ("model", "model")):
        settings += [f"{key}={json.dumps(origin.facts[name])}"] if name in origin.facts else []
    return [
        *(program, "exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"),
        *(word for feature in _CODEX_FEATURES for word in ("--disable", feature)),
        *(word for setting in settings for word in ("-c", setting)),
        *("--output-schema", "schema.json", "-"),
    ]


def _ask_agent(request: str, origin: Origin, folder: Path) -> str:
    program = program_of(origin)
    if origin.agent == "claude":
        alone = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
        shape = ("--system-prompt", SYSTEM, "--output-format", "json", "--json-schema", json.dumps(SCHEMA))
        reply = json.loads(_run([program, "-p", *alone, *shape], request, folder))
        return json.dumps(reply["structured_output"]) if reply.get("structured_output") else str(reply["result"])
    if origin.agent == "codex":
        return _run(_codex_words(program, origin, folder), request, folder)
    model = [f"--model={origin.facts['model']}"] if "model" in origin.facts else []
    if origin.agent == "gemini":
        (folder / ".gemini").mkdir()
        (folder / ".gemini/settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
        words = [program, "-e", "none", "--allowed-mcp-server-names", "none", *model, "-o", "json", "-p", SYSTEM]
        return str(json.loads(_run(words, request, folder))["response"])
    alone_too = ("--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user", "--no-remote-export")
    provider = copilots_provider() if "provider" in origin.facts else {}
    return _run([program, "-s", "--available-tools=none", *alone_too, *model], request, folder, provider)


def ask(request: str, origin: Origin, command: str) -> str:
    """Raises ClientError, with what the program said last."""
    with tempfile.TemporaryDirectory(prefix="teamrecall-learn-") as scratch:
        try:
            return _run(command, request, Path(scratch)) if command else _ask_agent(request, origin, Path(scratch))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ClientError(f"`{origin.agent}` answered in a form that is not known") from None


def _run(command: str | list[str], feed: str, folder: Path, variables: dict[str, str] | None = None) -> str:
    name = COMMAND if isinstance(command, str) else f"`{Path(command[0]).name}`"
    env = {key: value for key, value in os.environ.items() if not key.startswith(_NOT_PASSED_ON)}
    env |= {**(variables or {}), locations.LEARNING: "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as errors:
        given.write(feed.encode(errors="replace"))
        given.seek(0)
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=env,
            stdin=given,
            stdout=answer,
            stderr=errors,
            start_new_session=True,
        )
        deadline = time.monotonic() + SECONDS
        try:
            while process.poll() is None and time.monotonic() < deadline:
                if max(os.fstat(file.fileno()).st_size for file in (answer, errors)) > _LONGEST_ANSWER:
                    raise ClientError(f"{name} printed over 1 MB, and was stopped")
                time.sleep(0.02)
            if process.poll() is None:
                raise ClientError(f"{name} gave no answer within {SECONDS} seconds, and was stopped")
        finally:
            _stop(process)
        answer.seek(0)
        errors.seek(0)
        printed, complaint = (file.read(_LONGEST_ANSWER).decode(errors="replace") for file in (answer, errors))
    if process.returncode:
        with suppress(ValueError, LookupError, TypeError):
            complaint = str(json.loads(printed)["result"])  # Claude Code's
        last = " ".join(redact(complaint.strip() or printed.strip())[0].splitlines()[-2:])
        raise ClientError(f"{name} ended with status {process.returncode}: {truncate(last, _LONGEST_COMPLAINT)}")
    return printed


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With whatever it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()

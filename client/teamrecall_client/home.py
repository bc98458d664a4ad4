"""The person's own folder, outside every repository, and the settings kept there."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamrecall_client.errors import ClientError
from teamrecall_client.locations import home_folder
from teamrecall_shared.files import write_durably

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_URL = "http://127.0.0.1:8000"
SOURCES = ("the environment", "the plugin's options", "`teamrecall config`")  # of a setting; the first wins
_PLUGIN_DEFAULTS = {"url": DEFAULT_URL, "token": "none", "role": "general", "owner": "", "style": ""}
DECISIONS_GO_STALE = 6 * 3600  # seconds


def home() -> Path:
    return Path(home_folder())


def make_private_folder(folder: Path) -> Path:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def write_privately(file: Path, text: str) -> None:
    """Whole or not at all, and readable by its owner alone."""
    make_private_folder(file.parent)
    write_durably(file, text.encode(errors="replace"), mode=0o600)


@contextmanager
def alone(lock: Path) -> Iterator[bool]:
    """False while another process is inside. The system releases the lock of one that dies."""
    with lock.open("a") as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_alone = True
        except OSError:
            is_alone = False
        yield is_alone


def read_object(file: Path) -> dict[str, Any]:
    """Empty for a file that is missing or blank."""
    try:
        content = file.read_bytes()
        value = json.loads(content) if content.strip() else {}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise ClientError(f"cannot read {file}: {error}; correct it or delete it") from error
    if not isinstance(value, dict):
        raise ClientError(f"{file} must hold a JSON object; correct it or delete it")
    return value


def config() -> dict[str, Any]:
    return read_object(home() / "config.json")


def update_config(**changes: Any) -> None:
    merged = {name: value for name, value in {**config(), **changes}.items() if value}
    write_privately(home() / "config.json", json.dumps(merged, ensure_ascii=False, indent=2) + "\n")


def plugin_file() -> Path:
    return home() / "plugin.json"


def _plugin_options() -> dict[str, Any] | None:
    """Without those that were left as they came. None in a process that the plugin did not start."""
    given = {name: os.environ.get(f"CLAUDE_PLUGIN_OPTION_{name.upper()}") for name in _PLUGIN_DEFAULTS}
    if set(given.values()) == {None}:
        return None
    chosen = {name: value.strip().rstrip("/") for name, value in given.items() if value and "${" not in value}
    return {name: value for name, value in chosen.items() if value != _PLUGIN_DEFAULTS[name]}


def remember_plugin_options() -> None:
    """Claude Code gives them to hooks and MCP, but not to the command that an agent runs in its shell."""
    options = _plugin_options()
    if options is not None and options != read_object(plugin_file()):
        write_privately(plugin_file(), json.dumps(options, ensure_ascii=False))


def _sources(name: str) -> list[str]:
    """In the order of SOURCES."""
    plugin = _plugin_options()
    plugin = read_object(plugin_file()) if plugin is None else plugin
    values = (os.environ.get(f"TEAMRECALL_{name.upper()}"), plugin.get(name), config().get(name))
    return [str(value or "").strip() for value in values]


def setting(name: str) -> str:
    return next(filter(None, _sources(name)), "")


def source_of(name: str) -> str:
    return next((source for source, value in zip(SOURCES, _sources(name)) if value), "the default")


def server() -> tuple[str, str]:
    """The URL and the token. A token that was stored with a URL goes to no other."""
    urls = [url.rstrip("/") for url in _sources("url")]
    url = next(filter(None, urls), DEFAULT_URL)
    tokens = (token for token, its in zip(_sources("token"), urls) if token not in ("", "none") and its in ("", url))
    return url, next(tokens, "")

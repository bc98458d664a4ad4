"""The person's own folder, outside every repository, and the settings kept there."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamrecall_client.errors import ClientError
from teamrecall_shared.files import write_durably

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_URL = "http://127.0.0.1:8000"
DECISIONS_GO_STALE = 6 * 3600  # seconds


def home() -> Path:
    if chosen := os.environ.get("TEAMRECALL_HOME"):
        return Path(chosen).expanduser()
    usual = {"darwin": "~/Library/Application Support", "win32": os.environ.get("LOCALAPPDATA", "~")}
    return (
        Path(usual.get(sys.platform) or os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "teamrecall"
    )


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


def _sources(name: str) -> list[str]:
    given = [os.environ.get(f"{prefix}_{name.upper()}") for prefix in ("TEAMRECALL", "CLAUDE_PLUGIN_OPTION")]
    return [str(value or "").strip() for value in (*given, config().get(name))]


def setting(name: str) -> str:
    """From TEAMRECALL_<NAME>, else the plugin's options, else config.json."""
    return next(filter(None, _sources(name)), "")


def server() -> tuple[str, str]:
    """The URL and the token. A token that was stored with a URL goes to no other."""
    urls = [url.rstrip("/") for url in _sources("url")]
    url = next(filter(None, urls), DEFAULT_URL)
    tokens = (token for token, its in zip(_sources("token"), urls) if token not in ("", "none") and its in ("", url))
    return url, next(tokens, "")

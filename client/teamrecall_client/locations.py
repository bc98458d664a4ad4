"""Where the client keeps things, as plain strings, because a tool call's hook cannot afford to import pathlib."""

import os
import sys
from binascii import crc32

REPOSITORY_FILE = ".teamrecall.json"
LEARNING = "TEAMRECALL_IS_LEARNING"  # set for an agent program that reads a conversation; its hooks keep quiet


def home_folder() -> str:
    if chosen := os.environ.get("TEAMRECALL_HOME"):
        return os.path.expanduser(chosen)
    usual = {"darwin": "~/Library/Application Support", "win32": os.environ.get("LOCALAPPDATA", "~")}
    data = usual.get(sys.platform) or os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.join(os.path.expanduser(data), "teamrecall")


def file_name(text: str) -> str:
    readable = "".join(character for character in text[:48] if character.isascii() and character.isalnum())
    return f"{readable}-{crc32(text.encode(errors='replace')):08x}"


def conversation_folder(session_id: str) -> str:
    return os.path.join(home_folder(), "conversations", file_name(session_id))


def context_folder(session_id: str, agent_id: str) -> str:
    """For what one agent of a conversation has been told since its last compaction."""
    return os.path.join(conversation_folder(session_id), file_name(f"context {agent_id}"))


def anchor_of(folder: str) -> str:
    """The nearest folder, this one or above, that has a settings file or a `.git`. Empty where there is none."""
    folder, below = os.path.realpath(folder), ""
    while folder != below:
        if any(os.path.exists(os.path.join(folder, name)) for name in (REPOSITORY_FILE, ".git")):
            return folder
        folder, below = os.path.dirname(folder), folder
    return ""


def whereabouts_file(project_folder: str) -> str:
    """It holds the folder that an agent which was started in this one has moved to."""
    return os.path.join(home_folder(), "whereabouts", file_name(project_folder))


def text_of(*path: str) -> str:
    """Empty for a file that is missing."""
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def learning_folder() -> str:
    return os.path.join(home_folder(), "learn")


def is_learning_enabled() -> bool:
    return os.path.exists(os.path.join(learning_folder(), "enabled"))

"""Runs git."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

AUTHOR = "teamrecall"
IDENTITY = {
    "GIT_AUTHOR_NAME": AUTHOR,
    "GIT_AUTHOR_EMAIL": "noreply@teamrecall.invalid",
    "GIT_COMMITTER_NAME": AUTHOR,
    "GIT_COMMITTER_EMAIL": "noreply@teamrecall.invalid",
}
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set while a git hook runs
_SETTINGS = ("core.autocrlf=false", "core.fsync=all", "commit.gpgsign=false", "log.showSignature=false")
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]  # they overrule the person's own


class GitError(Exception):
    """Git failed, or did not run. The message may quote a remote's URL."""


def run_git(
    folder: Path,
    *words: str,
    feed: bytes = b"",
    env: dict[str, str] | None = None,
    also_fine: int = 0,
    seconds: float = 300,
) -> bytes:
    """Git's output. It never prompts. Raises GitError for any exit status but 0 and `also_fine`."""
    inherited = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
    command = next((word for word in words if word[:1] != "-" and "=" not in word), words[0])
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, *words],
            cwd=folder,
            input=feed,
            capture_output=True,
            timeout=seconds,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git {command} did not run to its end: {type(error).__name__}") from error
    if done.returncode not in (0, also_fine):
        raise GitError(f"git {command} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout


def commit_times(folder: Path, path: str = ".", *options: str) -> dict[str, int]:
    """When each file at or below the path was last committed, by its path from `folder`. Empty outside a repository."""
    command = ("log", "-z", "--format=/%ct", "--name-only", "--relative", *options, "--", f":(literal){path}")
    try:
        listing = run_git(folder, *command, seconds=120)
    except GitError:
        return {}
    times: dict[str, int] = {}
    when = 0
    for field in os.fsdecode(listing).split("\0"):
        if field.startswith("/"):
            when = int(field[1:])
        else:
            times.setdefault(field.lstrip("\n"), when)
    return times

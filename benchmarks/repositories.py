"""Real git repositories, made quickly from a list of commits."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Commit(NamedTuple):
    author: str
    seconds: int
    message: str
    files: dict[str, str | None]  # None deletes one


def _counted(text: str) -> bytes:
    content = text.encode()
    return f"data {len(content)}\n".encode() + content + b"\n"


def make_repository(folder: Path, commits: Iterable[Commit]) -> None:
    """On the branch `main`, and with nothing checked out."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as git:
        assert git.stdin
        for commit in commits:
            signature = f"{commit.author} <sample@example.com> {commit.seconds} +0000"
            git.stdin.write(f"commit refs/heads/main\ncommitter {signature}\n".encode() + _counted(commit.message))
            for path, text in commit.files.items():
                git.stdin.write(
                    f"D {path}\n".encode() if text is None else f"M 644 inline {path}\n".encode() + _counted(text)
                )

"""The files that an agent has had open lately, as its hooks noted them."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from teamrecall_client import home, locations
from teamrecall_client.checkout import Checkout
from teamrecall_client.hooks.watching import TOUCHED
from teamrecall_client.place import Workspace
from teamrecall_shared.git import GitError
from teamrecall_shared.repository_paths import is_short_enough

_MOST, _LOOKED_AT = 5, 30
_LATELY, _GIT_SECONDS = 900, 3  # seconds


def touched_in(conversation: Path, workspace: Workspace) -> list[str]:
    """From the repository's root, the latest first."""
    lines = locations.text_of(str(conversation), TOUCHED).splitlines()[-_LOOKED_AT:]
    paths = dict.fromkeys(workspace.relative(Path(line)) for line in reversed(lines))
    return [path for path in paths if path and is_short_enough(path)]


def open_files(workspace: Workspace, recall_id: str | None) -> list[str] | None:
    """Of the conversation that got this recall, or else of the latest here. Only files that git has committed."""
    with suppress(OSError, GitError):
        lists = sorted((home.home() / "conversations").glob(f"*/{TOUCHED}"), key=lambda file: -file.stat().st_mtime)
        told = [file for file in lists if (file.parent / locations.file_name(f"recall {recall_id}")).exists()]
        for file in told or [file for file in lists if time.time() - file.stat().st_mtime < _LATELY]:
            if paths := touched_in(file.parent, workspace):
                literals = [f":(literal){path}" for path in paths]
                listing = Checkout(workspace.root, _GIT_SECONDS).git(
                    "ls-tree", "-rz", "--name-only", "HEAD", "--", *literals
                )
                return [path for path in paths if path in listing.split("\0")][:_MOST] or None
    return None

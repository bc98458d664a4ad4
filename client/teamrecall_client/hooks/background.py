"""Starts a `teamrecall` command that outlives the hook."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path


def in_background(*words: str, folder: Path | None = None) -> None:
    command, quiet = [sys.executable, "-S", str(Path(__file__).parents[1] / "__main__.py")], subprocess.DEVNULL
    subprocess.Popen([*command, *words], cwd=folder, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)

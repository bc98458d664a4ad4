"""Writes that survive a crash: a file holds its old content or its new one, never a mixture."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNFINISHED_SUFFIX = ".teamrecall-draft"


def flush_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)


@contextmanager
def drafted(file: Path, content: bytes, mode: int | None = None) -> Iterator[Path]:
    """A flushed temporary file beside `file`, ready to be renamed. Without a `mode`, it takes the file's own."""
    make_folder(file.parent)
    draft = file.with_name(f".{os.urandom(6).hex()}{UNFINISHED_SUFFIX}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as output:
            output.write(content)
            output.flush()
            os.fsync(output.fileno())
        if mode is None:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(file.stat().st_mode))
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_durably(file: Path, content: bytes, mode: int | None = None) -> None:
    with drafted(file, content, mode) as draft:
        draft.replace(file)
    flush_folder(file.parent)


def remove_durably(file: Path) -> None:
    file.unlink(missing_ok=True)
    flush_folder(file.parent)


def append_durably(file: Path, content: bytes) -> None:
    with file.open("ab") as output:
        output.write(content)
        output.flush()
        os.fsync(output.fileno())

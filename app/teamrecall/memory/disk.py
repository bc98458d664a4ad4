"""Writes that survive a crash: a file is its old content or its new one, never a mixture."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamrecall.errors import Unavailable

DRAFT_SUFFIX = ".teamrecall-draft"


@contextmanager
def disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or "disk fault"
        raise Unavailable(
            f"cannot write to the store: {cause}. Free space or fix permissions, then try again"
        ) from error


def _flush_folder(folder: Path) -> None:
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
        _flush_folder(folder.parent)


def write_durably(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{secrets.token_hex(6)}{DRAFT_SUFFIX}")
    with disk_faults():
        make_folder(file.parent)
        try:
            with draft.open("xb") as output:
                output.write(content)
                output.flush()
                os.fsync(output.fileno())
            if file.exists():
                shutil.copymode(file, draft)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
        _flush_folder(file.parent)


def remove_durably(file: Path) -> None:
    with disk_faults():
        file.unlink(missing_ok=True)
        _flush_folder(file.parent)

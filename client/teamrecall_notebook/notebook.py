"""A notebook's folder: what people write is read here, and the job's files are written only under work/."""

from __future__ import annotations

import configparser
import hashlib
import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from teamrecall_shared.files import write_durably
from teamrecall_shared.messages import Message, message_of
from teamrecall_shared.text import with_plain_line_ends

FOLDER = "_notebooks"
LARGEST_FILE = 16_000_000
_LARGEST_READ = 2 * LARGEST_FILE  # the first release could write a file past the limit; it is read, and so pruned


class NotebookError(Exception):
    """Its message names the cause and the next step."""


class Missing(NotebookError):
    pass


class Held(NotebookError):
    """Another worker has the task."""


class Settings(NamedTuple):
    seen_days: float = 30
    claim_minutes: float = 60
    brief_budget: float = 20_000
    run_every_hours: float = 24
    mail_stuck_hours: float = 2
    state_branch: str = ""


def _now() -> datetime:
    return datetime.now(timezone.utc)


def moment_of(written: object, file: str) -> datetime:
    try:
        moment = datetime.fromisoformat(str(written).strip().replace("Z", "+00:00"))
    except ValueError:
        raise NotebookError(
            f"{file}: {str(written)[:40]!r} is not a time; write it like 2026-10-02T09:00:00Z"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def short_id(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def is_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W_][\w.-]{0,59}", name))


def decode(content: bytes, file: str) -> str:
    """As an editor or Excel saved it, with \\n line ends."""
    encodings = ["utf-16"] if content[:2] in (b"\xff\xfe", b"\xfe\xff") else ["utf-8-sig", "cp932", "cp1252"]
    for encoding in encodings:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        # Accented Latin text can pass for Shift_JIS, but only as lone characters.
        if "\0" not in text and (
            encoding != "cp932" or re.search("[\u3041-\u30ff]|[\u4e00-\u9fff]{2}|[\u4e00-\u9fff][^A-Za-z]", text)
        ):
            return with_plain_line_ends(text)
    raise NotebookError(Message("notebook_not_text", "{file} is not a text file; save it as UTF-8", file=file))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Against other threads and processes. The folder itself is the lock, so that git sees no lock file."""
    if sys.platform == "win32":
        import msvcrt

        with (folder / ".lock").open("a") as file:
            msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
            yield
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


@dataclass
class Notebook:
    path: Path
    now: Callable[[], datetime] = _now
    clean: Callable[[str], str] = str  # applied to the job's text before it is kept; the server replaces secrets

    @classmethod
    def open(cls, store: Path, name: str) -> Notebook:
        if not is_name(name) or not (store / FOLDER / name).is_dir() or (store / FOLDER / name).is_symlink():
            raise Missing(f"there is no notebook {name[:60]!r}; `teamrecall notebook init NAME` makes one")
        return cls((store / FOLDER / name).resolve())

    @property
    def name(self) -> str:
        return self.path.name

    def _file(self, name: str) -> Path:
        file = self.path / name
        if file.resolve() != file:
            raise NotebookError(
                Message(
                    "notebook_symlink",
                    "{name} is reached through a symbolic link, which is not followed; use a plain file",
                    name=name,
                )
            )
        return file

    def read(self, name: str) -> str:
        """Empty for a file that does not exist."""
        file = self._file(name)
        if not file.is_file():
            return ""
        if file.stat().st_size > _LARGEST_READ:
            raise NotebookError(
                Message(
                    "notebook_file_too_large",
                    "{name} is over {limit} MB; shorten it",
                    name=name,
                    limit=LARGEST_FILE // 1000000,
                )
            )
        return decode(file.read_bytes(), name)

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            value = json.loads(self.read(name).strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise NotebookError(
                Message(
                    "notebook_json_invalid",
                    "{name} is not valid JSON ({error}); correct it",
                    name=name,
                    error=message_of(error),
                )
            ) from None
        if not isinstance(value, dict):
            raise NotebookError(
                Message("notebook_needs_object", "{name} must hold a JSON object; correct it", name=name)
            )
        return value

    def work_files(self, pattern: str) -> list[str]:
        files = (
            file for file in (self.path / "work").glob(pattern) if file.is_file() and not file.name.startswith(".")
        )
        return sorted(file.relative_to(self.path / "work").as_posix() for file in files)

    def write_work(self, name: str, text: str) -> None:
        """The only way to write: whole or not at all, on disk before it returns, and never outside work/."""
        content = text.replace("\0", "␀").encode(errors="replace")
        if len(content) > LARGEST_FILE:
            raise NotebookError(f"work/{name} would be over {LARGEST_FILE // 1_000_000} MB; shorten it, or send less")
        write_durably(self._file(f"work/{name}"), content)

    def write_work_json(self, name: str, value: object) -> None:
        self.write_work(name, json.dumps(value, ensure_ascii=False, indent=1) + "\n")

    @cached_property
    def settings(self) -> Settings:
        parser = configparser.ConfigParser(inline_comment_prefixes=("#", ";"), interpolation=None, strict=False)
        try:
            parser.read_string("[notebook]\n" + re.sub(r"(?m)^[ \t]+", "", self.read("notebook.ini")))
        except configparser.Error as error:
            raise NotebookError(
                Message(
                    "notebook_settings_unreadable",
                    "notebook.ini: {cause}; write `name = value`",
                    cause=" ".join(str(error).split()),
                )
            ) from None
        values: dict[str, Any] = {}
        for section in parser.sections():
            for name, written in parser[section].items():
                if name not in Settings._fields:
                    raise NotebookError(
                        Message(
                            "notebook_setting_unknown",
                            "notebook.ini: {name} is no setting; choose from {fields}",
                            name=name,
                            fields=", ".join(Settings._fields),
                        )
                    )
                text = unicodedata.normalize("NFKC", written).strip("\"'")
                values[name] = text if name == "state_branch" else non_negative_number(text, f"notebook.ini: {name}")
        return Settings(**values)


def non_negative_number(written: object, where: str) -> float:
    text = re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", unicodedata.normalize("NFKC", str(written))).strip()
    if not re.fullmatch(r"\d{1,6}(?:\.\d*)?|\.\d+", text):
        raise NotebookError(
            Message(
                "notebook_number_invalid",
                "{where} is {written!r}; give a number from 0 to 999999",
                where=where,
                written=str(written)[:40],
            )
        )
    return float(text)


def names_in(store: Path) -> list[str]:
    return sorted(f.name for f in (store / FOLDER).glob("*") if f.is_dir() and not f.is_symlink() and is_name(f.name))


def create(store: Path, name: str) -> Path:
    """Writes the commented starter files."""
    if not is_name(name):
        raise NotebookError(f"{name!r} cannot name a notebook; use letters, digits and hyphens")
    folder = store / FOLDER / name
    if folder.exists():
        raise NotebookError(f"{folder} exists already; edit its files, or choose another name")
    folder.mkdir(parents=True)
    for file in Path(__file__).with_name("starter").iterdir():
        (folder / file.name).write_bytes(file.read_bytes())
    return folder

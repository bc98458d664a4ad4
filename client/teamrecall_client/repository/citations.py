"""Finds the documents that a commit's message cites: by path, by name, or by series and number, as in "ADR-12"."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import unquote

from teamrecall_shared.repository_paths import LONGEST_PATH

_MOST_NAMESAKES = 3
_TELLING_NAME = 16  # characters from which a name without its suffix is no ordinary phrase
_DECISIONS = re.compile(r"(?<![a-z])(?:adrs?|decisions?|decision.?records?|architecture)(?![a-z])|決定")
_NUMBERED_NAME = re.compile(r"(?:([a-z]{2,8})[-_ ]?)?(\d{1,5})(?![\d.]\d|-\d\d-\d\d)")
_NUMBERED = re.compile(
    r"(?<![a-z0-9])([a-z]{2,8}?)s?[-_ #]{0,2}(\d{1,5})(?![\d.]\d)((?:(?:/|, ?| and | & )\d{2,4}\b){0,5})"
)
_SUFFIX = re.compile(r"\.(?:md[xc]?|markdown)(?![a-z0-9])")
_WITHIN_A_NAME = re.compile(r"[a-z0-9_.-]")
_MOST_NAMED = 50  # in one message
_FILE = re.compile(r"[^\s`'\"()\[\]<>,;:、。「」（）*]{4,300}")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _names_of(path: str) -> Iterator[str]:
    path = _folded(path)
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    yield path
    if stem in ("readme", "index"):  # such a document goes by its folder
        folder, stem = posixpath.split(folder)
    else:
        yield name
    if len(stem) >= _TELLING_NAME and re.search(r"\d", stem):
        yield stem
    if numbered := _NUMBERED_NAME.match(stem):
        of_folder = "adr" if _DECISIONS.search(folder) else re.sub("[^a-z]", "", posixpath.basename(folder))
        yield f"{(numbered[1] or of_folder).removesuffix('s')} {int(numbered[2])}"


class Citations:
    def __init__(self, documents: Iterable[str]) -> None:
        self._by_name: dict[str, set[str]] = {}
        for path in documents:
            self.add(path, path)

    def add(self, path: str, present_path: str) -> None:
        for name in _names_of(path):
            self._by_name.setdefault(name, set()).add(present_path)

    def cited_in(self, message: str) -> list[str]:
        text = _folded(unquote(message))
        names = [self._name_before(text, suffix.end()) for suffix in islice(_SUFFIX.finditer(text), _MOST_NAMED)]
        for series, number, more in _NUMBERED.findall(text):
            series = "adr" if series == "decision" else series
            names += [f"{series} {int(each)}" for each in [number, *re.findall(r"\d+", more)]]
        for word in (word.partition("#")[0].rstrip(".") for word in _FILE.findall(text) if "-" in word or "." in word):
            parts = word.split("/")
            names.append(
                next((name for at in range(len(parts)) if (name := "/".join(parts[at:])) in self._by_name), "")
            )
        return sorted({path for name in names for path in self._meant_by(name)})

    def _name_before(self, text: str, end: int) -> str:
        """The longest. It may hold spaces, and in Japanese it has none around it."""
        starts = (at for at in range(max(0, end - LONGEST_PATH), end) if text[at:end] in self._by_name)
        return next((text[at:end] for at in starts if not _WITHIN_A_NAME.match(text[at - 1 : at])), "")

    def _meant_by(self, name: str) -> set[str]:
        """Reviews and translations of a decision often carry its number too."""
        found = self._by_name.get(name, set())
        if len(found) > 1 and name in found:
            return {name}
        decisions = {path for path in found if _DECISIONS.search(posixpath.dirname(path.lower()))}
        found = decisions or found
        return found if len(found) <= (_MOST_NAMESAKES if " " in name else 1) else set()

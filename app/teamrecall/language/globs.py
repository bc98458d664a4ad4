"""Path globs as agents' rule files write them: `*`, `?`, `**`, `[abc]` and `{a,b}`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from teamrecall.fields import MOST_GLOBS

_LONGEST = 200
_MOST_ALTERNATIVES = 32  # that one glob's braces spell out
_ONE_OF_A_LIST = re.compile(r"(?:\{[^{}]*+\}|[^,])++")
_BRACES = re.compile(r"\{([^{}]*+)\}")
_WILDCARD = re.compile(r"[*?\[\]]")


def globs_in(values: Iterable[str]) -> list[str]:
    """A value may hold several, with commas between them."""
    parts = (part for value in values for part in _ONE_OF_A_LIST.findall(value[: _LONGEST * MOST_GLOBS]))
    cleaned = (part.strip(" \"'").replace("\\", "/").removeprefix("./")[:_LONGEST] for part in parts)
    return list(dict.fromkeys(filter(None, cleaned)))[:MOST_GLOBS]


def _spelled_out(glob: str) -> list[str]:
    found = [glob]
    while any(map(_BRACES.search, found)):
        found = [each for one in found for each in _alternatives(one)][:_MOST_ALTERNATIVES]
    return found


def _alternatives(glob: str) -> list[str]:
    braces = _BRACES.search(glob)
    return [glob[: braces.start()] + each + glob[braces.end() :] for each in braces[1].split(",")] if braces else [glob]


def _segments(glob: str) -> list[str]:
    """One without a slash holds in every folder, and one that names a folder holds for all below it."""
    segments = [segment for segment in glob.split("/") if segment]
    return segments if "/" in glob.rstrip("/") else ["**", *segments]


def matches(glob: str, path: str) -> bool:
    names = path.split("/")
    for segments in map(_segments, _spelled_out(glob)):
        reached = {0}  # how many of the names the segments so far can stand for
        for segment in segments:
            if segment == "**":
                reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
            else:
                reached = {
                    n + 1 for n in reached - {len(names)} if names[n] == segment or fnmatchcase(names[n], segment)
                }
        if len(names) in reached or (reached and not _WILDCARD.search(segments[-1])):
            return True
    return False


def clues(glob: str) -> list[list[str]]:
    """A path can match only if it holds every text of one of these lists. A client checks that without a pattern."""
    outside_brackets = (re.sub(r"\[[^\]]*\]?", "*", each) for each in _spelled_out(glob))
    return [[text.strip("/") for text in _WILDCARD.split(each) if text.strip("/")] for each in outside_brackets]

"""Path globs, each with the meaning that its own agent gives it.

Every dialect is rewritten as gitignore patterns. pathspec translates those, and RE2 matches them in linear time.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import re2
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from teamrecall.fields import MOST_GLOBS
from teamrecall_shared.messages import Message

Dialect = Literal["teamrecall", "claude", "copilot"]

_LONGEST = 200
_MOST_ALTERNATIVES = 32  # that one glob's braces spell out
_FEW_ALTERNATIVES = 8  # up to here, each has clues of its own
_ONE_OF_A_LIST = re.compile(r"(?:\{[^{}]*+\}|[^,])++")
_BRACES = re.compile(r"\{([^{}]*+)\}")
_EXTENDED = re.compile(r"[@+]\(([\w.|-]{1,200})\)")  # `@(js|jsx)`
_WILDCARD = re.compile(r"[*?\[\]\\]")
_WINDOWS_SEPARATOR = re.compile(r"\\(?![\[\]()!#])")
_OUTSIDE = re.compile(r"(?:^|/)\.\.(?:/|$)|^~/|^[A-Za-z]:/|^/(?:Users|home)/|://")
_QUIET = re2.Options()
_QUIET.log_errors = False


def globs_in(values: Iterable[str]) -> list[str]:
    """A value may hold several, with commas between them."""
    values = (_EXTENDED.sub(lambda one_of: "{" + one_of[1].replace("|", ",") + "}", value) for value in values)
    parts = (part for value in values for part in _ONE_OF_A_LIST.findall(value[: _LONGEST * MOST_GLOBS]))
    cleaned = (re.sub(r"^(!?)\./", r"\1", _WINDOWS_SEPARATOR.sub("/", part.strip(" \"'"))) for part in parts)
    return list(dict.fromkeys(glob[:_LONGEST] for glob in cleaned if glob))[:MOST_GLOBS]


def escaped(path: str) -> str:
    """A folder's name as part of a glob."""
    return re.sub(r"[*?{},]", "?", re.sub(r"[\[\]]|^[!#]", r"\\\g<0>", path))


class Globs(NamedTuple):
    """One rule's globs. The last that matches decides, and one that starts with `!` excludes."""

    patterns: tuple[str, ...] = ()
    dialect: Dialect = "teamrecall"
    folder: str = ""  # that they are relative to, with its last slash

    def specificity(self, path: str) -> int:
        """0 where they do not match. Otherwise it grows with the number of characters that are spelled out."""
        if not path.startswith(self.folder):
            return 0
        within = path.removeprefix(self.folder)
        within = within.lower() if self.dialect == "claude" else within
        best = 0
        for glob in self.patterns:
            pattern = glob.removeprefix("!").lower() if self.dialect == "claude" else glob.removeprefix("!")
            texts = _texts_in(pattern)
            if all(text in within for text in texts) and _matches(pattern, self.dialect, within):
                best = 0 if glob.startswith("!") else max(best, 1 + len(self.folder) + sum(map(len, texts)))
        return best

    def clues(self) -> list[list[str]]:
        """A path can match only if it holds every text of one of these lists, as it is or in small letters."""
        found = []
        for glob in (each for each in self.patterns if not each.startswith("!")):
            alternatives = _spelled_out(glob)
            for each in alternatives if len(alternatives) <= _FEW_ALTERNATIVES else [glob]:
                texts = (*filter(None, [self.folder]), *_texts_in(each))
                found += [texts, tuple(map(str.lower, texts))] if self.dialect == "claude" else [texts]
        return list(map(list, dict.fromkeys(found)))

    def problems(self) -> list[str]:
        """One for each glob that can match nothing."""
        reasons = {glob: _why_hopeless(glob.removeprefix("!"), self.dialect) for glob in self.patterns}
        if all(glob.startswith("!") for glob in self.patterns):
            reasons = dict.fromkeys(
                self.patterns, Message("glob_only_excludes", "it only excludes; put a glob that includes before it")
            )
        return [
            Message("glob_can_match_nothing", "the glob `{glob}` can match nothing: {reason}", glob=glob, reason=reason)
            for glob, reason in reasons.items()
            if reason
        ]


def _why_hopeless(glob: str, dialect: Dialect) -> str | None:
    if _OUTSIDE.search(glob) or "//" in glob:
        return Message("glob_outside_repository", "it is no path within the repository")
    if glob.count("{") != glob.count("}"):
        return Message("glob_brace_open", "a brace is not closed")
    if "[" in re.sub(r"\\.|\[[^\]]+\]", "", glob) or not any(_regexes(_spelled_out(glob)[0], dialect)):
        return Message("glob_invalid", "it is not valid; write a bracket that is part of a name as \\[")
    return None


@lru_cache(8192)
def _texts_in(glob: str) -> tuple[str, ...]:
    """What it spells out, outside braces and brackets."""
    while _BRACES.search(glob):
        glob = _BRACES.sub("*", glob)
    parts = _WILDCARD.split(re.sub(r"(?<!\\)\[[^\]]*\]?", "*", glob))
    return tuple(text.strip("/") for text in parts if text.strip("/"))


@lru_cache(8192)
def _spelled_out(glob: str) -> tuple[str, ...]:
    found = [glob]
    while any(map(_BRACES.search, found)):
        found = [each for one in found for each in _alternatives(one)][:_MOST_ALTERNATIVES]
    return tuple(found)


def _alternatives(glob: str) -> list[str]:
    braces = _BRACES.search(glob)
    return [glob[: braces.start()] + each + glob[braces.end() :] for each in braces[1].split(",")] if braces else [glob]


def _regexes(glob: str, dialect: Dialect) -> list[str]:
    """A gitignore pattern also covers all that is below a folder which it matches. Only Claude Code means that for
    one that ends in a wildcard."""
    if dialect == "claude":
        patterns = [glob.removesuffix("/**") or "**"]
    else:
        glob = f"/{glob}" if dialect == "copilot" and not glob.startswith("/") else glob
        patterns = [glob, re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", glob)]  # `[id]` may be a folder's real name
    covers_below = dialect == "claude" or glob.endswith(("/", "**")) or "*" not in glob.rpartition("/")[2]
    found = []
    for pattern in dict.fromkeys(patterns):
        with suppress(ValueError):
            if regex := GitIgnoreSpecPattern.pattern_to_regex(re.sub("^[!#]", r"\\\g<0>", pattern))[0]:
                regex = regex.replace("(?P<ps_d>/)", "/" if covers_below else "$")
                found += [regex] if _compiled(regex) else []
    return found


def _compiled(regex: str) -> Any:
    try:
        return re2.compile(regex, _QUIET)
    except re2.error:
        return None


@lru_cache(4096)
def _matcher(glob: str, dialect: Dialect) -> Any:
    regexes = [regex for each in _spelled_out(glob) for regex in _regexes(each, dialect)]
    return _compiled("|".join(regexes)) if regexes else None


def _matches(glob: str, dialect: Dialect, path: str) -> bool:
    matcher = _matcher(glob, dialect)
    return bool(matcher and matcher.search(path))

"""File paths that a text cites."""

import re

from teamrecall.fields import MOST_PATHS

_PLAIN = "A-Za-z0-9_.@+:~$-"
# A framework's routes have folders such as `(store)`, `[id]` and `[[...slug]]`.
_WORD = re.compile(rf"(?:[/{_PLAIN}]|(?<=/)\([.\w-]{{1,40}}\)(?=[/\w])|(?<=/)\[{{1,2}}[.\w=-]{{1,40}}\]{{1,2}})++")
_NOT_ASCII = re.compile(r"`([\w./・-]{1,60})`")  # only backticks tell where a Japanese path ends
_LONGEST_PATH = 200
_IN_A_FOLDER = re.compile(r"(?:[^/]++/)++[^/]*[\w\]]\.[A-Za-z][A-Za-z0-9]{0,7}")
_SUFFIXES = (
    "py|rb|go|rs|tsx?|jsx|[cm]js|tf|tfvars|sql|sh|ps1|toml|ya?ml|jsonc?|lock|xml|ini|cfg|conf|gradle|kts?|java|cs|csproj"
    "|swift|php|proto|properties|mod|txt|s?css|html|vue|svelte"
)
_AT_THE_ROOT = re.compile(
    rf"[\w-]++(?:\.[\w-]+){{0,2}}\.(?:{_SUFFIXES})|[a-z][\w-]*+(?:\.[\w-]+){{1,2}}\.js|(?:index|main|app|server)\.js"
)
_WITHOUT_A_SUFFIX = re.compile(
    r"(?:[^/]++/)*+(?:(?:Docker|Container|Make|Gem|Rake|Proc|Jenkins|Vagrant|Pip|Pod|Caddy|Brew|Tilt|Earth|Fast|Berks|[Jj]ust)file(?:\.\w+)?"
    r"|CODEOWNERS|\.env(?:\.\w+)?|\.[a-z]+(?:rc|ignore|config|attributes|-versions?)(?:\.[a-z]+)?)"
)
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|jp|uk)/")


def _path_in(word: str) -> str | None:
    """Without a line number. URLs and absolute paths are no files of a repository."""
    path = word.removeprefix("./").partition(":")[0].rstrip(".")
    if len(path) > _LONGEST_PATH or _HOST.match(path) or path[:1] in "~$" or ".." in path.split("/"):
        return None
    return path if any(kind.fullmatch(path) for kind in (_IN_A_FOLDER, _AT_THE_ROOT, _WITHOUT_A_SUFFIX)) else None


def cited_paths(text: str) -> list[str]:
    found = (_path_in(word) for word in _WORD.findall(text) if "." in word or "file" in word or "CODEOWNERS" in word)
    in_backticks = [_path_in(name) for name in _NOT_ASCII.findall(text) if not name.isascii()]
    return list(dict.fromkeys(filter(None, [*in_backticks, *found])))[:MOST_PATHS]


def without_paths(text: str) -> str:
    return _WORD.sub(lambda word: " " if _path_in(word[0]) else word[0], text)

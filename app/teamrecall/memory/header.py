"""Frontmatter as people type it: found, read and edited one key at a time.

A key that is not valid YAML therefore costs only itself, and an edit leaves every other line as it was.
"""

import io
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml
from frontmatter import YAMLHandler

from teamrecall.memory.model import Problem
from teamrecall_shared.messages import Message

LARGEST_HEADER = 64_000
_DEEPEST = 20

_BLOCK = re.compile(r"(\s*+)---[ \t]*+\n((?:.*+\n)*?)(?:---|\.\.\.)[ \t]*+(?:\n|\Z)")
_TOML_BLOCK = re.compile(r"(\s*+)\+\+\+[ \t]*+\n((?:.*+\n)*?)\+\+\+[ \t]*+(?:\n|\Z)")
_TAB_INDENT = re.compile(r"(?m)^ *+\t[ \t]*+")
_KEY = re.compile(r"""(["']?)([^\W\d][\w.-]*(?: [\w.-]+)?|\d+)\1[ \t]*(:(?=\s|\Z)|：|:(?![/\d]))[ \t]*(.*)""")
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d_][\w ./。、ー-]*(?<! )", re.IGNORECASE)
_OBVIOUS = re.compile(r'(\w+): (?:"([^"\\]*)"|(\w(?:[\w ./+。、-]|:(?=\d))*(?<! )))\n')  # most lines; YAML is slow
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_HASH_IS_TEXT = ("title", "summary", "description", "tags")  # "fix #12" and "#payment #retry" are no comments
_HASH_IN_VALUE = re.compile(r"""(?:[^"'\[#][^#\n]*)?#\S""")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # keeps 0123, 1.10 and `no` as they were typed
_HANDLER = YAMLHandler()


class Document(NamedTuple):
    header: str
    body: str
    first_line: int = 1  # of the header, in the file


class Header(NamedTuple):
    values: dict[str, Any]
    lines: dict[str, int]
    problems: list[Problem]
    unread: str


def key_of(written: str) -> str:
    return re.sub("[ -]", "_", written.casefold())


def flatten(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in flatten(item)]
    text = " ".join(str(value or "").split())
    return [text] if text else []


def split(text: str) -> Document:
    """Prose between two rules, and a block that is never closed, are body."""
    if toml := _TOML_BLOCK.match(text):
        return _from_toml(toml) or Document("", text)
    block = _BLOCK.match(text)
    if block:
        first = next((line.strip() for line in block[2].split("\n") if line.strip()[:1] not in ("", "#")), None)
        if not block[2].strip() or (first and (_KEY.fullmatch(first) or first.startswith("{"))):
            return Document(block[2], text[block.end() :], block[1].count("\n") + 2)
    return Document("", text)


def _from_toml(block: re.Match[str]) -> Document | None:
    """As YAML, with its comment lines. The file stays TOML until the server has to change it."""
    try:
        values = tomllib.loads(block[2]) if len(block[2]) <= LARGEST_HEADER else None
        plain = json.loads(json.dumps(values, default=str))
    except (ValueError, RecursionError):
        return None
    if not plain:
        return None
    taxonomies = plain.get("taxonomies")
    plain = (taxonomies if isinstance(taxonomies, dict) else {}) | plain
    header = "".join(f"{_value(key)}: {_value(value)}\n" for key, value in plain.items()) + _comment_lines(block[2])
    return Document(header, block.string[block.end() :], block[1].count("\n") + 2)


def _comment_lines(text: str) -> str:
    return "".join(f"{line.strip()}\n" for line in text.split("\n") if line.lstrip().startswith("#"))


def _entries(header: str) -> Iterator[tuple[str, str]]:
    """Each top-level key with its lines. What stands above the first key has an empty one."""
    key, lines = "", list[str]()
    for line in header.split("\n")[:-1]:
        if opening := _KEY.fullmatch(line):
            if lines:
                yield key, "".join(lines)
            key, lines = opening[2], []
        lines.append(line + "\n")
    if lines:
        yield key, "".join(lines)


def _load(text: str) -> dict[str, Any]:
    if (obvious := _OBVIOUS.fullmatch(text)) and text[:-1].isprintable():
        return {obvious[1]: obvious[3] or obvious[2]}
    text = _TAB_INDENT.sub(lambda indent: indent[0].expandtabs(2), text)
    if "*" in text or sum(map(text.count, "[{-?")) > _DEEPEST:
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > _DEEPEST:
                raise yaml.YAMLError("aliases and deep nesting are not read")
    values = _HANDLER.load(text, Loader=_LOADER) or {}
    if not isinstance(values, dict):
        raise yaml.YAMLError("expected `key: value`")
    return values


def read(document: Document) -> Header:
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    problems: list[Problem] = []
    unread = ""
    line = document.first_line
    for key, entry in _entries(document.header):
        opening = _KEY.match(entry)
        typed = opening[4].strip() if opening else ""
        try:
            found = _load(entry)
        except (yaml.YAMLError, ValueError) as error:
            why = getattr(error, "problem", None) or error
            problems.append(
                Problem(
                    line,
                    Message(
                        "yaml_invalid", "not valid YAML ({why}); write `key: value`, with the value in quotes", why=why
                    ),
                )
            )
            found = {key: typed} if key else {}
            unread += entry
        if key_of(key) in _HASH_IS_TEXT and _HASH_IN_VALUE.match(typed):
            found = {key: typed}
        if re.fullmatch(r"(?:~|null)(?: +#.*)?", typed):
            found = {key: None}
        for name, value in found.items():
            if key_of(name) in lines:
                problems.append(
                    Problem(
                        line,
                        Message(
                            "key_given_twice",
                            "`{name}` is given twice, and this one counts; remove the other",
                            name=name,
                        ),
                    )
                )
            lines[key_of(name)] = line
            values[name] = value
        line += entry.count("\n")
    return Header(values, lines, problems, unread)


def _value(value: Any) -> str:
    """YAML that every reader takes for the same text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and (_PLAIN.fullmatch(value) or _TIMESTAMP.fullmatch(value)):
        return value
    return _UNPRINTABLE.sub(lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(value, ensure_ascii=False))


def _replaced(entry: str, key: str, value: Any) -> str:
    """The entry with another value (None: without the key), and with its comments."""
    if "# " in entry and value is not None:
        from ruamel.yaml import YAML  # slow to import, and rarely needed
        from ruamel.yaml.error import YAMLError

        editor = YAML()
        editor.preserve_quotes, editor.width = True, 10**6
        try:
            _load(entry)
            mapping = editor.load(entry)
            if isinstance(mapping, dict) and isinstance(mapping.get(key), str) and isinstance(value, str):
                mapping[key] = editor.load(_value(value)) if not _TIMESTAMP.fullmatch(value) else value
                editor.dump(mapping, output := io.StringIO())
                if _load(output.getvalue()) == {key: value}:
                    return output.getvalue()
        except (YAMLError, yaml.YAMLError, ValueError):
            pass
    unquoted = re.sub(r"""(?m)(?:(?<=[:,\[-] )|(?<=\[))(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')""", "", entry)
    is_text = key_of(key) in _HASH_IS_TEXT and _HASH_IN_VALUE.match(entry.partition(":")[2].strip())
    kept = "".join(f"{comment}\n" for comment in re.findall(r"(?m)^#.*" if is_text else r"(?m)(?<!\S)#.*", unquoted))
    return kept if value is None else f"{key}: {_value(value)}\n{kept}"


def _one_key_each(key: str, entry: str) -> list[tuple[str, str]]:
    """YAML has other ways to write a key: indented, after `?`, in braces. Such keys get lines of their own."""
    try:
        values = _load(entry)
    except (yaml.YAMLError, ValueError):
        return [(key, entry)]
    if set(values) <= {key}:
        return [(key, entry)]
    return [
        ("", _comment_lines(entry)),
        *((name, f"{_value(name)}: {_value(value)}\n") for name, value in values.items()),
    ]


def edit(header: str, changes: dict[str, Any]) -> str:
    """Sets keys, or removes those given as None."""
    entries = [single for key, text in _entries(header) for single in _one_key_each(key, text)]
    kept = [_replaced(text, key, changes[key_of(key)]) if key_of(key) in changes else text for key, text in entries]
    present = {key_of(key) for key, _ in entries}
    added = [f"{key}: {_value(value)}\n" for key, value in changes.items() if key not in present and value is not None]
    edited = "".join(kept + added)
    if split(f"---\n{edited}---\n").header != edited:  # it is only recognised by its first line
        edited = "".join(sorted(kept + added, key=lambda entry: not _KEY.match(entry)))
    return edited


def is_true(value: Any) -> bool:
    return "".join(flatten(value)).lower() in ("true", "yes", "on")

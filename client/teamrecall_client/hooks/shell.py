"""Which files a shell command reads or writes. It runs at every command, so it is a quick guess, not a parser."""

from __future__ import annotations

import os
import re

_LONGEST = 20_000  # characters that are read
_PATCHED = r"(?m)^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ (?:b/)?(?!/dev/null))([^\t\n]+)"
_WORD = r"""#[^\n]*|[012]?>>?&?|(?:[^\s'"\\;&|<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|<<-?|[;&|<()\n]"""
_SHOWING = ("cat", "head", "tail", "less", "more", "nl", "bat", "tac", "diff", "wc", "type", "get-content")
_WITH_A_SCRIPT = ("sed", "gsed", "awk", "grep", "egrep", "rg", "perl", "jq", "yq")  # which comes before their files
_WRITING = ("tee", "cp", "mv", "rm", "touch", "patch", "set-content", "add-content")
_OF_GIT = ("show", "diff", "blame", "log", "mv", "rm", "restore")
_QUIET = (
    *"()",
    "cd",
    "ls",
    "find",
    "fd",
    "tree",
    "pwd",
    "git",
    "gh",
    "sort",
    "uniq",
    "cut",
    "which",
    "man",
    "teamrecall",
)
_BEFORE_A_PROGRAM = ("sudo", "env", "time", "command", "then", "do", "else", "if", "{", "!")
_WITH_A_VALUE = ("-e", "-g", "-t", "-m", "-A", "-B", "-C")
_INTERPRETERS = ("python", "node", "ruby")
_QUOTED_NAME = r"""['"]([\w./-]{1,200}\.\w{1,8})\\?['"]"""
_SHELLS = ("sh", "bash", "zsh")


def patched_files(patch: str) -> list[str]:
    return [path.strip() for path in re.findall(_PATCHED, patch)] if "*** " in patch or "+++ " in patch else []


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", lambda part: part[1] or part[2] or part[3] or "", word)


def _without_here_documents(command: str) -> str:
    return (
        re.sub(r"""(?s)<<-? *['"]?(\w+)['"]?([^\n]*)\n.*?(?:\n\s*\1(?!\w)|\Z)""", r"\2", command)
        if "<<" in command
        else command
    )


def _commands(line: str) -> list[tuple[list[str], list[str]]]:
    """Each one's words, from its program on, and the files that it is redirected from or to."""
    found: list[tuple[list[str], list[str]]] = [([], [])]
    redirection = ""
    for word in re.findall(_WORD, _without_here_documents(line[:_LONGEST]).replace("\\\n", " ")):
        words, redirected = found[-1]
        if word[0] == "#":
            continue
        if word in ";&|()\n":
            found += [([word], []), ([], [])] if word in "()" else [([], [])]
        elif word.lstrip("012")[:1] in ("<", ">"):
            redirection = word
            continue
        elif redirection:
            redirected += [] if redirection.endswith("&") else [_unquoted(word)]
        elif words or not (word in _BEFORE_A_PROGRAM or "=" in word):
            words.append(_unquoted(word))
        redirection = ""
    commands = []
    for words, redirected in found:
        is_nested = len(words) > 2 and _program(words) in _SHELLS and words[1].endswith("c")
        commands += _commands(words[2]) if is_nested else [(words, redirected)]
    return commands


def _program(words: list[str]) -> str:
    return os.path.basename(words[0]).lower() if words else ""


def _operands(words: list[str], is_passed_on: bool) -> list[str]:
    program = _program(words)
    with_a_value = (*_WITH_A_VALUE, "-F") if program == "awk" else _WITH_A_VALUE
    operands = [word for before, word in zip(words, words[1:]) if word[:1] != "-" and before not in with_a_value]
    if program == "git" and operands[:1] and operands[0] in _OF_GIT:
        return [word.rpartition(":")[2] for word in operands[1:] if ".." not in word]
    if program in _WITH_A_SCRIPT:
        operands = [word for word in operands if word]
        return operands if "-e" in words else operands[1:]
    return operands if program in (*_SHOWING, *_WRITING, "for") or (program == "ls" and is_passed_on) else []


def _spelled_out(name: str) -> list[str]:
    """Expands `$PWD/` and one pair of braces, as in `db/{1,2}.sql`."""
    name = name.removeprefix("$PWD/").removeprefix("${PWD}/")
    before, _, rest = name.partition("{")
    choices, _, after = rest.partition("}")
    return [before + each + after for each in choices.split(",")] if "," in choices else [name]


def _after_cd(folder: str, target: str) -> str:
    """An event that comes after the command may give the folder that it ended in."""
    moved = os.path.join(folder, os.path.expanduser(target))
    return folder if folder.rstrip("/").endswith("/" + target.strip("./")) and not os.path.isdir(moved) else moved


def files_in(command: str, folder: str) -> list[str]:
    """As paths from `folder`, where the command starts. One that is not there must look like a file."""
    files: list[str] = []
    outside: list[str] = []  # the folders to which subshells return
    is_passed_on = "xargs" in command[:_LONGEST]
    for words, redirected in _commands(command):
        if words == ["("]:
            outside.append(folder)
        elif words == [")"] and outside:
            folder = outside.pop()
        elif _program(words) == "cd" and words[1:]:
            folder = _after_cd(folder, words[-1])
        elif _program(words).startswith(_INTERPRETERS) and {"-", "-c", "-e"} & {*words, "-" * (len(words) == 1)}:
            quoted = (os.path.join(folder, name) for name in re.findall(_QUOTED_NAME, command[:_LONGEST]))
            files += filter(os.path.isfile, quoted)
        for name in (each for word in [*_operands(words, is_passed_on), *redirected] for each in _spelled_out(word)):
            path = os.path.join(folder, os.path.expanduser(name) if name.startswith("~/") else name)
            if "*" in name:
                from glob import iglob
                from itertools import islice

                files += islice(iglob(path), 3)
            elif os.path.isfile(path) or (re.search(r"\w\.[A-Za-z]\w*$", name) and not re.search(r"[\s$]", name)):
                files.append(path)
    return files + [os.path.join(folder, path) for path in patched_files(command)]


def _is_a_log(word: str) -> bool:
    is_scratch = word.startswith("/tmp/") and word.count("/") == 2 and not os.path.isdir(word)
    return is_scratch or word.endswith((".log", ".out", ".err")) or word.startswith(("--log", "/var/log/"))


def only_shows(command: str) -> bool:
    """Whether its output is the content of files or of git, in which "error" is just a word. A log is not."""
    for words, _ in _commands(command):
        is_a_log = any(map(_is_a_log, words))
        changes_git = _program(words) == "git" and not {*_OF_GIT, "status", "grep", "branch"} & set(words)
        if is_a_log or changes_git or (words and _program(words) not in _SHOWING + _WITH_A_SCRIPT + _QUIET):
            return False
    return True

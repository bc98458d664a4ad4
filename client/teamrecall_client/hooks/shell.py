"""Which files a shell command reads or writes. It runs at every command, so it errs rather than parses."""

from __future__ import annotations

import os
import re

_LONGEST = 20_000  # characters that are read
_PATCHED = r"(?m)^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ (?:b/)?(?!/dev/null))([^\t\n]+)"
_WORD = r"""(?:[^\s'"\\;&|<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|\d?>>?&?|<<-?|[;&|<()\n]"""
_SHOWING = ("cat", "head", "tail", "less", "more", "nl", "bat", "tac", "diff", "wc", "type", "get-content")
_WITH_A_SCRIPT = ("sed", "gsed", "awk", "grep", "egrep", "rg", "perl", "jq", "yq")  # which comes before their files
_WRITING = ("tee", "cp", "mv", "rm", "touch", "patch", "set-content", "add-content")
_OF_GIT = ("show", "diff", "blame", "log", "mv", "rm", "restore")
_QUIET = ("cd", "ls", "find", "fd", "tree", "pwd", "git", "gh", "sort", "uniq", "cut", "which", "man", "teamrecall")
_BEFORE_A_PROGRAM = ("sudo", "env", "time", "command", "then", "do", "else", "if", "{", "!")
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
        if word in ";&|()\n":
            found.append(([], []))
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


def _operands(words: list[str]) -> list[str]:
    program = _program(words)
    operands = [word for before, word in zip(words, words[1:]) if word[:1] != "-" and before not in ("-e", "-g", "-F")]
    if program == "git" and operands[:1] and operands[0] in _OF_GIT:
        return [word.rpartition(":")[2] for word in operands[1:] if ".." not in word]
    if program in _WITH_A_SCRIPT:
        operands = [word for word in operands if word and not word.isdecimal()]
        return operands if "-e" in words else operands[1:]
    return operands if program in _SHOWING + _WRITING else []


def files_in(command: str, folder: str) -> list[str]:
    """As paths from `folder`, where the command starts. One that is not there must look like a file."""
    files: list[str] = []
    for words, redirected in _commands(command):
        if _program(words) == "cd" and words[1:]:
            folder = os.path.join(folder, os.path.expanduser(words[-1]))
        for name in [*_operands(words), *redirected]:
            path = os.path.join(folder, name)
            if "*" in name:
                from glob import iglob
                from itertools import islice

                files += islice(iglob(path), 3)
            elif os.path.isfile(path) or (re.search(r"\w\.[A-Za-z]\w*$", name) and not re.search(r"[\s$]", name)):
                files.append(path)
    return files + [os.path.join(folder, path) for path in patched_files(command)]


def only_shows(command: str) -> bool:
    """Whether its output is the content of files or of git, in which "error" is just a word. A log is not."""
    for words, _ in _commands(command):
        is_a_log = any(word.endswith((".log", ".out", ".err")) for word in words)
        changes_git = _program(words) == "git" and not {*_OF_GIT, "status", "grep", "branch"} & set(words)
        if is_a_log or changes_git or (words and _program(words) not in _SHOWING + _WITH_A_SCRIPT + _QUIET):
            return False
    return True

"""Picks, from a failed command's output, the few lines that say what went wrong."""

from __future__ import annotations

import re

from teamrecall_shared.redaction import redact

_READ_AT_EACH_END = 6000  # characters
_FROM_EACH_END = 2  # lines; a compiler's first error tells most, and a traceback's last
_LONGEST_LINE = 300
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_COMPLAINT = re.compile(
    r"(?i)error|err[!_]|exception|fail|fatal|panic|denied|refused|timed? ?out|cannot|can't|could not|couldn't|unable"
    r"|not found|no such|no module|does not exist|no space|invalid|unexpected|missing"
    r"|unknown|already|exceeded|too many|deadlock|killed"
    r"|エラー|失敗|できません|ありません|見つかりません"
)
_SAYS_NOTHING = re.compile(
    r"(?i)\W*(?:exit code|traceback|at |file \"|raise |except |warning|deprecat|\d+ (?:failed|errors?)"
    r"|pass(?:ed)?\b|make\S*: \*\*\*)"
    r"|\s*[✓✔]|.*(?:exit(?:ed with)? (?:code|status) \d+\W*$|complete log of this run)"
)
_TIME = re.compile(r"^Output: |^[\[\d:/.,TZ\] +-]{8,}")


def telling_lines(output: str) -> str:
    """Secrets are replaced before anything is picked or shortened, so that none is cut off from its label."""
    if len(output) > 2 * _READ_AT_EACH_END:
        head, tail = output[:_READ_AT_EACH_END].rpartition("\n")[0], output[-_READ_AT_EACH_END:].partition("\n")[2]
        output = f"{head}\n{tail}"
    lines = [_TIME.sub("", line.strip()) for line in redact(_COLOUR.sub("", output))[0].splitlines()]
    lines = [line[:_LONGEST_LINE] for line in lines if not _SAYS_NOTHING.match(line[:_LONGEST_LINE])]
    complaints = list(filter(_COMPLAINT.search, lines)) or [line for line in lines if " " in line][-1:]
    return "\n".join(dict.fromkeys(complaints[:_FROM_EACH_END] + complaints[-_FROM_EACH_END:]))

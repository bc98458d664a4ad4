"""Picks, from a failed command's output, the few lines that say what went wrong."""

from __future__ import annotations

import re

from teamrecall_client.hooks.tool_events import both_ends
from teamrecall_shared.complaints import complains
from teamrecall_shared.redaction import redact

_FROM_EACH_END = 3  # lines; a compiler's first error tells most, and a traceback's last
_LONGEST_LINE = 300
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_NAMES_A_TEST = re.compile(
    r"\W*FAIL(?:ED)?:? (?!.* - )\S*[./:_]|--- FAIL|not ok \d|\s*[●✕✗×] |Test(?:s| Suites| Files):? "
)
_MAY_COMPLAIN = re.compile(r"(?i)already|timeout")  # too common to show that a command failed
_SAYS_NOTHING = re.compile(
    r"(?i)\W*(?:exit code|traceback|at |file \"|raise |except |warning|deprecat|\d+ (?:failed|errors?)"
    r"|pass(?:ed)?\b|make\S*: \*\*\*)"
    r"|\s*[✓✔]|.*(?:exit(?:ed with)? (?:code|status) \d+\W*$|complete log of this run)"
)
_TIME = re.compile(r"^Output: |^(?:[\[\d:/.,\] +-]|(?<=\d)[TZ]){8,}")


def telling_lines(output: str) -> str:
    """Secrets are replaced before anything is picked or shortened, so that none is cut off from its label."""
    output = both_ends(output)
    lines = [_TIME.sub("", line.strip()) for line in redact(_COLOUR.sub("", output))[0].splitlines()]
    lines = [line[:_LONGEST_LINE] for line in lines if not _SAYS_NOTHING.match(line[:_LONGEST_LINE])]
    complaints = list(dict.fromkeys(line for line in lines if complains(line) or _MAY_COMPLAIN.search(line)))
    complaints = complaints or [line for line in lines if " " in line][-1:]
    complaints = [line for line in complaints if not _NAMES_A_TEST.match(line)] or complaints
    return "\n".join(dict.fromkeys(complaints[:_FROM_EACH_END] + complaints[-_FROM_EACH_END:]))

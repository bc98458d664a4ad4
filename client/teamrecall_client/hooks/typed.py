"""What a person typed, out of what an agent program calls a prompt."""

from __future__ import annotations

import re

# Programs wrap what they add in tags with a compound name, such as <ide_opened_file> or <teammate-message>.
_OPENING_TAG = re.compile(
    r"(?:(?:^|(?<=>))[ \t]*|(?=<pasted_content))<([a-z]+(?:[_-][a-z]+)+)(?:\s[^<>]{0,300})?>", re.MULTILINE
)
_THE_PERSONS_OWN = ("pasted_content", "user_query", "user_request", "command-args")
_MACHINE_MADE = (
    *("<task-notification", "<system-reminder", "<cross-session-message", "<teammate-message", "<local-command-"),
    *("[SYSTEM NOTIFICATION", "This session is being continued from", "Base directory for this skill:"),
    *("Caveat: The messages below were generated", "Stop hook feedback:", "# AGENTS.md instructions"),
)
_MARKER = re.compile(r"\[(?:Request interrupted|Image|Pasted text)\b[^\]\n]{0,200}\]|\A\s*/[\w:-]+(?=\s|\Z)")
_AFTER_THE_EDITORS_CONTEXT = "## My request for Codex:"
_BEFORE_GEMINIS_FILES = "--- Content from referenced files ---"
_ATTACHED = re.compile(r"(?:(?<![\w.])@|#file:)\"?([^\s@\"'`,;:()\[\]]{1,200}\.(?:md|mdc|mdx|markdown))(?![\w/])")


def typed(prompt: str) -> str:
    """Empty where the person typed nothing. Of a slash command, only its arguments count."""
    is_command = "<command-name>" in prompt and prompt.lstrip().startswith("<command-")
    rest, position = prompt.partition(_BEFORE_GEMINIS_FILES)[0].rpartition(_AFTER_THE_EDITORS_CONTEXT)[2], 0
    inside: list[str] = []
    parts: list[str] = []
    unclosed: set[str] = set()
    while tag := _OPENING_TAG.search(rest, position):
        closing = f"</{tag[1]}>"
        end = -1 if closing in unclosed else rest.find(closing, tag.end())
        if end < 0:
            unclosed.add(closing)
            parts.append(rest[position : tag.end()])
            position = tag.end()
            continue
        own = [rest[tag.end() : end]] if tag[1] in _THE_PERSONS_OWN else []
        inside += own
        parts += [rest[position : tag.start()], *own, " "]
        position = end + len(closing)
    text = "".join(inside if is_command else [*parts, rest[position:]]).strip()
    return "" if text.startswith(_MACHINE_MADE) else _MARKER.sub("", text).strip()


def attached(text: str) -> list[str]:
    """The documents that it mentions as `@docs/plan.md`. The agent program reads those in.

    Editors show only a file's name, which is given as `*/plan.md`. Most folders have a README, so that is the top one.
    """
    paths = _ATTACHED.findall(text)
    return [path if "/" in path or path.lower() == "readme.md" else f"*/{path}" for path in paths]

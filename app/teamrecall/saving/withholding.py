"""What a text holds that its author did not mean the team to read."""

import re
from itertools import accumulate

from teamrecall.errors import Invalid
from teamrecall.language.markdown.parser import fenced_parts

PRIVATE_BLOCK = "private block"  # its kind, among the secrets that were replaced
_TAG = re.compile(r"<(/?)private\s*+>", re.IGNORECASE)
_REST_OF_A_TOOL_CALL = re.compile(
    r"</(?:\w++:)?(?:body|parameter)>\s*+</?(?:\w++:)?(?:parameter\b|invoke>|function_calls>)"
)
_INLINE_CODE = re.compile(r"`[^`\n]*+`")


def _mentions(text: str) -> set[int]:
    """Where a tag is only spoken of, in code. Between stray backticks, a whole block is still taken as meant."""
    lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    spans = [(lines[fence.map[0]], lines[fence.map[1]]) for fence, _ in fenced_parts(text) if fence and fence.map]
    spans += [code.span() for code in _INLINE_CODE.finditer(text) if _TAG.match(code[0], 1) or "</" not in code[0]]
    return {tag.start() for start, end in spans for tag in _TAG.finditer(text, start, end)}


def without_private_blocks(text: str) -> tuple[str, list[str]]:
    """With the kind of what was withheld. A block that is never closed runs to the end."""
    if not _TAG.search(text):
        return text, []
    kept, start, depth, mentions = [], 0, 0, _mentions(text)
    for tag in _TAG.finditer(text):
        if tag[1] and depth:
            start, depth = tag.end(), depth - 1
        elif not tag[1] and tag.start() not in mentions:
            kept += [] if depth else [text[start : tag.start()], f"[REDACTED {PRIVATE_BLOCK}]"]
            depth += 1
    return "".join([*kept, "" if depth else text[start:]]), [PRIVATE_BLOCK] * bool(kept)


def require_whole_call(body: str) -> None:
    """A model that garbles its tool call puts the other arguments, `visibility` among them, into the body."""
    prose = (part for fence, part in fenced_parts(body) if not fence) if _REST_OF_A_TOOL_CALL.search(body) else ()
    if any(_REST_OF_A_TOOL_CALL.search(_INLINE_CODE.sub("", part)) for part in prose):
        raise Invalid(
            "body: it holds the rest of a tool call, such as `<parameter name=…>`; give each field as an argument of"
            " its own, or put that text in a code block"
        )

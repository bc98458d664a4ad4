"""What a text holds that its author did not mean the team to read."""

import re

from teamrecall.errors import Invalid
from teamrecall.language.markdown.parser import fenced_parts

PRIVATE_BLOCK = "private block"  # its kind, among the secrets that were replaced
_CODE_OR_TAG = re.compile(r"(?s)(`++).{1,20000}?\1|<(/?)private\s*+>", re.IGNORECASE)
_MAY_BE_PRIVATE = re.compile(r"<private\s*+>", re.IGNORECASE)
_REST_OF_A_TOOL_CALL = re.compile(
    r"</(?:\w++:)?(?:body|parameter)>\s*+</?(?:\w++:)?(?:parameter\b|invoke>|function_calls>)"
)
_INLINE_CODE = re.compile(r"`[^`\n]*+`")


def without_private_blocks(text: str) -> tuple[str, list[str]]:
    """With the kind of what was withheld. A block that is never closed runs to the end. In code, a tag is only text."""
    if not _MAY_BE_PRIVATE.search(text):
        return text, []
    kept, start, depth = [], 0, 0
    for found in _CODE_OR_TAG.finditer(text):
        if found[2] == "":
            kept += [] if depth else [text[start : found.start()], f"[REDACTED {PRIVATE_BLOCK}]"]
            depth += 1
        elif found[2] and depth:
            start, depth = found.end(), depth - 1
    return "".join([*kept, "" if depth else text[start:]]), [PRIVATE_BLOCK] * bool(kept)


def require_whole_call(body: str) -> None:
    """A model that garbles its tool call puts the other arguments, `visibility` among them, into the body."""
    prose = (part for fence, part in fenced_parts(body) if not fence) if _REST_OF_A_TOOL_CALL.search(body) else ()
    if any(_REST_OF_A_TOOL_CALL.search(_INLINE_CODE.sub("", part)) for part in prose):
        raise Invalid(
            "body: it holds the rest of a tool call, such as `<parameter name=…>`; give each field as an argument of"
            " its own, or put that text in a code block"
        )

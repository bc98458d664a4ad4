"""Keeps what somebody wrote from passing for the lines that a reply puts around it."""

import re

from teamrecall_shared.text import on_plain_lines

_UNSEEN = r"(?:[^\S\n]|[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff*_])*+"
_DAY = r"\d{4}-\d\d-\d\d"
_ID = r"[(（]id[:：]"
# Whose section follows, the head of a hit or a remark on it, and the end of the reply.
_OUR_LINE = re.compile(
    rf"^({_UNSEEN})(?=[\[［](?:{_DAY}(?:[,，、][^\]］\n]{{0,200}})?|earlier)[\]］]|[#＃>＞][^\n]{{0,300}}?{_ID}"
    rf"|(?:[#＃]++ ?)?{_DAY} ?· |recall_id[:：])",
    re.MULTILINE,
)
_OUR_FACTS = re.compile(rf"(?<!\\)(?={_ID}[^()（）\n]{{1,400}}?[,，] ?{_DAY})")


def disarmed(text: str) -> str:
    """With a backslash before each such line, as Markdown escapes it. No word is dropped."""
    return without_our_facts(_OUR_LINE.sub(r"\1\\", on_plain_lines(text)))


def without_our_facts(line: str) -> str:
    """The same for an id, an author and a day in brackets, anywhere in a line."""
    return _OUR_FACTS.sub(r"\\", line) if "id" in line else line

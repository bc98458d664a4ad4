"""Takes out what a note's reader would not see, or would see crossed out."""

import re
from collections.abc import Sequence

_CLOSERS = {
    "<!--": "-->",
    "%%": "%%",
    "{/*": "*/}",
    "~~": "~~",
    "<del>": "</del>",
    "<s>": "</s>",
    "<strike>": "</strike>",
}
_MAY_SPAN_BLOCKS = ("<!--", "{/*", "<del>")
_OPENER = re.compile(
    r"(?<!`)(`++)[^`]{1,500}+\1(?!`)|\\.|(?P<opener><!--|(?<![A-Za-z0-9_])%%|\{/\*|(?<!~)~~(?![\s~])|<(?:del|s|strike)>)"
)
_LAYOUT_TAGS = (
    "a|abbr|b|big|blockquote|br|caption|center|code|details|div|em|figcaption|figure|font|h[1-6]|hr|i|img|kbd|li|mark"
    "|ol|p|picture|small|source|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul|aside"
)
_TAG = re.compile(rf"(?<!`)(`++)[^`]{{1,500}}+\1(?!`)|<(/?)({_LAYOUT_TAGS})(\s[^<>]*+)?/?>", re.IGNORECASE)
_ESCAPED_PERCENT = re.compile(r"%%[A-Za-z0-9~]")  # as in a format or a batch file; it closes no comment
_DATA_URI = re.compile(r"data:[\w/+.-]{1,40};base64,[A-Za-z0-9+/=]*+")
_SEPARATORS = {"br": "\n", "tr": "\n", "li": "\n", "p": "\n", "td": " ", "th": " "}


class Hider:
    """Goes through a note's texts in order, since a comment may span several blocks."""

    def __init__(self, texts: Sequence[str], is_code: Sequence[bool]) -> None:
        self._last_with = {
            closer: max(
                (n for n, text in enumerate(texts) if closer in text and (closer != "%%" or not is_code[n])), default=-1
            )
            for closer in ("-->", "*/}", "%%", "</del>")
        }
        self._awaited = ""

    def hides_code(self, code: str) -> bool:
        """Code is hidden only by a comment that began before it."""
        is_hidden = bool(self._awaited)
        if self._awaited != "%%" and self._awaited in code:
            self._awaited = ""
        return is_hidden

    def visible(self, text: str, number: int) -> str:
        """`number` is the text's place among all of them. An opener that nothing closes is ordinary text."""
        parts = []
        position = 0
        if self._awaited:
            if (end := text.find(self._awaited)) < 0:
                return ""
            position, self._awaited = end + len(self._awaited), ""
        unclosed: set[str] = set()
        while found := _OPENER.search(text, position):
            opener = found["opener"]
            end = text.find(_CLOSERS[opener], found.end()) if opener and opener not in unclosed else -1
            if end >= 0 and not (opener == "%%" and _ESCAPED_PERCENT.match(text, end)):
                parts.append(text[position : found.start()])
                position = end + len(_CLOSERS[opener])
            elif opener and self._closes_later(found, number):
                self._awaited = _CLOSERS[opener]
                return _without_html("".join([*parts, text[position : found.start()]]))
            else:
                unclosed.add(opener)
                parts.append(text[position : found.end()])
                position = found.end()
        return _without_html("".join([*parts, text[position:]]))

    def _closes_later(self, found: re.Match[str], number: int) -> bool:
        opener = found["opener"]
        starts_line = found.string[found.start() - 1 : found.start()] in ("", "\n")
        may_span = opener in _MAY_SPAN_BLOCKS or (opener == "%%" and starts_line)
        return may_span and self._last_with[_CLOSERS[opener]] > number


def _without_html(text: str) -> str:
    """Drops layout tags, anchors and images' data. A lone `<div>` within a sentence is what the sentence is about."""
    text = _DATA_URI.sub("", text)
    if "<" not in text:
        return text.strip()
    closed = {found[3].lower() for found in _TAG.finditer(text) if found[2]}

    def replace(found: re.Match[str]) -> str:
        name = (found[3] or "").lower()
        stands_alone = text[found.start() - 1 : found.start()] in ("", "\n", ">")
        is_markup = name and (name in closed or name in ("br", "hr") or "=" in (found[4] or "") or stands_alone)
        return _SEPARATORS.get(name, "") if is_markup else found[0]

    return _TAG.sub(replace, text).strip()

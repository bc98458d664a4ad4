"""Cuts plain text into sentences, and shortens it. `markdown` turns a note into such text."""

import re
from collections.abc import Iterator

from teamrecall.language.scripts import weight

_END = re.compile(
    r"`[^`\n]{1,300}`|「[^「」\n]{0,80}」"  # no sentence ends inside these
    r"|(?P<end>\n|[。！？]++[」』）*]*+|[.!?]++[\"')”*_]*+(?=\s++[^a-z\s./-]))|[.!?]++"
)
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|cf|Mr|Mrs|Ms|Dr|St|No|approx|[A-Z])|\s|^\d{1,2})\.$")
_LONGEST_ABBREVIATION = 9


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. Together they cover the text. A line break ends one."""
    start = 0
    for found in _END.finditer(text):
        end = found.end()
        if found["end"] == "\n" or (
            found["end"] and not _ABBREVIATION.search(text[max(start, end - _LONGEST_ABBREVIATION) : end])
        ):
            yield start, end
            start = end
    if start < len(text):
        yield start, len(text)


def sentences(text: str) -> list[str]:
    found = (text[start:end].strip() for start, end in sentence_spans(text))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def shorten(text: str, most: int) -> str:
    """One line of at most this weight, ending in an ellipsis where it was cut."""
    line = " ".join(text[: most * 4].split())
    if weight(line) <= most:
        return line
    line = line[: most - 1]
    while (excess := weight(line) - most + 1) > 0:
        line = line[: -max(1, excess // 3)]
    whole_words = line.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(line) * 0.7 else line) + "…"

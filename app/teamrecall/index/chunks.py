"""What gets indexed of a memory: its chunks, each with the text to embed and the terms to find."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from teamrecall.language.chunks import chunks
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.memory.format import flatten
from teamrecall.memory.model import APPEND_TIMES, EARLIER_WORDING, Memory, Problem
from teamrecall.memory.sections import headline, sections

_BOOKKEEPING = ("source", "imported_from", "import_state", APPEND_TIMES, EARLIER_WORDING)


class Passage(NamedTuple):
    text: str
    lead: str  # the title and heading that say what the text is about
    heading: str = ""
    section: int = 0  # 0 is the opening text
    day: date | None = None
    terms: str = ""  # with spaces between them

    @property
    def embedded(self) -> str:
        return f"{self.lead}\n{self.text}" if self.lead else self.text


def passages(title: str, body: str) -> list[Passage]:
    parts = sections(body)
    openings = [headline(section.text) for section in parts]
    found = []
    for number, section in enumerate(parts):
        # A title that merely quotes a section changes with appends; leading with it would embed everything anew.
        subject = openings[number] if title in openings else title
        for chunk in chunks(section.text):
            topics = dict.fromkeys([subject, section.title, chunk.heading])
            said = " ".join(chunk.text[:300].split())
            lead = " / ".join(shorten(topic, 200) for topic in topics if topic.rstrip("…") not in said)
            found.append(Passage(chunk.text, lead, chunk.heading, number, section.day))
    return found


def indexed(memory: Memory) -> list[Passage]:
    """Each passage with its terms. The first also answers for the memory's tags and other keys."""
    found = passages(memory.title, memory.body)
    flat = " ".join(memory.body.split())
    for aside in (memory.summary if memory.summary.rstrip("…") not in flat else "", memory.unread_header):
        found += passages(memory.title, aside)
    found = found or [Passage(memory.title, "")]
    words = [terms(passage.embedded) for passage in found]
    described = {key: value for key, value in memory.other_keys.items() if key not in _BOOKKEEPING}
    labels = " ".join([*memory.tags, memory.place.work_unit or "", *flatten(described)])
    said = {term for passage_words in words for term in passage_words}
    words[0] += [term for term in dict.fromkeys(terms(labels)) if term not in said]
    return [
        passage._replace(terms=" ".join(passage_words)) for passage, passage_words in zip(found, words, strict=True)
    ]


@dataclass
class ParsedFile:
    """A file, prepared outside the transaction. It has no memory where it is unreadable or unchanged."""

    path: str
    stamp: str
    version: str = ""
    memory: Memory | None = None
    problems: list[Problem] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)

    @classmethod
    def of(cls, memory: Memory, stamp: str) -> "ParsedFile":
        return cls(memory.path, stamp, memory.version, memory, memory.problems, indexed(memory))

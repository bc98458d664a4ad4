"""What gets indexed of a memory: its chunks, each with the text to embed, the terms to find and the blocks to quote."""

import json
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from teamrecall.language.markdown.about import file_title, headline, summary_of
from teamrecall.language.markdown.blocks import Block, blocks
from teamrecall.language.markdown.chunks import chunks, text_of
from teamrecall.language.sentences import sentences, shorten
from teamrecall.language.terms import terms
from teamrecall.memory.header import flatten
from teamrecall.memory.model import BOOKKEEPING_KEYS, Memory, Problem, digest
from teamrecall.memory.sections import Section, sections

ASIDE = -1  # in place of a section's number, for text that comes from the frontmatter
QUESTION = -2  # likewise, for a question that the memory answers. Its chunk has no blocks, so it is never quoted
_LEAD_HEADINGS = 2  # the innermost
_LONGEST_TOPIC = 200
_NOT_STORED = ("plain", "links", "tags")  # of a block


class IndexedBlock(NamedTuple):
    number: int  # within its section
    block: Block  # without what is _NOT_STORED
    terms: str  # with spaces between them

    @property
    def statements(self) -> list[str]:
        return sentences(self.block.text) if self.block.is_prose else []

    def stored(self) -> dict[str, Any]:
        """By name, without what is empty."""
        named = {name: value for name, value in self.block._asdict().items() if value and name not in _NOT_STORED}
        return {"number": self.number, "terms": self.terms, **named}

    @classmethod
    def from_stored(cls, number: int, terms: str, text: str = "", **rest: Any) -> "IndexedBlock":
        named: dict[str, Any] = {name: tuple(its) if isinstance(its, list) else its for name, its in rest.items()}
        return cls(number, Block(text=text, plain="", **named), terms)


@dataclass(frozen=True)
class Chunk:
    text: str
    lead: str  # the title and headings that say what the text is about
    terms: str = ""
    stored_blocks: str = "[]"
    section: int = 0  # 0 is the opening text
    day: date | None = None
    author: str = ""

    @property
    def embedded(self) -> str:
        return f"{self.lead}\n{self.text}" if self.lead else self.text

    @cached_property
    def blocks(self) -> list[IndexedBlock]:
        return [IndexedBlock.from_stored(**each) for each in json.loads(self.stored_blocks)]

    @property
    def statements(self) -> list[str]:
        return [sentence for each in self.blocks for sentence in each.statements]


def chunks_of(text: str, title: str | None, section_title: str = "") -> Iterator[Chunk]:
    """Without a title, the text's own headline leads its chunks."""
    subject = headline(text) if title is None else title
    number = 0
    for packed in chunks(blocks(text)):
        body = text_of(packed)
        said = " ".join(body[:300].split())
        topics = dict.fromkeys([subject, section_title, *packed[0].headings[-_LEAD_HEADINGS:]])
        lead = " / ".join(shorten(topic, _LONGEST_TOPIC) for topic in topics if topic.rstrip("…") not in said)
        indexed = [IndexedBlock(number + n, block, " ".join(terms(block.plain))) for n, block in enumerate(packed)]
        number += len(packed)
        context = dict.fromkeys([lead, *packed[0].lead_in, *(block.table_header for block in packed)])
        all_terms = [*terms("\n".join(context)), *(each.terms for each in indexed if each.terms)]
        stored = json.dumps([each.stored() for each in indexed], ensure_ascii=False, separators=(",", ":"))
        yield Chunk(body, lead, " ".join(all_terms), stored)


@dataclass
class Part:
    """A section of a memory. An append leaves the others as they are in the index, so they are not read again."""

    key: str  # changes whenever its chunks would
    number: int
    section: Section
    title: str | None
    fallback: str = ""  # is indexed where it has no text of its own

    @cached_property
    def chunks(self) -> list[Chunk]:
        found = list(chunks_of(self.section.text, self.title, self.section.title))
        return found or ([Chunk(self.fallback, "", " ".join(terms(self.fallback)))] if self.fallback else [])


def parts_of(memory: Memory) -> list[Part]:
    own = sections(memory.body)
    # A title that merely quotes a section changes with appends; leading with it would embed everything anew.
    start = memory.title.rstrip("…")[:20]
    is_quoted = any(start in each.text[:200].replace("*", "") and headline(each.text) == memory.title for each in own)
    title = None if is_quoted else memory.title
    numbered = [*enumerate(own), *((ASIDE, Section(text)) for text in _asides(memory, own) if text)]
    repeats: Counter[str] = Counter()
    parts = []
    for number, section in numbered:
        key = digest(f"{number == 0}\n{title}\n{section.day}\n{section.author}\n{section.title}\n{section.text}")
        repeats[key] += 1
        fallback = memory.title if number == 0 else ""
        parts.append(Part(f"{key} {repeats[key]}", number, section, title, fallback))
    for question in dict.fromkeys(memory.ties.questions):
        parts.append(Part(digest(f"question\n{question}"), QUESTION, Section(""), "", question))
    return parts


def _asides(memory: Memory, own: list[Section]) -> Iterator[str]:
    """What the frontmatter says beyond the body: a written summary, unreadable lines, and a bodiless note's keys."""
    summary = memory.summary.rstrip("…")
    is_derived = summary in memory.body or memory.summary in (summary_of(each.text) for each in (own[0], own[-1]))
    yield "" if is_derived or memory.summary == memory.title else memory.summary
    yield memory.unread_header
    if not memory.body:
        yield "\n".join(f"- {key}: {', '.join(flatten(value))}" for key, value in _described(memory).items())


def _described(memory: Memory) -> dict[str, object]:
    return {key: value for key, value in memory.other_keys.items() if key not in (*BOOKKEEPING_KEYS, "questions")}


def label_terms(memory: Memory) -> str:
    """The first chunk also answers for the memory's file name, tags, ticket and other keys."""
    name = file_title(memory.origin)
    names = (
        []
        if name == memory.written_id or memory.is_named_by_a_save
        else [name, name.replace("-", " ").replace("_", " ")]
    )
    labels = " ".join([*names, *memory.tags, memory.place.work_unit or "", *flatten(_described(memory))])
    return " ".join(dict.fromkeys(terms(labels)))


@dataclass
class ParsedFile:
    """A file, prepared outside the transaction. It has no memory where it is unreadable or unchanged."""

    path: str
    stamp: str
    version: str = ""
    memory: Memory | None = None
    problems: list[Problem] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    label_terms: str = ""

    @classmethod
    def of(cls, memory: Memory, stamp: str, indexed_parts: Container[str] = ()) -> "ParsedFile":
        parts = parts_of(memory)
        for part in parts:
            if part.key not in indexed_parts:
                _ = part.chunks  # read now, before the transaction
        return cls(memory.path, stamp, memory.version, memory, memory.problems, parts, label_terms(memory))

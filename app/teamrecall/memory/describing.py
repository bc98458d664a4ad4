"""A note's title, summary, type, dates and standing: from its frontmatter, else from its text, else from its name.

Every way into the store reads a note through this, so the same file gives the same memory.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from teamrecall.language.markdown import about
from teamrecall.language.markdown.about import CREATED, STATUS, UPDATED, Fact
from teamrecall.language.markdown.blocks import Block
from teamrecall.language.markdown.lineage import SUPERSEDED, Lineage, lineage
from teamrecall.memory.header import flatten, key_of
from teamrecall.memory.model import MAY_SUPERSEDE, TYPES, Problem
from teamrecall.runtime.clock import Clock
from teamrecall_shared.messages import in_field

_RELATIONS = {
    "superseded_by": "superseded by",
    "replaced_by": "replaced by",
    "supersedes": "supersedes",
    "original_supersedes": "supersedes",
    "replaces": "replaces",
}
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.年]?)(\d\d)(?:\2|月)(\d\d)(?!\d)")
_TAGS_LINE = re.compile(r"(?im)^\W{0,4}(?:tags?|タグ)\W{0,3}[:：|]")
_PRIVATE_LINE = re.compile(
    r"""(?im)^[ \t]*+(?:(?:private|confidential):[ \t"']*+(?:true|yes|on|1)|visibility:[ \t"']*+private)\b"""
)
_PROPERTIES = 2000  # characters at the top
_AFTER_A_DATE = re.compile(r" ?[(（→~〜]| - | by |\. ")
_DECISION_NAME = re.compile(r"(?i)\badrs?\b|adr[-_ ]?\d|decision|(?:^|/)\d{3,4}[-_]\D")
_DECISION_CONTEXT = re.compile(r"context|considered options|consequences|コンテキスト|検討した|帰結")


@dataclass
class Description:
    keys: dict[str, Any]  # of the frontmatter, by `key_of`
    key_lines: dict[str, int]
    unread_header: str  # frontmatter that is not valid YAML, or is never closed
    opening_text: str
    first_line: int  # of that text, in the file
    origin: str  # the file's path, or where it was imported from
    clock: Clock
    problems: list[Problem] = field(default_factory=list)  # filled as dates are asked for

    def text(self, *keys: str) -> str:
        """The first of these keys that has a value, also under `metadata`."""
        nested = self.keys.get("metadata")
        for values in (self.keys, {key_of(k): v for k, v in nested.items()} if isinstance(nested, dict) else {}):
            for key in keys:
                if found := flatten(values.get(key)):
                    return ", ".join(found)
        return ""

    @cached_property
    def _opening(self) -> Sequence[Block]:
        return about.opening_blocks(self.opening_text)

    @cached_property
    def _facts(self) -> list[Fact]:
        return about.facts(self._opening)

    @property
    def name(self) -> str:
        """The file's name, unless that is merely its id."""
        name = about.file_title(self.origin)
        return "" if name == self.text("id") else name

    @property
    def title(self) -> str:
        return (
            self.text("title", "name") or about.title_of(self.opening_text, self.name) or about.file_title(self.origin)
        )

    @property
    def status(self) -> str:
        return self.text(*STATUS) or next((fact.value for fact in self._facts if fact.name in STATUS), "")

    @property
    def listed_tags(self) -> str:
        """Notion exports a page's properties as `Name: value` lines under its title."""
        if not _TAGS_LINE.search(self.opening_text[:_PROPERTIES]):
            return ""
        at_top = (fact for fact in self._facts if len(fact.block.headings) <= 1)
        return next((fact.value for fact in at_top if fact.name in ("tags", "tag", "タグ")), "")

    @cached_property
    def type(self) -> str | None:
        if (stated := self.text("type").casefold()) in TYPES:
            return stated
        has_status = self.text("status") or any(fact.name in STATUS for fact in self._facts)
        is_named_so = _DECISION_NAME.search(f"{self.origin} {self.title}")
        headings = [about.heading_key(block.plain) for block in self._opening if block.kind == "heading"]
        has_decision = about.decision_blocks(self._opening)
        has_its_shape = has_decision and (has_status or is_named_so or any(map(_DECISION_CONTEXT.match, headings)))
        return "decision" if has_its_shape or (has_status and is_named_so) else None

    @property
    def is_marked_private(self) -> bool:
        """Also where a typing mistake keeps that line from being read as a key."""
        flags = (self.text(key).casefold() for key in ("private", "confidential"))
        return (
            any(flag in ("true", "yes", "on", "1") for flag in flags)
            or self.text("visibility").casefold() == "private"
            or bool(_PRIVATE_LINE.search(self.unread_header))
        )

    @cached_property
    def lineage(self) -> Lineage:
        stated = {name: value for name in STATUS if (value := self.text(name))}
        stated |= {phrase: value for key, phrase in _RELATIONS.items() if (value := self.text(key))}
        found = lineage(self._opening, self._facts, stated, self.origin)
        return found._replace(replaces=[], amends=[]) if self.text(MAY_SUPERSEDE) == "false" else found

    def with_status(self, title: str) -> str:
        """What a rejected note decided reads the same as if it held, so its title says so wherever it shows."""
        status = self.lineage.status
        return title if status in ("", SUPERSEDED) or title.endswith(f"({status})") else f"{title} ({status})"

    def moment(self, key: str) -> datetime | None:
        try:
            return self.clock.read(self.text(key), end_of_day=key == "expires") if self.text(key) else None
        except ValueError as error:
            self.problems.append(Problem(self.key_lines.get(key, 1), in_field(key, error)))
            return None

    def dates(self) -> tuple[datetime | None, datetime | None]:
        """When it was created, and when updated. The text and the name count only where the frontmatter has neither."""
        created, updated = (self._first_stated(names) for names in (CREATED, UPDATED))
        if not (created or updated):
            created, updated = (next(self._in_text(names), None) for names in (CREATED, UPDATED))
            created = created or self._in_name()
        return created, updated

    def _first_stated(self, names: Sequence[str]) -> datetime | None:
        return next((moment for name in names if (moment := self.moment(key_of(name)))), None)

    def _in_text(self, names: Sequence[str]) -> Iterator[datetime]:
        for fact in self._facts:
            written = _AFTER_A_DATE.split(fact.value)[0].rstrip(".。 ")
            if fact.name in names and re.search(r"\d.*\d", written):
                try:
                    yield from self._unless_future(self.clock.read(written))
                except ValueError as error:
                    self.problems.append(Problem(self.first_line + fact.block.lines[0], in_field(fact.name, error)))

    def _in_name(self) -> datetime | None:
        found = _DATE_IN_NAME.search(self.name)
        try:
            return (
                next(self._unless_future(self.clock.read(f"{found[1]}-{found[3]}-{found[4]}")), None) if found else None
            )
        except ValueError:
            return None  # some other number

    def _unless_future(self, moment: datetime) -> Iterator[datetime]:
        """A plan names the day that it is for."""
        if moment <= self.clock.now() + timedelta(1):
            yield moment

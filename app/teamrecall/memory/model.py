"""A memory, as read from its file."""

import hashlib
import secrets
import unicodedata
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from teamrecall.language.markdown.lineage import Lineage
from teamrecall.memory.kinds import Kind
from teamrecall.memory.place import Place
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS, Settlement, read_settlements

TYPES = ("user", "feedback", "project", "reference", "decision")
APPEND_TIMES = "appended_at"  # frontmatter keys that the server keeps for itself
EARLIER_WORDING = "earlier_wording"
MAY_SUPERSEDE = "may_supersede"  # false where the text's own "Supersedes …" came from a token without that right
RETIRED = "retired"  # true where it expired because its source was deleted
MAY_CHANGE = "may_change"  # the ids that its saves were shown as related
FINGERPRINTS = "fingerprints"
FINGERPRINT = r"t[0-9a-f-]{1,300}"
RULE_ORDER = "rule_order"  # counts up as rules are made, whatever dates they claim
LOADED_BY = "loaded_by"  # agents that load its file through another, which includes it
MOST_QUESTIONS = 5
COMMIT = r"[0-9a-fA-F]{7,64}"

# The frontmatter of a memory that was learned from a conversation.
LEARNED = "learned"  # one of the next three
DRAFT, SHARED_BY_HAND, AUTOMATIC = "draft", "shared", "automatic"
EVIDENCE = "evidence"  # quotes from its owner's conversations; these keys never leave a draft
SAID_BY = "evidence_by"
PROPOSED_RULE = "proposed_rule"
REPEATS = "proposed_successor_of"  # the owner's own memory that says the same, and is no rule
DRAFT_KEYS = (EVIDENCE, SAID_BY, PROPOSED_RULE, REPEATS)
DRAFT_MARK = "[Draft] "  # its title begins so, and is thus marked in every list

BOOKKEEPING_KEYS = (
    *("source", "imported_from", "import_state", "commit", "pinned", "applies_to", "everywhere", RULE_ORDER, LOADED_BY),
    *(APPEND_TIMES, EARLIER_WORDING, MAY_SUPERSEDE, RETIRED, MAY_CHANGE, SETTLEMENTS, VERDICTS, FINGERPRINTS),
    *(LEARNED, *DRAFT_KEYS),
)
UPLOADS = "uploads"  # what the `source` of a file starts with that came through the dashboard
_ID_LENGTH = 12
_ID_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def _as_id(noise: bytes) -> str:
    return "".join(_ID_LETTERS[byte % 32] for byte in noise[:_ID_LENGTH])


def new_id() -> str:
    return _as_id(secrets.token_bytes(_ID_LENGTH))


def derived_id(path: str) -> str:
    return _as_id(hashlib.sha256(unicodedata.normalize("NFC", path).encode()).digest())


def digest(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:24]


class Problem(NamedTuple):
    line: int
    message: str


class Ties(NamedTuple):
    """What ties a memory to others, to the code and to an agent's work, as its frontmatter says."""

    questions: list[str]
    commit: str | None
    paths: list[str]  # those given, and those cited in the text
    fingerprints: dict[str, str]  # by path; only clients read them
    may_change: list[str]
    settlement_lines: list[str]
    verdict_records: list[dict[str, Any]]
    pinned: bool
    applies_to: list[str]
    states_rule: bool  # has `applies_to` or `pinned`, even false; otherwise it inherits from what it supersedes
    everywhere: bool | None  # None inherits
    rule_order: int
    loaded_by: list[str]
    learned: str = ""  # DRAFT, SHARED_BY_HAND or AUTOMATIC

    @property
    def is_rule(self) -> bool:
        return self.pinned or bool(self.applies_to)

    @property
    def settlements(self) -> list[Settlement]:
        return read_settlements(self.settlement_lines, self.verdict_records)

    def has_verdict(self, verdict: str, other_id: str) -> bool:
        if not (self.settlement_lines or self.verdict_records):  # most have none, and a recall asks of every pair
            return False
        return any((each.verdict, each.other_id) == (verdict, other_id) for each in self.settlements)


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """What is known of a memory without its body."""

    id: str
    path: str
    title: str
    summary: str
    tags: list[str]
    type: str | None
    place: Place
    created: datetime
    updated: datetime
    verified: datetime | None
    expires: datetime | None
    supersedes: list[str]
    version: str  # a digest of the file
    text_version: str  # a digest of its title, summary, body and `verified`
    size: int  # characters of the body
    appends: int  # dated sections
    lineage: Lineage
    ties: Ties
    kind: Kind
    origin: str  # where it was imported from, or else its path

    @property
    def slug(self) -> str:
        return PurePosixPath(self.path).stem

    @property
    def is_draft(self) -> bool:
        return self.place.private and self.ties.learned == DRAFT

    @property
    def is_imported(self) -> bool:
        return self.origin != self.path

    @property
    def file(self) -> str | None:
        """The path of the file that it was imported from: within its repository, if it is in one."""
        top, _, within = self.origin.partition("/")
        if not self.is_imported or top == UPLOADS or self.kind == "commit":
            return None
        return self.origin if top in ("~", "") or not within else within

    @property
    def checked(self) -> datetime:
        """When somebody last stood behind it."""
        return max(self.updated, self.verified or self.updated)

    def metadata(self) -> "Metadata":
        """Without the body, for keeping."""
        return Metadata(**{each.name: getattr(self, each.name) for each in fields(Metadata)})

    def age_days(self, now: datetime) -> int:
        return max(0, (now - self.checked).days)

    def is_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires < now


@dataclass(frozen=True, kw_only=True)
class Memory(Metadata):
    body: str
    content: bytes = field(repr=False)  # the whole file
    written_id: str | None
    links: list[str]  # to other notes, by name or relative path
    implied: dict[str, Any]  # what the frontmatter does not say and an edit would lose, by key
    other_keys: dict[str, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    unread_header: str = ""  # frontmatter lines that were not valid YAML; they stay searchable

    @property
    def unwritten_keys(self) -> dict[str, Any]:
        """An edit writes these down, as they may have come from the file's path and age."""
        return self.implied if self.written_id == self.id else {"id": self.id} | self.implied

    @property
    def is_named_by_a_save(self) -> bool:
        """Then its file's name is only its first title, which an edit may have made untrue."""
        has_our_id = len(self.id) == _ID_LENGTH and set(self.id) <= set(_ID_LETTERS)
        return has_our_id and self.id != derived_id(self.path) and not self.is_imported

    @property
    def source(self) -> str | None:
        """The file that it was imported from. A note that has a `source` of its own keeps that."""
        source = self.other_keys.get("imported_from") or self.other_keys.get("source")
        return source if isinstance(source, str) else None

    @property
    def names(self) -> list[str]:
        """What a [[link]] may call it, besides its id."""
        aliases = self.other_keys.get("aliases")
        given = [self.other_keys.get("name"), *(aliases if isinstance(aliases, list) else [aliases])]
        names = [self.slug, self.title, *given, self.source and PurePosixPath(self.source).stem]
        return [name for name in names if name and isinstance(name, str)]

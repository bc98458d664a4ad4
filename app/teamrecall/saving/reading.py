"""Reads and lists memories, and records what became of them."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from teamrecall.clock import Clock, iso
from teamrecall.config import Settings
from teamrecall.errors import Invalid
from teamrecall.fields import Name, Request
from teamrecall.index.view import View
from teamrecall.language.scripts import fold, is_japanese
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card, Memory, digest
from teamrecall.metrics.reuse import Used
from teamrecall.recall.freshness import age_warnings, standings, status_warnings
from teamrecall.recall.service import Recaller, placed
from teamrecall.recall.shapes import Filters
from teamrecall.recall.wording import words_in
from teamrecall.saving.files import Files
from teamrecall.saving.shapes import Link, Listed, Page, Whole

_MOST_LINKS = 200
_SAME_QUESTION = 0.8  # cosine


class ListRequest(Filters):
    limit: int = Field(default=50, ge=1, le=1000)
    cursor: Name | None = Field(default=None, description="The `next` of the page before.")
    caller: Name | None = None


class ReadRequest(Request):
    recall_id: Name | None = Field(default=None, description="The recall that led here; it feeds the figures.")
    caller: Name | None = None
    session: Name | None = None
    origin: Literal["agent", "hook", "person"] = Field(default="agent", description="A person's reading is not reuse.")


class Feedback(Request):
    recall_id: Name | None = Field(default=None, description="Leave it out only for a memory that no recall returned.")
    memory_id: Name
    verdict: Literal["used", "irrelevant", "outdated"]
    caller: Name | None = None


def listed(card: Card, clock: Clock) -> dict[str, Any]:
    moments = {"created": card.created, "verified": card.verified, "expires": card.expires}
    visibility = "private" if card.place.private else "team"
    facts = {"tags": card.tags, "type": card.type, "visibility": visibility, "supersedes": card.supersedes}
    return placed(card, clock) | facts | {name: value and iso(value) for name, value in moments.items()}


@dataclass
class Reader:
    files: Files
    recaller: Recaller
    settings: Settings
    clock: Clock

    def identify(self, caller: Caller, claimed: str | None) -> Caller:
        return caller.named(self.recaller.aliases().current("owner", claimed))

    def page(self, request: ListRequest, caller: Caller) -> Page:
        caller.require("read")
        try:
            after = int(request.cursor) if request.cursor else None
        except ValueError:
            raise Invalid("cursor: pass the `next` of the page before, as it is") from None
        with self.files.index.view(self.identify(caller, request.caller)) as view:
            cards, last = view.page(request.scope(self.clock, self.recaller.aliases()), request.limit, after)
            known = view.with_ids(older for card in cards for older in card.supersedes)
        items = [
            listed(card, self.clock) | {"supersedes": [i for i in card.supersedes if i in known]} for card in cards
        ]
        return Page(items=[Listed.model_validate(item) for item in items], next=None if last is None else str(last))

    def read(self, memory_id: str, request: ReadRequest, caller: Caller) -> Whole:
        caller = self.identify(caller, request.caller)
        caller.require("read")
        with self.files.index.view(caller) as view:
            memory, _ = self.files.open(view, view.card(memory_id))
            whole = self.whole(view, memory)
        if request.origin != "person":
            self.recaller.events.add(self._use("opened", memory, caller, request.recall_id, request.session))
        return whole

    def feedback(self, request: Feedback, caller: Caller) -> None:
        caller = self.identify(caller, request.caller)
        caller.require("read")
        with self.files.index.view(caller) as view:
            card = view.card(request.memory_id)
        self.recaller.events.write_now(self._use(request.verdict, card, caller, request.recall_id, None))

    def _use(self, kind: str, card: Card, caller: Caller, recall_id: str | None, session: str | None) -> Used:
        aliases = self.recaller.aliases()
        leads = frozenset(fold(aliases.current("owner", lead.strip()) or "") for lead in self.settings.leads.split(","))
        conversation = digest(session) if session else ""
        return Used(self.clock.now(), kind, card, caller, recall_id or "", conversation, leads, self._mean_the_same)

    def _mean_the_same(self, one: str, other: str) -> bool:
        models = self.recaller.models
        if not models.embedder:
            return False
        vectors = models.embedder.passages([one, other])
        return bool(models.calibrated(vectors[:1] @ vectors[1])[0] >= _SAME_QUESTION)

    def whole(self, view: View, memory: Memory) -> Whole:
        words = words_in(is_japanese(memory.title + memory.summary))
        standing = standings(view, [memory])[memory.id]
        warnings = status_warnings(memory, standing, bool(self.recaller.flagged([memory])), self.clock, words)
        targets = {name: view.meaning_of(name)(memory) for name in memory.links[:_MOST_LINKS]}
        citing = {
            card.id: Link(name=name, id=card.id, title=card.title)
            for name in [memory.id, *memory.names]
            for card in _citing(view, name, memory)
        }
        known = view.with_ids(memory.supersedes)
        own = listed(memory, self.clock) | {
            "supersedes": [older for older in memory.supersedes if older in known],
            "body": memory.body,
            "warnings": warnings + age_warnings(memory, self.settings.stale_days, self.clock, words),
            "superseded_by": standing.successor and standing.successor.id,
            "links": [
                Link(name=name, id=to.id if to else None, title=to.title if to else None)
                for name, to in targets.items()
            ],
            "backlinks": list(citing.values()),
            "version": memory.version,
            "redacted": [],
        }
        return Whole.model_validate(memory.other_keys | own)


def _citing(view: View, name: str, memory: Memory) -> list[Card]:
    """Those whose [[name]] means this memory."""
    if not (cards := view.labelled("link", fold(name))):
        return []
    meaning = view.meaning_of(name)
    return [card for card in cards if (meant := meaning(card)) and meant.id == memory.id != card.id][:_MOST_LINKS]

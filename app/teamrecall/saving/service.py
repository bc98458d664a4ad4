"""Saves a text: as a new memory, as a section of a like one, or not at all where it is already there."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from teamrecall.access.aliases import Aliases, load_aliases
from teamrecall.clock import Clock
from teamrecall.errors import Invalid, NotFound
from teamrecall.fields import moment
from teamrecall.index.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.models import Models
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import rewrite, summary_of
from teamrecall.memory.model import Card, digest, new_id
from teamrecall.memory.place import Place
from teamrecall.memory.sections import Section, as_one_section, comparable, headline, sections, with_section
from teamrecall.metrics.events import Saved
from teamrecall.metrics.log import EventLog
from teamrecall.recall.disagreement import Difference
from teamrecall.recall.freshness import current
from teamrecall.recall.glossary import glossary_of
from teamrecall.saving.describe import after_append, tags_of
from teamrecall.saving.files import Files
from teamrecall.saving.neighbours import Neighbour, Probe, neighbours, related, why_append
from teamrecall.saving.shapes import Differing, Related, SaveReply, SaveRequest, without_secrets
from teamrecall.saving.superseding import check_supersedes, pin_ids


class Outcome(NamedTuple):
    action: Literal["created", "appended", "duplicate"]
    card: Card
    reason: str


def place_for(axes: dict[str, str | None], private: bool, caller: Caller, aliases: Aliases) -> Place:
    """Where the caller's memory goes, if they may put it there."""
    if (
        not axes.get("project")
        and caller.projects
        and len({aliases.current("project", p) for p in caller.projects}) == 1
    ):
        axes = axes | {"project": min(caller.projects)}
    axes = axes | {"owner": axes.get("owner") or caller.name}
    if private and not axes["owner"]:
        raise Invalid("a private memory needs an owner; give `owner`")
    place = Place.of({axis: aliases.current(axis, value) for axis, value in axes.items()}, private)
    caller.require_filing(place)
    return place


@dataclass
class Saver:
    files: Files
    models: Models
    events: EventLog
    clock: Clock

    def save(self, request: SaveRequest, caller: Caller) -> SaveReply:
        request, redacted = without_secrets(request)
        request.body = as_one_section(request.body)
        aliases = load_aliases(self.events.state)
        caller = caller.named(aliases.current("owner", request.caller or request.owner))
        caller.require("create")
        if request.append_to and not request.project:
            with self.files.index.view(caller) as view:
                request.project = view.card(request.append_to).place.project
        place = place_for(request.axes(), request.visibility == "private", caller, aliases)
        expires = moment(self.clock, "expires", request.expires, end_of_day=True)
        never_appends = request.supersedes or expires or request.mode == "create"
        if never_appends and (request.append_to or request.mode == "append"):
            raise Invalid("a save with `supersedes`, `expires` or mode=create never appends; drop one or the other")

        index = self.files.index
        probe = Probe.of(request.title or headline(request.body), request.body, self.files.follower.embedder)
        with index.store.locked(), index.view(caller) as view:
            older = check_supersedes(view, request.supersedes, place) if request.supersedes else []
            if request.append_to:
                outcome = self._append_as_asked(view, request, place)
            else:
                outcome = (
                    self._duplicate(view, request, place, expires)
                    or (None if never_appends else self._append_to_like(view, request, place, probe))
                    or self._create(view, request, place, expires, older)
                )
        card = outcome.card
        if not request.dry_run:
            self.files.embed(card.path)
        told = self._related(caller, probe, card, request.supersedes or []) if caller.can("read") else []
        if not request.dry_run:
            disagreeing = {
                other.id: differs[0][:2]
                for other, differs in told
                if differs and fold(other.place.owner) != fold(place.owner)
            }
            session = digest(request.session) if request.session else ""
            self.events.add(Saved(self.clock.now(), outcome.action, card, session, disagreeing))
        return SaveReply(
            action=outcome.action,
            id=card.id,
            path=card.path,
            reason=outcome.reason + " (a dry run: nothing was written)" * request.dry_run,
            related=[
                Related(
                    id=other.id,
                    title=other.title,
                    owner=other.place.owner,
                    path=other.path,
                    differs=[Differing(**difference._asdict()) for difference in differs],
                )
                for other, differs in told
            ],
            redacted=redacted,
        )

    def _related(
        self, caller: Caller, probe: Probe, card: Card, replaced: list[str]
    ) -> list[tuple[Card, list[Difference]]]:
        # What is told of a team memory shows in the team's figures, so it is never a private one.
        everywhere = Scope(private=None if card.place.private else False, unexpired_at=self.clock.now())
        with self.files.index.view(caller) as view:
            found = self._neighbours(view, probe, everywhere)
            return related(
                view, probe, [each for each in found if each.card.id not in (card.id, *replaced)], card.place
            )

    def _neighbours(self, view: View, probe: Probe, scope: Scope) -> list[Neighbour]:
        return neighbours(view, probe, scope, self.models, glossary_of(self.files.index.store.root), self.clock.now())

    def _ends_with(self, view: View, card: Card, text: str) -> bool:
        try:
            return comparable(sections(self.files.open(view, card)[0].body)[-1].text) == comparable(text)
        except NotFound:
            return False

    def _duplicate(self, view: View, request: SaveRequest, place: Place, expires: datetime | None) -> Outcome | None:
        for card in current(view, view.ending_with(place, request.body), self.clock.now()):
            says_as_much = set(request.supersedes or ()) <= set(card.supersedes) and expires == card.expires
            if says_as_much and self._ends_with(view, card, request.body):
                return Outcome("duplicate", card, "the same text is already the latest section of this memory")
        return None

    def _append_as_asked(self, view: View, request: SaveRequest, place: Place) -> Outcome:
        card = view.card(request.append_to or "")
        if card.place.private != place.private:
            raise Invalid("append_to: private and team text never mix; match its `visibility`, or save separately")
        if not view.caller.can("write"):
            return self._duplicate(view, request, place, None) or self._create(view, request, place, None, [])
        if not current(view, [card], self.clock.now()):
            raise Invalid(f"append_to: {card.id} is superseded or expired, so recall would hide this; save it anew")
        if self._ends_with(view, card, request.body):
            return Outcome("duplicate", card, "the same text is already the latest section of this memory")
        return self._append(view, request, place, card, "`append_to` named this memory")

    def _append_to_like(self, view: View, request: SaveRequest, place: Place, probe: Probe) -> Outcome | None:
        if not view.caller.can("write"):
            return None
        for neighbour in self._neighbours(view, probe, Scope.at(place, self.clock.now())):
            reason = "mode=append, and this is the nearest memory" if request.mode == "append" else None
            if not neighbour.card.expires and (reason := reason or why_append(probe, neighbour)):
                try:
                    return self._append(view, request, place, neighbour.card, f"{reason}, in the same place")
                except NotFound:
                    continue  # deleted on disk a moment ago
        return None

    def _append(self, view: View, request: SaveRequest, place: Place, card: Card, reason: str) -> Outcome:
        if request.dry_run:
            return Outcome("appended", card, reason)
        memory, content = self.files.open(view, card)
        changes = after_append(memory, request) | {"updated": self.clock.now()}
        title = request.title if request.title != memory.title else None
        author = view.caller.name if view.caller.token_id and not request.owner else place.owner
        body = with_section(memory.body, Section(request.body, self.clock.day(), author or place.owner, title or ""))
        edited = self.files.edit(memory, content, changes, body)
        return Outcome(
            "appended", self.files.write(card.path, edited, author, f"Append to {card.title}", content), reason
        )

    def _create(
        self, view: View, request: SaveRequest, place: Place, expires: datetime | None, older: list[Card]
    ) -> Outcome:
        store, now, memory_id = self.files.index.store, self.clock.now(), new_id()
        title = request.title or headline(request.body) or "untitled"
        fields = {
            "id": memory_id,
            "title": title,
            "summary": request.summary or summary_of(request.body) or title,
            "tags": tags_of(request.body) if request.tags is None else list(dict.fromkeys(filter(None, request.tags))),
            "type": request.type,
            **place.axes(),
            "created": now,
            "updated": now,
            "expires": expires,
            "supersedes": [card.id for card in older],
        }
        path, content = store.free_path(place, title, memory_id), rewrite(b"", fields, request.body)
        if older:
            reason = f"it supersedes {', '.join(card.id for card in older)}"
        elif expires or request.mode == "create":
            reason = "it has an expiry date of its own" if expires else "mode=create asked for a new memory"
        elif not view.caller.can("write"):
            reason = "this token may only create memories"
        else:
            reason = "no memory in this place is about the same thing"
        if request.dry_run:
            return Outcome("created", store.parse(path, content), reason)
        pin_ids(self.files, view, older)
        return Outcome("created", self.files.write(path, content, place.owner, f"Save {title}"), reason)

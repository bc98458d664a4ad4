"""A person's drafts: listing, sharing, discarding, and taking back what was shared automatically."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from teamrecall.drafts.shapes import Draft, Inbox, ProposedCorrection, Shared, Sharing, TakenBack
from teamrecall.errors import Conflict, Invalid, NotFound
from teamrecall.index.view import View
from teamrecall.language.markdown.about import headline
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.header import flatten, is_true
from teamrecall.memory.model import (
    AUTOMATIC,
    DRAFT,
    DRAFT_KEYS,
    DRAFT_MARK,
    EVIDENCE,
    LEARNED,
    PROPOSED_RULE,
    REPEATS,
    SAID_BY,
    SHARED_BY_HAND,
    Memory,
    Metadata,
)
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.saving.editing import Editor
from teamrecall.saving.neighbours import Probe
from teamrecall.saving.service import Saver
from teamrecall.saving.settling import Settler
from teamrecall.saving.shapes import Changes, SettleRequest
from teamrecall.saving.writer import MemoryWriter
from teamrecall.state import drafts
from teamrecall_shared.messages import Message

KEPT_DAYS = 14
_LISTED = 20


@dataclass
class Drafts:
    writer: MemoryWriter
    saver: Saver
    editor: Editor
    settler: Settler
    state: Database
    clock: Clock

    def listing(self, caller: Caller) -> Inbox:
        waiting, automatic = self.waiting(caller)
        items = [self.described(each.id, caller) for each in waiting[:_LISTED]]
        return Inbox(items=items, total=len(waiting), automatic=automatic)

    def waiting(self, caller: Caller) -> tuple[list[Metadata], int]:
        """The drafts, the oldest first, and how many memories were shared automatically."""
        self.tidy(caller)
        with self.writer.index.view(caller) as view:
            return sorted(_own(view, DRAFT), key=lambda each: (each.created, each.id)), len(_own(view, AUTOMATIC))

    def described(self, memory_id: str, caller: Caller) -> Draft:
        with self.writer.index.view(caller) as view:
            return self._described(view, self._open(view, memory_id))

    def share(self, memory_id: str, request: Sharing, caller: Caller) -> Shared:
        with self.writer.index.view(caller) as view:
            memory = self._open(view, memory_id)
            draft = self._described(view, memory)
            repeated = view.with_ids(flatten(memory.other_keys.get(REPEATS)))
        edits = {
            name: text
            for name in ("body", "title")
            if (text := getattr(request, name)) and text != getattr(draft, name)
        }
        is_pinned = draft.is_rule if request.pinned is None else request.pinned
        is_likely = bool(draft.changes and draft.changes.is_likely and "body" not in edits)
        change = draft.changes if (is_likely if request.corrects is None else request.corrects) else None
        if (request.corrects and not change) or (change and request.other_id not in (None, change.id)):
            raise Conflict(
                Message("draft_correction_changed", "what this draft may correct has changed; look at it again")
            )
        changes = Changes.model_validate({"visibility": "team", **edits, **({"pinned": True} if is_pinned else {})})
        self.editor.edit(memory.id, changes, None, caller)
        self.record(memory.id, "shared")
        shared = Shared(id=memory.id, pinned=is_pinned)
        verdicts = [SettleRequest(memory_id=memory.id, other_id=older, verdict="replaces") for older in repeated]
        if change and change.id not in repeated:
            words = change.statement.removesuffix("…")
            verdicts += [SettleRequest(memory_id=memory.id, other_id=change.id, verdict="corrects", statement=words)]
        for verdict in verdicts:
            try:
                settled = self.settler.settle(verdict, caller)
                shared.settlement_id, shared.corrected = settled.settlement_id, verdict.other_id
                shared.warnings += filter(None, [settled.notice])
            except (Invalid, Conflict, NotFound) as refusal:
                shared.warnings.append(f"it is shared, but {verdict.other_id} is not corrected: {refusal}")
        return shared

    def discard(self, memory_id: str, caller: Caller, edited_body: str = "") -> None:
        """Into the trash. An edit goes with it, so that undoing brings that back too."""
        if edited_body.strip() and edited_body.strip() != self.described(memory_id, caller).body:
            self.editor.edit(memory_id, Changes(body=edited_body), None, caller)
        with self.writer.writing(caller) as writing:
            writing.delete(self._open(writing.view, memory_id))
        self.record(memory_id, "discarded")

    def take_back(self, since: datetime | None, caller: Caller) -> TakenBack:
        _require_an_owner(caller)
        with self.writer.index.view(caller) as view:
            shared = [each for each in _own(view, AUTOMATIC) if not since or each.created >= since]
        taken = TakenBack(ids=[], kept={})
        for memory in shared:
            if memory.appends or memory.ties.is_rule or memory.verified:
                taken.kept[memory.id] = "somebody has added to it, verified it or made it a rule"
                continue
            try:
                self._make_a_draft_again(memory, caller)
                taken.ids.append(memory.id)
            except Invalid as refusal:
                taken.kept[memory.id] = str(refusal)
        return taken

    def unshare(self, memory_id: str, caller: Caller) -> None:
        """Undoes `share`, with the verdicts that it gave."""
        _require_an_owner(caller)
        with self.writer.index.view(caller) as view:
            memory = next((each for each in _own(view, SHARED_BY_HAND) if each.id == memory_id), None)
            if not memory:
                raise NotFound(f"you have shared no draft with the id {memory_id[:80]!r}")
            if memory.appends or memory.verified or view.successors([memory]):
                raise Conflict(Message("built_on", "the team has built on it, so it stays shared"))
        for settlement in reversed(memory.ties.settlements):
            self.settler.undo(settlement.id, caller)
        self._make_a_draft_again(memory, caller)

    def _make_a_draft_again(self, memory: Metadata, caller: Caller) -> None:
        self.editor.edit(memory.id, Changes(visibility="private"), None, caller)
        with self.writer.writing(caller) as writing:
            earlier = self.writer.versions.read_all(memory.id, caller, self.writer.loader)
            as_proposed = next((each.other_keys for each in earlier if each.is_draft), {})
            keys = {name: as_proposed.get(name) for name in (*DRAFT_KEYS, "pinned")}
            expires = self.clock.now() + timedelta(days=KEPT_DAYS)
            keys |= {LEARNED: DRAFT, "title": DRAFT_MARK + memory.title, "expires": expires}
            writing.edit(writing.open(memory.id), keys, message="Take back")
        self.record(memory.id, "waiting")

    def tidy(self, caller: Caller) -> None:
        """Moves expired drafts to the trash, and notes those that were shared, deleted or restored as any memory is.

        One that was restored after it had expired waits anew.
        """
        _require_an_owner(caller)
        with self.writer.index.view(caller) as view, self.state.read() as connection:
            own, now = {each.id: each for each in _own(view, DRAFT)}, self.clock.now()
            rows = drafts.of_owner(connection, fold(caller.name or ""))
            ids = [row.memory_id for row in rows if row.outcome == "waiting" and caller.may_see(row.project, None)]
            present = view.with_ids(ids)
        for memory_id in (each for each in ids if each not in present or not present[each].is_draft):
            self.record(memory_id, "shared" if memory_id in present else "discarded")
        restored = {row.memory_id for row in rows if row.outcome in ("discarded", "expired") and row.memory_id in own}
        for memory in own.values():
            if not memory.is_expired(now):
                continue
            with self.writer.writing(caller) as writing:
                if memory.id in restored:
                    keys = {"expires": now + timedelta(days=KEPT_DAYS)}
                    writing.edit(writing.open(memory), keys, message="Keep a restored draft")
                else:
                    self.record(memory.id, "expired")
                    writing.delete(writing.open(memory))
        for memory_id in restored:
            self.record(memory_id, "waiting")

    def record(self, memory_id: str, outcome: drafts.Outcome) -> None:
        with self.state.write() as connection:
            drafts.set_outcome(connection, memory_id, outcome)

    def probe_of(self, body: str, questions: Sequence[str], paths: Sequence[str]) -> Probe:
        """Without its title, whose words a model chose freely."""
        return Probe.of(headline(body), body, self.saver.readiness.embedder, questions, paths)

    def _open(self, view: View, memory_id: str) -> Memory:
        _require_an_owner(view.caller)
        memory = view.with_ids([memory_id]).get(memory_id)
        if not (memory and memory.is_draft):
            raise NotFound(
                Message(
                    "no_such_draft",
                    "you have no draft with the id {memory_id!r}; it may be decided already",
                    memory_id=memory_id[:80],
                )
            )
        return self.writer.loader.load(memory, view.caller)

    def _described(self, view: View, memory: Memory) -> Draft:
        """What it may change is worked out anew, as the team's memory moves on."""
        probe = self.probe_of(memory.body, memory.ties.questions, memory.ties.paths)
        related = self.saver.relater(view).related(probe, replace(memory.place, private=False))
        changes = (
            ProposedCorrection(
                id=each.metadata.id, title=each.metadata.title, statement=said, is_likely=bool(each.differs)
            )
            for each in related
            for said in each.statements[:1]
        )
        return Draft(
            id=memory.id,
            project=memory.place.project,
            title=memory.title.removeprefix(DRAFT_MARK),
            body=memory.body,
            type=memory.type,
            evidence=flatten(memory.other_keys.get(EVIDENCE)),
            said_by="".join(flatten(memory.other_keys.get(SAID_BY))),
            is_rule=is_true(memory.other_keys.get(PROPOSED_RULE)),
            changes=next(changes, None),
            created=memory.created,
            expires=memory.expires,
        )


def _own(view: View, learned: str) -> list[Metadata]:
    found = (each for each in view.labelled("learned", learned) if view.caller.is_(each.place.owner))
    return [each for each in found if each.place.private == (learned == DRAFT)]


def _require_an_owner(caller: Caller) -> None:
    caller.require("read")
    caller.require("write")
    if not caller.name:
        raise Invalid("drafts are private, so say whose: give `caller`, or set git's user.name")

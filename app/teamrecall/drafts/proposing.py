"""Takes a conversation's proposals: drops what is known or was discarded, and files the rest as private drafts."""

from dataclasses import dataclass, replace
from datetime import timedelta

from teamrecall.drafts.likeness import Digests, is_another_matter, says_it_already, varies
from teamrecall.drafts.service import KEPT_DAYS, Drafts
from teamrecall.drafts.shapes import Intake, Proposal, Proposals, Taken
from teamrecall.errors import Invalid
from teamrecall.index.view import View
from teamrecall.language.disagreement import speaks_of_change
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.memory.caller import Caller
from teamrecall.memory.header import flatten, is_true
from teamrecall.memory.model import (
    AUTOMATIC,
    DRAFT,
    DRAFT_MARK,
    EVIDENCE,
    LEARNED,
    PROPOSED_RULE,
    REPEATS,
    SAID_BY,
    Metadata,
    digest,
    new_id,
)
from teamrecall.memory.place import Place
from teamrecall.memory.sections import as_one_section
from teamrecall.reading.rules import rule_of
from teamrecall.saving.describe import tags_of
from teamrecall.saving.neighbours import Probe
from teamrecall.saving.shapes import Changes, without_secrets
from teamrecall.saving.writer import Writing
from teamrecall.state import drafts
from teamrecall_shared.redaction import redact


@dataclass
class Proposer:
    service: Drafts

    def propose(self, request: Proposals, caller: Caller) -> Intake:
        """Sending the same again makes nothing new."""
        self.service.tidy(caller)
        axes = {axis: redact(getattr(request, axis) or "")[0] or None for axis in ("project", "role", "work_unit")}
        place = caller.place_for(axes | {"owner": None, "phase": None}, True)
        caller.require_filing(place)
        items = []
        for proposal in request.memories:
            try:
                items.append(self._take(_cleaned(proposal), request, place, caller))
            except Invalid as refusal:
                items.append(Taken(outcome="refused", reason=str(refusal)))
        return Intake(items=items)

    def _take(self, proposal: Proposal, request: Proposals, place: Place, caller: Caller) -> Taken:
        service, digests = self.service, Digests.of(proposal.body, proposal.quote)
        probe = service.probe_of(proposal.body, proposal.questions, proposal.paths)
        row = drafts.Proposed(
            new_id(),
            service.clock.now().timestamp(),
            place.keys.project,
            place.keys.owner,
            "known",
            digest(request.conversation),
            proposal.said_by == "person",
            *digests,
        )
        with service.writer.index.view(caller) as view:
            nearest = service.saver.relater(view).nearest(probe, place)
            known = next((each.metadata for each in nearest if says_it_already(each, probe)), None)
            may_be_shared = request.share and not known and not self._may_change_something(view, probe, place)
        with service.writer.writing(caller) as writing:
            with service.state.read() as connection:
                own = [each for each in drafts.of_owner(connection, row.private_to) if each.project == row.project]
            earlier = [each for each in own if digests.is_like(each) or (known and each.memory_id == known.id)]
            if any(each.outcome == "discarded" for each in earlier):
                return Taken(outcome="discarded")
            alike = writing.view.with_ids(each.memory_id for each in earlier)
            live = [each for each in alike.values() if not is_another_matter(probe.sentences, [each.summary])]
            earlier = [each for each in earlier if each.memory_id not in alike or alike[each.memory_id] in live]
            known = next((each for each in live if each.is_draft), known or next(iter(live), None))
            is_repeated = row.is_by_person and any(
                each.is_by_person and each.conversation != row.conversation for each in earlier
            )
            taken = self._file(writing, proposal, place, known, is_repeated)
            if taken.id and not (known and known.is_draft):
                row = row._replace(memory_id=taken.id, outcome="waiting")
            if row.outcome == "waiting" or row.is_by_person:
                with service.state.write() as connection:
                    drafts.add(connection, row)
        if may_be_shared and taken.id and taken.outcome == "draft":
            service.editor.edit(taken.id, Changes(visibility="team"), None, caller, learned=AUTOMATIC)
            service.record(taken.id, "automatic")
            taken.outcome = "automatic"
        return taken

    def _may_change_something(self, view: View, probe: Probe, place: Place) -> bool:
        related = self.service.saver.relater(view).related(probe, replace(place, private=False))
        announces = any(map(speaks_of_change, probe.sentences))
        return any(each.differs or announces or varies(probe.sentences, each.statements) for each in related)

    def _file(
        self, writing: Writing, proposal: Proposal, place: Place, known: Metadata | None, is_repeated: bool
    ) -> Taken:
        now = self.service.clock.now()
        expires = now + timedelta(days=KEPT_DAYS)
        if known and (not is_repeated or rule_of(writing.view, known).is_rule):
            return Taken(outcome="known", reason=f"{known.id} says it already")
        if known and known.is_draft:
            draft = writing.open(known)
            if is_true(draft.other_keys.get(PROPOSED_RULE)):
                return Taken(outcome="known", reason=f"{known.id} proposes it already")
            evidence = [*flatten(draft.other_keys.get(EVIDENCE)), proposal.quote]
            changes = {PROPOSED_RULE: True, EVIDENCE: evidence, SAID_BY: "person", "expires": expires}
            return Taken(outcome="rule", id=writing.edit(draft, changes, message="Propose a rule").id)
        title = proposal.title or headline(proposal.body) or "untitled"
        is_own = known and known.ties.learned and not known.place.private and writing.caller.is_(known.place.owner)
        keys = {
            "title": DRAFT_MARK + title,
            "summary": summary_of(proposal.body) or title,
            "tags": tags_of(proposal.body),
            **proposal.model_dump(include={"type", "questions", "paths"}),
            "created": now,
            "updated": now,
            "expires": expires,
            LEARNED: DRAFT,
            EVIDENCE: [proposal.quote],
            SAID_BY: proposal.said_by,
            PROPOSED_RULE: is_repeated,
            REPEATS: known.id if known and is_own and not known.appends else None,
        }
        draft = writing.create(place, title, keys, as_one_section(proposal.body), message="Propose a draft")
        return Taken(outcome="rule" if is_repeated else "draft", id=draft.id)


def _cleaned(proposal: Proposal) -> Proposal:
    """Without secrets and private blocks: though a draft is private, it is meant to be shared."""
    fields = {"body", "title", "questions", "paths"}
    clean = without_secrets(Changes(**proposal.model_dump(include=fields)), is_private=False)[0]
    return proposal.model_copy(update=clean.model_dump(include=fields) | {"quote": redact(proposal.quote)[0]})

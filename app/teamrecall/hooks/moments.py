"""What an agent is told without asking: at its start, when it touches a file, and when a command fails."""

from dataclasses import dataclass

from teamrecall.hooks.files import tell_of_files
from teamrecall.hooks.known_errors import tell_of_error
from teamrecall.hooks.shapes import MomentReply, MomentRequest, Told, WatchList
from teamrecall.hooks.telling import Teller
from teamrecall.index.index import Index
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import DRAFT, new_id
from teamrecall.metrics.events import Recalled
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.reading.brief import BriefRequest, Briefs
from teamrecall.reading.rules import Rule, rules_of
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.links import LinkStore
from teamrecall.recall.marks import version_of
from teamrecall.recall.service import gives_away_private
from teamrecall.recall.shapes import placed
from teamrecall.recall.weights import Weights
from teamrecall.runtime.clock import Clock

_MOST_WATCHED = 20_000  # paths, and as many folders


@dataclass
class Moments:
    index: Index
    briefs: Briefs
    flags: Flags
    events: EventLog
    links: LinkStore
    clock: Clock
    weights: Weights

    def tell(self, request: MomentRequest, caller: Caller, *, logged: bool = True) -> MomentReply:
        caller.require("read")
        recall_id, near = new_id(), request.near
        with self.index.view(caller) as view:
            teller = Teller(view, request, self.flags, self.clock)
            if request.moment in ("start", "subagent"):
                self._at_start(teller)
            elif request.moment == "file":
                tell_of_files(teller, self.links.of(view, request.project), self.weights)
            elif request.moment == "failure":
                tell_of_error(teller)
            said = teller.said
            quoted = [memory for memory, _ in said.quoted]
            named = view.with_ids([*said.named, *(offer.id for offer in said.offers)])
            told = list((named | {memory.id: memory for memory in quoted}).values())
            corrections = [corrections_of(view, memory, self.clock) for memory in quoted]
            is_private = gives_away_private(view, near.project, told)
            sources = list(self.links.sources(view, request.project)) if request.moment == "start" else []
            drafts = view.labelled("learned", DRAFT) if request.moment == "start" else []
        numbered = [f"# {number}. {text}" for number, (_, text) in enumerate(said.quoted, 1)]
        lines = [*said.opening, *numbered, *said.ending]
        text = "\n".join([*lines, f"recall_id: {recall_id}"]) if lines else ""
        if logged:
            self.events.add(
                Recalled(
                    id=recall_id,
                    at=self.clock.now(),
                    caller=caller,
                    session=request.session,
                    origin="hook",
                    style=None,
                    moment=request.moment,
                    query=request.error or " ".join(request.paths),
                    projects=[near.project],
                    work_unit=near.work_unit,
                    phase=near.phase,
                    hits=told,
                    offered={memory.id: said.passages.get(memory.id, []) for memory in told if memory not in quoted},
                    is_private=is_private,
                    chars=len(text) + sum(len(offer.line) for offer in said.offers),
                    milliseconds=0,
                )
            )
        hits = [
            Told(
                **placed(each, self.clock, its),
                commit=each.ties.commit,
                paths=each.ties.paths,
                fingerprints=each.ties.fingerprints,
            )
            for each, its in zip(quoted, corrections, strict=True)
        ]
        synced = [source.commit if source.is_complete and source.has_history else "" for source in sources]
        return MomentReply(
            recall_id=recall_id,
            text=text,
            hits=hits,
            offers=said.offers,
            told=said.told,
            synced=synced,
            drafts=sum(each.is_draft and not each.is_expired(self.clock.now()) for each in drafts),
        )

    def rules(self, project: str, caller: Caller) -> list[Rule]:
        caller.require("read")
        with self.index.view(caller) as view:
            return rules_of(view, project, self.clock.now())

    def watch_list(self, project: str, caller: Caller) -> WatchList:
        caller.require("read")
        with self.index.view(caller) as view:
            paths = [path for key in caller.aliases.keys("project", project) for path in view.cited_in(key)]
            rules = [rule for rule in rules_of(view, project, self.clock.now()) if rule.applies_to]
            links = self.links.of(view, project)
        return WatchList(
            paths=list(dict.fromkeys([*paths, *links.files.notes]))[:_MOST_WATCHED],
            folders=sorted(links.near_folders)[:_MOST_WATCHED],
            rules={version_of(rule.memory): rule.globs.clues() for rule in rules},
        )

    def _at_start(self, teller: Teller) -> None:
        request, said = teller.request, teller.said
        in_force = rules_of(teller.view, request.project, self.clock.now())
        due = [rule for rule in in_force if rule.pinned or any(map(rule.holds_all_around, request.paths))]
        teller.rules(due, due)
        asked = BriefRequest(project=request.project, work_unit=request.near.work_unit)
        brief = self.briefs.brief(asked, teller.view.caller)
        said.ending += filter(None, [brief.text])
        said.named += [each.id for each in brief.work + brief.decisions]

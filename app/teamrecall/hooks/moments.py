"""What an agent is told without asking: at its start, when it touches a file, and when a command fails."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from teamrecall.clock import Clock
from teamrecall.fields import Axes, Mark, Name, Paths, Request
from teamrecall.hooks.known_errors import holding
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.language.globs import clues, matches
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata, new_id
from teamrecall.metrics.events import Recalled
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.reading.brief import BriefRequest, Briefs
from teamrecall.reading.excerpts import Blocks, blocks_of, excerpt
from teamrecall.reading.rules import Rule, rules_of, within_budget
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.freshness import Standing, as_seen, current, standings, status_warnings
from teamrecall.recall.marks import is_told_whole, mark_of, marks_of, version_of
from teamrecall.recall.service import gives_away_private
from teamrecall.recall.shapes import MOST_SHOWN, Placed, placed
from teamrecall.recall.wording import words_for

_MOST_ABOUT_A_FILE, _MOST_ABOUT_AN_ERROR = 3, 2
_ROOM = 900  # characters of one memory; a shorter one comes whole
_FEW_FILES = 5  # a long memory that cites more is about none of them in particular
_MOST_NAMED = 10  # rules that were left out
_MOST_WATCHED = 20_000  # paths


class MomentRequest(Request):
    moment: Literal["start", "subagent", "file", "failure", "reminder"] = Field(
        description="`reminder` only counts that an agent was reminded to save."
    )
    near: Axes = Axes()
    paths: Paths = Field(default=[], description="With `file`.")
    error: str = Field(default="", max_length=2000, description="With `failure`: the telling lines.")
    shown: list[Mark] = Field(
        default=[], max_length=MOST_SHOWN, description="To leave out: `id`, `id@updated`, or a reply's `told`."
    )
    session: Name | None = None
    caller: Name | None = None


class Told(Placed):
    commit: str | None
    paths: list[str]
    fingerprints: dict[str, str]


class MomentReply(BaseModel):
    recall_id: str
    text: str = Field(description="Empty where there is nothing to say.")
    hits: list[Told] = Field(description="The memories that `text` quotes, in its order.")
    told: list[str] = Field(description="To add to `shown` in this conversation.")


class WatchList(BaseModel):
    """Lets a client pass over the files that nothing is known about, without asking."""

    paths: list[str]
    rules: dict[str, list[list[str]]] = Field(
        description="By `id@updated`. A rule can apply only to a path that holds every text of one of its lists."
    )


class _Note(NamedTuple):
    memory: Metadata
    blocks: Blocks  # from the one at which the quote should begin
    remarks: Sequence[str] = ()


class _Said(NamedTuple):
    quoted: list[tuple[Metadata, str]]
    opening: Sequence[str] = ()
    ending: Sequence[str] = ()
    named: Sequence[str] = ()  # ids that `ending` tells of
    told: Sequence[str] = ()  # marks


@dataclass
class Moments:
    index: Index
    briefs: Briefs
    flags: Flags
    events: EventLog
    clock: Clock

    def tell(self, request: MomentRequest, caller: Caller, *, logged: bool = True) -> MomentReply:
        caller.require("read")
        ways = {"start": self._at_start, "subagent": self._at_start, "file": self._of_files, "failure": self._of_error}
        recall_id, near = new_id(), request.near
        with self.index.view(caller) as view:
            said = ways[request.moment](view, request) if request.moment in ways else _Said([])
            quoted = [memory for memory, _ in said.quoted]
            told = list((view.with_ids(said.named) | {memory.id: memory for memory in quoted}).values())
            corrections = [corrections_of(view, memory, self.clock) for memory in quoted]
            is_private = gives_away_private(view, near.project, told)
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
                    offered={memory.id: [] for memory in told if memory not in quoted},
                    is_private=is_private,
                    chars=len(text),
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
        return MomentReply(recall_id=recall_id, text=text, hits=hits, told=list(said.told))

    def rules(self, project: str, caller: Caller) -> list[Rule]:
        caller.require("read")
        with self.index.view(caller) as view:
            return rules_of(view, project, self.clock.now())

    def watch_list(self, project: str, caller: Caller) -> WatchList:
        caller.require("read")
        with self.index.view(caller) as view:
            paths = [path for key in caller.aliases.keys("project", project) for path in view.cited_in(key)]
            rules = [rule for rule in rules_of(view, project, self.clock.now()) if rule.applies_to]
        return WatchList(
            paths=paths[:_MOST_WATCHED],
            rules={
                version_of(rule.memory): [each for glob in rule.applies_to for each in clues(glob)] for rule in rules
            },
        )

    def _at_start(self, view: View, request: MomentRequest) -> _Said:
        project = request.near.project or "general"
        pinned = [rule.memory for rule in rules_of(view, project, self.clock.now()) if rule.pinned]
        said = self._rules(view, _unseen(pinned, request))
        brief = self.briefs.brief(BriefRequest(project=project, work_unit=request.near.work_unit), view.caller)
        named = [each.id for each in brief.work + brief.decisions]
        return said._replace(ending=[*said.ending, *filter(None, [brief.text])], named=named)

    def _rules(self, view: View, memories: list[Metadata]) -> _Said:
        words, fitted = words_for(memories), within_budget(view, memories, self.clock)
        left_out = ", ".join(f"id: {memory.id}" for memory in fitted.left_out[:_MOST_NAMED])
        given = [(memory, self._with_warnings(view, memory, text)) for memory, text in fitted.given]
        opening = [words.rules] if given else []
        ending = [words.rules_left_out.format(ids=left_out)] if left_out else []
        return _Said(given, opening, ending, told=[version_of(memory) for memory, _ in given])

    def _of_files(self, view: View, request: MomentRequest) -> _Said:
        project, now = request.near.project or "general", self.clock.now()
        rules = [
            rule.memory
            for rule in rules_of(view, project, now)
            if any(matches(glob, path) for glob in rule.applies_to for path in request.paths)
        ]
        said = self._rules(view, _unseen(rules, request))
        scope = Scope({"project": view.caller.aliases.keys("project", project)}, keys=view.about_paths(request.paths))
        about = [
            memory
            for memory in _unseen(current(view, view.page(scope, 10 * _MOST_ABOUT_A_FILE)[0], now), request)
            if memory not in rules and not memory.lineage.status
            if memory.size <= _ROOM or len(memory.ties.paths) <= _FEW_FILES
        ]
        notes = []
        for memory in sorted(about, key=lambda memory: len(memory.ties.paths))[:_MOST_ABOUT_A_FILE]:
            blocks = blocks_of(view, memory)
            citing = [at for at, (_, block) in enumerate(blocks) if any(path in block.text for path in request.paths)]
            notes.append(_Note(memory, blocks if memory.size <= _ROOM or not citing else blocks[citing[0] :]))
        of_notes = self._notes(view, notes, request)
        opening = [] if of_notes.quoted else said.opening
        return said._replace(quoted=said.quoted + of_notes.quoted, opening=opening, told=[*said.told, *of_notes.told])

    def _of_error(self, view: View, request: MomentRequest) -> _Said:
        now, project = self.clock.now(), request.near.project or "general"
        home = Scope({"project": view.caller.aliases.keys("project", project)})
        found = holding(view, request.error, Scope(unexpired_at=now), [home])
        standing = standings(view, [memory for memory, _ in found])
        notes: dict[str, _Note] = {}
        for memory, chunk in found:
            heir = standing[memory.id].successor if standing[memory.id].superseded else memory
            if heir and not (heir.is_expired(now) or heir.lineage.status):
                blocks = blocks_of(view, heir)
                # What stands after an error is mostly its cause and its cure.
                start = next((at for at, (its, _) in enumerate(blocks) if its.text == chunk.text), 0)
                elsewhere = [] if heir.place.keys.project in home.axes["project"] else [heir.place.project]
                remarks = [words_for([heir]).other_project.format(name=name) for name in elsewhere]
                notes.setdefault(heir.id, _Note(heir, blocks if heir.size <= _ROOM else blocks[start:], remarks))
        return self._notes(view, list(notes.values())[:_MOST_ABOUT_AN_ERROR], request)

    def _notes(self, view: View, notes: list[_Note], request: MomentRequest) -> _Said:
        """Without those whose first passage was told already."""
        quoted, told = [], []
        for memory, blocks, remarks in notes:
            is_short = memory.size <= _ROOM
            was_begun = bool(blocks) and not is_short and mark_of(blocks[0][1]) in request.shown
            if not was_begun and not is_told_whole(memory, request.shown):
                text = excerpt(view, memory, blocks, 2 * _ROOM, self.clock)
                quoted.append((memory, self._with_warnings(view, memory, text, remarks)))
                said = [block for at, (_, block) in enumerate(blocks) if at == 0 or block.text in text]
                told += marks_of(memory, said, is_whole=is_short)
        return _Said(quoted, told=told)

    def _with_warnings(self, view: View, memory: Metadata, text: str, remarks: Sequence[str] = ()) -> str:
        words, report = words_for([memory]), as_seen(view, self.flags.among([memory]).get(memory.id))
        warnings = [*remarks, *status_warnings(memory, Standing(), view.amendments(memory), report, self.clock, words)]
        heading, _, rest = text.partition("\n")
        return "\n".join([heading, *(f"> {warning}" for warning in warnings), rest])


def _unseen(memories: list[Metadata], request: MomentRequest) -> list[Metadata]:
    return [memory for memory in memories if not is_told_whole(memory, request.shown)]

"""Learns from what is new in one transcript. Its bookmark moves on only once the proposals are on disk."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from teamrecall_client import home, locations
from teamrecall_client.errors import ClientError
from teamrecall_client.learning import outbox, programs, spending
from teamrecall_client.learning.evidence import borne_out, proposals_in
from teamrecall_client.learning.excerpt import Part, read_part
from teamrecall_client.learning.origin import Origin
from teamrecall_client.learning.request import request_for, tokens_in
from teamrecall_client.place import Workspace, work_unit_of

_HEAD = 2000  # bytes by which a transcript is known again
_KEPT_SECONDS, _TURNS_KEPT = 180 * 86400, 20_000


@dataclass
class Outcome:
    transcript: str
    requests: int = 0
    tokens: int = 0
    without_evidence: int = 0
    skipped: str = ""
    failure: str = ""
    is_over_limit: bool = False


def _head_of(transcript: Path, length: int) -> str:
    with transcript.open("rb") as stream:
        return sha256(stream.read(min(length, _HEAD))).hexdigest()[:16]


def learn_from(transcript: Path, *, is_asked_for: bool) -> Outcome:
    """Asked for, it also reads a conversation without real work, and one whose folder is gone."""
    outcome = Outcome(str(transcript))
    try:
        if not transcript.is_file():
            raise ClientError("there is no such file")
        origin = Origin(transcript)
        if not origin.agent:
            raise ClientError("it is no transcript of Claude Code, Codex, Gemini CLI or Copilot CLI")
        folder = Path(origin.facts.get("folder") or Path.cwd())
        is_placed = "folder" in origin.facts and folder.is_dir()
        workspace = Workspace(folder if is_placed else Path.cwd())
        if origin.is_our_own_run:
            outcome.skipped = "it is one of teamrecall's own runs"
        elif not (workspace.opted_in() and (is_placed or is_asked_for)):
            outcome.skipped = f"{workspace.root} has not opted in; run `teamrecall init` there"
        elif "learn" in workspace.switched_off() and not is_asked_for:
            outcome.skipped = "learning is switched off there"
        else:
            _Learner(transcript, origin, workspace, outcome, may_share=is_placed).run(is_asked_for)
    except (ClientError, OSError) as error:
        outcome.failure = str(error)
        spending.note(failure=f"{transcript.name}: {error}")
    return outcome


@dataclass
class _Learner:
    transcript: Path
    origin: Origin
    workspace: Workspace
    outcome: Outcome
    may_share: bool  # not where the project is only a guess

    def run(self, is_asked_for: bool) -> None:
        folder = home.make_private_folder(Path(locations.learning_folder(), "read"))
        name = sha256(str(self.transcript.resolve()).encode(errors="replace")).hexdigest()[:24]
        for old in (file for file in folder.iterdir() if time.time() - file.stat().st_mtime > _KEPT_SECONDS):
            old.unlink(missing_ok=True)
        while True:
            with home.alone(folder / f"{name}.lock") as is_alone:
                if is_alone:
                    self._read_on(folder / f"{name}.json", is_asked_for)
                    return
            time.sleep(0.2)

    def _read_on(self, bookmark: Path, is_asked_for: bool) -> None:
        kept = home.read_object(bookmark)
        offset = kept.get("offset", 0)
        if offset > self.transcript.stat().st_size or kept.get("head") != _head_of(self.transcript, offset):
            offset = 0
        unresolved, turns = kept.get("unresolved", []) if offset else [], bookmark.with_name("turns.txt")
        read = locations.text_of(str(turns)).split()
        while (part := read_part(self.transcript, offset, unresolved, set(read))).entries:
            if not (is_asked_for or part.has_real_work):
                self.outcome.skipped = "it holds no real work yet"
                return
            if spending.totals(only_today=True)["requests"] >= spending.daily_limit():
                self.outcome.is_over_limit = True
                return
            self._learn(part)
            offset, unresolved, read = part.end, part.unresolved, (read + part.turn_ids)[-_TURNS_KEPT:]
            place = {"offset": offset, "head": _head_of(self.transcript, offset), "unresolved": unresolved}
            home.write_privately(bookmark, json.dumps(place))
            home.write_privately(turns, "\n".join(read))
            if part.is_last:
                return
        self.outcome.skipped = "" if self.outcome.requests else "nothing in it is new"

    def _learn(self, part: Part) -> None:
        command, request = programs.own_command(self.workspace), request_for(part.entries)
        if not command:
            programs.program_of(self.origin)  # a missing one costs no request
        self._spend(requests=1, tokens=tokens_in(request))
        answer = programs.ask(request, self.origin, command)
        proposals = proposals_in(answer)
        kept = borne_out(proposals, part, self.transcript)
        self._spend(tokens=tokens_in(answer), without_evidence=len(proposals) - len(kept))
        if not kept:
            return
        axes, facts = self.workspace.axes(), self.origin.facts
        pattern = home.read_object(self.workspace.file).get("branch_pattern") if self.workspace.file else None
        fields = {
            "project": axes["project"],
            "role": axes["role"],
            "work_unit": work_unit_of(facts.get("branch", "").removesuffix("HEAD"), pattern),
            "caller": axes["owner"],
            "conversation": locations.file_name(facts.get("session") or str(self.transcript)),
            "share": self.may_share and bool(home.config().get("learn_share")),
        }
        outbox.put({**fields, "memories": kept})

    def _spend(self, **counts: int) -> None:
        spending.note(**counts)
        for name, count in counts.items():
            setattr(self.outcome, name, getattr(self.outcome, name) + count)

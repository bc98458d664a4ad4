"""Runs a notebook operation for a caller who may."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from teamrecall.errors import Conflict, Invalid, NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.disk import disk_faults
from teamrecall.memory.store import DocumentStore
from teamrecall.recall.loose_texts import TextRanker
from teamrecall.runtime.clock import Clock
from teamrecall.saving.writer import MemoryWriter
from teamrecall_notebook.notebook import FOLDER, Held, Missing, Notebook, NotebookError, locked, names_in
from teamrecall_notebook.operations import OPERATIONS
from teamrecall_shared.messages import Message, message_of
from teamrecall_shared.redaction import redact

_REFUSALS = {Missing: NotFound, Held: Conflict}


def _elsewhere(branch: str) -> dict[str, Any]:
    problem = Message(
        "notebook_state_on_branch",
        "its state is on the branch {branch}, which the server does not read; check it in a clone",
        branch=branch,
    )
    return {"problems": [problem], "ok": False, "state_branch": branch}


@dataclass
class Notebooks:
    root: Path
    store: DocumentStore
    writer: MemoryWriter
    clock: Clock
    ranker: TextRanker

    def names(self, caller: Caller) -> list[str]:
        return [name for name in names_in(self.root) if caller.sees_notebook(name)]

    def checks(self, caller: Caller) -> list[dict[str, Any]]:
        """One that cannot be read has only its `problems`, and hides no other."""
        caller.require("read")
        found = []
        for name in self.names(caller):
            try:
                found.append(self.run(name, "check", caller))
            except Invalid as error:
                found.append({"name": name, "ok": False, "problems": [message_of(error)]})
        return found

    def run(self, name: str, action: str, caller: Caller, **fields: Any) -> Any:
        operation = OPERATIONS[action]
        self.store.require_present()
        if name not in self.names(caller):
            raise NotFound(f"there is no notebook {name[:60]!r} for this token; `teamrecall notebook init` makes one")
        if not caller.notebook:  # a token that is limited to a notebook is for working in it
            caller.require("write" if operation.writes else "read")
        try:
            notebook = replace(Notebook.open(self.root, name), now=self.clock.now, clean=lambda text: redact(text)[0])
            with disk_faults(), ExitStack() as locks:
                if operation.writes:
                    if notebook.settings.state_branch:
                        raise Conflict("this notebook keeps its state on a git branch; run the command in a clone")
                    locks.enter_context(self.writer.changing(f"{FOLDER}/{name}"))  # against a git merge
                    locks.enter_context(locked(notebook.path))  # against the command, working on the files
                if action == "check" and (branch := notebook.settings.state_branch):
                    return operation.run(notebook) | _elsewhere(branch)
                if action == "brief":
                    fields["rank"] = self.ranker
                return operation.run(notebook, **fields)
        except NotebookError as error:
            raise _REFUSALS.get(type(error), Invalid)(message_of(error)) from error

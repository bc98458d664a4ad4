"""Erases for good: a memory's earlier versions, or its copies in the trash, and every trace of their wording.

docs/operations.md lists the copies that remain. A new table that holds people's text needs a line here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from teamrecall.index.index import Index
from teamrecall.language.terms import terms
from teamrecall.memory.caller import OPERATOR, Caller
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory
from teamrecall.memory.trash import Trash
from teamrecall.metrics.log import EventLog
from teamrecall.reading.versions import Versions
from teamrecall.runtime.database import Database
from teamrecall.saving.receipts import Receipts
from teamrecall.saving.residue import keys_without, wording_of, words_of, words_taken_out
from teamrecall.saving.writer import MemoryWriter
from teamrecall.state import disagreements, drafts, flags, questions, recalls, versions


@dataclass
class Eraser:
    writer: MemoryWriter
    loader: MemoryLoader
    index: Index
    state: Database
    versions: Versions
    trash: Trash
    receipts: Receipts
    events: EventLog

    def erase_versions(self, memory_id: str, caller: Caller, also: Sequence[Memory] = ()) -> None:
        """All but the current one. `also` are earlier ones that were never kept."""
        with self.writer.writing(caller) as writing:
            memory = writing.open(memory_id)
            caller.require_change(memory.place)
            earlier = [*also, memory, *self.versions.read_all(memory.id, caller, self.loader)]
            taken_out = words_taken_out(earlier, f"{memory.title} {memory.summary} {memory.body}")
            if keys := keys_without(writing.view, memory, taken_out):
                memory = writing.edit(memory, keys, message=f"Erase earlier wording of {memory.title}")
            memory = writing.rename_after_title(memory, unless_free_of=taken_out)
            writing.purge(memory)
        self._erase_traces(memory.id, memory.path, earlier)

    def erase_deleted(self, memory_id: str, caller: Caller) -> None:
        caller.require("read")
        trashed = [(entry, self.loader.parse(entry.path, entry.content)) for entry in self.trash.entries()]
        copies = [(entry, memory) for entry, memory in trashed if memory.id == memory_id and caller.sees(memory.place)]
        if not copies:
            return
        earlier = [*(memory for _, memory in copies), *self.versions.read_all(memory_id, caller, self.loader)]
        with self.writer.writing(caller) as writing:
            writing.purge(copies[0][1], [entry for entry, _ in copies])
        self._erase_traces(memory_id, "", earlier)

    def _erase_traces(self, memory_id: str, path: str, erased: Sequence[Memory]) -> None:
        """Of what was said about it, and of queries, only what has a word that no memory has any more."""
        self.events.flush()
        gone = self._nowhere_else(set().union(*map(words_of, set(map(wording_of, erased)))))

        def has_one(text: str | None) -> bool:
            return bool(text and gone and not gone.isdisjoint(words_of(text)))

        with self.state.read() as connection:
            asked = [row.id for row in recalls.with_text(connection) if has_one(row.query)]
            marked = [row.id for row in questions.list_all(connection) if has_one(row.query)]
            reported = [row.memory_id for row in flags.with_reasons(connection) if has_one(row.reason)]
        projects = {each.place.keys.project for each in erased}
        merged = self.versions.merged_with(memory_id, projects, self.loader) if gone else {}
        copied = [row_id for row_id, version in merged.items() if has_one(wording_of(version))]
        with self.state.write() as connection:
            recalls.erase_text_of(connection, asked)
            for question_id in marked:
                questions.remove(connection, question_id)
            flags.erase_reasons(connection, reported)
            disagreements.remove_of(connection, memory_id)
            versions.remove(connection, copied)
            drafts.forget_wording(connection, memory_id)
        self.receipts.forget_wording(memory_id, path)
        self.writer.forget_removed()
        self.index.forget_deleted()
        self.state.forget_deleted()

    def _nowhere_else(self, words: set[str]) -> set[str]:
        its_terms = {word: terms(word) for word in words}
        with self.index.view(OPERATOR) as view:
            known = view.idfs({term for each in its_terms.values() for term in each})
        return {word for word, each in its_terms.items() if not all(term in known for term in each)}

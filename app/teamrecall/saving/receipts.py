"""Makes a save with an idempotency key happen once.

A receipt is stored before the file is written and confirmed after it. One that a crash left unconfirmed counts only
if its text is in the memory that it names.
"""

from dataclasses import dataclass

from teamrecall.errors import Conflict, Invalid
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import digest
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.saving.shapes import SaveReply, SaveRequest
from teamrecall.state import receipts


@dataclass
class Receipts:
    state: Database
    loader: MemoryLoader
    clock: Clock

    def first_reply(self, request: SaveRequest, caller: Caller) -> SaveReply | None:
        """Call it under the store's lock, so that two copies of one request cannot both find none."""
        if not request.idempotency_key:
            return None
        with self.state.read() as connection:
            receipt = receipts.find(connection, fold(caller.name or ""), digest(request.idempotency_key))
        if not receipt:
            return None
        if receipt.body != digest(request.body):
            raise Conflict("idempotency_key: this key was used for another text; give each save a key of its own")
        reply = SaveReply.model_validate_json(receipt.reply)
        return reply if receipt.is_written or self._was_written(reply, request.body) else None

    def reply_to(self, key: str, caller: Caller) -> SaveReply | None:
        """For the page that follows a save."""
        with self.state.read() as connection:
            receipt = receipts.find(connection, fold(caller.name or ""), digest(key))
        return SaveReply.model_validate_json(receipt.reply) if receipt else None

    def keep(self, request: SaveRequest, caller: Caller, reply: SaveReply, *, is_written: bool) -> None:
        if request.idempotency_key and not request.dry_run:
            with self.state.write() as connection:
                receipt = receipts.Receipt(
                    owner=fold(caller.name or ""),
                    key=digest(request.idempotency_key),
                    at=self.clock.now().timestamp(),
                    body=digest(request.body),
                    reply=reply.model_dump_json(),
                    is_written=is_written,
                )
                receipts.put(connection, receipt)

    def forget_wording(self, memory_id: str, path: str) -> None:
        """Takes what it said earlier out of the kept replies. Their keys still stop a repeat."""
        with self.state.write() as connection:
            for receipt in receipts.mentioning(connection, memory_id):
                reply = SaveReply.model_validate_json(receipt.reply)
                reply.related, reply.advice = [], None
                if reply.id == memory_id:
                    reply.path = path
                receipts.put(connection, receipt._replace(reply=reply.model_dump_json()))

    def _was_written(self, reply: SaveReply, body: str) -> bool:
        try:
            memory = self.loader.parse(reply.path, self.loader.store.content(reply.path))
        except (OSError, Invalid):
            return False
        return memory.id == reply.id and body in memory.body

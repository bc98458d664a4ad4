"""One event, with what is needed to answer it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from teamrecall_client.api import Client
from teamrecall_client.hooks.conversation import Conversation
from teamrecall_client.place import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from teamrecall_client.hooks.watching import Event

_SERVER_SECONDS = 1.1


class Turn:
    def __init__(self, moment: str, event: Event, session: str, workspace: Workspace, conversation: Conversation):
        self.moment, self.event, self.session = moment, event, session
        self.workspace, self.conversation = workspace, conversation
        self.notices: list[str] = []  # for the person

    @cached_property
    def axes(self) -> dict[str, str | None]:
        return self.workspace.axes()

    @cached_property
    def client(self) -> Client:
        return Client(timeout=_SERVER_SECONDS)

    @property
    def is_switched_off(self) -> bool:
        return self.moment in self.workspace.switched_off()

    def in_repository(self, path: str) -> str | None:
        return self.workspace.relative(Path(self.event.get("cwd") or ".", path))

    def asking(self, most_shown: int) -> dict[str, Any]:
        """The fields that every request of a hook has."""
        shown = self.conversation.shown()[-most_shown:]
        return {"near": self.axes, "caller": self.axes["owner"], "session": self.session, "shown": shown}

    def tell_server(self, **fields: Any) -> Any:
        return self.client.call("POST", "/moments", moment=self.moment, **self.asking(500), **fields)

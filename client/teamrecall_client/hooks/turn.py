"""One moment of an event, with what is needed to answer it."""

from __future__ import annotations

from functools import cached_property, partial
from pathlib import Path

from teamrecall_client import login_file
from teamrecall_client.api import Client
from teamrecall_client.errors import Refused
from teamrecall_client.hooks.background import in_background
from teamrecall_client.hooks.conversation import Conversation
from teamrecall_client.place import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from teamrecall_client.hooks.tool_events import Event

_SERVER_SECONDS = 1.1


class Turn:
    def __init__(self, moment: str, event: Event, agent: str, workspace: Workspace, conversation: Conversation):
        self.moment, self.event, self.agent, self.session = moment, event, agent, conversation.session_id
        self.workspace, self.conversation = workspace, conversation
        self.files: list[str] = []  # that the event touches in this workspace
        self.notices: list[str] = []  # for the person

    @cached_property
    def axes(self) -> dict[str, str | None]:
        return self.workspace.axes()

    @cached_property
    def client(self) -> Client:
        client = Client(timeout=_SERVER_SECONDS)
        if client.is_logged_in and login_file.is_running_out(client.url):
            in_background("login", "--renew")
        return client

    @property
    def is_switched_off(self) -> bool:
        return self.moment in self.workspace.switched_off()

    def in_repository(self, path: str) -> str | None:
        return self.workspace.relative(Path(self.event.get("cwd") or ".", path))

    def asking(self, most_shown: int) -> dict[str, Any]:
        """The fields that every request of a hook has."""
        shown = self.conversation.shown()[-most_shown:]
        return {"near": self.axes, "caller": self.axes["owner"], "session": self.session, "shown": shown}

    def tell_server(self, task: dict[str, object] | None = None, **fields: Any) -> Any:
        tell = partial(self.client.call, "POST", "/moments", moment=self.moment, **self.asking(500), **fields)
        try:
            return tell(agent=self.agent, task=task)
        except Refused as refusal:
            if "agent: unknown field" not in str(refusal):
                raise
            return tell()  # a server from before rule files and history

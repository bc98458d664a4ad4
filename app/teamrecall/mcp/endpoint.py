"""Serves /mcp. The SDK is slow to import, so it is started by the first request rather than with the server."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from teamrecall.api.guard import challenge, replaying
from teamrecall.api.refusals import refusal
from teamrecall.errors import Forbidden
from teamrecall.services import Services

_WRITING_TOOLS = ("save", "update", "settle", "undo")


def _calls_a_writing_tool(body: bytes) -> bool:
    """Only for the right status. Each service checks the scope itself."""
    try:
        message = json.loads(body)
        return bool(message["method"] == "tools/call" and message["params"]["name"] in _WRITING_TOOLS)
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


class McpEndpoint:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._running: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        self._manager: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        try:
            yield
        finally:
            if self._running:
                self._running.cancel()
                with suppress(asyncio.CancelledError):
                    await self._running

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        credential = scope["caller"].credential
        if credential and credential.is_kept_from_writing:
            body = await (request := Request(scope, receive)).body()
            if _calls_a_writing_tool(body):
                await self._refusal_of_scope()(scope, receive, send)
                return
            receive = replaying(body, request)
        self._running = self._running or asyncio.create_task(self._run())
        manager = await asyncio.shield(self._manager)
        await manager.handle_request(scope, receive, send)

    def _refusal_of_scope(self) -> Response:
        """An app that gets this asks its person to consent again."""
        reply = refusal(Forbidden("this app may only read; connect it again, and allow it to write"))
        reply.headers["WWW-Authenticate"] = challenge(self._services.settings.public_url, "insufficient_scope")
        return reply

    async def _run(self) -> None:
        try:
            manager = await asyncio.to_thread(self._build)
        except Exception as error:
            self._manager.set_exception(error)
            return
        async with manager.run():
            self._manager.set_result(manager)
            await asyncio.Event().wait()

    def _build(self) -> Any:
        from mcp.server.transport_security import TransportSecuritySettings

        from teamrecall.mcp.tools import Server

        server = Server(self._services)
        # The guard has checked Host and Origin already, by the same rules as for every other route.
        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(stateless_http=True, json_response=True, transport_security=unchecked)
        return server.session_manager

"""MCP's protocol on standard input and output: a JSON-RPC message a line, in each revision that clients speak."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple

Json = dict[str, Any]
_STATELESS = "2026-07-28"  # each request names it, and there is no handshake
_WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_WITH_BATCHES = "2025-03-26"
_META = "io.modelcontextprotocol/"
_SERVER = {"name": "teamrecall", "version": "1"}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS, _INTERNAL = -32700, -32600, -32601, -32602, -32603
_UNSUPPORTED_VERSION = -32022


class Tools(NamedTuple):
    instructions: Callable[[], str]
    listed: Callable[[], list[Json]]
    call: Callable[[Json, Callable[[], bool]], Json]  # takes the params, and a test of whether it is still wanted


class _Fault(Exception):
    def __init__(self, code: int, message: str, **data: Any) -> None:
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


class Session:
    """Answers one request at a time. Another thread reads ahead, so that a cancellation arrives in time."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._version = ""
        self._messages: SimpleQueue[list[Any]] = SimpleQueue()  # [message] for each line, and [] at the end
        self._wanted: set[str] = set()  # the ids of the requests that have come and are not cancelled

    def run(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()
        for (message,) in iter(self._messages.get, []):
            if isinstance(message, list) and message and self._version == _WITH_BATCHES:
                reply: Any = list(filter(None, map(self._reply_to, message)))
            else:
                reply = self._reply_to(message)
            if reply:
                print(json.dumps(reply), flush=True)

    def _read(self) -> None:
        try:
            for line in filter(bytes.strip, sys.stdin.buffer):
                try:
                    message = json.loads(line)
                except (ValueError, RecursionError):
                    message = _Fault(_PARSE_ERROR, "this line is not JSON")
                for each in message if isinstance(message, list) else [message]:
                    self._notice(each if isinstance(each, dict) else {})
                self._messages.put([message])
        finally:
            self._messages.put([])

    def _notice(self, message: Json) -> None:
        if "id" in message:
            self._wanted.add(repr(message["id"]))
        elif message.get("method") == "notifications/cancelled" and isinstance(message.get("params"), dict):
            self._wanted.discard(repr(message["params"].get("requestId")))

    def _reply_to(self, message: Any) -> Json | None:
        if not isinstance(message, dict) or not isinstance(message.get("params") or {}, dict):
            unusable = _Fault(_INVALID_REQUEST, "a message and its params are objects")
            its_id = message.get("id") if isinstance(message, dict) else None
            return {
                "jsonrpc": "2.0",
                "id": its_id,
                "error": (message if isinstance(message, _Fault) else unusable).error,
            }
        if "id" not in message or "method" not in message:
            return None

        def is_wanted() -> bool:
            return repr(message["id"]) in self._wanted

        if not is_wanted():
            return None
        try:
            outcome = {"result": self._result(str(message["method"]), message.get("params") or {}, is_wanted)}
        except _Fault as fault:
            outcome = {"error": fault.error}
        except Exception as error:  # whatever went wrong with one request, the next must be answered
            outcome = {"error": _Fault(_INTERNAL, str(error)).error}
        return {"jsonrpc": "2.0", "id": message["id"], **outcome} if is_wanted() else None

    def _result(self, method: str, params: Json, is_wanted: Callable[[], bool]) -> Json:
        is_stateless = method != "initialize" and _names_stateless_revision(params, method)
        if method == "tools/call":
            result = self._tools.call(params, is_wanted)
        elif method == "tools/list":
            result = {"tools": self._tools.listed(), **(_NOT_CACHED if is_stateless else {})}
        elif method == "server/discover":
            result = {"supportedVersions": [_STATELESS, *_WITH_HANDSHAKE], **self._about(), **_NOT_CACHED}
        elif method == "initialize":
            wanted = params.get("protocolVersion")
            self._version = wanted if wanted in _WITH_HANDSHAKE else _WITH_HANDSHAKE[0]
            result = {"protocolVersion": self._version, "serverInfo": _SERVER, **self._about()}
        elif method == "ping" and not is_stateless:
            result = {}
        else:
            raise _Fault(_NO_SUCH_METHOD, "no such method")
        return (
            {**result, "resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}} if is_stateless else result
        )

    def _about(self) -> Json:
        return {"capabilities": {"tools": {}}, "instructions": self._tools.instructions()}


def _names_stateless_revision(params: Json, method: str) -> bool:
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    version = meta.get(f"{_META}protocolVersion")
    if version not in (None, _STATELESS, *_WITH_HANDSHAKE):
        supported = [_STATELESS, *_WITH_HANDSHAKE]
        raise _Fault(_UNSUPPORTED_VERSION, "unsupported protocol version", supported=supported, requested=version)
    if version == _STATELESS and f"{_META}clientCapabilities" not in meta:
        raise _Fault(_INVALID_PARAMS, f"_meta lacks {_META}clientCapabilities")
    return version == _STATELESS or method == "server/discover"

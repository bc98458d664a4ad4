"""The HTTP API as Python calls. Keyword arguments are the routes' own fields."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from urllib.parse import quote, urlencode, urlsplit

from teamrecall_client import home
from teamrecall_client.errors import ClientError, Refused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from http.client import HTTPConnection
    from typing import Any

    from teamrecall_client.shapes import Brief, Changes, Memory, Recalled, Saved, Settled

_ABOUT_THIS_REQUEST = (400, 403, 406, 413, 414, 415, 422, 431)  # a proxy's refusals that a later try would meet again
_NEW_IN_A_SAVE = ("idempotency_key", "written_at", "questions", "commit", "paths")  # since the first release
_NEWEST = ("fingerprints",)  # since the second


def _timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"


def delivery_fields(key: str | None = None, seconds: float | None = None) -> dict[str, str]:
    """What makes a save happen once and in order, however late and often it is sent."""
    return {"idempotency_key": key or os.urandom(16).hex(), "written_at": _timestamp(seconds or time.time())}


class Client:
    """Without arguments it uses the person's settings. It follows no redirect, so the token goes to one server."""

    def __init__(self, url: str | None = None, token: str | None = None, timeout: float = 60) -> None:
        usual_url, usual_token = home.server()
        self.url = (url or usual_url).rstrip("/")
        self.token = token or (usual_token if self.url == usual_url else "")
        self.timeout = timeout

    def recall(self, query: str, **fields: Any) -> Recalled:
        reply: Recalled = self.call("POST", "/recall", query=query, **fields)
        return reply

    def save(self, body: str, **fields: Any) -> Saved:
        """Sent with an idempotency key and the time. A server too old for such fields gets the save without them."""
        reply: Saved = self._write("POST", "/save", {**delivery_fields(), **fields, "body": body}, _NEW_IN_A_SAVE)
        return reply

    def _write(self, method: str, route: str, fields: dict[str, Any], optional: tuple[str, ...] = ()) -> Any:
        try:
            return self.call(method, route, **fields)
        except Refused as refusal:
            for lacking in (optional, _NEWEST):
                if any(f"{name}: unknown field" in str(refusal) for name in lacking):
                    return self.call(method, route, **{**fields, **dict.fromkeys(lacking + _NEWEST)})
            raise

    def read(self, memory_id: str, **fields: Any) -> Memory:
        reply: Memory = self.call("GET", f"/memories/{quote(memory_id, safe='')}", **fields)
        return reply

    def update(self, memory_id: str, **fields: Any) -> Memory:
        reply: Memory = self._write("PATCH", f"/memories/{quote(memory_id, safe='')}", fields)
        return reply

    def settle(self, memory_id: str, other_id: str, verdict: str, **fields: Any) -> Settled:
        """The verdict is `corrects`, with a `statement`, or `replaces`, `repeats` or `both_hold`."""
        reply: Settled = self.call("POST", "/settle", memory_id=memory_id, other_id=other_id, verdict=verdict, **fields)
        return reply

    def undo(self, settlement_id: str, **fields: Any) -> None:
        self.call("DELETE", f"/settle/{quote(settlement_id, safe='')}", **fields)

    def feedback(self, recall_id: str, memory_id: str, verdict: str, **fields: Any) -> None:
        self.call("POST", "/feedback", recall_id=recall_id, memory_id=memory_id, verdict=verdict, **fields)

    def brief(self, project: str, work_unit: str | None = None, **fields: Any) -> Brief:
        reply: Brief = self.call("GET", "/brief", project=project, work_unit=work_unit, **fields)
        return reply

    def changes(self, since: str | None = None, **fields: Any) -> Changes:
        """`since` is a date, a time, or days such as `7d`."""
        reply: Changes = self.call("GET", "/changes", since=since, **fields)
        return reply

    def call(self, method: str, route: str, /, **fields: Any) -> Any:
        """Any route. Fields that are None are left out. Raises Refused or Unreachable."""
        from http.client import HTTPException

        given = {name: value for name, value in fields.items() if value is not None}
        in_url = method in ("GET", "DELETE")
        target = urlsplit(self.url).path + route + (f"?{urlencode(given, doseq=True)}" if in_url and given else "")
        body = None if in_url else json.dumps(given, ensure_ascii=False).encode(errors="replace")
        if not (self.token.isascii() and self.token.isprintable()):
            raise ClientError("the token holds characters that no token has; copy it again")
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",  # /mcp asks for both
            "Teamrecall-Sent-At": _timestamp(time.time()),  # so that a wrong clock cannot reorder saves
            **({"Authorization": f"Bearer {self.token}"} if self.token else {}),
        }
        connection = self._connection()
        try:
            with suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before all of it is sent
                connection.request(method, target, body, headers)
            reply = connection.getresponse()
            status, content = reply.status, reply.read()
        except (OSError, HTTPException) as error:
            raise Unreachable(f"cannot reach {self.url} ({error}); check the server and TEAMRECALL_URL") from error
        finally:
            connection.close()
        cause = None
        with suppress(ValueError):
            answer = json.loads(content) if content else None
            if status < 300:
                return answer
            cause = answer.get("error") if isinstance(answer, dict) else None
        if not (isinstance(cause, dict) and {"code", "message"} <= set(cause)):
            if status in _ABOUT_THIS_REQUEST and self._is_behind_a_proxy(route, status):
                raise Refused(status, "proxy", f"a proxy in front of {self.url} refused this request with {status}")
            raise Unreachable(f"{self.url} answered {status}, and not as a teamrecall server; check TEAMRECALL_URL")
        if status in (429, 503):
            raise Unreachable(cause["message"])
        raise Refused(status, cause["code"], cause["message"])

    def _is_behind_a_proxy(self, route: str, status: int) -> bool:
        """Whether the refusal was of this request alone, and not a wrong URL's answer to everything."""
        if status == 413 or route == "/healthz":
            return status == 413
        try:
            return bool(self.call("GET", "/healthz"))
        except ClientError:
            return False

    def _connection(self) -> HTTPConnection:
        from http.client import HTTPConnection, HTTPSConnection, InvalidURL

        try:
            parts = urlsplit(self.url)
            kind: type[HTTPConnection] = {"http": HTTPConnection, "https": HTTPSConnection}[parts.scheme]
            if parts.scheme == "https" and (proxy := os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")):
                from urllib.request import proxy_bypass

                if not proxy_bypass(parts.netloc):
                    return _through(proxy, parts.netloc, self.timeout)
            return kind(parts.netloc, timeout=self.timeout)
        except (KeyError, ValueError, InvalidURL):
            raise ClientError(f"{self.url!r} is not a server's URL; write it like https://memory.example.com") from None


def _through(proxy: str, server: str, timeout: float) -> HTTPConnection:
    from base64 import b64encode
    from http.client import HTTPSConnection
    from urllib.parse import unquote

    sign_in, _, address = urlsplit(proxy if "//" in proxy else f"//{proxy}").netloc.rpartition("@")
    connection = HTTPSConnection(address, timeout=timeout)
    credentials = {"Proxy-Authorization": f"Basic {b64encode(unquote(sign_in).encode()).decode()}"} if sign_in else None
    connection.set_tunnel(server, headers=credentials)
    return connection

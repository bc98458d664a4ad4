"""The HTTP API as Python calls. Keyword arguments are the routes' own fields."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from urllib.parse import quote, urlencode, urlsplit

from teamrecall_client import home, login_file
from teamrecall_client.errors import ClientError, Refused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from http.client import HTTPConnection
    from typing import Any

    from teamrecall_client.shapes import Brief, Changes, Memory, Recalled, Saved, Settled

_ABOUT_THIS_REQUEST = (400, 403, 406, 413, 414, 415, 422, 431)  # a proxy's refusals that a later try would meet again
_ONLY_FROM_A_PROXY = (407, 502, 504)
_IN_EVERY_ANSWER = {
    **dict.fromkeys(("/recall", "/moments"), "hits"),
    **dict.fromkeys(("/brief", "/changes"), "text"),
    **dict.fromkeys(("/import", "/export"), "items"),
    **dict.fromkeys(("/sources", "/sources/files", "/sources/finish"), "items"),
    "/sources/begin": "wanted",
    "/save": "action",
    "/settle": "settlement_id",
    "/mcp": "jsonrpc",
    "/moments/files": "paths",
    "/login/start": "user_code",
    "/login/token": "access_token",
}
_WITHOUT_A_TOKEN = ("/healthz", "/login/start", "/login/token")
_UNKNOWN_TO_FIRST_RELEASE = ("idempotency_key", "written_at", "questions", "commit", "paths")  # fields of a save
_UNKNOWN_TO_SECOND_RELEASE = ("fingerprints",)


def _timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"


def delivery_fields(key: str | None = None, seconds: float | None = None) -> dict[str, str]:
    """What makes a save happen once and in order, however late and often it is sent."""
    return {"idempotency_key": key or os.urandom(16).hex(), "written_at": _timestamp(seconds or time.time())}


def _acknowledges(reply: Any, key: str | None) -> bool:
    """A cache may answer with the reply to another save. Older servers do not repeat the key."""
    is_ours = reply["action"] in ("created", "appended", "duplicate") and isinstance(reply.get("id"), str)
    return is_ours and reply.get("idempotency_key") in (None, key and " ".join(str(key).split()))


def _is_an_answer(route: str, status: int, answer: Any) -> bool:
    """A proxy's maintenance page may come with a 200, even as JSON."""
    if route in _IN_EVERY_ANSWER:
        return isinstance(answer, dict) and _IN_EVERY_ANSWER[route] in answer
    if route.startswith("/memories/") and status != 204:
        return isinstance(answer, dict) and ("id" in answer or "items" in answer)
    return answer is not None or status in (202, 204)


def _why_unreachable(url: str, error: Exception) -> str:
    if cause := getattr(error, "verify_message", None):
        cure = "if your company has its own certificate authority, set SSL_CERT_FILE to the file of its certificate"
        return f"the certificate of {url} is not trusted ({cause}); {cure}"
    return f"cannot reach {url} ({error}); check the server and TEAMRECALL_URL"


class Client:
    """Without arguments it uses the person's settings. It follows no redirect, so the token goes to one server."""

    def __init__(self, url: str | None = None, token: str | None = None, timeout: float = 60) -> None:
        usual_url, usual_token = home.server()
        self.url = (url or usual_url).rstrip("/")
        self.token = token or (usual_token if self.url == usual_url else "")
        self.timeout = timeout
        # A login wins over a stored token. A token from the argument or from TEAMRECALL_TOKEN wins over a login.
        is_given = token or (self.token and home.source_of("token") == home.SOURCES[0])
        login = {} if is_given else login_file.read(self.url)
        self.is_logged_in = "secret" in login or bool(login and not self.token)  # an ended login yields to a token
        self.logged_in_as: str | None = login.get("owner") if self.is_logged_in else None
        if self.is_logged_in:
            self.token = login.get("access_token", "")

    def recall(self, query: str, **fields: Any) -> Recalled:
        reply: Recalled = self.call("POST", "/recall", query=query, **fields)
        return reply

    def save(self, /, body: str, **fields: Any) -> Saved:
        """Sent with an idempotency key and the time. A server too old for such fields gets the save without them."""
        fields = {**delivery_fields(), **fields, "body": body}
        reply: Saved = self._write("POST", "/save", fields, _UNKNOWN_TO_FIRST_RELEASE)
        if not _acknowledges(reply, fields["idempotency_key"]):
            raise Unreachable(f"{self.url} answered, but not as a teamrecall server that has taken this save")
        return reply

    def _write(self, method: str, route: str, fields: dict[str, Any], optional: tuple[str, ...] = ()) -> Any:
        """Where an older server refuses an `optional` field or `fingerprints`, sends the request again without them."""
        try:
            return self.call(method, route, **fields)
        except Refused as refusal:
            for lacking in (optional, _UNKNOWN_TO_SECOND_RELEASE):
                if any(f"{name}: unknown field" in str(refusal) for name in lacking):
                    return self.call(method, route, **{**fields, **dict.fromkeys(lacking + _UNKNOWN_TO_SECOND_RELEASE)})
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
        fields |= {"recall_id": recall_id, "memory_id": memory_id, "verdict": verdict}
        self._write("POST", "/feedback", fields, ("paths",))

    def brief(self, project: str, work_unit: str | None = None, **fields: Any) -> Brief:
        reply: Brief = self.call("GET", "/brief", project=project, work_unit=work_unit, **fields)
        return reply

    def changes(self, since: str | None = None, **fields: Any) -> Changes:
        """`since` is a date, a time, or days such as `7d`."""
        reply: Changes = self.call("GET", "/changes", since=since, **fields)
        return reply

    def call(self, method: str, route: str, /, **fields: Any) -> Any:
        """Any route. Fields that are None are left out. Raises Refused or Unreachable."""
        if not self.is_logged_in:
            return self._send(method, route, fields, self.token)
        if route in _WITHOUT_A_TOKEN:
            return self._send(method, route, fields, "")
        self.token = login_file.access_token(self.url, self._exchange, self.timeout)
        try:
            return self._send(method, route, fields, self.token)
        except Refused as refusal:
            if refusal.status != 401:
                raise
        self.renew_login()
        return self._send(method, route, fields, self.token)

    def addressed(self) -> dict[str, str]:
        """The server and the person, to store with a queued request. `may_send` checks both before it is sent."""
        return {"url": self.url, **({"person": self.logged_in_as} if self.logged_in_as else {})}

    def may_send(self, entry: dict[str, Any]) -> bool:
        return entry.get("url") == self.url and entry.get("person") in (None, self.logged_in_as)

    def renew_login(self) -> None:
        """Requests do this by themselves when it is needed."""
        self.token = login_file.access_token(self.url, self._exchange, self.timeout, not_this=self.token)

    def _exchange(self, **fields: Any) -> Any:
        return self._send("POST", "/login/token", fields, "")

    def _send(self, method: str, route: str, fields: dict[str, Any], token: str) -> Any:
        from http.client import HTTPException

        given = {name: value for name, value in fields.items() if value is not None}
        in_url = method in ("GET", "DELETE")
        target = urlsplit(self.url).path + route + (f"?{urlencode(given, doseq=True)}" if in_url and given else "")
        body = None if in_url else json.dumps(given, ensure_ascii=False).encode(errors="replace")
        if not (token.isascii() and token.isprintable()):
            raise ClientError("the token holds characters that no token has; copy it again")
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",  # /mcp asks for both
            "Teamrecall-Sent-At": _timestamp(time.time()),  # so that a wrong clock cannot reorder saves
            **({"Authorization": f"Bearer {token}"} if token else {}),
        }
        connection = self._connection()
        try:
            with suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before all of it is sent
                connection.request(method, target, body, headers)
            reply = connection.getresponse()
            status, content = reply.status, reply.read()
        except (OSError, HTTPException) as error:
            raise Unreachable(_why_unreachable(self.url, error)) from error
        finally:
            connection.close()
        cause = None
        with suppress(ValueError, RecursionError):
            answer = json.loads(content) if content else None
            if status < 300 and _is_an_answer(route, status, answer):
                return answer
            cause = answer.get("error") if isinstance(answer, dict) else None
        is_ours = isinstance(cause, dict) and all(isinstance(cause.get(name), str) for name in ("code", "message"))
        if not (cause and is_ours) or status < 400 or status in _ONLY_FROM_A_PROXY:
            if status in _ABOUT_THIS_REQUEST and self._is_behind_a_proxy(route, status):
                raise Refused(status, "proxy", f"a proxy in front of {self.url} refused this request with {status}")
            raise Unreachable(f"{self.url} answered {status}, and not as a teamrecall server; check TEAMRECALL_URL")
        if status in (429, 503):
            raise Unreachable(cause["message"], status)
        raise Refused(status, cause["code"], cause["message"])

    def _is_behind_a_proxy(self, route: str, status: int) -> bool:
        """Whether the refusal was of this request alone, and not a wrong URL's answer to everything."""
        if status == 413 or route == "/healthz":
            return status == 413
        return self.is_up()

    def is_up(self) -> bool:
        """Whether a teamrecall server answers, and is ready."""
        try:
            health = self.call("GET", "/healthz")
        except ClientError:
            return False
        return isinstance(health, dict) and health.get("status") in ("ok", "degraded")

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

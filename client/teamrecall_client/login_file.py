"""What `teamrecall login` keeps for a server: an access token, and the secret that gets the next one."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from teamrecall_client import home, locations
from teamrecall_client.errors import Refused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Exchange = Callable[..., Any]  # sends its keyword arguments to /login/token

_LAST_SECONDS = 30  # of an access token, in which it is no longer sent
_RENEW_EARLY = 1800  # seconds before its end, from which a hook has it renewed in the background
_POLL_SECONDS = 0.02


class SignedOut(Refused):
    def __init__(self) -> None:
        super().__init__(401, "unauthorized", "your sign-in has ended; run `teamrecall login`")


def file_for(url: str) -> Path:
    return home.home() / "logins" / f"{locations.file_name(url)}.json"


def read(url: str) -> dict[str, Any]:
    login = home.read_object(file_for(url))
    return login if login.get("url") == url else {}


def new_attempt() -> str:
    return os.urandom(16).hex()


def store(url: str, owner: str, issued: dict[str, Any]) -> None:
    """With the next `attempt` already, so that a renewal whose reply is lost can be repeated."""
    login = {
        "url": url,
        "owner": owner,
        "access_token": issued["access_token"],
        "secret": issued["secret"],
        "attempt": new_attempt(),
    }
    home.write_privately(file_for(url), json.dumps({**login, "expires": time.time() + issued["expires_in"]}))


def forget(url: str) -> None:
    file_for(url).unlink(missing_ok=True)


def is_running_out(url: str) -> bool:
    login = read(url)
    return bool("secret" in login and login["expires"] - time.time() < _RENEW_EARLY)


@contextmanager
def alone(url: str, seconds: float) -> Iterator[None]:
    file, deadline = file_for(url), time.monotonic() + seconds
    home.make_private_folder(file.parent)
    while time.monotonic() < deadline:
        with home.alone(file.with_suffix(".lock")) as is_alone:
            if is_alone:
                yield
                return
        time.sleep(_POLL_SECONDS)
    raise Unreachable(f"{url} is slow to renew your sign-in; try again")


def access_token(url: str, exchange: Exchange, seconds: float, *, not_this: str = "") -> str:
    """Renews it where it has run out. Of several processes one does, and the others take its result."""

    def usable() -> str:
        if "secret" not in (login := read(url)):
            raise SignedOut
        is_good = login["access_token"] != not_this and login["expires"] - time.time() > _LAST_SECONDS
        return str(login["access_token"]) if is_good else ""

    if token := usable():
        return token
    with alone(url, seconds):
        if token := usable():
            return token
        login = read(url)
        try:
            issued = exchange(secret=login["secret"], attempt=login["attempt"])
        except Refused as refusal:
            if refusal.status != 401:
                raise Unreachable(f"{url} did not renew your sign-in: {refusal}") from refusal
            home.write_privately(file_for(url), json.dumps({"url": url, "owner": login["owner"]}))
            raise SignedOut from None
        store(url, login["owner"], issued)
        return str(issued["access_token"])

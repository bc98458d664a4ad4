"""`teamrecall login` and `logout`."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
import webbrowser
from argparse import Namespace
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from teamrecall_client import home, login_file, queue
from teamrecall_client.api import Client
from teamrecall_client.errors import ClientError, Refused, Unreachable
from teamrecall_client.hooks.background import in_background
from teamrecall_shared.text import printable

_POLL_SECONDS = 1
_LOCK_SECONDS = 10


def login(options: Namespace) -> tuple[object, str]:
    if options.renew:
        return _renew()
    if options.finish:
        file = login_file.file_for(options.finish).with_suffix(".waiting")
        begun = home.read_object(file)
        file.unlink()
        return _finish(options.finish, begun)
    url = (options.server or options.url or home.server()[0]).rstrip("/")
    begun = _begin(url)
    page = urljoin(url, begun["page"])
    if urlsplit(page).scheme not in ("http", "https"):
        raise ClientError(f"{url} named a page that no browser should open; check the URL")
    link = f"{page}?{urlencode({'code': begun['user_code']})}"
    steps = printable(f"Your code is {begun['user_code']}. Approve it in a browser, on any machine:\n\n  {link}\n")
    if not options.no_wait:
        print(f"{steps}\nWaiting…", file=sys.stderr if options.json else sys.stdout, flush=True)
    opening = threading.Thread(target=webbrowser.open, args=[link], daemon=True)  # it may wait for the browser's end
    if not options.no_browser and _has_a_browser():
        opening.start()
    if not options.no_wait:
        try:
            return _finish(url, begun)
        except KeyboardInterrupt:
            raise ClientError("the login was cancelled") from None
    home.write_privately(login_file.file_for(url).with_suffix(".waiting"), json.dumps(begun))
    in_background("login", "--finish", url)
    if opening.is_alive():
        opening.join(_POLL_SECONDS)
    return {"code": begun["user_code"], "link": link}, f"{steps}\nAfterwards, `teamrecall status` shows who you are."


def _has_a_browser() -> bool:
    """Or else Python would start one that takes over the terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


def _begin(url: str) -> dict[str, Any]:
    try:
        begun: dict[str, Any] = Client(url).call("POST", "/login/start", label=socket.gethostname())
    except Refused as refusal:
        if refusal.status in (401, 404):
            raise ClientError(f"{url} is too old for a login; use `teamrecall config --token`") from None
        raise
    return begun


def _finish(url: str, begun: dict[str, Any]) -> tuple[object, str]:
    deadline, attempt, issued = time.time() + begun["expires_in"], login_file.new_attempt(), dict[str, Any]()
    while not issued.get("access_token"):
        if time.time() > deadline:
            raise ClientError("the code has expired; run `teamrecall login` again")
        time.sleep(_POLL_SECONDS)
        with suppress(Unreachable):
            issued = Client(url).call("POST", "/login/token", secret=begun["secret"], attempt=attempt)
    who = Client(url, issued["access_token"]).call("GET", "/whoami")
    if login_file.read(url):
        with suppress(ClientError):
            _end_login(url)
    with login_file.alone(url, _LOCK_SECONDS):
        login_file.store(url, who["owner"], issued)
    if home.config().get("url", home.DEFAULT_URL).rstrip("/") != url:
        home.update_config(url=url, token=None)  # it was for the other server
    lines = [f"Signed in to {url} as {who['owner']}. The hooks, MCP and this command now use that."]
    if home.server()[0] != url:
        lines.append(f"But {home.source_of('url')} names {home.server()[0]}, which wins; change it there.")
    elif not Client().is_logged_in:
        lines.append("But TEAMRECALL_TOKEN is set, and wins; unset it.")
    elif sent := queue.send(Client(), at_once=True):
        lines.append(f"{sent} queued save(s) were sent.")
    return {"url": url, **who}, "\n".join(lines)


def _renew() -> tuple[object, str]:
    client = Client()
    if login_file.is_running_out(client.url):
        client.renew_login()
    return {}, ""


def _end_login(url: str) -> None:
    client = Client(url, timeout=_LOCK_SECONDS)
    client.token, client.is_logged_in = "", True  # whatever the environment says
    with suppress(login_file.SignedOut):
        client.call("POST", "/logout")


def logout(options: Namespace) -> tuple[object, str]:
    url, token = home.server()
    if options.revoke_token:
        if not token:
            raise ClientError("no token is set")
        Client(url, token).call("POST", "/logout")
        if home.config().get("token") == token:
            home.update_config(token=None)
        return {}, "Your token is revoked."
    if not login_file.read(url):
        return {}, f"This machine has no login for {url}."
    try:
        _end_login(url)
        said = f"Signed out of {url}."
    except ClientError as error:
        said = f"Signed out on this machine. The server was not told ({error}); disconnect it on the Team page."
    with login_file.alone(url, _LOCK_SECONDS):
        login_file.forget(url)
    return {}, said

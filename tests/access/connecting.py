"""What a machine and an app do to get their tokens, request by request."""

import hashlib
from base64 import urlsafe_b64encode
from urllib.parse import urlencode

from tests.access.company import query_of

URL = "http://localhost:8000"
REDIRECT = "https://chat.example/callback"
VERIFIER, ATTEMPT = "v" * 50, "a" * 32
CHALLENGE = urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def log_in(team, browser):
    """The machine's access token, and its next secret."""
    begun = team.post("/login/start", label="laptop")
    browser.submit(browser.open(f"{begun['page']}?code={begun['user_code']}"), "machine")
    return team.post("/login/token", secret=begun["secret"], attempt=ATTEMPT)


def register(team, status=201, **fields):
    usual = {"redirect_uris": [REDIRECT], "client_name": "Chat", "token_endpoint_auth_method": "none"}
    return team.post("/register", status=status, **usual | fields).get("client_id")


def authorizing(client_id, **fields):
    usual = {"response_type": "code", "client_id": client_id, "redirect_uri": REDIRECT, "state": "s t&"}
    usual |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", "resource": f"{URL}/mcp"}
    return f"/authorize?{urlencode(usual | fields)}"


def consent(browser, client_id, typed=None, **fields):
    page = browser.open(authorizing(client_id, **fields))
    return query_of(browser.submit(page, "consent", until=fields.get("redirect_uri", REDIRECT), **typed or {}))


def redeem(team, client_id, code, status=200, **fields):
    usual = {"grant_type": "authorization_code", "code_verifier": VERIFIER, "redirect_uri": REDIRECT}
    return team.call("POST", "/token", status=status, data=usual | {"client_id": client_id, "code": code} | fields)


def refresh(team, app, status=200, **fields):
    sent = {"grant_type": "refresh_token", "client_id": app["client_id"], "refresh_token": app["refresh_token"]}
    return app | team.call("POST", "/token", status=status, data=sent | fields)


def connect(team, browser, typed=None, **fields):
    client_id = register(team)
    return {"client_id": client_id} | redeem(team, client_id, consent(browser, client_id, typed, **fields)["code"])


def use_tool(team, app, name="recall", /, **arguments):
    message = {"name": name, "arguments": arguments or {"query": "badgers"}}
    headers = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {app['access_token']}"}
    return team.http.post(
        "/mcp", headers=headers, json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": message}
    )

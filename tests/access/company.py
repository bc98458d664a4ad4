"""A company's OpenID provider on loopback, and a browser without Chromium to get through its pages."""

import html
import json
import re
import ssl
import subprocess
from urllib.parse import parse_qsl, urljoin, urlsplit

import httpx2
import pytest

from tests.nginx import listens
from tests.support import ROOT, eventually, free_port

AGENTS = ROOT / "tests/agents"


class Provider:
    """Anybody can sign in, as NAME@example.com. `accounts` holds other claims by name, and None for who is gone."""

    def __init__(self, folder, *servers, issuer=None):
        if not (AGENTS / "node_modules/oidc-provider").is_dir():
            pytest.skip("needs oidc-provider: npm install --prefix tests/agents")
        self.port, self.file = free_port(), folder / "provider.json"
        self.issuer = issuer or f"http://127.0.0.1:{self.port}"
        self.reset()
        words = [self.port, self.issuer, self.file, *(f"{url}/login/callback" for url in servers)]
        self.process = subprocess.Popen(["node", AGENTS / "provider.mjs", *map(str, words)], stdout=subprocess.DEVNULL)

    def __enter__(self):
        eventually(lambda: listens(self.port))
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def reset(self):
        self.accounts = {}
        self.commit()

    def set(self, name, claims):
        self.accounts[name] = claims
        self.commit()

    def commit(self, **fault):
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps({"accounts": self.accounts, "fault": fault}))
        draft.replace(self.file)

    def settings(self, public_url, **more):
        ours = {"public_url": public_url, "oidc_issuer": self.issuer, "oidc_domains": "example.com"}
        return ours | {"oidc_client_id": "teamrecall", "oidc_client_secret": "secret"} | more


class Browser:
    """Keeps cookies and follows redirects. With a `team`, that answers for its own address."""

    def __init__(self, url, name, team=None):
        self.url, self.name = url, name
        self.http = httpx2.Client(
            base_url=url,
            headers={"Accept": "text/html"},
            mounts={url: httpx2.MockTransport(lambda request: _passed_to(team, request))} if team else {},
            trust_env=False,
            verify=ssl.create_default_context(),
            timeout=60,
        )

    def follow(self, reply, until=None):
        """The page that it ends on, signing in on the way; or the first address that begins with `until`."""
        while True:
            if reply.is_redirect:
                address = urljoin(str(reply.url), reply.headers["location"])
                if until and address.startswith(until):
                    return address
                reply = self.http.get(address)
            elif "/interaction/" in reply.url.path:
                prompt = re.search(r'name="prompt" value="(\w+)"', reply.text)[1]
                reply = self.http.post(reply.url, data={"prompt": prompt, "login": self.name, "password": "x"})
            elif reply.url.path == "/dashboard/sign-in" and (link := re.search(r'href="(\S*/login\S*)"', reply.text)):
                reply = self.http.get(html.unescape(link[1]))
            else:
                return reply

    def open(self, address="/login", until=None):
        return self.follow(self.http.get(address), until)

    def submit(self, page, action, /, until=None, **typed):
        form = re.search(rf'(?s)<form[^>]* action="/dashboard/{action}[^>]*>.*?</form>', page.text)[0]
        hidden = {
            name: html.unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="(.*?)"', form)
        }
        return self.follow(self.http.post(f"/dashboard/{action}", data=hidden | typed), until)

    def post(self, action, /, **typed):
        key = re.search(r'name="form_key" value="(\w+)"', self.http.get("/dashboard/sign-in").text)[1]
        return self.http.post(f"/dashboard/{action}", data=typed | {"form_key": key}, follow_redirects=True)

    def who(self):
        found = re.search(r'(?s)class="account".*?<span>(.*?)</span>', self.http.get("/dashboard/team").text)
        return found and found[1]


def _passed_to(team, request):
    sent = httpx2.Request(request.method, request.url, headers=request.headers, content=request.content)
    reply = team.http.send(sent, follow_redirects=False)
    team.http.cookies.clear()
    return httpx2.Response(reply.status_code, headers=reply.headers, content=reply.content)


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))

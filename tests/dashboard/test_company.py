"""A company's way in, with nothing faked: Chromium, the provider and the MCP SDK, behind TLS."""

import asyncio
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import mcp
import pytest
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect

from tests.access.company import Provider, query_of
from tests.certificates import Authority
from tests.dashboard.browsing import follow, press, row
from tests.nginx import nginx
from tests.support import Person, Server, eventually, free_port


@pytest.fixture(params=["one server", "two replicas"])
def company(request, tmp_path, monkeypatch):
    """nginx takes the replicas in turn, so that each step of a sign-in meets the other one."""
    authority, ports = Authority(tmp_path, "127.0.0.1"), (free_port(), free_port())
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.root))
    url, issuer = (f"https://127.0.0.1:{port}" for port in ports)
    with ExitStack() as stack:
        provider = stack.enter_context(Provider(tmp_path, url, issuer=issuer))
        settings, names = provider.settings(url, oidc_admins="lead@example.com"), ["one"]
        if request.param == "two replicas":
            settings["database_url"] = request.getfixturevalue("cluster").new_database(with_tables=True)
            names.append("two")
        servers = [stack.enter_context(Server(tmp_path / name, **settings)).start() for name in names]
        upstream = " ".join(f"server {server.url.removeprefix('http://')};" for server in servers)
        sites = [
            f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate {authority.certificate};"
            f" ssl_certificate_key {authority.key}; location / {{ proxy_pass http://{behind};"
            " proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme; } }"
            for port, behind in zip(ports, ("replicas", f"127.0.0.1:{provider.port}"), strict=True)
        ]
        stack.enter_context(nginx(tmp_path, f"upstream replicas {{ {upstream} }} {' '.join(sites)}", ports[0]))
        yield url, servers


def new_page(browser):
    context = browser.new_context(ignore_https_errors=True, locale="en-US")
    context.route(re.compile("googleapis"), lambda route: route.abort())  # the provider's pages name a font
    return context.new_page()


def sign_in(page, name):
    follow(page, "Continue with your company's account")
    page.locator("[name=login]").fill(name)
    page.locator("[name=password]").fill("x")
    press(page, "Sign-in")
    press(page, "Continue")


class Chat:
    """The SDK's own OAuth client. It runs on a thread, and its person's browser on the test's."""

    tokens = client = address = answer = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client

    async def redirect(self, address):
        self.address = address

    async def callback(self):
        return AuthorizationCodeResult(**await asyncio.to_thread(eventually, lambda: self.answer))

    async def recall(self, url, redirect):
        described = OAuthClientMetadata(client_name="Sample chat", redirect_uris=[redirect])
        auth = OAuthClientProvider(f"{url}/mcp", described, self, self.redirect, self.callback)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=60, trust_env=False, verify=ssl.create_default_context()) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool("recall", {"query": "When does staging restart?"})).content[0].text


def test_a_person_joins_connects_an_app_and_leaves(browser, company, tmp_path):
    (url, servers), page = company, new_page(browser)
    sato = Person(tmp_path / "sato", url)
    page.goto(sato.json("login", "--no-wait", "--no-browser")["link"])
    sign_in(page, "sato")
    press(page, "Allow")
    expect(page.get_by_role("status")).to_contain_text("That machine is signed in")
    assert [each["secure"] for each in page.context.cookies() if each["name"].startswith("teamrecall")] == [True]
    eventually(lambda: list(sato.home.glob("logins/*.json")))
    sato.run("save", "--private", feed="The staging cluster restarts on Sundays.")

    chat, redirect = Chat(), f"{servers[0].url}/healthz"  # any page of another origin will do
    with ThreadPoolExecutor() as pool:
        recalled = pool.submit(asyncio.run, chat.recall(url, redirect))
        page.goto(eventually(lambda: chat.address))
        expect(page.locator("main")).to_contain_text("Sample chat")
        press(page, "Allow")
        page.wait_for_url(f"{redirect}?*")
        chat.answer = query_of(page.url)
        assert "Sundays" in recalled.result()
    page.goto(f"{url}/dashboard/team")
    expect(page.locator("#sign-ins article")).to_contain_text(["Sample chat", "Machine", "Browser"])

    page.goto(f"{url}/dashboard/new")
    page.locator("textarea[name=body]").fill("Typed before the sign-in ended.")
    page.context.clear_cookies()
    press(page, "Save")
    with page.context.expect_page() as opened:
        follow(page, "Continue with your company's account")
    opened.value.goto(f"{url}/dashboard/sign-in")
    sign_in(opened.value, "sato")
    expect(opened.value.locator(".account")).to_contain_text("sato")
    press(page, "Back to what I typed")
    expect(page.locator("textarea[name=body]")).to_have_value("Typed before the sign-in ended.")

    lead = new_page(browser)
    lead.goto(f"{url}/dashboard/people")
    sign_in(lead, "lead")
    row(lead, "#people", "sato").get_by_text("Remove…").click()
    press(lead, "End all their access")
    expect(lead.get_by_role("status")).to_contain_text("Removed")
    for server in servers:
        server.call("POST", "/mcp", chat.tokens.access_token, 401)
        assert not re.search(f"trc_|code=|{chat.client.client_secret}", server.log())
    assert "teamrecall login" in sato.run("recall", "staging", status=1)
    page.goto(f"{url}/dashboard")
    expect(page).to_have_url(re.compile("sign-in"))

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.browsing import sign_in
from tests.support import Server

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def site(tmp_path_factory, models):
    with Server(tmp_path_factory.mktemp("site"), meaning=True) as server:
        server.tokens = {
            name: server.run("token", "create", name, "--scopes", scopes)
            for name, scopes in [("lead", "admin"), ("viewer", "read")]
        }
        server.http.headers["Authorization"] = f"Bearer {server.tokens['lead']}"
        yield server.start()


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url, locale="en-US") as context:
        page = context.new_page()
        sign_in(page, site, site.tokens["lead"])
        expect(page.locator(".account")).to_contain_text("lead")
        yield page

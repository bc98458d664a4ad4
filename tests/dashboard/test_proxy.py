"""Behind a real TLS proxy, set up as the docs say."""

import re

from playwright.sync_api import expect

from tests.certificates import Authority
from tests.dashboard.browsing import press
from tests.nginx import nginx
from tests.support import ROOT, call_tool, free_port


def test_signing_in_forms_and_mcp_work_over_tls(browser, server, tmp_path, monkeypatch):
    token = server.run("token", "create", "lead", "--scopes", "admin")
    authority, port = Authority(tmp_path, "127.0.0.1"), free_port()
    site = re.search(r"(?s)```nginx\n(.*?)```", (ROOT / "docs/operations.md").read_text())[1]
    for documented, ours in {
        "443": f"127.0.0.1:{port}",
        "/etc/ssl/memory.pem": authority.certificate,
        "/etc/ssl/memory.key": authority.key,
        "http://127.0.0.1:8000": server.start().url,
    }.items():
        site = site.replace(documented, str(ours))
    url = f"https://127.0.0.1:{port}"
    with nginx(tmp_path, site, port), browser.new_context(ignore_https_errors=True, locale="en-US") as context:
        page = context.new_page()
        page.goto(f"{url}/dashboard/new")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        page.locator("textarea[name=body]").fill("The staging cluster restarts on Sundays.")
        press(page, "Save")
        expect(page.get_by_text("The staging cluster restarts on Sundays.").first).to_be_visible()
        assert page.url.startswith(url)
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        page.goto(f"{url}/dashboard/team")
        expect(page.locator("main")).to_contain_text(url)

        monkeypatch.setenv("SSL_CERT_FILE", str(authority.root))
        assert "Sundays" in call_tool(url, token, "recall", query="When does the staging cluster restart?")

"""Every page of the demo, as people would see it: axe-core finds nothing serious, and nothing is wider than a phone."""

import pytest
from playwright.sync_api import expect

from tests.support import ROOT, Server

AXE = ROOT / "tests/agents/node_modules/axe-core/axe.min.js"
SHOP = "project=sample-shop"
# With words that show that the page has something to say.
PAGES = {
    "": "sample-api →",
    "/figures": "sample-platform",
    "/search?q=canary+limits+checkout+errors&more=1": "Roll back at once",
    "/projects": "sample-platform",
    "/project?name=sample-shop": "SAMPLE-",
    f"/browse?{SHOP}": "Feature flags",
    f"/rules?{SHOP}&path=src/billing/refund.py": "ledger entry",
    "/changes": "The canary runs longer",
    "/gaps": "Kafka",
    "/inbox": "同義語",
    "/inbox?section=pairs": "決済",
    "/inbox?section=reports&whose=all": "new provider",
    "/inbox?section=gaps": "GraphQL",
    "/inbox?section=upkeep": "docs/releasing.md",
    "/memory/{id}": "30 minutes",
    "/edit/{id}": "Rolling back",
    "/history/{id}": "Releasing the shop",
    "/sources": "sample-shop",
    "/notebooks": "sample-briefing",
    "/questions": "→",
    "/trash": "Scratch note",
    **dict.fromkeys(("/new", "/upload", "/team", "/people", "/machine", "/delete/{id}", "/replace/{id}"), ""),
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory, models):
    with Server(tmp_path_factory.mktemp("demo"), meaning=True) as demo:
        yield demo.start("demo")
        demo.stop()
        assert not list(demo.store.iterdir())


@pytest.mark.parametrize(("locale", "scheme", "width"), [("en-US", "light", 1280), ("ja-JP", "dark", 390)])
def test_every_page_shows_its_purpose_to_everybody(browser, demo, locale, scheme, width):
    if not AXE.is_file():
        pytest.skip("needs axe-core: npm install --prefix tests/agents")
    runbook, found, asked = demo.ids("Releasing the shop")[0], {}, set()
    with browser.new_context(locale=locale, color_scheme=scheme, viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.on("request", lambda request: asked.add(request.url.partition("/dashboard")[0]))
        for path, words in PAGES.items():
            assert page.goto(f"{demo.url}/dashboard{path.format(id=runbook)}").ok
            expect(page.locator("main")).to_contain_text(words)
            expect(page.locator(".sample")).to_contain_text("Sample data" if locale == "en-US" else "サンプルデータ")
            assert page.evaluate("document.documentElement.scrollWidth") == width, path
            page.evaluate(AXE.read_text())
            violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
            for each in violations:
                if each["impact"] in ("serious", "critical"):
                    found[path, each["id"]] = each["nodes"][0]["html"][:200]
    assert (found, asked) == ({}, {demo.url})

"""Every page and action, in Chromium. Skipped where there is no `chromium` on PATH."""

import re

from playwright.sync_api import expect

from teamrecall.dashboard.translation import japanese
from tests.dashboard.browsing import follow, go_back_from, press, row, sign_in
from tests.support import ROOT, Server, eventually

PAGES = ["", "/gaps", "/review", "/search?q=retry", "/browse", "/notebooks"]
PAGES += ["/changes", "/rules", "/team", "/trash", "/new", "/upload"]


def test_signing_in_and_out_and_forged_forms(page, site):
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    saved = site.save("Not to be deleted by a forged form.")["id"]
    assert page.request.post(f"/dashboard/delete/{saved}", form={}).status == 403
    assert page.request.delete(f"/memories/{saved}").status == 401
    page.get_by_role("button", name="Sign out").click()
    go_back_from(page, "/sign-in")
    expect(page).to_have_url(re.compile("sign-in"))
    sign_in(page, site, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    sign_in(page, site, site.tokens["viewer"])
    expect(page.locator(".account")).to_contain_text("viewer")
    page.goto(f"/dashboard/memory/{saved}")
    expect(page.locator("main").get_by_role("button")).to_have_count(0)


def test_the_overview_filters_and_exports(page, site):
    saved = site.save("Herons stand in the pond.", project="pond")["id"]
    site.get(f"/memories/{saved}", recall_id=site.recall("herons", project="pond")["recall_id"])
    page.reload()
    page.get_by_label("Project").select_option("pond")
    page.get_by_label("Period").select_option("All time")
    with page.expect_download() as download:
        press(page, "CSV")
    assert download.value.url.endswith("weeks=0&project=pond")
    assert '"project","pond",1,' in download.value.path().read_text()
    press(page, "Show")
    expect(page.locator(".figure").first).to_contain_text("100% 1 of 1")
    expect(page.get_by_role("link", name="Herons stand in the pond")).to_be_visible()


def test_gaps_are_grouped_and_dismissed(page, site):
    for query in ["how many Kafka partitions?", "Kafkaのパーティション数は？", "sourdough recipe"]:
        assert site.ids(query) == []
    page.get_by_role("link", name="Gaps").click()
    expect(page.locator("article").first).to_contain_text("2×")
    row(page, "", "Kafka").get_by_role("button", name="Dismiss").click()
    expect(page.locator("article")).to_have_text([re.compile("sourdough")])


def test_each_button_of_the_review(page, site):
    site.note("aged", "The VPN needs a hardware key.", created="2020-01-01")
    site.note("broken", "A typed note.", created="someday")
    eventually(lambda: site.get("/memories", project="notes")["items"][1:] and site.ids("VPN hardware key"))
    for _ in range(3):
        site.recall("VPN hardware key")
    three, five = (site.save(f"The mailer retries {n} times.", owner=f"owner{n}")["id"] for n in (3, 5))
    kept = site.save("Staging is wiped every Monday morning.", owner="a", tags=["a"])["id"]
    site.save("Every Monday morning, staging is wiped.", owner="b", tags=["b"])
    wrong = site.save("Lunch is served on the roof.")["id"]
    site.post("/feedback", memory_id=wrong, verdict="outdated")
    page.get_by_role("link", name="Review", exact=True).click()

    row(page, "#old", "VPN").get_by_role("button", name="Still true").click()
    row(page, "#disagreeing", "mailer").get_by_role("button", name="This supersedes the other").nth(0).click()
    row(page, "#duplicates", "Monday").locator("> div", has=page.locator(f"[href$='{kept}']")).get_by_role(
        "button", name="Merge"
    ).click()
    follow(row(page, "#flagged", "Lunch"), "Supersede…")
    page.get_by_label("Words from it").fill("when is staging wiped")
    page.keyboard.press("Enter")
    follow(row(page, "", "Staging is wiped"), "Compare")
    press(page.locator(".side", has_text="Staging"), "This supersedes the other")
    expect(page.get_by_role("status")).to_contain_text("Superseded")
    follow(page, "Review")
    row(page, "#unreadable", "broken.md:3").get_by_text("Delete…").click()
    page.get_by_role("button", name="Delete this memory").click()
    while (unsettled := page.get_by_role("button", name="Both are right")).count():
        unsettled.first.click()
    expect(page.locator("article")).to_have_count(0)

    assert site.get("/memories/aged")["age_days"] == 0
    assert site.get(f"/memories/{three}")["superseded_by"] == five
    merged = site.get(f"/memories/{kept}")
    assert (merged["tags"], merged["body"].count("Monday morning") >= 2, len(merged["supersedes"])) == (
        ["a", "b"],
        True,
        2,
    )
    site.get("/memories/broken", status=404)


def test_search_explains_and_marks_the_wanted_memory(page, site):
    site.save("Refunds go through the ledger service.")
    recalls = site.get("/stats")["recalls"]
    page.get_by_role("link", name="Search").click()
    page.get_by_label("Query").fill("返金の方法")
    page.keyboard.press("Enter")
    expect(page.locator(".funnel li")).to_have_count(4)
    expect(row(page, "#results", "Refunds")).to_contain_text("meaning +0.")
    row(page, "#results", "Refunds").get_by_role("button", name="I wanted this").click()
    expect(row(page, "#questions", "返金の方法")).to_contain_text("in the top three")
    stats = site.get("/stats")
    assert (stats["recalls"], stats["own_questions"]["count"]) == (recalls, 1)
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#questions article")).to_have_count(0)


def test_browsing_and_editing_beside_somebody_else(page, site):
    target = site.save("The target.", title="Target", project="wiki")["id"]
    saved = site.save("## Steps\n\nSee **[[Target]]**.", title="Source", project="wiki", phase="design")["id"]
    page.get_by_role("link", name="Browse").click()
    for value in ("wiki 2", "design 1"):
        page.get_by_role("link", name=value).click()
    page.locator("article").get_by_role("link").click()
    page.locator(".prose strong").get_by_role("link", name="Target").click()
    assert page.url.endswith(target)
    page.locator("aside").get_by_role("link", name="Source").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Text, in Markdown").fill("Mine.\nAll mine.")
    site.patch(saved, body="Theirs.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed")
    expect(page.locator("pre")).to_have_text(["Theirs.", "Mine.\nAll mine."])
    page.get_by_role("radio", name="Mine", exact=True).check()
    press(page, "Save with these choices")
    expect(page.get_by_role("status")).to_contain_text("Saved, together with")
    assert site.get(f"/memories/{saved}")["body"] == "Mine.\nAll mine."


def test_notebooks_show_their_last_run_progress_and_outbox(page, site):
    site.write("_notebooks/news/tasks.csv", "id,title\n1,First\n2,Second\n")
    page.reload()
    page.get_by_role("link", name="Notebooks").click()
    expect(page.locator("section")).to_contain_text("Needs attention")
    site.post("/notebooks/news/tasks/1/done", worker="w")
    site.post("/notebooks/news/outbox", subject="s", body="b")
    site.post("/notebooks/news/runs", log="Ran.")
    page.reload()
    expect(page.locator("section")).to_contain_text(re.compile(r"OK.*1 of 2.*Last run20\d\d.*1 / 0", re.DOTALL))


def test_text_stays_text(page, site):
    attack = '"><script>document.title=1</script><img src=/seen>'
    saved = site.save(
        f"{attack}\n\n![x]({site.url}/seen.png) [y](javascript:document.title=1)",
        title=attack,
        tags=[attack],
        role=attack,
    )
    site.recall(f"zebra {attack}", project="none")
    own_pages = [f"/{name}/{saved['id']}" for name in ("memory", "edit", "history", "delete", "replace")]
    for path in [*PAGES, *own_pages, f"/new?project={attack}&done=merged&undo={attack}", f"/search?q={attack}"]:
        assert "default-src 'none'" in page.goto(f"/dashboard{path}").headers["content-security-policy"]
        assert page.locator("script, main img, [href^=javascript]").count() == 0
    expect(page.get_by_label("Query")).to_have_value(attack)


def test_the_demo_in_japanese_on_a_phone(browser, tmp_path, models):
    with (
        Server(tmp_path, meaning=True) as demo,
        browser.new_context(locale="ja-JP", viewport={"width": 360, "height": 700}) as phone,
    ):
        stats = demo.start("demo").get("/stats")
        assert min(stats["reuses"], stats["disagreements"], stats["own_questions"]["of"]) > 0
        page = phone.new_page()
        for path in PAGES:
            page.goto(f"{demo.url}/dashboard{path}")
            expect(page.locator("main .note").first).to_contain_text("サンプルデータ")
            assert (
                page.locator("html").bounding_box()["width"]
                == page.evaluate("document.documentElement.scrollWidth")
                == 360
            )
        demo.stop()
    assert not list(demo.store.iterdir())


def test_every_text_has_its_japanese():
    templates = (ROOT / "app/teamrecall/dashboard/templates").iterdir()
    assert {text for file in templates for text in re.findall(r'_\("([^"]+)"', file.read_text())} <= set(japanese())

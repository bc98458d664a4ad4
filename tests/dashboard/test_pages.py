"""Every page and action, in Chromium. Skipped where there is no `chromium` on PATH."""

import re

from playwright.sync_api import expect

from tests.dashboard.browsing import follow, go_back_from, press, row, sign_in

PAGES = ["", "/figures", "/gaps", "/inbox", "/review", "/search?q=retry&more=1", "/browse", "/notebooks", "/projects"]
PAGES += ["/changes", "/rules", "/team", "/people", "/trash", "/new", "/upload", "/questions", "/sources"]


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
    follow(page, "All figures →")
    page.get_by_label("Project").select_option("pond")
    page.get_by_label("Period").select_option("All time")
    with page.expect_download() as download:
        press(page, "CSV")
    assert download.value.url.endswith("weeks=0&project=pond")
    assert '"project","pond",1,' in download.value.path().read_text()
    press(page, "Show")
    expect(page.locator(".figure").first).to_contain_text("100% 1 of 1")
    page.goto("/dashboard/project?name=pond")
    expect(page.locator("#used")).to_contain_text("Herons stand in the pond")


def test_gaps_are_grouped_dismissed_and_brought_back(page, site):
    for query in ["how many Kafka partitions?", "Kafkaのパーティション数は？", "sourdough recipe"]:
        assert site.ids(query) == []
    page.goto("/dashboard/gaps")
    expect(page.locator("article").first).to_contain_text("2×")
    row(page, "", "Kafka").get_by_role("button", name="Dismiss").click()
    expect(page.locator("article")).to_have_text([re.compile("sourdough")])
    press(page, "Undo")
    expect(page.locator("article")).to_have_count(2)


def test_search_is_a_key_away_and_explains_itself_when_asked(page, site):
    site.save(
        "| Way | Goes through |\n|-|-|\n| Refunds | The ledger service |", title="Money back", project="Shop-Floor"
    )
    recalls = site.get("/stats")["recalls"]
    page.keyboard.press("/")
    page.keyboard.type("refund ledger")
    page.keyboard.press("Enter")
    result = row(page, "#results", "Money back")
    expect(result.locator("td mark")).to_have_text(["Refunds", "ledger"])
    expect(result.locator(".byline")).to_have_text(re.compile(r"Shop-Floor · lead · 20\d\d-"))
    expect(result.get_by_text("words +0.")).to_be_hidden()
    result.get_by_text("Why this result?").click()
    expect(result.get_by_text("words +0.")).to_be_visible()
    press(result, "I wanted this")
    expect(page.get_by_role("status")).to_contain_text("Added")
    stats = site.get("/stats")
    assert (stats["recalls"], stats["own_questions"]["count"]) == (recalls, 1)

    page.get_by_text("Filters").click()
    page.get_by_label("Only decisions").check()
    press(page, "Search")
    follow(page.locator("#weak"), "Write the answer")
    expect(page.get_by_label("A question that it answers")).to_have_value("refund ledger")
    follow(page, "Manage")
    follow(page, "Our questions")
    expect(row(page, "#questions", "refund ledger")).to_contain_text("in the top three")
    press(page, "Remove")
    expect(page.locator("#questions article")).to_have_count(0)


def test_browsing_and_editing_beside_somebody_else(page, site):
    target = site.save("The target.", title="Target", project="wiki")["id"]
    saved = site.save("## Steps\n\nSee **[[Target]]**.", title="Source", project="wiki", phase="design")["id"]
    follow(page, "Projects")
    follow(page, "All memories")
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
    follow(page, "Manage")
    follow(page, "Notebooks")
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
    for path in [
        *PAGES,
        *own_pages,
        f"/project?name={attack}",
        f"/rules?path={attack}",
        f"/new?project={attack}&done=merged&undo={attack}",
        f"/search?q={attack}",
    ]:
        assert "default-src 'none'" in page.goto(f"/dashboard{path}").headers["content-security-policy"]
        assert page.locator("body script, main img, [href^=javascript]").count() == 0
    expect(page.get_by_role("searchbox")).to_have_value(attack)

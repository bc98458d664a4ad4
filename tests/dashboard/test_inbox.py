"""The inbox, by keyboard in Chromium and by its forms."""

import re

from playwright.sync_api import expect

from tests.dashboard.browsing import follow, press, row
from tests.support import eventually


def decide(page, key, said):
    page.wait_for_load_state()
    with page.expect_navigation():
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text(said)


def test_each_kind_is_decided_and_undone_by_keyboard(page, site):
    site.note("aged", "The VPN needs a hardware key.", created="2020-01-01", owner="shared")
    eventually(lambda: site.ids("VPN hardware key", origin="person"))
    for _ in range(3):
        site.recall("VPN hardware key")
    three, five = (
        site.save(f"The mailer retries {n} times.", owner=who)["id"] for n, who in [(3, "sato"), (5, "lead")]
    )
    wrong = site.save("Lunch is served on the roof.")["id"]
    site.post("/feedback", memory_id=wrong, verdict="outdated", reason="The roof is closed.")
    site.post("/drafts", conversation="c", memories=[{"body": "Install with pnpm.", "quote": "use pnpm"}])
    site.recall("sourdough recipe", project="bakery")
    follow(page, "Inbox")

    def waiting(number, kind):
        expect(page.locator("#count")).to_have_text(f"{number} items wait" if number != 1 else "1 item waits")
        expect(page.locator("#item h2")).to_have_text(kind)

    for number, kind, keys in [
        (5, "Draft", {"d": "Discarded", "s": "Shared"}),
        (4, "Reported as outdated", {"t": "verified"}),
        (3, "In disagreement", {"b": "Both hold", "1": "Corrected", "3": "Merged", "2": "Superseded"}),
        (2, "Gap", {"d": "Dismissed"}),
        (1, "Old, yet often recalled", {"t": "verified"}),
    ]:
        for key, said in keys.items():
            waiting(number, kind)
            decide(page, key, said)
            decide(page, "u", "Undone.")
        waiting(number, kind)
        if kind == "In disagreement":
            expect(page.locator("#item mark")).to_have_text(["5", "3"])
        decide(page, key, said)
    expect(page.locator("main")).to_contain_text("Nothing here needs you")
    assert site.get(f"/memories/{three}")["superseded_by"] == five
    assert site.get("/memories/aged")["age_days"] == 0
    assert site.get(f"/memories/{site.ids('pnpm')[0]}")["visibility"] == "team"


def test_a_reported_memory_is_deleted_by_keyboard(page, site):
    wrong = site.save("The canteen takes only cash.", project="canteen")["id"]
    site.post("/feedback", memory_id=wrong, verdict="outdated")
    page.goto("/dashboard/inbox?section=reports&project=canteen")
    page.keyboard.press("d")
    expect(page.locator("h1")).to_have_text("Delete this memory?")
    decide(page, "y", "Moved to the trash.")
    assert site.get("/memories", project="canteen")["items"] == []


def test_cancel_leads_back_to_where_one_came_from_and_never_away(page, site):
    memory_id = site.save("The lift is serviced in May.")["id"]
    for form, target in [
        ("new?gap=closed", "/dashboard/gaps"),
        ("new?back=/dashboard/inbox", "/dashboard/inbox"),
        (f"edit/{memory_id}?back=/dashboard/inbox", "/dashboard/inbox"),
        ("new?back=javascript:alert(1)", "/dashboard"),
    ]:
        page.goto(f"/dashboard/{form}")
        expect(page.get_by_role("link", name="Cancel")).to_have_attribute("href", target)


def test_a_report_is_settled_without_scripts(browser, site):
    site.save("Staging is wiped every Monday morning.", project="stage")
    wrong = site.save("Nobody may touch the test servers.", project="stage")["id"]
    site.post("/feedback", memory_id=wrong, verdict="outdated")
    headers = {"Authorization": f"Bearer {site.tokens['lead']}"}
    with browser.new_context(java_script_enabled=False, locale="en-US", extra_http_headers=headers) as context:
        page = context.new_page()
        page.goto(f"{site.url}/dashboard/inbox?section=reports")
        follow(page, "Supersede…")
        page.get_by_label("Words from it").fill("when is staging wiped")
        page.keyboard.press("Enter")
        follow(row(page, "", "Staging is wiped"), "Compare")
        press(page.locator(".side", has_text="Staging"), "This supersedes the other")
        expect(page.get_by_role("status")).to_contain_text("Superseded")
        expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")


def test_the_count_is_true_and_the_next_item_takes_the_place_of_a_decided_one(plain):
    sato, kato = plain.token("sato"), plain.token("kato")
    for number in range(30):
        plain.note(f"note{number}", "A note.", owner="sato" if number < 25 else "kato")
    plain.settle()
    for number in range(30):
        plain.post("/feedback", kato, memory_id=f"note{number}", verdict="outdated")

    def shown(page):
        return re.search(r'id="count">(\d+)', page)[1], re.search(r"<small>(\d+ of \d+)", page)[1]

    assert shown(plain.get("/dashboard/review", sato)) == ("30", "1 of 30")
    form = plain.form("/dashboard/inbox?at=7", sato)
    assert shown(plain.call("POST", "/dashboard/act", sato, data=form)) == ("24", "8 of 24")
    assert shown(plain.get("/dashboard/inbox", kato)) == ("5", "1 of 5")


def test_an_edit_of_a_draft_is_neither_shared_by_enter_nor_dropped_unasked(page, site):
    site.post("/drafts", conversation="typing", memories=[{"body": "Lint with ruff.", "quote": "use ruff"}])
    follow(page, "Inbox")
    page.get_by_label("Title").fill("Half a titl")
    page.get_by_label("Title").press("Enter")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("link", name="Overview").click(no_wait_after=True)
    assert asked.value.type == "beforeunload"
    expect(page.get_by_label("Title")).to_have_value("Half a titl")
    press(page, "Discard")


def test_what_was_typed_into_a_draft_outlives_discarding_it(plain):
    token = plain.token("sato")
    plain.post("/drafts", token, conversation="c", memories=[{"body": "Install with pnpm.", "quote": "use pnpm"}])
    form = plain.form("/dashboard/drafts", token) | {"body": "Install with pnpm 9."}
    plain.call("POST", "/dashboard/drafts", token, data=form | {"do": "discard"})
    late = form | {"do": "share", "body": "Typed in another tab."}
    assert "Typed in another tab." in plain.call("POST", "/dashboard/drafts", token, status=404, data=late)
    undo = {"form_key": form["form_key"], "action": "undone", "of": "discarded", "id": form["id"]}
    plain.call("POST", "/dashboard/act", token, data=undo)
    assert [draft["body"] for draft in plain.get("/drafts", token)["items"]] == ["Install with pnpm 9."]

"""Whole tasks of a lead who uses no terminal, in Chromium."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import follow, go_back_from, press, row, sign_in
from tests.support import BIN, Person, Server, eventually, git

TEXT = "Text, in Markdown"


def test_a_gap_is_answered_and_clears(page, site):
    assert site.ids("How many Redis shards do we run?", project="cache") == []
    page.goto("/dashboard/gaps")
    follow(row(page, "", "Redis"), "Write the answer")
    expect(page.get_by_label("Project", exact=True)).to_have_value("cache")
    page.get_by_label(TEXT).fill("There are **six** of them.")
    expect(page.locator("#preview strong")).to_have_text("six")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    [memory] = site.get("/memories", project="cache")["items"]
    assert site.ids("How many Redis shards do we run?") == [memory["id"]]
    page.goto("/dashboard/gaps")
    expect(row(page, "", "Redis")).to_have_count(0)


def test_a_correction_is_settled_and_undone(page, site):
    old = site.save("The exporter retries 3 times.", project="export", owner="sato", phase="design")["id"]
    page.goto("/dashboard/browse?project=export&phase=design&utm_source=x")
    follow(page, "New memory")
    page.get_by_label(TEXT).fill("The exporter retries 7 times.")
    press(page, "Save")
    press(page.locator(".side").first, "This supersedes the other")
    expect(page.get_by_role("status")).to_contain_text("Superseded")
    expect(page.locator("aside dl")).to_contain_text(re.compile("export.*lead.*design", re.DOTALL))
    assert site.get(f"/memories/{old}")["superseded_by"]
    press(page.locator(".note"), "Undo")
    expect(page.get_by_role("status")).to_have_text("Undone.")
    assert not site.get(f"/memories/{old}")["superseded_by"]


def test_one_statement_is_corrected_marked_in_place_and_undone(page, site):
    old = site.save("Labels print at 200 dpi. They are ordered on Mondays.", project="labels", owner="sato")["id"]
    page.goto("/dashboard/new?project=labels")
    page.get_by_label(TEXT).fill("Labels print at 300 dpi.")
    press(page, "Save")
    press(page.locator(".side").first, "This corrects that sentence")
    page.goto(f"/dashboard/memory/{old}")
    expect(page.locator(".prose ins")).to_contain_text("300 dpi")
    expect(page.locator(".prose del")).to_have_text("Labels print at 200 dpi.")
    press(page.locator("aside"), "Remove this correction")
    expect(page.locator(".prose del")).to_have_count(0)


def test_typed_text_outlives_a_sign_in_and_an_error(page, site):
    page.goto("/dashboard/new?project=typing")
    page.get_by_label(TEXT).fill("長い文章。\n\nA second line.")
    page.get_by_label("Work unit").fill("x" * 201)
    page.context.clear_cookies()
    press(page, "Save")
    for token in ("wrong", site.tokens["lead"]):
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
    expect(page.get_by_label(TEXT)).to_have_value("長い文章。\n\nA second line.")
    assert site.tokens["lead"] not in page.content()
    assert site.get("/memories", project="typing")["items"] == []
    press(page, "Save")
    expect(page.get_by_role("alert")).to_have_text("Work unit: use at most 200 characters")
    page.get_by_label("Work unit").fill("")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert len(site.get("/memories", project="typing")["items"]) == 1


def test_signing_in_leads_back_to_the_link_also_across_a_restart(browser, server):
    token = server.run("token", "create", "lead")
    server.start()
    with browser.new_context(locale="en-US") as context:
        page = context.new_page()
        page.goto(f"{server.url}/dashboard/search?q=設計&project=a%26b")
        server.stop()
        server.start()
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("searchbox")).to_have_value("設計")
        expect(page.get_by_label("Project")).to_have_value("a&b")


def test_files_are_uploaded(page, site):
    files = {"手順.md": "# 手順\n\n月曜日に証明書を更新する。担当者は運用チームです。".encode("cp932"), "empty.md": b""}
    for outcome in ("Added", "Already here"):
        page.goto("/dashboard/upload?project=uploaded")
        page.get_by_label("Files").set_input_files(
            [{"name": name, "mimeType": "text/markdown", "buffer": content} for name, content in files.items()]
        )
        press(page, "Upload")
        expect(page.locator("#uploaded .tag")).to_have_text([outcome, "Skipped"])
    assert [memory["title"] for memory in site.get("/memories", project="uploaded")["items"]] == ["手順"]


def test_a_version_is_restored_and_a_deletion_undone(page, site):
    older = site.save("The office is in Osaka.", project="office")["id"]
    saved = site.save("The office is in Kobe.", project="office", supersedes=[older])["id"]
    site.patch(saved, body="The office is on the moon.")
    page.goto(f"/dashboard/memory/{saved}")
    follow(page, "Every version")
    expect(page.locator("del").last).to_contain_text("Kobe")
    expect(page.locator("ins").last).to_contain_text("moon")
    page.locator("aside a").last.click()
    press(page, "Restore this version")
    expect(page.locator(".prose")).to_have_text("The office is in Kobe.")
    for from_the_trash in (False, True):
        follow(page, "Delete…")
        expect(page.locator(".note")).to_contain_text(re.compile("current again.*Osaka"))
        press(page, "Delete this memory")
        if from_the_trash:
            follow(page, "Manage")
            follow(page, "Trash")
        press(page, "Restore" if from_the_trash else "Undo")
        expect(page.get_by_role("status")).to_have_text("Restored from the trash.")
    assert site.get(f"/memories/{older}")["superseded_by"] == saved


def test_a_rule_is_pinned_inherited_and_unpinned(page, site):
    first = site.save("Never log a name.", project="clinic")["id"]
    page.goto(f"/dashboard/memory/{first}")
    page.locator("summary", has_text="Rule").click()
    page.get_by_label("Pinned").check()
    press(page, "Save the rule")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    site.save("Never log a name or an address.", project="clinic", supersedes=[first])
    page.goto("/dashboard/rules?project=clinic")
    told = site.post("/moments", moment="start", near={"project": "clinic"})["text"]
    expect(page.locator("#told pre")).to_contain_text(told.rpartition("recall_id")[0])
    expect(page.locator("#told pre")).to_contain_text("or an address")
    page.get_by_text("Change…").click()
    page.get_by_label("Pinned").uncheck()
    press(page, "Save the rule")
    expect(page.locator("#rules")).to_contain_text("no rules yet")
    page.goto("/dashboard/changes?project=clinic")
    expect(page.locator("article")).to_contain_text([re.compile("address.*Replaces: Never log.*Correction", re.DOTALL)])


def test_a_new_team_gets_its_tokens_and_connects(browser, server, tmp_path):
    server.start()
    with browser.new_context(locale="en-US") as context:
        page = context.new_page()
        page.goto(server.url)
        follow(page.locator("#first-steps"), "Connect an agent")
        page.get_by_label("Name").fill("lead")
        page.get_by_role("button", name="Create").dblclick()
        expect(page.locator(".account")).to_contain_text("lead")
        expect(page.locator("#tokens article")).to_have_count(1)
        page.get_by_label("Name").fill("sato")
        press(page, "Create")
        expect(page.get_by_role("status")).to_contain_text("sato")
        token = page.locator("#token").inner_text()
        lines = page.locator("#connect pre").first.inner_text().partition("\n")[2]
        sato = Person(tmp_path / "sato")
        del sato.env["TEAMRECALL_URL"]
        env = sato.env | {"PATH": f"{BIN}:{sato.env['PATH']}"}
        subprocess.run(["sh", "-ec", lines], env=env, cwd=sato.cwd, check=True)
        assert "/sato/" in sato.json("save", feed="Connected.")["path"]
        follow(page, "Team")
        expect(row(page, "#tokens", "sato")).to_contain_text("Last connected")

        with browser.new_context(locale="en-US") as theirs:
            sign_in(own := theirs.new_page(), server, token, "/dashboard/team")
            expect(own.locator("#tokens article")).to_contain_text(["Created by lead"])
        row(page, "#tokens", "sato").get_by_text("Revoke…").click()
        press(page, "Revoke for good")
        expect(page.get_by_role("status")).to_contain_text("Revoked")
        server.get("/whoami", token, 401)


def test_an_edit_reaches_a_clone_and_one_comes_back(browser, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(tmp_path, "clone", "remote.git", "memories")
    with Server(tmp_path, git="sync", git_seconds=0.2) as server, browser.new_context(locale="en-US") as context:
        token = server.run("token", "create", "lead")
        saved = server.start().save("Backups run at one.\n\nThey are kept a week.", token=token)
        page = context.new_page()
        sign_in(page, server, token, f"/dashboard/edit/{saved['id']}")
        page.get_by_label(TEXT).fill("Backups run at two.\n\nThey are kept a week.")
        press(page, "Save")
        eventually(lambda: "at two" in git(tmp_path / "remote.git", "log", "--all", "-p"))
        git(tmp_path, "clone", "remote.git", "clone")
        file = tmp_path / "clone" / saved["path"]
        assert git(file.parent, "log", "-1", "--format=%an", file.name).strip() == "lead"
        file.write_text(file.read_text().replace("a week", "a month"))
        git(file.parent, "commit", "-am", "Keep them longer")
        git(file.parent, "push")
        eventually(lambda: page.reload() and "a month" in page.locator(".prose").inner_text())
        follow(page, "Every version")
        expect(page.locator("aside p").first).to_contain_text("sample")


def test_tables_and_code_scroll_on_a_phone(page, site):
    wide = "|" + "A heading|" * 8 + "\n|" + "-|" * 8 + "\n\n```\n" + "long " * 40 + "\n```\n\n- [x] Done"
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/dashboard/memory/{site.save(wide, title='Wide')['id']}")
    for part in (".scroll", "pre code"):
        assert page.locator(f".prose {part}").evaluate("part => part.scrollWidth > part.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator(".prose input")).to_be_checked()


def test_back_returns_to_a_previewed_draft(page):
    page.goto("/dashboard/new")
    page.get_by_label("Text, in Markdown").fill("A draft.")
    press(page, "Preview")
    expect(page.get_by_role("status")).to_contain_text("preview")
    page.get_by_label("Text, in Markdown").fill("A longer draft.")
    follow(page, "Projects")
    go_back_from(page, "/projects")
    expect(page.get_by_label("Text, in Markdown")).to_have_value("A longer draft.")


@pytest.mark.parametrize("way", ["back", "reload", "second tab"])
def test_a_draft_keeps_its_base_whatever_the_browser_restores(page, site, way):
    memory_id = site.save("One.\n\nTwo.\n\nThree.", title="Counting", project="drafts", mode="create")["id"]
    draft = "Uno.\n\nTwo.\n\nThree."
    page.goto(f"/dashboard/edit/{memory_id}")
    page.get_by_label(TEXT).fill(draft)
    if way == "back":
        follow(page, "Projects")
    other = page.context.new_page()
    other.goto(f"/dashboard/edit/{memory_id}")
    other.get_by_label(TEXT).fill("One.\n\nTwo.\n\nTres.")
    press(other, "Save")
    expect(other.get_by_role("status")).to_have_text("Saved.")
    site.save("Four.", append_to=memory_id)
    if way == "back":
        go_back_from(page, "/projects")
        expect(page.get_by_label(TEXT)).to_have_value(draft)
    elif way == "reload":
        page.reload()
        page.get_by_label(TEXT).fill(draft)  # as Firefox would; Chromium drops it
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("together with what somebody else changed")
    assert re.findall(r"(?m)^\w+", site.get(f"/memories/{memory_id}")["body"]) == ["Uno", "Two", "Tres", "Four"]

"""What the forms do when people work at once, click twice, or read Japanese."""

import itertools
import random
import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamrecall.memory.three_way import merge_lines

BODY = "One.\n\nTwo.\n\nThree."
IN_JAPANESE = {"Accept-Language": "ja"}


def opened(plain, **fields):
    memory_id = plain.save(BODY, **fields)["id"]
    path = f"/dashboard/edit/{memory_id}"
    return memory_id, path, plain.form(path)


def test_edits_of_different_parts_are_merged_and_a_second_click_changes_nothing(plain):
    memory_id, path, form = opened(plain, title="Counting", tags=["a", "b"])
    plain.patch(memory_id, body=BODY.replace("One", "Uno"), tags=["a", "b", "c"], summary="Theirs.")
    plain.save("Four.", append_to=memory_id, owner="kato")
    summary = plain.get(f"/memories/{memory_id}")["summary"]
    typed = form | {"body": BODY.replace("Three", "Tres").replace("\n", "\r\n"), "tags": "b、d"}
    assert plain.http.post(path, data=typed).is_success
    memory = plain.get(f"/memories/{memory_id}")
    assert re.fullmatch(r"Uno.\n\nTwo.\n\nTres.\n\n## 2026-10-14 · kato.*\n\nFour.", memory["body"])
    assert (memory["tags"], memory["summary"]) == (["b", "c", "d"], summary)
    plain.wait(minutes=1)
    assert plain.http.post(path, data=typed).is_success
    assert plain.get(f"/memories/{memory_id}")["version"] == memory["version"]


@pytest.mark.parametrize(("choice", "kept"), [("mine", "Dos."), ("theirs", "Zwei."), ("both", "Zwei.\nDos.")])
def test_only_a_true_conflict_is_asked_about(plain, choice, kept):
    memory_id, path, form = opened(plain, title="Counting")
    plain.patch(memory_id, body="Eins.\n\nZwei.\n\nThree.")
    typed = form | {"body": "One.\n\nDos.\n\nTres."}
    asked = plain.http.post(path, data=typed)
    assert (asked.status_code, re.findall("<pre>(.*)</pre>", asked.text)) == (409, ["Zwei.", "Dos."])
    plain.http.post(path, data=typed | {re.search(r"choice-[\w-]+", asked.text)[0]: choice})
    assert plain.get(f"/memories/{memory_id}")["body"] == f"Eins.\n\n{kept}\n\nTres."


@given(st.lists(st.sampled_from(["same", "mine", "theirs"]), min_size=1, max_size=12))
def test_changes_to_different_lines_never_clash(owners):
    def text(*changed_by):
        return "\n".join(f"{number} {who in changed_by}" for number, who in enumerate(owners))

    assert "\n".join(merge_lines(text(), text("mine"), text("theirs"))) == text("mine", "theirs")


def test_a_late_append_before_another_section_survives_with_it_and_the_edit(plain):
    memory_id = plain.save(BODY)["id"]
    plain.wait(hours=2)
    plain.save("Five.", append_to=memory_id)
    form = plain.form(path := f"/dashboard/edit/{memory_id}")
    plain.save("Four.", append_to=memory_id, written_at=(plain.now - timedelta(hours=1)).isoformat())
    plain.call("POST", path, data=form | {"body": form["body"].replace("One", "Uno").replace("Five", "Cinco")})
    body = plain.get(f"/memories/{memory_id}")["body"]
    assert re.findall(r"(?m)^\w+", body) == ["Uno", "Two", "Three", "Four", "Cinco"]


def test_a_colleagues_merge_during_an_edit_is_no_clash(plain):
    older = plain.save("Zero.", owner="kato")["id"]
    plain.wait(days=1)
    memory_id, path, form = opened(plain, title="Counting")
    plain.post("/settle", memory_id=memory_id, other_id=older, verdict="repeats")
    plain.call("POST", path, data=form | {"body": BODY.replace("One", "Uno")})
    assert re.findall(r"(?m)^\w+", plain.get(f"/memories/{memory_id}")["body"]) == ["Zero", "Uno", "Two", "Three"]


def test_a_form_whose_base_was_erased_asks_about_every_difference(plain):
    memory_id = plain.save(BODY)["id"]
    address = str(plain.http.get(f"/dashboard/edit/{memory_id}", headers={"Accept": "text/html"}).url)
    plain.patch(memory_id, body=f"{BODY}\n\nFour.")
    plain.call("DELETE", f"/memories/{memory_id}/history")
    plain.call("POST", f"/dashboard/edit/{memory_id}", status=409, data=plain.form(address) | {"body": "Uno."})


def test_a_rules_form_keeps_what_a_colleague_added(plain):
    memory_id = plain.save("Use UTC.", applies_to=["a/**", "b/**"])["id"]
    form = plain.form(f"/dashboard/memory/{memory_id}")
    plain.patch(memory_id, applies_to=["a/**", "b/**", "c/**"], pinned=True)
    plain.call("POST", "/dashboard/rules", data=form | {"id": memory_id, "applies_to": "b/**\nd/**", "pinned": ""})
    memory = plain.get(f"/memories/{memory_id}")
    assert (memory["applies_to"], memory["pinned"]) == (["b/**", "c/**", "d/**"], True)


@pytest.mark.files_only
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_no_line_is_lost_unless_somebody_deleted_it(plain, seed):
    """Three people edit while agents append late, merge others in and restore. Each line is a word of its own."""
    chance, fresh = random.Random(seed), (f"line{number}x" for number in itertools.count())
    others = [plain.save(next(fresh), mode="create", owner="ito")["id"] for _ in range(2)]
    plain.wait(days=1)
    memory_id = plain.save("\n".join(itertools.islice(fresh, 4)), title="Lines", mode="create")["id"]
    path, forms = f"/dashboard/edit/{memory_id}", {}

    def lines_in(text):
        return set(re.findall(r"(?m)^line\d+x$", text))

    def stored():
        return plain.get(f"/memories/{memory_id}")

    for _ in range(24):
        plain.wait(hours=chance.choice([0, 1, 30]))
        before, who, action = lines_in(stored()["body"]), chance.choice("abc"), chance.random()
        added, deleted = {next(fresh)}, set()
        if action < 0.2:
            late = (plain.now - timedelta(hours=chance.choice([0, 2, 50]))).isoformat()
            plain.save(*added, append_to=memory_id, owner=chance.choice(["sato", "kato"]), written_at=late)
        elif action < 0.28 and others:
            added = lines_in(plain.get(f"/memories/{others[-1]}")["body"])
            plain.post("/settle", memory_id=memory_id, other_id=others.pop(), verdict="repeats")
        elif action < 0.34:
            version = chance.choice(plain.get(f"/memories/{memory_id}/history")["items"])["version"]
            added = lines_in(plain.get(f"/memories/{memory_id}", version=version)["body"])
            deleted = before - added
            restore = {"form_key": plain.form(path)["form_key"], "restore": version, "version": stored()["version"]}
            plain.call("POST", f"/dashboard/history/{memory_id}", data=restore)
        elif who not in forms:
            forms[who], added = plain.form(path), set()
        else:
            form = forms.pop(who)
            lines = form["body"].split("\n")
            at = chance.choice([at for at, line in enumerate(lines) if lines_in(line)])
            deleted = {lines[at]} if chance.random() < 0.5 else set()
            lines[at : at + len(deleted)] = added
            typed = form | {"body": "\n".join(lines)}
            asked = plain.http.post(path, data=typed)
            if asked.status_code == 409:
                plain.call("POST", path, data=typed | dict.fromkeys(re.findall(r"choice-[\w-]+", asked.text), "both"))
        assert lines_in(stored()["body"]) >= (before - deleted) | added


def test_the_editor_sees_a_stale_summary_and_links_survive_a_new_title(plain):
    memory_id, path, form = opened(plain, title="Counting", summary="We count to three.")
    linking = plain.save("See [[Counting]].", mode="create")["id"]
    page = plain.http.post(path, data=form | {"body": "One.\n\nTwo.", "title": "Numbers"}).text
    assert "The summary was not changed" in page
    assert "We count to three." in page
    assert plain.get(f"/memories/{linking}")["links"][0]["id"] == memory_id


def test_a_form_sent_twice_saves_once_and_a_stale_one_only_previews(plain):
    typed = plain.form("/dashboard/new") | {"body": "Once."}
    assert "This is a preview" in plain.http.post("/dashboard/new", data=typed | {"form_key": "old"}).text
    assert plain.get("/memories")["items"] == []
    assert len({str(plain.http.post("/dashboard/new", data=typed).url) for _ in range(2)}) == 1
    assert len(plain.get("/memories")["items"]) == 1


def test_a_verdict_shows_its_consequence_and_a_stale_page_is_refused(plain):
    one, other = (plain.save(f"The queue is {name}.", project=name)["id"] for name in ("sqs", "kafka"))
    path = f"/dashboard/compare?one={one}&other={other}"
    assert "The other is in kafka" in plain.get(path)
    assert "Merge into this" not in plain.get(path)
    form = plain.form(path)
    plain.patch(other, body="The queue is NATS.")
    assert plain.http.post("/dashboard/act", data=form | {"action": "superseded"}).status_code == 412


@pytest.mark.parametrize("headers", [{"Origin": "https://elsewhere.example"}, {"Sec-Fetch-Site": "cross-site"}, {}])
def test_another_site_cannot_create_the_first_token(plain, headers):
    form = plain.form("/dashboard/team") | {"owner": "them"} | ({} if headers else {"form_key": ""})
    assert plain.http.post("/dashboard/team", data=form, headers=headers).status_code == 403
    assert not plain.services.gate.is_closed()


def test_a_limited_administrator_creates_no_token(plain):
    token = plain.token("lead", "admin", projects=["shop"])
    form = plain.form("/dashboard/sign-in") | {"owner": "lead", "scopes": "admin"}
    plain.call("POST", "/dashboard/team", token, 403, data=form)


def test_a_japanese_browser_gets_problems_and_phases_in_japanese(plain):
    plain.note("broken", "Text.", created="someday", phase="design")
    plain.write("_notebooks/job/tasks.csv", "t1,A task")
    plain.write("_notebooks/far/notebook.ini", "state_branch = state")
    plain.settle()
    for path, said in [
        ("memory/none", "記憶はありません"),
        ("review", "を読み取れません"),
        ("browse", "設計"),
        ("notebooks", "実行の記録がありません"),
        ("notebooks", "サーバーからは分かりません"),
    ]:
        assert said in plain.http.get(f"/dashboard/{path}", headers=IN_JAPANESE).text


def test_an_owner_shares_a_private_memory_and_a_rule_needs_its_project(plain):
    token = plain.token("sato")
    path = f"/dashboard/edit/{plain.save(BODY, token=token, visibility='private')['id']}"
    plain.call("POST", path, token, data=plain.form(path, token) | {"visibility": "team"})
    assert len(plain.get("/memories", plain.token("kato"))["items"]) == 1
    rule = plain.form("/dashboard/new", token) | {"body": "Never log names.", "pinned": "on"}
    assert "Never log names." in plain.call("POST", "/dashboard/new", token, 422, data=rule)


def test_a_wrong_address_and_too_large_an_upload_get_pages(plain):
    headers = IN_JAPANESE | {"Accept": "text/html"}
    assert "このページはありません" in plain.call("GET", "/dashboard/nope", status=404, headers=headers)
    assert "分けて" in plain.call("POST", "/dashboard/upload", status=413, headers=headers, content=bytes(11_000_000))

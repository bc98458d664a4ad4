"""A page says what happened, in words that its reader can use."""

import re

import pytest

from teamrecall.dashboard.team import _for_pip
from tests.support import sample_set

pytestmark = pytest.mark.files_only

IN_JAPANESE = {"Accept-Language": "ja"}


def posted(team, page, token=None, status=None, headers=None, **fields):
    form = {"form_key": team.form("/dashboard/new", token)["form_key"]}
    return team.call("POST", f"/dashboard/{page}", token, status, headers, data=form | fields)


def test_one_unreadable_notebook_spoils_only_its_own_card(plain):
    plain.write("_notebooks/bad/notebook.ini", "run_every_hours = daily")
    plain.write("_notebooks/good/tasks.csv", "t1,A task")
    page = plain.get("/dashboard/notebooks")
    assert "give a number" in page and "0 of 1" in page


def test_a_question_that_gets_only_weak_hits_tops_the_gaps_until_one_is_used(team):
    team.add_samples()
    asked = [each["query"] for each in sample_set("queries") if each["query"].isascii() and "'" not in each["query"]]
    query = next(query for query in asked if any(hit["weak"] for hit in team.recall(query, origin="person")["hits"]))
    replies = [team.recall(query) for _ in range(6)]
    team.recall("sourdough recipe")
    assert re.search(r'(?s)class="times">(\d)×.*?<h2>(.*?)<', team.get("/dashboard/gaps")).groups() == ("6", query)
    team.post("/feedback", recall_id=replies[0]["recall_id"], memory_id=replies[0]["hits"][0]["id"], verdict="used")
    assert "5×" in team.get("/dashboard/gaps")


@pytest.mark.parametrize("way", ["save", "form"])
def test_a_gap_of_two_projects_closes_in_the_one_that_answers_it(team, way):
    query, body = "How many Redis shards do we run?", "We run six Redis shards."
    first, _ = (team.recall(query, project=project)["recall_id"] for project in ("blog", "shop"))
    team.wait(minutes=1)
    team.save(body, project="Shop") if way == "save" else posted(team, "new", body=body, project="Shop", gap=first)
    assert ["Redis" in team.get("/dashboard/gaps", project=project) for project in ("blog", "shop")] == [True, False]


def test_what_did_not_happen_is_not_claimed(plain):
    sato, lead = plain.token("sato"), plain.token("lead", "admin")
    one, other = (plain.save(f"The queue is {name}.", token=sato, mode="create") for name in ("SQS", "Kafka"))
    verdict = plain.post("/settle", sato, memory_id=one["id"], other_id=other["id"], verdict="both_hold")
    undo = {"action": "undone", "id": verdict["settlement_id"]}
    assert "Undone." in posted(plain, "act", sato, **undo)
    assert "Nothing is left to undo" in posted(plain, "act", sato, **undo)
    assert "closed already" in posted(plain, "gaps", sato, recalls="NOSUCHRECALL")
    assert "no such token" in posted(plain, "revoke", lead, 404, id="99")
    edit = f"/dashboard/edit/{one['id']}"
    assert "You changed nothing" in plain.call("POST", edit, sato, data=plain.form(edit, sato))

    first, history = plain.get(f"/memories/{one['id']}", sato)["version"], f"history/{one['id']}"
    plain.patch(one["id"], sato, project="other")
    assert "has the same text" in posted(plain, history, sato, restore=first)
    plain.patch(one["id"], sato, body="The queue is NATS.")
    assert "Its text is restored. Its place" in posted(plain, history, sato, restore=first)

    plain.patch(other["id"], sato, visibility="private")
    assert "Moved to the trash" not in posted(plain, f"delete/{other['id']}", lead, 404)
    assert all("Moved to the trash" in posted(plain, f"delete/{one['id']}", lead) for _ in range(2))


def test_the_trash_and_the_history_say_who_and_each_change_has_its_own_diff(plain):
    sato, lead = plain.token("sato"), plain.token("lead", "admin")
    saved = plain.save("Badgers dig.", token=sato)["id"]
    for tags in (["a"], ["b"], ["a"]):
        plain.wait(minutes=1)
        plain.patch(saved, sato, tags=tags)
    links = re.findall(r'href="(/dashboard/history/\S*)"', plain.get(f"/dashboard/history/{saved}", sato))
    removed = [re.findall("<del>-Tags: (.*?)</del>", plain.get(link.replace("&amp;", "&"), sato)) for link in links]
    assert removed[:2] == [["b"], ["a"]] and removed[2] != ["b"]
    plain.call("DELETE", f"/memories/{saved}", lead)
    assert "deleted by lead" in plain.get("/dashboard/trash", sato)
    posted(plain, "trash", sato, id=saved)
    assert re.search("(?s)restored by sato.*deleted by lead", plain.get(f"/dashboard/history/{saved}", sato))


def test_lists_mark_what_is_superseded_and_keep_names_as_typed(plain):
    old = plain.save("The queue is SQS.", project="Infra-Ops", owner="Sato")["id"]
    assert "1 memory<" in plain.get("/dashboard/projects")
    plain.get(f"/memories/{old}", recall_id=plain.recall("queue", caller="Kato")["recall_id"], caller="Kato")
    plain.save("It is Kafka.", project="Infra-Ops", owner="Kato", supersedes=[old])
    plain.recall("sourdough", project="Infra-Ops")
    assert re.findall(r'>([^<]*)</a> <span class="tag bad">superseded', plain.get("/dashboard/browse")) == [
        "The queue is SQS"
    ]
    assert "Sato → Kato" in plain.get("/dashboard")
    for page in ("", "/figures", "/gaps", "/inbox", "/export.csv"):
        assert "Infra-Ops" in (text := plain.get(f"/dashboard{page}")) and ">infra-ops" not in text


def test_a_new_server_shows_the_next_step_until_an_agent_has_connected(plain):
    plain.save("Badgers dig.")
    plain.get("/dashboard/search", q="badgers")
    assert "No agent has asked" in plain.get("/dashboard")
    plain.post("/moments", moment="start")
    page = plain.get("/dashboard")
    assert "Is it worth having?" in page and "No agent has asked" not in page and "<table" not in page


def test_a_new_memory_can_be_shared_and_a_rule_for_files(plain):
    sato, fields = plain.token("sato"), {"body": "Use integers.", "project": "shop", "shared": "on"}
    for page, more in [("new", fields), ("rules", {"id": "x"})]:
        refused = posted(plain, page, sato, 422, IN_JAPANESE, applies_to="src/{a", **more)
        assert "波かっこが閉じていません" in refused and ">src/{a</textarea>" in refused
    posted(plain, "new", sato, applies_to="src/**\nlib/*.py", **fields)
    [memory] = plain.get("/memories", sato)["items"]
    assert (memory["owner"], plain.get(f"/memories/{memory['id']}", sato)["applies_to"]) == (
        "shared",
        ["src/**", "lib/*.py"],
    )
    for path, is_told in [("./lib/money.py", True), ("docs/a.md", False)]:
        page = plain.get(f"/dashboard/rules?project=shop&path={path}", sato)
        assert ("Use integers." in re.search(r'(?s)id="for-file".*?</div>', page)[0]) == is_told


def test_a_refusal_keeps_the_form_and_is_in_the_readers_language(plain):
    files = [("files", (f"{number}.md", b"Text.")) for number in range(101)]
    page = plain.call(
        "POST", "/dashboard/upload", None, 422, IN_JAPANESE, data=plain.form("/dashboard/upload"), files=files
    )
    assert "ファイル: 一度に 100 件まで" in page and 'type="file"' in page
    job = plain.token("ci", "create")
    page = plain.call("POST", "/dashboard/sign-in", status=403, data=plain.form("/dashboard/sign-in") | {"token": job})
    assert "may only add memories" in page and 'name="token"' in page
    assert plain.get("/memories", job, 403)["error"]["reason"] == "token_lacks_scope"


def test_the_connect_lines_work_or_say_what_to_set(plain):
    assert "works only on this machine" in plain.get("/dashboard/team")
    for source, url in {
        "git@host:acme/x.git": "ssh://git@host/acme/x.git",
        "git+https://host/x.git": "https://host/x.git",
        "ssh://git@host:2222/x.git": "ssh://git@host:2222/x.git",
        "/srv/x": "file:///srv/x",
    }.items():
        assert _for_pip(source) == f"git+{url}#subdirectory=client"


def test_a_disagreement_shows_on_both_pages_and_in_the_readers_language_until_it_is_settled(plain):
    three, five = (plain.save(f"The mailer retries {n} times.", owner=f"owner{n}")["id"] for n in (3, 5))
    plain.services.events.flush()
    assert all("nobody has settled" in plain.get(f"/dashboard/memory/{each}") for each in (three, five))
    assert "Disagrees with" in plain.get("/dashboard/search", q="mailer retries")
    in_japanese = plain.call("GET", "/dashboard/search?q=mailer+retries", headers={"Accept-Language": "ja"})
    assert "Disagrees with" not in in_japanese
    plain.post("/settle", memory_id=five, other_id=three, verdict="both_hold")
    assert "nobody has settled" not in plain.get(f"/dashboard/memory/{three}")


def test_a_search_for_an_id_does_not_deny_the_memory(plain):
    page = plain.get("/dashboard/search", q=plain.save("The VPN needs a hardware key.")["id"])
    assert "The VPN needs a hardware key" in page and "Nothing answers this" not in page


def test_a_memorys_page_names_the_line_that_cannot_be_read(plain):
    plain.write("shop/a.md", "---\nid: broken\ntitle: [oops\n---\nText.")
    plain.settle()
    assert "of its file cannot be read" in plain.get("/dashboard/memory/broken")


def test_a_broken_file_is_one_item_in_the_inbox_and_its_upload_says_so(plain):
    broken = "---\ntags: [a,\n  b\nkey: 1\nkey: 2\n---\nText."
    plain.write("shop/a.md", broken)
    plain.settle()
    inbox = plain.get("/dashboard/inbox")
    assert "1 item waits" in inbox and "Line 2 of" in inbox and "Line 5 of" in inbox
    form = {"form_key": plain.form("/dashboard/new")["form_key"]}
    uploaded = plain.call("POST", "/dashboard/upload", data=form, files={"files": ("b.md", broken)})
    assert "line 2: not valid YAML" in uploaded and "line 5: `key` is given twice" in uploaded


@pytest.mark.parametrize(("name", "shown"), [("kato", "kato"), ("", "somebody not signed in")])
def test_without_sign_in_a_change_is_not_credited_to_the_owner(plain, name, shown):
    three, five = (plain.save(f"The mailer retries {n} times.", owner=f"owner{n}")["id"] for n in (3, 5))
    assert (
        '<input type="hidden" name="owner" value="kato">' in plain.get("/dashboard/inbox", owner=name, whose="all")
    ) == bool(name)
    plain.wait(minutes=1)
    posted(plain, "act", action="merged", id=five, other=three, owner=name)
    assert [each["author"] for each in plain.get(f"/memories/{five}/history")["items"]] == [name, "owner5"]
    assert shown in plain.get(f"/dashboard/history/{five}")


def test_a_projects_home_marks_what_is_disputed_or_reported(plain):
    three, five = (
        plain.save(f"The mailer retries {n} times.", owner=f"owner{n}", project="shop", type="decision")["id"]
        for n in (3, 5)
    )
    plain.post("/feedback", memory_id=plain.save("The VPN needs a key.", project="shop")["id"], verdict="outdated")
    home = plain.get("/dashboard/project", name="shop")
    assert (home.count("In disagreement"), home.count("Reported as outdated")) == (2, 1)
    plain.post("/settle", memory_id=five, other_id=three, verdict="both_hold")
    assert "In disagreement" not in plain.get("/dashboard/project", name="shop")


@pytest.mark.parametrize("page", ["search?q=mailer+retries", "project?name=shop", "browse", "changes"])
def test_a_correction_is_labelled_in_the_readers_language(plain, page):
    old, new = (plain.save(f"The mailer retries {n} times.", project="shop", mode="create")["id"] for n in (3, 5))
    plain.post("/settle", memory_id=new, other_id=old, verdict="corrects", statement="The mailer retries 3 times.")
    shown = plain.call("GET", f"/dashboard/{page}", headers=IN_JAPANESE)
    assert "訂正" in shown and "orrected by" not in shown and "Correction (" not in shown
    assert "~~" not in shown and "訂正済み]" not in shown and re.search("<(del|s)>The ", shown)


def test_a_long_title_is_shortened_in_lists_and_whole_on_its_page(plain):
    title = "[RFC] ~~Why~~ the mailer retries " * 40 + "at last"
    saved = plain.save("The mailer retries.", title=title)["id"]
    listed = plain.get("/dashboard/browse")
    assert "[RFC] ~~Why~~ the mailer" in listed and "at last" not in listed
    assert title in plain.get(f"/dashboard/memory/{saved}")

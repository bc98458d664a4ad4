"""The links in the store, on both kinds of store."""

import base64
import shutil

import pytest

from tests.support import Team

STEP = {"project": "shop", "name": "shop", "commit": "a" * 40}
BEGINNING = {"branch": "main", "committed_at": "2026-10-01T09:00:00Z", "has_history": True}
ADR = "docs/adr/0007-units.md"


def sync(team):
    team.post("/sources/begin", **STEP, **BEGINNING, versions={ADR: "abcdef"})
    content = base64.b64encode(b"---\ntype: decision\n---\nAmounts are integers of cents.").decode()
    [item] = team.post("/sources/files", **STEP, files=[{"source": ADR, "content": content}])["items"]
    link = {"commit": "a" * 12, "subject": "Round totals", "weight": 1, "files": ["billing/totals.py"], "cited": [ADR]}
    history = {"commits": [link], "activity": {"billing/": 1, "billing/totals.py": 1}}
    team.post("/sources/finish", **STEP, versions={ADR: "abcdef"}, history=history)
    return item["id"]


def named_at(team, path, token=None):
    reply = team.post("/moments", token, moment="file", near={"project": "shop"}, paths=[path], task={})
    return [each["id"] for each in reply["hits"] + reply["offers"]]


def test_a_successor_inherits_the_links(plain):
    old = sync(plain)
    assert (named_at(plain, "billing/totals.py"), named_at(plain, "web/page.js")) == ([old], [])
    new = plain.save("Amounts are decimals now.", project="shop", type="decision", supersedes=[old])["id"]
    assert named_at(plain, "billing/totals.py") == [new]


def test_the_links_need_nothing_but_the_store(tmp_path):
    with Team(tmp_path) as team:
        decision = sync(team)
    shutil.rmtree(tmp_path / "data")
    with Team(tmp_path) as team:
        assert named_at(team, "billing/totals.py") == [decision]


def test_paths_prefer_the_note_that_history_ties_to_them(plain):
    decision = sync(plain)
    other = plain.save("Amounts are integers of cents, too.", project="shop", type="decision", mode="create")["id"]
    plain.settle()
    assert plain.ids("amounts integers cents too")[0] == other
    assert plain.ids("amounts integers cents", paths=["billing/totals.py"])[0] == decision


def test_an_overtaken_sync_changes_nothing(plain):
    sync(plain)
    plain.post("/sources/begin", **STEP | {"commit": "b" * 40}, **BEGINNING, after="a" * 40, versions={ADR: "abcdef"})
    plain.post("/sources/files", status=409, **STEP, files=[])
    plain.post("/sources/begin", status=409, **STEP | {"commit": "c" * 40}, **BEGINNING, after="a" * 40, versions={})


def test_another_projects_token_learns_nothing_of_a_source(plain):
    sync(plain)
    token = plain.token("kato", projects=["web"])
    assert plain.get("/sources", token)["items"] == []
    assert "billing" not in str(plain.get("/moments/files", token, project="shop"))
    plain.post("/sources/begin", token, status=403, **STEP, **BEGINNING, versions={})


def test_a_use_links_a_memory_to_the_open_files_until_it_is_taken_back(plain):
    memory_id = plain.save("Amounts are integers of cents.", project="shop", type="decision")["id"]
    use = {"memory_id": memory_id, "caller": "kato"}
    assert named_at(plain, "billing/totals.py") == []
    plain.post("/feedback", **use, verdict="used", paths=["billing/totals.py"])
    assert named_at(plain, "billing/totals.py") == [memory_id]
    plain.post("/feedback", **use, verdict="irrelevant")
    assert named_at(plain, "billing/totals.py") == []


@pytest.mark.files_only
def test_uses_are_bounded_and_never_come_from_private_text(plain):
    private = plain.save("My raise is due.", project="shop", owner="kato", visibility="private")["id"]
    plain.post("/feedback", memory_id=private, caller="kato", verdict="used", paths=["hr/raise.py"])
    shared = plain.save("Amounts are integers of cents.", project="shop")["id"]
    recall = plain.recall("amounts in cents for the surprise", caller="kato")["recall_id"]
    for number in range(10):
        plain.post(
            "/feedback", recall_id=recall, memory_id=shared, caller="kato", verdict="used", paths=[f"{number}.py"]
        )
    stored = (plain.store / "_sources/shop/used.json").read_text()
    assert (stored.count(".py"), "raise" in stored, "surprise" in stored) == (3, False, False)

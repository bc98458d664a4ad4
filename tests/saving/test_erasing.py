"""A word goes through every feature. Once it is erased or private, no table, file or reply gives it away."""

import zlib

import pytest
from sqlalchemy import select

from teamrecall.state import tables
from teamrecall.upkeep.repair import repair
from tests.support import Team

WORD = "zq7vexulin9k"
SECRET, CLEAN = f"The pager password={WORD} lasts 30 days.", "The pager key lasts 30 days."
# A table in none of these fails the test. If it can hold people's words, make `through_every_feature` fill it.
FILLED = {"recalls", "flags", "disagreements", "questions", "receipts", "versions"}
FILLED_ON_POSTGRESQL = {"documents", "trash", "vectors"}
WITHOUT_WORDS = {"meta", "tokens", "aliases", "deliveries", "uses", "saves", "dismissals", "counter"}
WITHOUT_WORDS |= {"ledger", "days", "weeks"}
ABOUT_ACCESS = {
    "people",
    "accounts",
    "addresses",
    "group_rights",
    "sign_ins",
    "access_tokens",
    "waiting_logins",
    "oauth_clients",
}
WITH_DIGESTS = {"drafts"}
BOUND_FOR_GIT = {"uncommitted"}
PAGES = ["", "/review", "/gaps", "/browse", "/changes", "/trash", "/search?q=pager", "/rules?project=shop"]
PAGES += ["/inbox", "/figures", "/projects", "/project?name=shop", "/questions"]
ROUTES = ["/memories", "/changes", "/export", "/stats", "/brief?project=shop", "/recall?q=pager+lasts"]


def rows_of(team):
    team.services.events.flush()
    with team.services.state.read() as connection:
        return {name: connection.execute(select(table)).all() for name, table in tables.metadata.tables.items()}


def tables_with(team, word):
    def texts(name, row):
        return [zlib.decompress(each) if name == "versions" and isinstance(each, bytes) else each for each in row]

    return {name for name, rows in rows_of(team).items() if any(word in str(texts(name, row)).lower() for row in rows)}


def files_with(folder, word):
    files = list(folder.rglob("*"))
    return [each for each in files if word in each.name or (each.is_file() and word.encode() in each.read_bytes())]


def replies_with(team, word, ids, token=None):
    pages = [f"/{page}/{each}" for page in ("memory", "history", "edit") for each in ids]
    addresses = [f"/dashboard{page}" for page in PAGES + pages] + ROUTES + [f"/memories/{each}" for each in ids]
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return [each for each in addresses if word in team.http.get(each, headers=headers).text.lower()]


def through_every_feature(team, text, **who):
    """Gives its id, two other ids, and a colleague's save that can be repeated."""
    place = {"project": "shop", "mode": "create"}
    keys = {"title": f"Pager {WORD}", "tags": [WORD], "questions": [f"Who has {WORD}?"], "idempotency_key": "first"}
    memory_id = team.save(CLEAN, owner="sato", **place | keys, **who)["id"]
    [file] = team.store.rglob("pager*.md")
    file.write_text(file.read_text().replace(CLEAN, text))  # as a secret gets in
    team.settle()
    team.wait(hours=1)
    repeatable = {"body": "The pager password lasts 60 days.", "idempotency_key": "second"} | place | who
    repeatable |= {} if who else {"owner": "kato"}
    saved = team.post("/save", **repeatable)
    assert WORD in str(saved["related"])
    reply = team.recall(f"pager {WORD}", **who)
    team.post("/feedback", recall_id=reply["recall_id"], memory_id=memory_id, verdict="used", **who)
    team.post("/feedback", memory_id=memory_id, verdict="outdated", reason=f"{WORD} leaked", **who)
    form = team.form("/dashboard/new", **who) | {"q": f"what is {WORD}", "id": memory_id}
    team.call("POST", "/dashboard/questions", data=form, **who)
    host = team.save("The pager is on the desk.", **place, **who)["id"]
    for first, verdict, more in [(host, "repeats", {}), (saved["id"], "corrects", {"statement": "lasts 30 days"})]:
        settled = team.post("/settle", memory_id=first, other_id=memory_id, verdict=verdict, **more, **who)
        team.call("DELETE", f"/settle/{settled['settlement_id']}", **who)
    team.get("/dashboard/review", **who)
    return [memory_id, host, saved["id"]], repeatable


def by_versions(team, memory_id):
    team.patch(memory_id, body=CLEAN, title="Pager")
    team.call("DELETE", f"/memories/{memory_id}/history")


def by_the_trash(team, memory_id):
    team.call("DELETE", f"/memories/{memory_id}")
    team.call("POST", "/dashboard/trash", data=team.form("/dashboard/trash") | {"id": memory_id, "action": "erased"})


def by_the_doctor(team, _):
    assert list(repair(team.services.eraser, team.services.store))


def test_every_table_is_accounted_for():
    assert (
        set(tables.metadata.tables)
        == FILLED | FILLED_ON_POSTGRESQL | WITHOUT_WORDS | ABOUT_ACCESS | WITH_DIGESTS | BOUND_FOR_GIT
    )


@pytest.mark.parametrize("erase", [by_versions, by_the_trash, by_the_doctor])
def test_what_is_erased_is_gone(team, tmp_path, erase):
    ids, repeatable = through_every_feature(team, SECRET)
    team.recall(f"{WORD} rotation for the moon", project="none")  # a gap
    assert tables_with(team, WORD) - FILLED_ON_POSTGRESQL == FILLED
    erase(team, ids[0])
    assert (tables_with(team, WORD), files_with(tmp_path, WORD), replies_with(team, WORD, ids)) == (set(), [], [])
    assert WORD not in str(team.post("/save", **repeatable))


def test_other_replicas_forget_it_too(tmp_path, cluster):
    url = cluster.new_database(with_tables=True)
    with Team(tmp_path / "one", database_url=url) as one, Team(tmp_path / "two", database_url=url) as two:
        memory_id = one.save(f"{WORD} opens the door.")["id"]
        assert two.ids("door") == [memory_id]
        by_the_trash(one, memory_id)
        assert (two.ids("door"), files_with(tmp_path, WORD)) == ([], [])


def test_a_japanese_word_is_erased_and_other_queries_stay(plain, tmp_path):
    memory_id = plain.save("合言葉は麒麟です。")["id"]
    plain.recall("麒麟について")
    plain.recall("経費の締め日: which project is the owner?")
    by_the_trash(plain, memory_id)
    assert (tables_with(plain, "麒麟"), files_with(tmp_path, "麒麟")) == (set(), [])
    assert tables_with(plain, "経費") == {"recalls"}


def test_a_memory_that_becomes_private_shows_to_nobody_else(team):
    sato, kato = team.token("sato"), team.token("kato", "admin")
    ids, _ = through_every_feature(team, f"The pager password {WORD} lasts 30 days.", token=sato)
    assert team.get("/stats", kato)["own_questions"]["of"] == 1
    team.patch(ids[0], sato, visibility="private")
    assert replies_with(team, WORD, ids, kato) == []
    assert [team.get("/stats", each)["own_questions"]["of"] for each in (kato, sato)] == [0, 1]


@pytest.mark.parametrize("at_once", [True, False])
def test_a_private_memory_that_is_reworded_and_shared_shows_nothing_private(plain, at_once):
    sato, kato = plain.token("sato"), plain.token("kato", "admin")
    changes = []
    plain.services.writer.on_change = changes.append
    private = {"token": sato, "visibility": "private", "project": "shop"}
    memory_id = plain.save(f"{WORD} keeps losing the pager.", questions=[f"Why {WORD}?"], **private)["id"]
    form = plain.form("/dashboard/new", sato) | {"q": f"what is {WORD}", "id": memory_id}
    plain.call("POST", "/dashboard/questions", sato, data=form)
    reworded = {"body": f"The pager lasts longer on a lanyard. <private>Ask {WORD}.</private>"}
    if not at_once:
        plain.patch(memory_id, sato, body="The pager lasts longer on a lanyard.")
    plain.patch(memory_id, sato, visibility="team", **(reworded if at_once else {}))
    assert "lanyard" in plain.get(f"/memories/{memory_id}", kato)["path"]
    assert replies_with(plain, WORD, [memory_id], kato) == []
    assert WORD not in str([each for each in changes if not each.path.startswith("_private")])


@pytest.mark.parametrize("password", ["postgres", "shop-api"])
def test_the_doctor_keeps_a_word_or_a_projects_name_that_is_also_a_password(plain, password):
    prose = "shop-api keeps its orders in Postgres."
    plain.note("db", f"{prose}\n\nDB_PASSWORD={password}", "shop-api", project="shop-api")
    plain.settle()
    by_the_doctor(plain, "db")
    memory = plain.get("/memories/db")
    assert (memory["project"], memory["body"]) == ("shop-api", f"{prose}\n\nDB_PASSWORD=[REDACTED password]")

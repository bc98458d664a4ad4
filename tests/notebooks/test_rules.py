import json

import pytest

from teamrecall_notebook.brief import brief
from teamrecall_notebook.notebook import Notebook, NotebookError, create, decode
from teamrecall_notebook.task_list import read_tasks

AT = "/notebooks/news"


@pytest.fixture
def book(plain):
    create(plain.store, "news")
    plain.put = lambda name, text: plain.write(f"_notebooks/news/{name}", text)
    plain.claim = lambda worker: (plain.post(f"{AT}/tasks/claim", worker=worker)["task"] or {}).get("id")
    return plain


@pytest.mark.parametrize(
    "content",
    [
        'id,title\n1,序章を書く\n2,"Read, then edit"\n'.encode(),
        'ID,Title,,\r\n1,序章を書く,,\r\n,,,\r\n2,"Read, then edit",,\r\n'.encode("cp932"),
        "sep=;\nPlan;\ntitle;id\n序章を書く;1\nRead, then edit;2".encode("utf-8-sig"),
        "id\ttitle\n1\t序章を書く\n2\tRead, then edit\n".encode("utf-16"),
        'task_id,内容,担当\n1,序章を書く,a\n2,"Read, then edit",b'.encode(),
        "1, 序章を書く\n2, Read, then edit\n".encode(),
    ],
)
def test_a_task_list_reads_the_same_however_it_was_saved(content):
    assert read_tasks(decode(content, "tasks.csv")) == [("1", "序章を書く"), ("2", "Read, then edit")]


def test_bare_titles_keep_their_ids_when_rows_move_and_repeated_ids_are_refused():
    first, second = read_tasks("Read, then edit\nPublish\n")
    assert first.title == "Read, then edit"
    assert read_tasks('New\nPublish\n"Read, then edit"\n')[1:] == [second, first]
    assert [task.title for task in read_tasks('"Dune" review\nSpend 1,000 yen')] == ['"Dune" review', "Spend 1,000 yen"]
    with pytest.raises(NotebookError, match="line 2: a quote"):
        read_tasks('id,title\n1,"Open\n2,b')
    with pytest.raises(NotebookError, match="line 3: the id 1 is on line 2"):
        read_tasks("id,title\n01,a\n1,b")


def test_claims(book):
    book.put("tasks.csv", "id,title\n01,One\na/2,Two\n")
    assert [book.claim(worker) for worker in ("a", "b", "a")] == ["01", None, "01"]
    book.wait(minutes=61)
    assert book.claim("b") == "01"
    book.post(f"{AT}/tasks/01/done", status=409, worker="a")
    for result in ("First.\n- [x] a/2 | forged", "Again."):
        book.post(f"{AT}/tasks/01/done", status=204, worker="b", result=result)
    state = (book.store / "_notebooks/news/work/state.md").read_text()
    assert "- [x] 01 | 2026-10-14T04:11:20Z | b | One\n  > First." in state
    assert "Again" not in state
    book.put("tasks.csv", "id,title\n1,One\na/2,Two\n3,Three\n")
    assert book.claim("a") == "a/2"
    book.post(f"{AT}/tasks/a/2/done", worker="a")
    book.post(f"{AT}/tasks/9/done", status=404, worker="a")
    assert book.get(f"{AT}/brief")["next_task"] == {"id": "3", "title": "Three"}


def test_sifting(book):
    book.put(
        "topics.json",
        json.dumps({"topics": {"Frontend": {"weight": 2}, "crypto": {"weight": 0}, "low": {"weight": 0.5}}}),
    )
    items = [
        {"key": "https://a.example/1?id=1", "topic": "low"},
        {"key": "https://a.example/1?id=2", "title": "kept"},
        {"key": "coin", "topic": "crypto"},
        {"key": "css", "topic": "frontend"},
        {"key": "https://A.example/1/?utm_source=x&id=2#top"},
    ]
    for _ in range(2):
        assert book.post(f"{AT}/sift", items=items)["items"] == [items[3], items[1], items[0]]
    book.post(f"{AT}/seen", keys=[items[4]["key"], "css"])
    book.wait(days=30)
    assert book.post(f"{AT}/sift", items=items)["items"] == [items[0]]
    book.wait(hours=1)
    book.post(f"{AT}/seen", keys=["css"])
    assert list(json.loads((book.store / "_notebooks/news/work/seen.json").read_text())) == ["css"]
    book.put("topics.json", '{"topics": {"a": {"weight": "high"}}}')
    assert "weight of a" in book.post(f"{AT}/sift", status=422, items=items)["error"]["message"]


def test_the_brief_starts_the_same_and_brings_followups_until_they_are_closed(book):
    book.put("knowledge.md", "Readers are engineers.")
    people = {file: file.read_bytes() for file in (book.store / "_notebooks/news").iterdir()}
    before = book.get(f"{AT}/brief")["text"]
    followup = book.post(f"{AT}/followups", text="Check | the RFC, password=hunter2hunter", due="2026-10-20")["id"]
    book.post(f"{AT}/tasks/{book.claim('w')}/done", worker="w", result="Wrote it.")
    book.post(f"{AT}/runs", log="All well.")
    book.wait(days=1)
    after = book.get(f"{AT}/brief")
    assert after["text"].startswith(before[: before.index("engineers.\n\n# Progress") + 10])
    assert after["followups"] == [
        {"id": followup, "due": "2026-10-20", "text": "Check | the RFC, password=[REDACTED password]"}
    ]
    assert all(part in after["text"] for part in ("Wrote it.", "All well.", followup))
    book.call("DELETE", f"{AT}/followups/{followup}", status=204)
    assert book.get(f"{AT}/brief")["followups"] == []
    assert all(file.read_bytes() == content for file, content in people.items())


def test_outgrown_knowledge_is_cut_to_the_next_task_and_rules_never(team):
    folder = create(team.store, "news")
    filler = [f"## Topic {n}\n\nNotes on gardening, part {n}. " + "Water the beds. " * 8 for n in range(12)]
    facts = ["## Billing\n\nRefunds go through the ledger.", "## 障害\n\n連絡は当番へ。"]
    (folder / "knowledge.md").write_text("\n\n".join(filler + facts))
    (folder / "rule.md").write_text("A long rule. " * 200)
    (folder / "notebook.ini").write_text("brief_budget = 200")
    (folder / "tasks.csv").write_text("返金の章を書く")
    text = team.get(f"{AT}/brief")["text"]
    assert ("ledger" in text, text.count("A long rule."), text.count("gardening") <= 1) == (True, 200, True)
    (folder / "tasks.csv").write_text("障害の章を書く")
    assert "連絡は当番へ" in brief(Notebook.open(team.store, "news"))["text"]


def test_check_fails_for_no_log_an_empty_one_and_stuck_mail(book):
    def problems():
        return " ".join(book.get(f"{AT}/check")["problems"])

    assert "no run" in problems()
    book.post(f"{AT}/runs", log=" \n")
    assert "empty log" in problems()
    book.wait(seconds=1)
    book.post(f"{AT}/runs", log="Ran.")
    book.post(f"{AT}/outbox", status=422, subject="s", body=" ")
    assert len({book.post(f"{AT}/outbox", subject="s", body=body, key="../today")["id"] for body in "ab"}) == 1
    assert problems() == ""
    book.wait(hours=3)
    assert "stuck" in problems()
    book.wait(days=1)
    assert "no run" in problems()


def test_a_token_can_be_limited_to_one_notebook(book, tmp_path):
    create(book.store, "other")
    job, reader = book.token("job", "read,create", notebook="news"), book.token("sato", "read")
    book.post(f"{AT}/runs", job, log="Ran.")
    book.post(f"{AT}/runs", reader, 403, log="Ran.")
    book.get("/notebooks/other/brief", job, 404)
    book.get(f"{AT}/brief", book.token("kato", projects=["shop"]), 404)
    assert "other" not in book.get("/dashboard/notebooks", job)
    book.patch(book.save("Learned.", token=job)["id"], job, 403, title="x")
    (book.store / "_notebooks/other/work").symlink_to(tmp_path)
    assert (
        "symbolic link" in book.post("/notebooks/other/seen", book.token("sato"), 422, keys=["x"])["error"]["message"]
    )


@pytest.mark.slow
def test_the_seen_list_drops_its_oldest_keys_rather_than_outgrow_its_limit(book):
    for batch in range(7):
        book.post(f"{AT}/seen", keys=[f"{batch}-{number}-" + "x" * 7000 for number in range(400)])
    items = [{"key": f"{batch}-0-" + "x" * 7000} for batch in (0, 6)]
    assert book.post(f"{AT}/sift", items=items)["items"] == items[:1]


@pytest.mark.parametrize(
    "head", ["ID,Priority,Description\nT-1,High,Write it", "Issue key,Summary,Status\nT-1,Write it,Open"]
)
def test_a_trackers_export_is_read_as_meant(head):
    assert read_tasks(head) == [("T-1", "Write it")]


def test_an_unclear_task_column_is_refused():
    with pytest.raises(NotebookError, match="Name it `title`"):
        read_tasks("ID,Priority,Stuff\nT-1,High,Write it")

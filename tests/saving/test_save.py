import os

import pytest


def test_a_memory_is_filed_by_its_axes_and_described(team):
    axes = {"project": "shop", "role": "backend", "owner": "sato"}
    saved = team.save(
        "決済APIは冪等キー付きで最大3回までリトライする。429 は待つ。", work_unit="PAY-128", phase="設計", **axes
    )
    assert (
        saved["path"] == "shop/backend/sato/03-issue/PAY-128/design/決済apiは冪等キー付きで最大3回までリトライする.md"
    )
    memory = team.get(f"/memories/{saved['id']}")
    assert memory["summary"] == memory["title"] + "。" == "決済APIは冪等キー付きで最大3回までリトライする。"
    assert {"決済", "リトライ"} <= set(memory["tags"])
    assert "meaning" in team.recall("支払いの再試行は何回？")["hits"][0]["found_by"]
    assert team.save("a", phase="review", **axes)["path"] == "shop/backend/sato/02-topic/review/a.md"
    assert team.save("b", project="SHOP", work_unit="X")["path"] == "shop/general/shared/03-issue/X/b.md"
    assert team.save("c", visibility="private", **axes)["path"] == "_private/shop/backend/sato/01-inbox/c.md"


@pytest.mark.parametrize(
    "again",
    [
        {"body": "決済APIは3回まで"},
        {"body": " 決済 ＡＰＩ は３回まで\r\n"},
        {"body": "決済APIは3回まで", "title": "別"},
    ],
)
def test_the_same_text_again_is_a_duplicate(plain, again):
    saved = plain.save("決済APIは3回まで")
    before = plain.text_of(saved)
    repeat = plain.post("/save", **again)
    assert (repeat["action"], repeat["id"], plain.text_of(saved)) == ("duplicate", saved["id"], before)


def test_spacing_that_changes_meaning_is_no_duplicate(plain):
    bodies = [
        "rm -rf / tmp",
        "rm -rf /tmp",
        "10⁶ rows",
        "106 rows",
        "```a\nx\n```",
        "```b\nx\n```",
        "```\na:\n  b: 1\n```",
        "```\na:\nb: 1\n```",
    ]
    assert "duplicate" not in [plain.save(body)["action"] for body in bodies]


@pytest.mark.parametrize("kind", ["team", "plain"])
def test_a_value_that_changes_back_keeps_its_history_and_its_description_true(request, kind, storage):
    team = request.getfixturevalue(kind)
    saves = [team.save(f"Timeout is {seconds} s", owner="sato") for seconds in (30, 60)]
    memory = team.get(f"/memories/{saves[0]['id']}")
    assert (memory["title"], memory["summary"]) == ("Timeout is 60 s", "Timeout is 60 s")
    saves.append(team.save("Timeout is 30 s", owner="sato"))
    assert [saved["action"] for saved in saves] == ["created", "appended", "appended"]
    assert team.text_of(saves[0]).endswith(
        "Timeout is 30 s\n\n## 2026-10-14 · sato\n\nTimeout is 60 s\n\n## 2026-10-14 · sato\n\nTimeout is 30 s\n"
    )


@pytest.mark.parametrize(
    ("first", "second", "action"),
    [
        ("決済APIは3回までリトライする", "決済APIの再試行は最大3回", "appended"),
        ("リトライ回数は3回にする", "リトライ回数は5回にする", "appended"),
        ("Deploys happen on Tuesday.", "Deploys happen on Thursday.", "appended"),
        ("The staging database is reset every Monday.", "Every Monday we wipe the staging DB.", "appended"),
        ("決済APIは3回までリトライする", "ログイン画面の配色を変更した", "created"),
        ("無料プランのアップロード上限は10MB。", "有料プランのアップロード上限は500MB。", "created"),
        ("The staging database listens on port 5433.", "The production database listens on port 5432.", "created"),
        ("DBのポートはステージングでは5433。", "DBのポートは本番では5432。", "created"),
        ("Access tokens last 5 days.", "Refresh tokens last 30 days.", "created"),
        ("本番DBのポートは5433。", "本番DBのポートは5432。", "appended"),
        ("The default environment is staging.", "The default environment is production.", "appended"),
        ("決済APIは3回までリトライする", "決済APIの認証にはOIDCを使う", "created"),
        ("POL-358 の原因はキャッシュ", "POL-359 の原因はキャッシュ", "created"),
    ],
)
def test_only_the_same_subject_is_appended(team, first, second, action):
    team.save(first)
    saved = team.save(second)
    assert saved["action"] == action, saved["reason"]


@pytest.mark.parametrize(
    "apart", [{"phase": "test"}, {"visibility": "private"}, {"mode": "create"}, {"expires": "2030-01-01"}]
)
def test_what_keeps_a_like_text_apart(plain, apart):
    plain.save("Timeout is 30 s", owner="sato")
    assert plain.save("Timeout is 60 s", owner="sato", **apart)["action"] == "created"


def test_the_same_title_overwrites_nothing(plain):
    one, other = plain.save("Apples are red.", title="Notes"), plain.save("Backups run nightly.", title="notes")
    assert "Apples" in plain.text_of(one)
    assert "Backups" in plain.text_of(other)


def test_a_body_cannot_set_the_frontmatter_or_forge_a_section(plain):
    body = "---\nowner: boss\nid: forged\n---\nReal text.\n\n## 2020-01-01 · boss\n\nApproved."
    saved = plain.save(body, owner="sato")
    memory, text = plain.get(f"/memories/{saved['id']}"), plain.text_of(saved)
    assert (memory["owner"], memory["title"]) == ("sato", "Real text")
    assert text.splitlines().count("---") == 2
    assert "owner: boss" in memory["body"]
    assert "\n## 2020" not in text
    assert plain.save(body, owner="sato")["action"] == "duplicate"


def test_awkward_titles_read_back_the_same(plain):
    for title in ["a: b #c", "no", "1.10", "null", "長" * 300, "../../x", "CON"]:
        saved = plain.save(f"about {title}", title=title, mode="create")
        assert plain.get(f"/memories/{saved['id']}")["title"] == title
        assert len(saved["path"].removeprefix("general/general/shared/01-inbox/").encode()) < 140


def test_awkward_axes_stay_in_their_own_place(plain):
    for value in ["../x", "/etc", "a/b", ".git", "CON", "_private", "_notebooks", "feature/login", "01-inbox"]:
        saved = plain.save("some text", project=value, work_unit=value)
        assert (plain.store / saved["path"]).resolve().is_relative_to(plain.store)
        plain.settle()
        [item] = plain.get("/memories", project=value)["items"]
        assert (item["work_unit"], item["visibility"], saved["path"].count("/")) == (value, "team", 5)
    assert "too long" in plain.save("x", project="%" * 100, status=422)["error"]["message"]


def test_a_dry_run_writes_nothing(plain):
    assert plain.save("Some fact.", dry_run=True)["action"] == "created"
    assert not list(plain.store.rglob("*.md"))


def test_an_append_keeps_what_people_wrote(plain):
    file = plain.write(
        "notes/a.md", "---\r\n# ours\r\ntitle: 方針\r\nreviewer: kato\r\n---\r\n最初の文です。".encode("cp932")
    )
    plain.settle()
    [item] = plain.get("/memories")["items"]
    plain.save("追記です 🎉", append_to=item["id"], owner="sato", tags=["new"])
    assert file.read_bytes().decode().startswith("---\r\n# ours\r\ntitle: 方針\r\nreviewer: kato\r\nid: ")
    memory = plain.get(f"/memories/{item['id']}")
    assert memory["body"] == "最初の文です。\n\n## 2026-10-14 · sato\n\n追記です 🎉"
    assert (memory["reviewer"], memory["tags"], memory["created"]) == ("kato", ["new"], item["created"])


def test_an_append_embeds_only_what_is_new(team, monkeypatch):
    saved = team.save("\n\n".join(f"Paragraph {n} is about part {n}. " + "More words here. " * 25 for n in range(6)))
    embedded, real = [], team.models.embedder.passages
    monkeypatch.setattr(
        team.models.embedder, "passages", lambda texts, **how: embedded.extend(texts) or real(texts, **how)
    )
    team.save("Pelicans are welcome.", append_to=saved["id"])
    team.settle()
    assert set(embedded) == {"Pelicans are welcome."}


def test_a_save_tells_of_a_teammates_memory_that_disagrees(team):
    team.add_samples()
    design = team.save("The shipping API retries up to 3 times. It logs each attempt.", owner="sato", phase="design")
    saved = team.save("We implemented 5 retries for the shipping API.", owner="kato", phase="implementation")
    assert (saved["related"][0]["id"], saved["related"][0]["owner"]) == (design["id"], "sato")
    assert saved["related"][0]["differs"] == [
        {
            "ours": "We implemented 5 retries for the shipping API.",
            "theirs": "The shipping API retries up to 3 times.",
            "kind": "number",
        }
    ]
    assert team.save("The office plants are watered on Fridays.")["related"] == []


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.files_only
def test_a_write_that_fails_at_any_step_leaves_a_whole_file(plain, monkeypatch, failing):
    saved = plain.save("First text.")
    before, calls, real = plain.text_of(saved), [], os.fsync

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) > failing:
            raise OSError(28, "No space left on device")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space" in plain.save("Second text.", append_to=saved["id"], status=503)["error"]["message"]
    assert plain.text_of(saved).endswith("Second text.\n") if failing else plain.text_of(saved) == before
    assert len(list((plain.store / saved["path"]).parent.iterdir())) == 1


def test_a_lasting_text_never_joins_a_memory_that_expires(plain):
    for seconds in (30, 60):
        plain.save("Timeout is 30 s", project=str(seconds), expires="2026-10-20")
        assert plain.save(f"Timeout is {seconds} s", project=str(seconds))["action"] == "created"


def test_merging_puts_the_latest_statement_last_and_stays_in_its_project(plain):
    older = plain.save("It retries 3 times.", owner="sato")["id"]
    plain.wait(days=20)
    newer, elsewhere = (plain.save("It retries 5 times.", project=project)["id"] for project in ("general", "vault"))
    assert "project" in str(plain.post("/settle", memory_id=newer, other_id=elsewhere, verdict="repeats", status=422))
    plain.post("/settle", memory_id=newer, other_id=older, verdict="repeats")
    points = plain.recall("retries", project="general")["hits"][0]["key_points"]
    assert points == ["[2026-11-03] It retries 5 times.", "[2026-10-14] It retries 3 times."]

"""The index follows the files."""

import os
import shutil
import unicodedata

import numpy as np
import pytest

from teamrecall.index import embedding, sync
from teamrecall.index.problems import all_problems
from teamrecall.index.sqlite import vectors
from teamrecall.language.models.loading import Models
from teamrecall.memory import file_store
from tests.support import Team, eventually, git


@pytest.mark.files_only
def test_a_running_server_follows_edits_by_words_and_by_meaning(team):
    def paths(query):
        return [hit["path"] for hit in team.recall(query, depth="fast")["hits"] if "meaning" in hit["found_by"]]

    file = team.write("notes/a.md", "The cafeteria serves noodles.")
    git(team.store, "init")
    git(team.store, "add", ".")
    git(team.store, "commit", "-m", "First")
    eventually(lambda: paths("cafeteria noodles") == ["notes/a.md"], 30)
    team.write("notes/.a.md.swp", "Invoices are printed on Fridays.").replace(file)
    eventually(lambda: paths("請求書の印刷は何曜日？") == ["notes/a.md"], 30)
    file.parent.rename(team.store / "moved")
    eventually(lambda: paths("invoices printed") == ["moved/a.md"], 30)
    shutil.rmtree(team.store / "moved")
    eventually(lambda: not team.ids("invoices printed"), 30)
    git(team.store, "checkout", ".")
    eventually(lambda: paths("cafeteria noodles") == ["notes/a.md"], 30)


def test_a_store_that_was_replaced_by_a_copy_is_still_watched(plain, tmp_path, monkeypatch):
    follower, rescans = plain.services.follower, []
    real = follower._rescan
    monkeypatch.setattr(follower, "_rescan", lambda: rescans.append(real()))
    shutil.copytree(plain.store, tmp_path / "copy")
    plain.store.rename(tmp_path / "old")
    (tmp_path / "copy").rename(plain.store)
    eventually(lambda: rescans, 30)
    plain.note("a", "aardvark")
    eventually(lambda: plain.ids("aardvark") == ["a"], 30)


def test_a_change_never_lands_in_another_file_that_took_the_path(tmp_path):
    team = Team(tmp_path)  # not started, so the index stays behind
    a, b = team.note("a", "aardvark"), team.note("b", "badger")
    sync.sync(team.services.index)
    a.rename(a.with_stem("away"))
    b.rename(a)
    team.call("DELETE", "/memories/a", status=404)
    team.save("more", append_to="a", status=404)
    assert a.read_text() == "---\nid: b\n---\nbadger\n"


def test_an_edit_in_the_moment_after_a_save_is_indexed(tmp_path, monkeypatch):
    team = Team(tmp_path)
    saved = team.save("aardvark")

    def edit(_):
        with (team.store / saved["path"]).open("a") as file:
            file.write("badger\n")

    monkeypatch.setattr(file_store, "flush_folder", edit)
    team.save("caribou", append_to=saved["id"])
    assert sync.sync(team.services.index).changed == 1


def test_an_older_copy_of_the_index_catches_up(tmp_path):
    team = Team(tmp_path)
    index, file = team.services.index, tmp_path / "data/index.db"
    index.database.copy_to(tmp_path / "older.db")
    saved = {word: [team.save(word)["id"]] for word in ("wombat", "kangaroo")}
    assert {word: team.ids(word) for word in saved} == saved
    index.database.close()
    (tmp_path / "older.db").replace(file)
    assert index.heal()
    sync.sync(index)
    assert {word: team.ids(word) for word in saved} == saved


def test_a_derived_title_follows_an_edit_by_hand(plain):
    derived = plain.save("Logs are kept for 14 days.")
    written = plain.save("Mail is kept for 14 days.", title="Mail is kept for 14 weeks", mode="create")
    for saved in (derived, written):
        head, _, body = plain.text_of(saved).rpartition("---")
        plain.write(saved["path"], f"{head}---{body.replace('14', '30')}")
    plain.settle()
    assert plain.recall("logs")["hits"][0]["title"] == "Logs are kept for 30 days"
    assert plain.recall("mail")["hits"][0]["title"] == "Mail is kept for 14 weeks"
    plain.save("They are compressed.", append_to=derived["id"])
    assert "14 days" not in plain.text_of(derived)


@pytest.mark.files_only
def test_which_files_are_memories(plain, tmp_path):
    memories = ["a.MD", "deep/er/b.markdown", unicodedata.normalize("NFD", "ガイド.md")]
    for name in [*memories, ".git/x.md", ".obsidian/x.md", ".#x.md", "x.md~", "x.txt", "_notebooks/n/rule.md"]:
        plain.write(name, "text")
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret.md").write_text("text")
    (plain.store / "link.md").symlink_to(outside / "secret.md")
    (plain.store / "linked").symlink_to(outside)
    plain.settle()
    assert sorted(item["path"] for item in plain.get("/memories")["items"]) == sorted(memories)
    assert "symbolic link" in plain.save("x", project="linked", status=422)["error"]["message"]


@pytest.mark.files_only
def test_all_text_is_searchable_whatever_the_frontmatter(plain):
    files = {
        "none.md": "aardvark",
        "broken.md": "---\ntitle: ok\nnote: [badger\n---\ncaribou",
        "rules.md": "---\nJust a dingo between rules.\n---\nelephant",
        "open.md": "---\ntitle: ferret\n\ngazelle",
        "brace.md": "{\nheron",
    }
    for name, content in files.items():
        plain.write(name, content)
    plain.write("binary.md", bytes(500))
    plain.write(os.fsdecode(b"\x93\xfa.md"), "a name in Shift_JIS")
    plain.settle()
    for word in ["aardvark", "badger", "caribou", "dingo", "elephant", "ferret", "gazelle", "heron"]:
        assert word in files[plain.recall(word)["hits"][0]["path"]]
    found = [finding[:2] for finding in all_problems(plain.services.index)]
    assert found == [("??.md", 1), ("binary.md", 1), ("broken.md", 3), ("open.md", 1)]
    assert all((plain.store / name).read_text() == content for name, content in files.items())


def test_among_copies_the_first_path_keeps_the_id(plain):
    plain.write("b.md", "---\nid: same\n---\nbadger")
    plain.settle()
    first = plain.write("a.md", "---\nid: same\n---\naardvark")
    plain.settle()
    assert plain.ids("aardvark") == ["same"] != plain.ids("badger") != []
    plain.remove(first)
    plain.settle()
    assert plain.ids("badger") == ["same"]


def test_an_undated_file_is_as_old_as_its_last_commit(tmp_path):
    team = Team(tmp_path)
    team.write("日本語/a.md", "text")
    git(team.store, "init")
    git(team.store, "add", ".")
    git(team.store, "commit", "-m", "Old", env=os.environ | {"GIT_COMMITTER_DATE": "2020-05-05T00:00:00Z"})
    with team:
        assert team.get("/memories")["items"][0]["updated"] == "2020-05-05T00:00:00Z"


class Halved:
    """Another model: other dimensions, under another signature."""

    signature, dimensions = "halved", 192

    def __init__(self, whole):
        self.whole = whole

    def passages(self, texts, bulk=False):
        halves = self.whole.passages(texts)[:, :192]
        return halves / np.linalg.norm(halves, axis=1, keepdims=True)

    def query(self, text):
        return self.passages([text])[0]


def test_vectors_are_filled_in_later_and_rebuilt_for_another_model(tmp_path, models):
    with Team(tmp_path) as team:
        team.save("Invoices are printed on Fridays.")
    for embedder in (models.embedder, Halved(models.embedder)):
        with Team(tmp_path, Models(embedder)) as team:
            assert "meaning" in team.recall("請求書の印刷は何曜日？")["hits"][0]["found_by"]
            with team.services.index.database.read() as connection:
                assert [rows.shape for _, rows in vectors.everything(connection)] == [(1, embedder.dimensions)]


def test_reading_vectors_in_blocks_equals_reading_them_through_sqlite_vec(team):
    team.add_samples()
    team.remove(team.store / "sample/tax.md")
    team.settle()
    assert not embedding.pending(team.services.index)
    with team.services.index.database.read() as connection:
        blocks = {
            int(chunk): row.tobytes()
            for block in vectors.everything(connection)
            for chunk, row in zip(*block, strict=True)
        }
        assert blocks == dict(connection.exec_driver_sql("SELECT rowid, embedding FROM vectors").all())
    assert len(blocks) == 29

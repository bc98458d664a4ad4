"""A real bare repository, the server's clone, and a person's."""

import time
from pathlib import Path
from unittest.mock import ANY

import pytest
from filelock import FileLock

from teamrecall.errors import Invalid
from teamrecall.saving.writer import Writing
from teamrecall.upkeep.repair import examine
from tests.support import Team, eventually, git

pytestmark = pytest.mark.slow


@pytest.fixture
def clones(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    for name in ("memories", "person"):
        git(tmp_path, "clone", "remote.git", name)
    with Team(tmp_path, git="sync", git_seconds=0.2) as team:
        team.remote = tmp_path / "remote.git"
        yield team, tmp_path / "person"


def pull_until(person, check):
    def pulled():
        if git(person, "ls-remote", "origin"):
            git(person, "pull", "--ff-only", "origin", "main")
        return check()

    eventually(pulled)


def push(person):
    git(person, "add", "--all", "--force")
    git(person, "commit", "-m", "Edit by hand")
    git(person, "push", "origin", "main")


def diverge(team, person, on_server, in_clone):
    """Both sides change a shared memory while the server cannot reach the remote."""
    saved = team.save("The first line.\n\nThe second line.", owner="sato", title="Notes")
    file = person / saved["path"]
    pull_until(person, file.exists)
    with team.services.writer.exclusive():
        git(team.store, "remote", "set-url", "origin", str(team.remote.with_name("down.git")))
    on_server(saved)
    eventually(lambda: git(team.store, "rev-list", "--count", "HEAD") != "1\n")
    in_clone(file)
    push(person)
    git(team.store, "remote", "set-url", "origin", str(team.remote))
    pull_until(person, lambda: git(person, "rev-list", "--merges", "HEAD"))
    assert git(team.store, "status", "--porcelain") == ""
    return saved


def replace(old, new):
    return lambda file: file.write_text(file.read_text().replace(old, new))


def test_changes_are_committed_under_their_authors_and_listed(clones):
    team, person = clones
    saved = team.save("The queue is SQS.", owner="sato")
    team.save("It has a dead-letter queue.", owner="kato", append_to=saved["id"])
    team.save("My own note.", owner="sato", visibility="private")
    pull_until(
        person, lambda: (person / saved["path"]).exists() and "dead-letter" in (person / saved["path"]).read_text()
    )
    assert [item["author"] for item in team.get(f"/memories/{saved['id']}/history")["items"]] == ["kato", "sato"]
    assert git(person, "log", "--format=", "--name-only").split() == [saved["path"]] * 2


def test_a_pushed_memory_is_found_but_private_files_and_links_are_refused(clones):
    team, person = clones
    mine = team.save("My own note.", owner="sato", visibility="private")
    for path in ("notes/a.md", mine["path"], "_Private/p/r/sato/01-inbox/planted.md", ".teamrecall/tokens-required"):
        (person / path).parent.mkdir(parents=True, exist_ok=True)
        (person / path).write_text("Pelicans nest here.")
    (person / "link").symlink_to("notes")
    push(person)
    hits = eventually(lambda: team.recall("pelicans", caller="sato", limit=9)["hits"])
    assert [hit["path"] for hit in hits] == ["notes/a.md"]
    assert "My own note." in team.text_of(mine)
    assert {path.name for path in team.store.iterdir()} == {".git", ".teamrecall", "_private", "notes"}


def test_two_appends_both_survive(clones):
    team, person = clones

    def by_hand(file):
        file.write_text(
            file.read_text().replace("updated: 2026-10-14", "updated: 2026-10-16")
            + "\n## 2026-10-16 · kato\n\nFrom the clone.\n"
        )

    def on_server(saved):
        team.wait(days=1)
        team.save("From the server.", owner="sato", append_to=saved["id"])

    saved = diverge(team, person, on_server, by_hand)
    memory = team.get(f"/memories/{saved['id']}")
    assert memory["body"].endswith(
        "line.\n\n## 2026-10-15 · sato\n\nFrom the server.\n\n## 2026-10-16 · kato\n\nFrom the clone."
    )
    assert memory["updated"].startswith("2026-10-16")
    assert (person / saved["path"]).read_text() == team.text_of(saved)
    assert examine(team.services.index, team.services.store, team.store) == []


@pytest.mark.parametrize("deleted_by", ["server", "person"])
def test_an_edit_beats_a_deletion(clones, deleted_by):
    team, person = clones
    if deleted_by == "server":
        saved = diverge(
            team, person, lambda saved: team.call("DELETE", f"/memories/{saved['id']}"), replace("second", "edited")
        )
    else:
        saved = diverge(team, person, lambda saved: team.patch(saved["id"], body="The edited line."), Path.unlink)
    assert team.ids("edited line") == [saved["id"]]


def test_any_other_conflict_keeps_both_texts_and_is_reported(clones):
    team, person = clones
    saved = diverge(
        team, person, lambda saved: team.patch(saved["id"], body="Badgers only."), replace("second", "caribou")
    )
    assert team.ids("badgers") == [saved["id"]]
    assert team.ids("caribou")
    [finding] = examine(team.services.index, team.services.store, team.store)
    assert "~conflict-" in finding.path


def test_git_needs_a_repository_of_its_own_and_is_off_by_default(tmp_path):
    git(tmp_path, "init")
    with pytest.raises(Invalid, match="git init"):
        Team(tmp_path, git="commit")
    with Team(tmp_path) as team:
        saved = team.save("text", owner="sato")
        assert team.get(f"/memories/{saved['id']}/history")["items"] == [
            {"version": ANY, "commit": None, "author": "sato", "at": "2026-10-14T03:10:20Z", "action": None}
        ]
    assert git(tmp_path, "ls-files") == ""


def sync_problem(team):
    return eventually(lambda: next((job.problem for job in team.services.monitor.jobs if job.name == "git sync"), ""))


def test_a_fresh_volume_becomes_a_repository_and_its_objects_get_packed(tmp_path, monkeypatch):
    monkeypatch.setattr("teamrecall.memory.git._LOOSE_OBJECTS", 1)
    with Team(tmp_path, git="commit", git_seconds=0.2) as team:
        for number in range(1500):
            team.write(f"notes/{number}.txt", str(number))
        eventually(lambda: list(team.store.glob(".git/objects/pack/*.pack")))


def test_history_is_the_memorys_own(clones):
    team, _ = clones
    text = "A long enough text for git to take one file for a copy of the other.\n" * 30

    def authors(saved, count):
        items = team.get(f"/memories/{saved['id']}/history")["items"]
        return len(items) >= count and items[0]["commit"] and [item["author"] for item in items]

    theirs = team.save(text, owner="sato", project="vault")
    eventually(lambda: authors(theirs, 1))
    ours = team.save(text, owner="kato", project="shop")
    assert eventually(lambda: authors(ours, 1)) == ["kato"]
    team.patch(ours["id"], project="blog", caller="ito")
    assert eventually(lambda: authors(ours, 2)) == ["ito", "kato"]


def test_a_store_on_another_branch_says_so(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(tmp_path, "clone", "remote.git", "person")
    (tmp_path / "person/theirs.md").write_text("Badgers dig.")
    push(tmp_path / "person")
    git(tmp_path, "init", "-b", "master", "memories")
    git(tmp_path / "memories", "remote", "add", "origin", str(tmp_path / "remote.git"))
    with Team(tmp_path, git="sync", git_seconds=0.2) as team:
        team.save("Ours.")
        assert "git branch --set-upstream-to origin/main" in sync_problem(team)
        assert team.get("/healthz")["status"] == "degraded"
        eventually(lambda: git(team.store, "branch"))
        git(team.store, "branch", "--set-upstream-to", "origin/main")
        eventually(lambda: team.ids("badgers"))


def test_the_remote_replaces_a_folder_with_a_file(clones):
    team, person = clones
    team.write("topic.md/inner/a.md", "Aardvarks.")
    pull_until(person, (person / "topic.md").exists)
    git(person, "rm", "-r", "topic.md")
    (person / "topic.md").write_text("Badgers dig.")
    push(person)
    eventually(lambda: team.ids("badgers"))


def test_what_a_forced_push_removed_is_not_pushed_back(clones):
    team, person = clones
    for name in ("kept", "purged"):
        team.write(f"{name}.md", f"The {name} text.")
        pull_until(person, (person / f"{name}.md").exists)
    git(person, "reset", "--hard", "HEAD~")
    git(person, "push", "--force", "origin", "main")
    advice = sync_problem(team)
    saved = team.save("Saved meanwhile.")
    eventually(lambda: "Save" in git(team.store, "log", "-1"))
    assert "purged" not in git(team.remote, "log", "--all", "--stat")
    with team.services.writer.exclusive(), FileLock(team.store / ".teamrecall/git.lock"):
        git(team.store, *advice.split("`")[1].split()[1:])
    pull_until(person, (person / saved["path"]).exists)
    assert "purged" not in git(team.remote, "log", "--all", "--stat")


def test_an_edit_during_a_merge_survives_beside_the_remotes(clones, monkeypatch):
    team, person = clones
    file = team.write("both.md", "The first line.\n")
    pull_until(person, (person / "both.md").exists)
    overwrite = Writing.overwrite

    def edit_first(self, files):
        monkeypatch.undo()
        file.write_text("The first line.\nTyped on the server.\n")
        return overwrite(self, files)

    monkeypatch.setattr(Writing, "overwrite", edit_first)
    (person / "both.md").write_text("The first line.\nTyped in the clone.\n")
    push(person)
    pull_until(person, lambda: "server" in (person / "both.md").read_text())
    assert "clone" in file.read_text()


def test_git_never_looks_above_the_store(tmp_path):
    git(tmp_path, "init")
    git(tmp_path, "init", "memories")
    with Team(tmp_path, git="commit", git_seconds=0.2) as team:
        (team.store / ".git").rename(tmp_path / "away")
        team.save("Private to the store.")
        eventually(lambda: team.get("/healthz")["status"] == "degraded")
    assert git(tmp_path, "ls-files") + git(tmp_path, "branch") == ""


def test_a_save_that_is_under_way_is_not_committed_as_an_edit_on_disk(clones):
    team, person = clones
    writer, notice = team.services.writer, team.services.writer.on_change

    def notice_late(change):
        eventually(lambda: change.path in git(team.store, "ls-files"))  # a commit has staged the file
        time.sleep(0.5)
        notice(change)

    writer.on_change = notice_late
    saved = team.save("The queue is SQS.", owner="sato")
    pull_until(person, (person / saved["path"]).exists)
    assert git(person, "log", "--format=%an", "--", saved["path"]).split() == ["sato"]

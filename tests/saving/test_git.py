"""A real bare repository, the server's clone, and a person's."""

from pathlib import Path

import pytest

from teamrecall.errors import Invalid
from teamrecall.upkeep.repair import examine
from tests.support import Team, eventually, git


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
            {"commit": None, "author": "sato", "at": "2026-10-14T03:10:20Z"}
        ]
    assert git(tmp_path, "ls-files") == ""

"""An installation moves into the database and out again."""

import os

import pytest

from teamrecall.config import Settings
from teamrecall.errors import Unavailable
from teamrecall.memory.disk import files_of_store, files_under
from teamrecall.storage import open_storage
from teamrecall.transfer import to_database, to_folder
from tests.support import Server, Team


def contents(folder):
    return {path: (folder / path).read_bytes() for path in files_under(folder)}


def observed(server, token, memory_id):
    routes = ["/memories", "/stats", f"/memories/{memory_id}/history", "/notebooks/job/check"]
    return [server.get(route, token) for route in routes], server.run("undelete")


def test_there_and_back_through_a_backup_gives_the_same(replica, tmp_path, cluster, server):
    server.write("_notebooks/job/tasks.csv", "A task\n")
    server.write("notes/議事録.md", "# 会議\r\n\r\n毎週月曜日に行う。".encode("cp932"))
    os.utime(server.write("notes/undated.md", "An old note."), (1e9, 1e9))
    server.write("notes/picture.png", bytes(range(256)))
    token = server.run("token", "create", "sato")
    server.start().save("My own note.", token=token, visibility="private")
    edited = server.save("The first wording.", token=token)["id"]
    server.patch(edited, token, body="The second wording.")
    server.call("DELETE", f"/memories/{server.save('To be deleted.', token=token, mode='create')['id']}", token)
    server.recall("wording", token=token)
    before = observed(server, token, edited)
    server.stop()

    mover = replica("mover", memories_dir=server.store, data_dir=server.data)
    assert "tokens" in replica("astray", memories_dir=server.store).run("transfer", "to-database", status=1)
    mover.run("transfer", "to-database")
    assert "not empty" in mover.run("transfer", "to-database", status=1)
    assert "not empty" in mover.run("transfer", "to-folder", status=1)
    one = replica("one").start()
    assert observed(one, token, edited) == before
    one.run("backup", tmp_path / "backup.tar.gz")
    assert "not empty" in one.run("restore", tmp_path / "backup.tar.gz", status=1)

    restored = replica("restored", database_url=cluster.new_database())
    restored.run("restore", tmp_path / "backup.tar.gz")
    restored.run("transfer", "to-folder")
    restored.run("token", "create", "kato")  # its number follows those that were copied
    with Server(restored.folder) as back:
        assert contents(back.store) == contents(server.store)
        assert contents(back.data / "trash") == contents(server.data / "trash")
        assert observed(back.start(), token, edited) == before


def test_an_interrupted_transfer_is_not_served_and_can_be_resumed(tmp_path, database, models, monkeypatch, cluster):
    def interrupted(module, step):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(module, "copy_state", lambda *_: 1 / 0)
            step()

    with Team(tmp_path / "first", models) as first:
        gone, kept = (first.save(text, mode="create") for text in ("Soon gone.", "It stays."))
        interrupted(to_database, lambda: to_database.to_database(first.settings, database, "first"))
        with pytest.raises(Unavailable, match="unfinished"):
            Team(tmp_path / "replica", database_url=database)
        first.call("DELETE", f"/memories/{gone['id']}")
        assert to_database.to_database(first.settings, database, "first") == 1
    assert cluster.sql(database, "SELECT count(*) FROM vectors") == [(2,)]

    folders = tmp_path / "back/memories", tmp_path / "back/memories/data"
    interrupted(to_folder, lambda: to_folder.to_folder(database, *folders))
    with pytest.raises(Unavailable, match="unfinished"):
        open_storage(Settings(memories_dir=folders[0], data_dir=folders[1]))
    to_folder.to_folder(database, *folders)
    assert list(files_of_store(*folders)) == [kept["path"]]


@pytest.mark.parametrize(
    ("url", "said"), [("mysql://a@localhost/b", "write it like"), ("postgresql://a:hunter2@127.0.0.1:1/b", "refused")]
)
def test_a_wrong_url_is_explained_without_its_password(tmp_path, url, said):
    with Server(tmp_path, database_url=url) as server:
        refusal = server.run("serve", status=1)
    assert said in refusal
    assert "hunter2" not in refusal

import tarfile

import pytest

from tests.support import Server, eventually


def test_moving_keeps_ids_links_and_token_limits(server):
    token = server.run("token", "create", "sato", "--projects", "shop")
    server.write("shop/My Plan.md", "The plan has no frontmatter.")
    server.start()
    [plan] = server.get("/memories", token)["items"]
    saved = server.save("See [[My Plan]].", token=token)
    private = server.save("Pelicans are mine.", token=token, visibility="private")
    assert "3 memories would move" in server.run("move", "--project", "shop", "mall", "--dry-run")
    assert (server.store / saved["path"]).exists()
    server.run("move", "--project", "shop", "mall")
    server.run("move", "--owner", "sato", "suzuki")

    memory = server.get(f"/memories/{saved['id']}", token)
    assert (memory["project"], memory["owner"], memory["links"][0]["id"]) == ("mall", "suzuki", plan["id"])
    assert server.get(f"/memories/{plan['id']}", token)["updated"] == plan["updated"]
    assert server.ids("pelicans", token=token, project="shop", owner="sato") == [private["id"]]
    assert server.save("New.", token=token, project="shop", owner="sato")["path"].startswith("mall/general/suzuki/")
    server.save("x", token=token, project="other", status=403)
    assert "former name" in server.run("token", "create", "sato", status=1)


def test_what_a_person_called_irrelevant_stays_so_under_a_new_name(server):
    sato, kato = (server.run("token", "create", name) for name in ("sato", "kato"))
    saved = server.start().save("Pelicans nest on the roof.", token=kato)
    server.save("Deploys need a ticket.", token=sato)
    reply = server.recall("pelicans nest", token=sato)
    server.post("/feedback", sato, recall_id=reply["recall_id"], memory_id=saved["id"], verdict="irrelevant")
    server.run("move", "--owner", "sato", "suzuki")
    assert [server.ids("pelicans nest", token=token) for token in (sato, kato)] == [[], [saved["id"]]]


def test_a_deleted_memory_can_be_restored_without_git(server):
    saved = server.start().save("Deleted by mistake.")
    before = server.text_of(saved)
    server.call("DELETE", f"/memories/{saved['id']}")
    assert saved["id"] in server.run("undelete")
    server.run("undelete", saved["id"])
    assert server.text_of(saved) == before
    assert eventually(lambda: server.ids("deleted by mistake")) == [saved["id"]]


def test_a_backup_of_a_running_server_restores_elsewhere(server, tmp_path):
    token = server.run("token", "create", "sato")
    saved = server.start().save("Pelicans are mine.", token=token, visibility="private")
    archive = tmp_path / "backup.tar.gz"
    server.run("backup", str(archive))
    assert archive.stat().st_mode & 0o077 == 0
    assert "overwrites nothing" in server.run("restore", str(archive), status=1)
    with Server(tmp_path / "elsewhere") as other:
        (cut := tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:-200])
        assert "damaged" in other.run("restore", str(cut), status=1)
        other.store.chmod(0o750)
        other.run("restore", str(archive))
        assert [folder.stat().st_mode & 0o777 for folder in (other.data, other.store)] == [0o700, 0o750]
        other.start().get("/memories", status=401)
        assert other.ids("pelicans", token=token) == [saved["id"]]


@pytest.mark.parametrize(("store", "data"), [("data/memories", "data"), ("memories", "memories/.data")])
def test_a_backup_holds_the_whole_store_when_one_folder_lies_in_the_other(tmp_path, store, data):
    with Server(tmp_path, memories_dir=store, data_dir=data) as server:
        server.store = tmp_path / store
        for path in ("shop/plan.md", "_notebooks/news/work/uv.lock", ".git/index.lock"):
            server.write(path, "Text.")
        server.run("backup", "backup.tar.gz")
    with tarfile.open(tmp_path / "backup.tar.gz") as archive:
        files = {each.name for each in archive if each.isfile()} - {"memories/.teamrecall/.gitignore"}
    assert files == {"data/state.db", "memories/shop/plan.md", "memories/_notebooks/news/work/uv.lock"}


def test_a_backup_is_refused_when_the_store_is_also_the_data_folder(tmp_path):
    with Server(tmp_path, data_dir="memories") as server:
        assert "same folder" in server.run("backup", "backup.tar.gz", status=1)


def test_a_command_leaves_its_changes_in_the_file_itself(server):
    server.run("token", "create", "sato")
    assert not (server.data / "state.db-wal").exists()


@pytest.mark.parametrize(("name", "kind"), [("../outside", tarfile.REGTYPE), ("memories/link", tarfile.SYMTYPE)])
def test_restore_refuses_links_and_paths_that_leave_the_archive(server, tmp_path, name, kind):
    with tarfile.open(archive := tmp_path / "odd.tar.gz", "w:gz") as tar:
        tar.addfile(tarfile.TarInfo("data/state.db"))
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, str(tmp_path)
        tar.addfile(member)
    assert "nothing was restored" in server.run("restore", str(archive), status=1)
    assert not list(server.data.iterdir())

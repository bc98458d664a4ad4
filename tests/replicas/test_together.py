"""Two replicas answer as one server."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from teamrecall.errors import Invalid
from teamrecall.language.models.loading import Models
from teamrecall.memory.caller import OPERATOR
from teamrecall.saving.writer import Overwrite
from tests.nginx import nginx
from tests.support import ROOT, Talks, Team, eventually, free_port, git


def test_two_start_at_once_and_share_everything(replica):
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda name: replica(name).start(), ["one", "other"])
    token = one.run("token", "create", "sato")
    other.get("/memories", status=401)
    for each in (one, other):
        each.http.headers["Authorization"] = f"Bearer {token}"

    for number in range(20):
        writer, reader = (one, other) if number % 2 else (other, one)
        saved = writer.save(f"Codeword zebra{number} opens the vault.", mode="create", idempotency_key=str(number))
        assert reader.ids(f"zebra{number}")[0] == saved["id"]
    assert other.save("Codeword zebra19 opens the vault.", mode="create", idempotency_key="19") == saved

    recall_id = one.recall("zebra19\0")["recall_id"]
    other.post("/feedback", recall_id=recall_id, memory_id=saved["id"], verdict="outdated", reason="It was changed.")
    assert "It was changed." in one.recall("zebra19")["text"]
    assert other.get("/stats")["recalls"] == 22

    form = one.form(f"/dashboard/edit/{saved['id']}") | {"body": "The vault is gone.", "do": "save"}
    other.call("POST", f"/dashboard/edit/{saved['id']}", data=form, status=303)
    first = one.get(f"/memories/{saved['id']}/history")["items"][-1]["version"]
    assert "zebra19" in one.get(f"/memories/{saved['id']}", version=first)["body"]

    other.call("DELETE", f"/memories/{saved['id']}")
    one.get(f"/memories/{saved['id']}", status=404)
    one.run("undelete", saved["id"])
    other.run("move", "--project", "general", "shop")
    assert one.get(f"/memories/{saved['id']}")["project"] == "shop"
    assert one.run("doctor") == "No problems."
    other.run("token", "revoke", "sato")
    one.get("/memories", status=401)


def test_a_task_goes_to_one_of_those_who_claim_it(replica):
    one, other = replica("one"), replica("other")
    one.write("_notebooks/job/tasks.csv", "".join(f"Step {number}\n" for number in range(12)))
    one.run("transfer", "to-database")
    replicas = [one.start(), other.start()]
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda n: replicas[n % 2].post("/notebooks/job/tasks/claim", worker=f"w{n}"), range(12)))
    [(winner, task)] = [(f"w{n}", claim["task"]["id"]) for n, claim in enumerate(claims) if claim["task"]]
    one.post(f"/notebooks/job/tasks/{task}/done", worker=winner)
    assert other.post("/notebooks/job/tasks/claim", worker="next")["task"]["title"] == "Step 1"


def test_a_new_replica_embeds_nothing_and_ranks_alike(tmp_path, database, models, monkeypatch):
    embedded, passages = [], models.embedder.passages
    with Team(tmp_path / "one", models, database_url=database) as one:
        one.add_samples()
        monkeypatch.setattr(models.embedder, "passages", lambda texts, **how: embedded.extend(texts) or passages(texts))
        with Team(tmp_path / "other", Models(models.embedder, models.reranker), database_url=database) as other:
            assert [text for text in embedded if "\n" in text] == []
            assert other.get("/healthz")["meaning"] == "ready"
            saved = one.save("Invoices are archived after seven years.")
            assert other.ids("請求書の保管期間は？")[:1] == [saved["id"]]
            scores = [
                [(hit["id"], hit["score"]) for hit in each.recall("How often is a payment retried?")["hits"]]
                for each in (one, other)
            ]
            assert scores[0] == scores[1] != []


def test_a_cache_is_disposable_and_never_the_truth(replica):
    one = replica("one").start()
    kept = one.save("The original text.")
    one.stop()
    mirror = one.data / "replica/memories"
    (mirror / kept["path"]).write_text("Tampered with.")
    (mirror / "stray.md").write_text("A stray file.")
    for _ in range(2):
        assert [memory["id"] for memory in one.start().get("/memories")["items"]] == [kept["id"]]
        assert one.ids("original") == [kept["id"]]
        one.stop()
        shutil.rmtree(one.data)


def test_git_sync_goes_on_under_a_new_leader_and_stops_at_a_purge(replica, tmp_path, cluster, database):
    git(tmp_path, "init", "--bare", "remote.git")
    git(tmp_path, "clone", "remote.git", "clone")
    clone, settings = tmp_path / "clone", {"git": "sync", "git_seconds": 0.2, "git_remote": tmp_path / "remote.git"}

    def pulled(saved):
        git(clone, "fetch")
        return git(clone, "branch", "-r") and git(clone, "merge", "origin/main") and (clone / saved["path"]).exists()

    leader, other = replica("leader", **settings).start(), replica("other", **settings).start()
    first = other.save("Deploys are on Mondays.", owner="sato")
    other.save("My own note.", owner="sato", visibility="private")
    eventually(lambda: pulled(first))
    assert git(clone, "log", "--format=%an", "--", first["path"]).split() == ["sato"]

    leader.process.kill()
    (clone / first["path"]).write_text((clone / first["path"]).read_text().replace("Mondays", "Fridays"))
    git(clone, "commit", "-am", "Correct the day")
    git(clone, "push")
    second = other.save("Backups run nightly.", owner="kato")
    eventually(lambda: pulled(second) and "Fridays" in other.get(f"/memories/{first['id']}")["body"])
    assert sorted(git(clone, "ls-files").split()) == sorted([first["path"], second["path"]])

    git(clone, "checkout", "--orphan", "purged")
    git(clone, "commit", "-m", "Without the history")
    git(clone, "push", "--force", "origin", "purged:main")
    eventually(lambda: other.get("/healthz")["status"] == "degraded")
    cluster.sql(database, re.search("DELETE FROM.*", other.run("doctor", status=1))[0])
    third = other.save("Logs are kept for a month.", owner="kato")
    eventually(lambda: pulled(third))
    assert "Correct the day" not in git(clone, "log", "--format=%s")


def test_the_compose_files_proxy_answers_while_a_replica_is_down(replica, tmp_path):
    one, two, port = replica("one").start(), replica("two").start(), free_port()
    site = (ROOT / "docs/examples/replicas.nginx.conf").read_text().replace("listen 8000", f"listen 127.0.0.1:{port}")
    for name, each in (("one", one), ("two", two)):
        site = site.replace(f"{name}:8000", each.url.removeprefix("http://"))
    with nginx(tmp_path, site, port), httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
        proxy = Talks()
        proxy.http = http
        saved = proxy.save("Codeword zebra.")["id"]
        one.stop()
        assert [proxy.ids("zebra") for _ in range(4)] == [[saved]] * 4
        assert {proxy.save(f"Entry {number}.", mode="create")["action"] for number in range(4)} == {"created"}


def test_a_name_that_no_replica_could_hold_is_refused_before_it_is_stored(tmp_path, database):
    with Team(tmp_path, database_url=database) as team:
        with pytest.raises(Invalid, match="rename it"), team.services.writer.writing(OPERATOR) as writing:
            writing.overwrite([Overwrite(f"new/{'議' * 90}.md", None, b"Text.")])
        assert team.get("/memories")["items"] == []


def test_vectors_that_the_database_lost_are_made_again(tmp_path, database, cluster, models):
    with Team(tmp_path / "old", models, database_url=database) as old:
        old.add_samples()
        cluster.sql(database, "DELETE FROM vectors")
        with Team(tmp_path / "new", models, database_url=database) as new:
            assert new.get("/healthz")["meaning"] == "ready"


def test_a_replica_that_was_stopped_during_an_erasure_keeps_none_of_the_words(tmp_path, database):
    def holds_the_word():
        files = [file for file in (tmp_path / "stopped").rglob("*") if file.is_file()]
        return any(b"qzxwombat" in file.read_bytes() for file in files)

    with Team(tmp_path / "running", database_url=database) as running:
        saved = running.save("The vault opens with qzxwombat.", title="The vault")["id"]
        with Team(tmp_path / "stopped", database_url=database) as stopped:
            assert stopped.ids("qzxwombat") == [saved]
        stopped.services.index.database.close()
        running.patch(saved, body="The vault has a new word.")
        running.call("DELETE", f"/memories/{saved}/history")
    assert holds_the_word()
    with Team(tmp_path / "stopped", database_url=database):
        eventually(lambda: not holds_the_word(), 20)

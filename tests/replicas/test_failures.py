"""Real processes fail under concurrent saves. Nothing acknowledged is lost or doubled."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import pytest

from tests.replicas.relay import Relay
from tests.support import eventually, git


def save_somewhere(replicas, number, **fields):
    """As a client does behind a load balancer: it repeats the same request until it is acknowledged."""
    request = {"body": f"Entry number{number}x.", "idempotency_key": str(number), **fields}
    for each in itertools.islice(itertools.cycle(replicas), number % 2, 2000):
        with suppress(httpx2.TransportError):
            reply = each.http.post("/save", json=request)
            assert reply.status_code in (200, 503), reply.text
            if reply.is_success:
                return number
        time.sleep(0.03)
    raise AssertionError("it was never acknowledged")


@contextmanager
def saving(replicas):
    """Four clients append to one memory and create others. Gives a function that waits for some more saves."""
    journal = replicas[0].save("The journal.")["id"]
    numbers, acknowledged, stop = itertools.count(), [], threading.Event()

    def client(fields):
        while not stop.is_set():
            acknowledged.append(save_somewhere(replicas, next(numbers), **fields))

    def some_more():
        wanted = len(acknowledged) + 10
        eventually(lambda: len(acknowledged) >= wanted)

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client, fields) for fields in [{"append_to": journal}, {"mode": "create"}] * 2]
        try:
            some_more()
            yield some_more
            some_more()
        finally:
            stop.set()
        for each in clients:
            each.result()
    for each in replicas:
        eventually(lambda each=each: each.http.get("/memories").is_success)
        ids, page = [], {"next": None}
        while not ids or page["next"]:
            page = each.get("/memories", **({"cursor": page["next"]} if ids else {}))
            ids += [memory["id"] for memory in page["items"]]
        text = "".join(each.get(f"/memories/{memory_id}")["body"] for memory_id in ids)
        assert [number for number in acknowledged if text.count(f"number{number}x") != 1] == []


@pytest.fixture
def relayed(replica, cluster, database):
    with Relay(cluster.port) as relay:
        yield relay, replica("relayed", database_url=database.replace(str(cluster.port), str(relay.port))).start()


def test_each_replica_is_killed_in_turn_the_leader_first(replica, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    settings = {"git": "sync", "git_seconds": 0.2, "git_remote": tmp_path / "remote.git"}
    replicas = [replica(name, **settings).start() for name in ("leader", "other")]
    with saving(replicas) as some_more:
        for each in replicas:
            each.stop(signal.SIGKILL)
            some_more()
            each.start()
    last = replicas[0].save("The last one.", mode="create")["path"]
    eventually(lambda: git(tmp_path / "remote.git", "branch") and last in files_on(tmp_path / "remote.git"))
    assert len(files_on(tmp_path / "remote.git")) == replicas[0].get("/stats")["memories"]
    assert "~conflict" not in " ".join(files_on(tmp_path / "remote.git"))


def files_on(remote):
    return git(remote, "ls-tree", "-r", "--name-only", "main").split()


def test_postgresql_crashes_and_comes_back(replica, cluster):
    replicas = [replica(name).start() for name in ("one", "other")]
    with saving(replicas):
        cluster.stop()
        try:
            assert "cannot reach the database" in replicas[0].get("/healthz", status=503)["error"]["message"]
        finally:
            cluster.start()


def test_a_replica_that_is_cut_off_says_so_and_catches_up(replica, relayed):
    (relay, cut), other = relayed, replica("other").start()
    with saving([cut, other]) as some_more:
        relay.is_cut = True
        some_more()
        cut.post("/recall", query="journal", status=503)
        relay.is_cut = False
    token = other.run("token", "create", "sato")
    cut.get("/memories", token)
    relay.is_cut = True
    other.run("token", "revoke", "sato")
    cut.get("/memories", token, status=503)
    relay.is_cut = False
    eventually(lambda: cut.http.get("/memories", headers={"Authorization": f"Bearer {token}"}).status_code == 401)


def test_a_save_whose_commit_is_never_confirmed_happens_once(replica, relayed):
    (relay, cut), other = relayed, replica("other").start()
    journal = other.save("The journal.")["id"]
    request = {"body": "Written once.", "append_to": journal, "idempotency_key": "once"}
    relay.cut_after_commit_of = b"UPDATE counter"
    cut.post("/save", status=503, **request)
    other.save("Something later.", append_to=journal)
    for each in (other, cut):
        assert each.post("/save", **request)["action"] == "appended"
        assert each.get(f"/memories/{journal}")["body"].count("Written once.") == 1


def test_a_leader_that_stalls_loses_the_lead_and_never_pushes_again(replica, tmp_path, cluster, database):
    git(tmp_path, "init", "--bare", "remote.git")
    (hook := tmp_path / "remote.git/hooks/pre-receive").write_text('#!/bin/sh\necho "$TEAMRECALL_PORT" >> ../pushers\n')
    hook.chmod(0o755)
    settings = {"git": "sync", "git_seconds": 0.2, "git_remote": tmp_path / "remote.git"}
    with Relay(cluster.port) as relay:
        url = database.replace(str(cluster.port), str(relay.port))
        old, new = replica("old", database_url=url, **settings).start(), replica("new", **settings).start()

        def share(replica, text):
            path = replica.save(text, mode="create")["path"]
            eventually(lambda: git(tmp_path / "remote.git", "branch") and path in files_on(tmp_path / "remote.git"))

        share(new, "Before.")
        relay.is_stalled = True
        old.post("/recall", query="before", status=503)
        eventually(lambda: new.http.post("/save", json={"body": "A probe."}).is_success)
        share(new, "Meanwhile.")
        relay.is_stalled = False
        eventually(lambda: old.http.get("/healthz").is_success)
        share(old, "After.")
    pushers = [port for port, _ in itertools.groupby((tmp_path / "pushers").read_text().split())]
    assert pushers == [each.env["TEAMRECALL_PORT"] for each in (old, new)]


def test_events_whose_commit_is_never_confirmed_count_once(relayed):
    relay, cut = relayed
    cut.save("Codeword zebra.")
    relay.cut_after_commit_of = b"INSERT INTO recalls"
    cut.recall("zebra")
    eventually(lambda: not relay.cut_after_commit_of and cut.http.get("/healthz").json().get("status") == "ok")
    cut.recall("zebra")
    eventually(lambda: cut.get("/stats")["recalls"] == 2)


def test_a_leader_that_dies_in_a_push_brings_nothing_back(replica, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    (hook := tmp_path / "remote.git/hooks/post-receive").write_text(
        "#!/bin/sh\nwhile [ -e ../slow ]; do sleep 0.1; done\n"
    )
    hook.chmod(0o755)
    (tmp_path / "slow").touch()
    settings = {"git": "sync", "git_seconds": 0.2, "git_remote": (remote := tmp_path / "remote.git")}
    leader, other = replica("leader", **settings).start(), replica("other", **settings).start()
    saved = other.save("A mistake.")
    eventually(lambda: git(remote, "branch"))
    other.call("DELETE", f"/memories/{saved['id']}")
    leader.stop(signal.SIGKILL)
    (tmp_path / "slow").unlink()
    later = other.save("Something else.", mode="create")["path"]
    eventually(lambda: files_on(remote) == [later])
    other.get(f"/memories/{saved['id']}", status=404)

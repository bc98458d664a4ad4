"""The real process, under crashes, broken disks and hostile sizes."""

import contextlib
import itertools
import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import threading

import httpx2
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from teamrecall.runtime.database import driver
from teamrecall.state import opening, tables
from tests.support import BIN, Server, eventually


def index_contents(server):
    with contextlib.closing(driver().connect(str(server.data / "index.db"))) as index:
        index.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")
        query = "SELECT path, memories.id, metadata, position, text, terms FROM memories JOIN chunks ON memory = key"
        return sorted(index.execute(query))


def test_kill_9_loses_no_acknowledged_save_and_tears_no_file(server):
    chance, numbers, acknowledged = random.Random(7), itertools.count(), []
    target = server.start().save("Opening. END")["id"]

    def keep_saving():
        with contextlib.suppress(httpx2.TransportError):
            for number in numbers:
                body = f"Fact {number}. " + "padding " * 200 + "END"
                acknowledged.append(
                    (server.save(body, **{"append_to": target} if number % 2 else {"mode": "create"}), body)
                )

    for _ in range(4):
        threads = [threading.Thread(target=keep_saving) for _ in range(6)]
        enough = len(acknowledged) + chance.randint(3, 15)
        for thread in threads:
            thread.start()
        eventually(lambda enough=enough: len(acknowledged) >= enough)
        threading.Event().wait(chance.random() / 20)
        server.stop(signal.SIGKILL)
        for thread in threads:
            thread.join()
        server.start()
    server.stop()
    assert all(body in server.text_of(saved) for saved, body in acknowledged)
    assert all(file.read_text().endswith("END\n") for file in server.store.rglob("*.md"))
    survived = index_contents(server)
    shutil.rmtree(server.data)
    assert server.run("reindex").endswith(" 0 problem files")
    assert survived == index_contents(server)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_when_no_file_can_grow_saves_get_a_503_and_recall_answers(server):
    saved = server.start().save("Pelicans nest here.")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    assert "Free space" in server.save("Badgers dig.", status=503)["error"]["message"]
    server.save("More.", append_to=saved["id"], status=503)
    assert server.ids("pelicans") == server.ids("nest") == [saved["id"]]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert server.save("Badgers dig.")["action"] == "created"
    assert server.text_of(saved).endswith("Pelicans nest here.\n")


def test_a_read_only_store_refuses_saves_and_still_answers(server):
    def without_root_override():
        if os.geteuid() == 0:
            import ctypes

            ctypes.CDLL(None).prctl(24, 1)  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE: now modes bind root too

    server.note("old", "Pelicans nest here.")
    server.store.chmod(0o555)
    try:
        server.start(preexec_fn=without_root_override)
        assert "Permission denied" in server.save("Badgers dig.", status=503)["error"]["message"]
        assert server.ids("pelicans") == ["old"]
    finally:
        server.store.chmod(0o755)


def test_a_missing_or_corrupt_index_heals_itself(server):
    def found():
        reply = server.http.post("/recall", json={"query": "pelicans"})
        return reply.is_success and reply.json()["hits"]

    server.note("it", "Pelicans nest here.")
    server.start().stop()
    for file in server.data.glob("index.db-*"):
        file.unlink()
    (server.data / "index.db").write_bytes(b"not a database" * 1000)
    assert server.start().ids("pelicans") == ["it"]
    for file in server.data.glob("index.db*"):
        file.unlink()
    eventually((server.data / "index.db").exists)
    eventually(found)


@pytest.mark.parametrize("content", [b"not a database" * 1000, b""], ids=["garbage", "emptied"])
def test_a_damaged_state_is_never_replaced(server, content):
    server.data.mkdir()
    (server.data / "state.db").write_bytes(content)
    assert "restore it from a backup" in server.run("serve", status=1)
    assert (server.data / "state.db").read_bytes() == content


def test_the_migrations_build_the_tables_that_the_code_expects(tmp_path):
    with opening.open_state(tmp_path).read() as connection:
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, tables.metadata)) == (opening.REVISION, [])


def test_limits_refuse_before_the_request_has_arrived_and_shutdown_is_graceful(server):
    server.start()
    for announced in (
        b"Content-Length: 900000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + b"x" * 310_000,
    ):
        with socket.create_connection(("127.0.0.1", int(server.env["TEAMRECALL_PORT"])), 30) as connection:
            connection.sendall(b"POST /recall HTTP/1.1\r\nHost: localhost\r\n" + announced)
            assert connection.recv(12) == b"HTTP/1.1 413"
    assert "1 MB" in server.save("あ" * 400_000, status=413)["error"]["message"]
    assert "20000" in server.recall("x" * 20_001, status=422)["error"]["message"]
    assert server.save("word. " * 160_000)["action"] == "created"
    server.recall("the last question")
    server.stop()
    with contextlib.closing(driver().connect(str(server.data / "state.db"))) as events:
        assert events.execute("SELECT query FROM recalls").fetchall() == [("the last question",)]
    assert {"time", "level", "message"} <= set.intersection(
        *(set(json.loads(line)) for line in server.log().splitlines())
    )


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(tmp_path):
    with Server(tmp_path) as server:
        server.note("0", "A memory that generated ids can hit.")
        server.write("_notebooks/0/tasks.csv", "0,A task that they can hit.")
        server.start()
        options = ["--checks", "not_a_server_error,response_schema_conformance", "--max-examples", "15", "--seed", "1"]
        command = [BIN / "schemathesis", "run", f"{server.url}/openapi.json", *options, "--phases", "examples,fuzzing"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:] + server.log()[-2000:]

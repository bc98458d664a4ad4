"""Queued saves, against the real server and against what may stand in front of it."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from teamrecall_client import Client, ClientError, home, queue
from teamrecall_client.place import Workspace, work_unit_of
from tests.certificates import Authority
from tests.support import git


@pytest.fixture
def stand_in():
    """Answers as the first release does, behind a proxy that refuses long bodies."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if len(sent["body"]) > 100:
                return self.answer(413, "<html>Too large</html>")
            if "idempotency_key" in sent:
                message = "idempotency_key: unknown field; /docs lists the known ones"
                return self.answer(422, json.dumps({"error": {"code": "invalid", "message": message}}))
            received.append(sent["body"])
            return self.answer(200, '{"action": "created", "id": "A"}')

        def answer(self, status, text):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        yield server, f"http://127.0.0.1:{server.server_port}", received


def test_a_proxys_refusal_is_set_aside_and_the_first_release_still_takes_saves(stand_in, person):
    server, url, received = stand_in
    sato = person(url="http://127.0.0.1:9")
    for text in ("x" * 200, "Short."):
        sato.run("save", feed=text)
    for file in (sato.home / "queue").glob("*.json"):
        file.write_text(file.read_text().replace("http://127.0.0.1:9", url))
    sato.env["TEAMRECALL_URL"] = url
    threading.Thread(target=server.serve_forever, daemon=True).start()
    assert sato.json("flush") == {"sent": 1, "queued": 0, "ok": True}
    Client(url).save("From Python.")
    server.shutdown()
    assert received == ["Short.", "From Python."]
    assert len(list((sato.home / "queue").glob("refused-*"))) == 1


def test_a_queued_save_is_stored_once_and_a_new_one_waits_its_turn(server, person, tmp_path):
    sato = person(url=server.url, owner="sato")
    sato.run("save", "--project", "shop", feed="The timeout is 30 seconds.")
    shutil.copytree(sato.home / "queue", tmp_path / "copy")
    server.start()
    with home.alone(sato.home / "queue/sending"):
        assert sato.json("save", "--project", "shop", feed="The timeout is 10 seconds.")["action"] == "queued"
    assert sato.json("flush")["sent"] == 2
    shutil.copytree(tmp_path / "copy", sato.home / "queue", dirs_exist_ok=True)
    sato.run("flush")
    [file] = server.store.rglob("*.md")
    assert file.read_text().endswith("10 seconds.\n")
    assert file.read_text().split("---\n")[2].count("30 seconds") == 1


@contextmanager
def answering(answer):
    """A stand-in that gives `answer(path, sent)` as a status and a text."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, text = answer(self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    "reply",
    [
        (200, ""),
        (204, ""),
        (200, '{"status": "maintenance"}'),
        (200, "[]"),
        (200, '{"action": "login"}'),
        (200, '{"action": "created", "id": "A", "idempotency_key": "of another save"}'),
        (502, '{"error": {"code": "bad_gateway", "message": "no upstream"}}'),
    ],
)
def test_a_save_stays_queued_until_our_server_acknowledges_it(person, reply):
    with answering(lambda *_: reply) as url:
        sato = person(url=url).repository()
        assert sato.json("save", feed="Badgers dig.")["action"] == "queued"
        calls = [{"name": "save", "arguments": {"body": "Moles dig."}}, {"name": "recall", "arguments": {"query": "a"}}]
        lines = [json.dumps({"id": n, "method": "tools/call", "params": call}) for n, call in enumerate(calls)]
        saved, recalled = (json.loads(line)["result"] for line in sato.run("mcp", feed="\n".join(lines)).splitlines())
    assert (saved["content"][0]["text"].startswith("queued"), recalled["isError"]) == (True, True)
    assert len(list((sato.home / "queue").glob("[0-9]*.json"))) == 2


def test_nothing_in_the_queue_stops_what_follows(person, running):
    sato = person(url=running.url)
    (folder := sato.home / "queue").mkdir(parents=True)
    saves = [{"body": "x", "self": 1}, {"title": "No body"}, {"body": 5}, [], None]
    entries = [*(json.dumps({"url": running.url, "save": save}) for save in saves), "[" * 100_000, "", "{}", "\0"]
    for number, entry in enumerate(entries):
        (folder / f"{number}{'9' * 40}.json").write_text(entry)
    (folder / "1.json").mkdir()
    assert sato.json("save", feed="Voles dig.")["action"] == "created"
    assert len(list(folder.glob("refused-*"))) == len(entries)


def test_a_save_that_keeps_failing_steps_out_of_the_line(person):
    def answer(path, sent):
        if path == "/healthz":
            return 200, '{"status": "ok"}'
        return (500, "<html>") if "DROP TABLE" in sent else (200, '{"action": "created", "id": "A"}')

    with answering(answer) as url:
        sato = person(url=url)
        sato.run("save", feed="Never DROP TABLE in a migration.")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TEAMRECALL_HOME", str(sato.home))
            patch.setenv("TEAMRECALL_URL", url)
            assert queue.save_or_add({"body": "Shrews dig."})["action"] == "created"
            assert len(queue.waiting()) == 1


def test_an_unknown_certificate_authority_is_named(tmp_path):
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = Authority(tmp_path, "127.0.0.1").serving.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(ClientError, match=r"not trusted.*SSL_CERT_FILE"):
            Client(f"https://127.0.0.1:{server.server_port}").recall("a")


def test_a_slow_branch_pattern_is_an_error_and_no_hang():
    with pytest.raises(ClientError, match="takes too long"):
        work_unit_of("a" * 60 + "!", "(a+)+$")


def test_a_reftable_repository_names_its_branch(tmp_path, monkeypatch):
    git(tmp_path, "init")
    workspace = Workspace(tmp_path)
    (tmp_path / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")  # as git 2.45 and later leave it
    answers = {"symbolic-ref": ["refs/heads/feature/PAY-7-retry"]}
    monkeypatch.setattr("teamrecall_client.place.git_lines", lambda _, command, *rest: answers.get(command, []))
    assert workspace.axes()["work_unit"] == "PAY-7"

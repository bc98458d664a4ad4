"""Queued saves, against the real server and against what may stand in front of it."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from teamrecall_client import Client, ClientError, home
from teamrecall_client.place import Workspace, work_unit_of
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
            return self.answer(200, '{"action": "created"}')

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

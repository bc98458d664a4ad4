"""With no server and no model: files in a git clone, a real SMTP server and a real webhook."""

import email
import email.policy
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

from teamrecall_notebook import delivery
from teamrecall_notebook.branch import transact
from teamrecall_notebook.notebook import Notebook, NotebookError, create
from teamrecall_notebook.outbox import put_message
from teamrecall_notebook.tasks import claim
from tests.support import Person, free_port, git


@pytest.fixture
def smtp():
    class Inbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            self.recipients = envelope.rcpt_tos
            return "250 OK"

    inbox, port = Inbox(), free_port()
    inbox.env = {
        "TEAMRECALL_SMTP_URL": f"smtp://127.0.0.1:{port}",
        "TEAMRECALL_MAIL_FROM": "朝会 <job@example.com>",
        "TEAMRECALL_MAIL_TO": "a@example.com, b@example.com",
    }
    (server := Controller(inbox, hostname="127.0.0.1", port=port)).start()
    yield inbox
    server.stop()


@pytest.fixture
def clone(tmp_path):
    """Makes fresh clones of a repository whose main is protected."""
    git(tmp_path, "init", "--bare", "remote.git")
    git(tmp_path, "clone", "remote.git", "first")
    folder = create(tmp_path / "first", "news")
    (folder / "tasks.csv").write_text("".join(f"Step {n}\n" for n in range(40)))
    (folder / "notebook.ini").write_text("state_branch = claude/notebook-state\n")
    for words in (["add", "."], ["commit", "-m", "Add the notebook"], ["push", "origin", "main"]):
        git(tmp_path / "first", *words)
    (hook := tmp_path / "remote.git/hooks/update").write_text('#!/bin/sh\n[ "$1" != refs/heads/main ]\n')
    hook.chmod(0o755)
    return lambda name: git(tmp_path, "clone", "--single-branch", "remote.git", name) or tmp_path / name


@pytest.mark.slow
def test_35_days_of_briefings_in_fresh_clones_with_one_crash(clone, smtp):
    job = [sys.executable, Path(__file__).with_name("briefing_job.py")]
    for day in range(35):
        if day == 17:
            assert subprocess.run([*job, "17", "die"], cwd=clone("killed")).returncode == -9
        subprocess.run([*job, str(day)], cwd=clone(f"job{day}"), check=True)
        deliverer = Notebook.open(clone(f"deliverer{day}"), "news")
        delivery.deliver(deliverer, delivery.sender_from(smtp.env))
        assert len(smtp) == day + 1
    assert [mail["Subject"] for mail in smtp] == [f"Day {day}: Step {day}" for day in range(35)]
    assert re.findall(r"\[x\].*Step (\d+)\n  > On day (\d+)", deliverer.read("work/state.md")) == [
        (str(n),) * 2 for n in range(35)
    ]
    days = {}
    for day, mail in enumerate(smtp):
        for item in re.findall(r"example/(\d+)", mail.get_content()):
            days.setdefault(item, []).append(day)
    assert {item: when for item, when in days.items() if len(when) > 1} == {"0": [0, 31]}
    assert git(deliverer.path, "rev-list", "--count", "origin/main") == "1\n"


def test_two_clones_cannot_both_claim(clone):
    one, other = (Notebook.open(clone(name), "news") for name in ("one", "other"))
    transact(one, lambda: put_message(one, "s", "b"), "start the branch")

    def overtaken():
        transact(other, lambda: claim(other, "quick"), "claim")
        return claim(one, "slow")

    assert transact(one, overtaken, "claim") == {"task": None, "held_by": "quick"}


def test_the_command_works_on_files_and_delivers_once(tmp_path, smtp):
    job = Person(tmp_path / "job")
    job.run("notebook", "init", "news")
    assert "no run" in job.run("notebook", "check", "news", status=1)
    assert job.run("notebook", "claim", "news").startswith("1: Sample task")
    job.run("notebook", "seen", "news", "--json", "a")
    assert job.run("notebook", "sift", "news", feed="a\nb\tfrontend\n") == "b\n"
    assert "is empty" in job.run("notebook", "outbox", "news", "Subject", status=1)
    job.run("notebook", "outbox", "news", "今朝の\nBcc: thief@example.com", feed="本文")
    job.run("notebook", "log", "news", feed="Ran.")
    job.env |= smtp.env | {"TEAMRECALL_SMTP_URL": f"smtp://127.0.0.1:{free_port()}"}
    assert "stays queued" in job.run("notebook", "deliver", "news", status=1)
    assert "stuck" in job.run("notebook", "check", "news", status=1)
    [file] = job.folder.glob("_notebooks/news/work/outbox/*")
    unsent = file.read_text()
    job.env |= smtp.env
    assert [job.json("notebook", "deliver")["sent"] for _ in range(2)] == [[file.stem], []]
    assert job.run("notebook", "check", "news").startswith("OK")
    file.write_text(unsent)  # as if the deliverer had died between sending and recording
    job.run("notebook", "deliver")
    first, again = smtp
    assert (first["Subject"], first.get_content(), first["Message-ID"]) == (
        "今朝の Bcc: thief@example.com",
        "本文",
        again["Message-ID"],
    )
    assert first["From"].addresses[0].addr_spec == "job@example.com"
    assert smtp.recipients == ["a@example.com", "b@example.com"]


def test_the_command_works_through_a_server(tmp_path, server):
    create(server.store, "news")
    job = Person(tmp_path / "job", server.url, token=server.run("token", "create", "job", "--notebook", "news"))
    job.cwd = tmp_path.parent
    server.start()
    job.run("notebook", "done", "news", job.json("notebook", "claim", "news")["task"]["id"], "--result", "Done it.")
    assert "> Done it." in job.run("notebook", "brief", "news")
    assert job.json("status")["token"] == "job's, for create, read"


def test_a_webhook_gets_the_message_as_text(tmp_path):
    received, statuses = [], [302, 200]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    create(tmp_path, "news")
    notebook = Notebook.open(tmp_path, "news")
    message_id = put_message(notebook, "Hello", "<!channel>")["id"]
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        send = delivery.sender_from({"TEAMRECALL_WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}/"})
        assert [delivery.deliver(notebook, send) for _ in range(3)] == [
            ([], {message_id: "HTTPError 302"}),
            ([message_id], {}),
            ([], {}),
        ]
        server.shutdown()
    assert received[0] == received[1]
    assert (received[0]["body"], received[0]["text"]) == ("<!channel>", "Hello\n\n&lt;!channel&gt;")


def test_a_refused_recipient_is_reported_and_the_others_get_it_once(tmp_path, smtp):
    async def handle_rcpt(_server, _session, envelope, address, _options):
        if address.startswith("b@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    type(smtp).handle_RCPT = staticmethod(handle_rcpt)
    notebook = Notebook(create(tmp_path, "news"))
    put_message(notebook, "Subject", "Body")
    sent, failed = delivery.deliver(notebook, delivery.sender_from(smtp.env))
    assert "number 2 (550)" in failed[sent[0]]
    assert (delivery.deliver(notebook, delivery.sender_from(smtp.env)), len(smtp)) == (([], {}), 1)


@pytest.mark.parametrize("password", ["ab/cd", "12/cd", "ab#cd", "ab?cd"])
def test_a_password_that_breaks_the_url_is_named_and_not_quoted(smtp, password):
    with pytest.raises(NotebookError, match="percent-encode") as refusal:
        delivery.sender_from(smtp.env | {"TEAMRECALL_SMTP_URL": f"smtp://job:{password}@127.0.0.1:9"})
    assert password not in str(refusal.value)

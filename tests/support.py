"""A server to test against: in this process (`Team`), or the real program (`Server`)."""

import asyncio
import html
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import mcp
from fastapi.testclient import TestClient
from mcp.client.streamable_http import streamable_http_client

from teamrecall.config import Settings
from teamrecall.index import sync
from teamrecall.language.models.loading import Models
from teamrecall.main import create_app, wire
from teamrecall.runtime.clock import Clock

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
IN_DOUBT = "timezone"  # whether the sample set is on this topic at all
NOW = datetime(2026, 10, 14, 3, 10, 20, tzinfo=UTC)  # a Wednesday


def eventually(check, seconds=60):
    """The first true result. The wait is generous, because it bounds a hang and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def sample_set(name):
    return [
        json.loads(line) for line in (ROOT / "app/teamrecall/sample_set" / f"{name}.jsonl").read_text().splitlines()
    ]


def git(folder, *words, **options):
    who = ["-c", "user.name=sample", "-c", "user.email=sample@example.com", "-c", "init.defaultBranch=main"]
    return subprocess.run(
        ["git", *who, *words], cwd=folder, check=True, capture_output=True, text=True, **options
    ).stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Talks:
    def call(self, method, path, token=None, status=None, headers=None, **options):
        sent = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        reply = self.http.request(method, path, headers=sent, **options)
        assert reply.status_code == status if status else reply.is_success, reply.text
        return reply.json() if "json" in reply.headers.get("content-type", "") and reply.content else reply.text

    def post(self, path, token=None, status=None, **fields):
        return self.call("POST", path, token, status, json=fields)

    def get(self, path, token=None, status=None, **params):
        return self.call("GET", path, token, status, params=params or None)

    def patch(self, memory_id, token=None, status=None, **fields):
        return self.call("PATCH", f"/memories/{memory_id}", token, status, json=fields)

    def save(self, body, **fields):
        return self.post("/save", body=body, **fields)

    def recall(self, query, **fields):
        return self.post("/recall", query=query, **fields)

    def ids(self, query, **fields):
        return [hit["id"] for hit in self.recall(query, **fields)["hits"]]

    def form(self, path, token=None):
        """The fields of a page's forms, as they are filled in."""
        page = self.get(path, token)
        fields = re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)"', page)
        fields += re.findall(r'(?s)<textarea[^>]* name="(\w+)"[^>]*>\n?(.*?)</textarea>', page)
        return {name: html.unescape(value) for name, value in fields}

    def write(self, path, content):
        file = self.store / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def note(self, memory_id, body, folder="notes", **fields):
        head = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
        return self.write(f"{folder}/{memory_id}.md", f"---\nid: {memory_id}\n{head}---\n{body}\n")

    def text_of(self, saved):
        return (self.store / saved["path"]).read_text()


class Team(Talks):
    """Its clock stands still until `wait` moves it."""

    def __init__(self, folder, models=None, **settings):
        self.now = NOW
        settings = {"timezone": "Asia/Tokyo"} | ({} if models else {"embedder": "none"}) | settings
        self.settings = Settings(memories_dir=folder / "memories", data_dir=folder / "data", **settings)
        self.store = self.settings.store_dir
        self.models = Models(models.embedder, models.reranker) if models else Models()
        self.services = wire(self.settings, self.models, Clock(self.settings.zone(), lambda: self.now))
        self.http = TestClient(create_app(self.services), base_url="http://localhost:8000")

    def __enter__(self):
        self.http.__enter__()
        self.settle()
        return self

    def __exit__(self, *details):
        self.http.__exit__(*details)
        if self.services.replica:
            self.services.state.close()

    def settle(self):
        """Waits until the index has the files as they are now."""
        readiness = self.services.readiness
        eventually(lambda: readiness.words_ready)
        if self.services.replica:  # tests edit its mirror, in place of a clone that git sync brings in
            with self.services.store.changing(""):
                pass
        sync.sync(self.services.index)
        self.services.filler.look_for_work()
        eventually(lambda: readiness.meaning != "catching_up")

    def remove(self, file):
        """A file or a folder. A replica would fetch it again, unless the deletion is published at once."""
        with self.services.store.changing(""):
            shutil.rmtree(file) if file.is_dir() else file.unlink()

    def add_samples(self):
        for row in sample_set("corpus"):
            self.note(row["id"], row["body"], "sample", title=row["title"], created="2026-10-01")
        self.settle()

    def wait(self, **span):
        self.now += timedelta(**span)

    def token(self, owner, scopes="read,write", **limits):
        return self.services.tokens.create(owner, scopes.split(","), **limits)


class Server(Talks):
    def __init__(self, folder, meaning=False, **settings):
        self.folder, self.store, self.data = folder, folder / "memories", folder / "data"
        self.store.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = {"port": port} | ({} if meaning else {"embedder": "none"}) | settings
        self.env = os.environ | {f"TEAMRECALL_{name.upper()}": str(value) for name, value in settings.items()}
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        self.http.close()

    def spawn(self, *words, **options):
        return subprocess.Popen(
            [BIN / "teamrecall-server", *words], cwd=self.folder, env=self.env, text=True, **options
        )

    def run(self, *words, status=0):
        """What the command printed: on stdout, or on either stream where it is expected to fail."""
        process = self.spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate(timeout=400)
        assert process.returncode == status, out + err
        return out + err if status else out.strip()

    def start(self, *words, **options):
        with (self.folder / "server.log").open("a") as log:
            self.process = self.spawn(*(words or ["serve"]), stdout=log, stderr=log, **options)
        eventually(self._is_ready, 400)
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.http.get("/healthz").json().get("meaning") in ("ready", "unavailable")
        except httpx2.TransportError:
            return False

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(60)

    def log(self):
        return (self.folder / "server.log").read_text()


def over_mcp(url, token, talk):
    """Runs `talk(client)` with the SDK's own client."""

    async def connected():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=60,
                trust_env=False,
                verify=ssl.create_default_context(),
            ) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return await talk(client)

    with ThreadPoolExecutor() as pool:  # Playwright keeps an event loop running on this thread
        return pool.submit(asyncio.run, connected()).result()


def call_tool(url, token, name, /, **arguments):
    result = over_mcp(url, token, lambda client: client.call_tool(name, arguments))
    return ("ERROR " if result.is_error else "") + result.content[0].text


def told(output):
    """What a hook's output gives the agent, if anything."""
    return (output or {}).get("hookSpecificOutput", {}).get("additionalContext")


class Person:
    """Somebody's machine: a home folder, settings, and the real `teamrecall` command."""

    def __init__(self, folder, url=None, **settings):
        self.folder, self.home = folder, folder / "home"
        folder.mkdir(parents=True, exist_ok=True)
        settings = {"home": self.home, "url": url or f"http://127.0.0.1:{free_port()}"} | settings
        self.env = os.environ | {f"TEAMRECALL_{name.upper()}": str(value) for name, value in settings.items()}
        self.env |= {"CLAUDE_CONFIG_DIR": str(folder / "claude"), "TZ": "UTC"}
        self.env |= {"HOME": str(folder), "CI": "", "CLAUDE_CODE_ENTRYPOINT": "cli"}
        self.cwd, self.command = folder, [BIN / "teamrecall"]

    def repository(self, name="checkout", remote="git@git.example:team/shop.git", opt_in=True):
        git(self.folder, "init", name)
        self.cwd = self.folder / name
        git(self.cwd, "config", "user.name", self.folder.name)
        if remote:
            git(self.cwd, "remote", "add", "origin", remote)
        if opt_in:
            self.run("init")
            git(self.cwd, "add", ".")
        git(self.cwd, "commit", "--allow-empty", "-m", "Start")
        return self

    def run(self, *words, feed="", status=0):
        command = [*self.command, *map(str, words)]
        done = subprocess.run(command, cwd=self.cwd, env=self.env, input=feed, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + (done.stderr if status else "")

    def json(self, *words, **options):
        return json.JSONDecoder().raw_decode(self.run(*words, "--json", **options))[0]

    def hook(self, name, session="one", **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.cwd), **fields}
        return json.loads(self.run("hook", feed=json.dumps(event)) or "null")

    def context(self, prompt, **fields):
        output = self.hook("UserPromptSubmit", prompt=prompt, **fields)
        return told(output)

"""Every queue and idle connection has a bound, and nothing is sent or written that the user did not ask for."""

import ast
import importlib.metadata
import os
import re
import socket
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamrecall.config import DEFAULT_EMBEDDER, Settings
from teamrecall.errors import ModelUnavailable
from teamrecall.language.models import downloading
from teamrecall.language.models.loading import load_embedder
from teamrecall.memory.file_store import MOST_WAITING
from teamrecall.recall import scheduler
from teamrecall.runtime.environment import usable_cpus
from tests.support import ROOT, Server, eventually


def test_reads_answer_while_saves_wait_and_the_excess_is_refused(plain):
    saved = plain.save("Badgers dig.")
    with ThreadPoolExecutor(MOST_WAITING + 5) as clients, plain.services.writer.exclusive():
        saves = [clients.submit(plain.http.post, "/save", json={"body": f"Fact {n}"}) for n in range(MOST_WAITING + 5)]
        eventually(lambda: sum(save.done() for save in saves) == 5)
        refused = [save.result() for save in saves if save.done()]
        assert {(reply.status_code, reply.headers["retry-after"]) for reply in refused} == {(503, "2")}
        assert plain.get(f"/memories/{saved['id']}")["body"] == "Badgers dig."
        plain.get("/brief")
    assert sum(save.result().is_success for save in saves) == MOST_WAITING


def test_recalls_past_the_bound_are_refused(plain, monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_WAITING", 0)
    plain.recall("badgers", status=503)


def test_idle_and_unfinished_connections_are_closed(server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import teamrecall.api.connections as c\nc.REQUEST_SECONDS = 1\n")
    server.env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), server.env.get("PYTHONPATH", "")])
    server.start()
    whole = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    half_a_body = b"POST /save HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
    for sent in (b"", whole[:20], half_a_body, whole + whole[:20]):
        with socket.create_connection(("127.0.0.1", int(server.env["TEAMRECALL_PORT"])), 60) as connection:
            connection.sendall(sent)
            assert connection.makefile("rb").read().count(b"200 OK") == sent.count(whole)


@pytest.fixture
def proxy():
    """Refuses everything, and keeps the first line of each request."""
    asked = []

    def refuse(listener):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection:
                asked.append(connection.recv(200).partition(b"\r\n")[0])
                connection.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, args=(listener,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", asked


def test_with_cached_models_nothing_is_sent_or_written_elsewhere(tmp_path, models, proxy):
    url, asked = proxy
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    with Server(tmp_path / "server", meaning=True, cache_dir=Settings().cache_dir) as server:
        kept = {name: value for name, value in server.env.items() if name.startswith(("TEAMRECALL", "PYTHON", "PATH"))}
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), url)
        server.env = kept | proxies | dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(elsewhere))
        saved = server.start().save("Guests may bring dogs.")
        assert server.ids("犬の同伴", depth="deep") == [saved["id"]]
        server.stop()
    assert (asked, list(elsewhere.iterdir())) == ([], [])


def test_a_failed_download_is_tried_again_and_asks_only_for_pinned_files(tmp_path, monkeypatch):
    asked = []

    def download(name, file, revision):
        asked.append((file, revision))
        if len(asked) == 1:
            raise RuntimeError("the proxy dropped the connection")
        return str(tmp_path / file)

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ModelUnavailable, match="the proxy dropped"):
        load_embedder(Settings(cache_dir=tmp_path))
    assert [path for path in (tmp_path / "models").iterdir() if path.is_dir()] == []
    assert downloading.locate(DEFAULT_EMBEDDER) == str(tmp_path)
    revision, files = downloading.PINNED[DEFAULT_EMBEDDER]
    assert asked[1:] == [(file, revision) for file in files]


@pytest.mark.parametrize(
    "files", [{"pod/cpu.max": "50000 100000"}, {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}]
)
def test_a_containers_quota_limits_the_threads(tmp_path, files):
    for name, content in (files | {"pod/app/cpu.max": "max 100000", "membership": "0::/pod/app"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert usable_cpus(tmp_path, tmp_path / "membership") == 1


def test_every_package_that_we_import_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(plain, project["dependencies"] + project["optional-dependencies"]["postgresql"]))
    providers = importlib.metadata.packages_distributions()
    for file in (ROOT / "app").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                if package not in sys.stdlib_module_names and not package.startswith("teamrecall"):
                    assert declared & set(map(plain, providers[package])), (file, package)

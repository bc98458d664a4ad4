"""Several workers answer as one server. Each request takes a new connection, and so any worker."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import psutil
import pytest

from tests.support import Server, eventually, git

pytestmark = pytest.mark.slow


@pytest.fixture
def workers(tmp_path, storage):
    with Server(tmp_path, workers=2, requests_per_minute=150, git="off" if storage else "commit", **storage) as server:
        server.http.headers["Connection"] = "close"
        yield server.start()


def children(server):
    """The living workers."""
    found = psutil.Process(server.process.pid).children()
    return [child for child in found if has_started(child)]


def has_started(process):
    with suppress(psutil.Error):
        return "spawn_main" in str(process.cmdline()) and process.num_threads() > 5


def test_saves_feedback_forms_figures_and_limits_hold_across_workers(workers):
    def task(number):
        saved = workers.save(f"Codeword zebra{number}.", mode="create")
        reply = workers.recall(f"zebra{number}")
        assert reply["hits"][0]["id"] == saved["id"]
        workers.post("/feedback", recall_id=reply["recall_id"], memory_id=saved["id"], verdict="used")
        return workers.form("/dashboard/new")["form_key"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(task, range(24)))) == 1
        assert 'teamrecall_recalls_total{origin="agent"} 24.0' in workers.get("/metrics")
        assert workers.get("/stats")["used"] == 24
        headers = {"Authorization": f"Bearer {workers.run('token', 'create', 'sato')}"}
        statuses = list(pool.map(lambda _: workers.http.get("/whoami", headers=headers).status_code, range(200)))
    assert (statuses.count(200), statuses.count(429)) == (150, 50)


@pytest.mark.files_only
def test_jobs_outlive_each_worker_and_workers_end_with_their_parent(workers):
    def answers():
        with suppress(httpx2.TransportError):
            return workers.http.get("/healthz").is_success

    for number, child in enumerate(children(workers)):
        child.kill()
        eventually(answers)
        workers.note(f"dropped{number}", f"Codeword okapi{number}.")
        eventually(lambda number=number: answers() and f"dropped{number}" in workers.ids(f"okapi{number}"))
        eventually(lambda child=child: len(set(children(workers)) - {child}) == 2)
    paths = [workers.save(f"Entry {number}.", owner=f"owner{number}")["path"] for number in range(6)]
    eventually(
        lambda: set(paths) <= set(git(workers.store, "ls-files").split()) and not git(workers.store, "status", "-s")
    )
    authors = [git(workers.store, "log", "--format=%an", "--", path).split() for path in paths]
    assert authors == [[f"owner{number}"] for number in range(6)]

    left = children(workers)
    workers.stop(signal.SIGKILL)
    assert len(left) == 2
    eventually(lambda: not answers() and not any(map(has_started, left)))


def test_a_worker_that_fails_at_start_up_gives_a_status_that_is_not_0(tmp_path):
    failing = "from teamrecall.upkeep.health import Monitor\nMonitor.start = lambda *_: 1 / 0\n"
    (tmp_path / "sitecustomize.py").write_text(failing)
    with Server(tmp_path, workers=2) as server:
        server.env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *server.env.get("PYTHONPATH", "").split(os.pathsep)])
        assert "failed to start" in server.run("serve", status=1)

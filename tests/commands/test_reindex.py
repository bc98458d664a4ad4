import signal
from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import pytest

from teamrecall.index import embedding
from teamrecall.index.index import Index
from teamrecall.memory.file_store import FileStore
from teamrecall.runtime.clock import Clock
from tests.support import Server, eventually


def test_reindex_counts_by_content_and_doctor_explains(server):
    for name in "abc":
        server.note(name, f"text {name}")
    assert server.run("reindex") == "3 added, 0 changed, 0 removed, 0 problem files"
    (server.store / "notes/a.md").touch()
    (server.store / "notes/b.md").unlink()
    server.note("c", "text", created="someday")
    server.write("notes/copy.md", (server.store / "notes/a.md").read_text())
    assert server.run("reindex").startswith("1 added, 1 changed, 1 removed, 2 problem files")
    report = server.run("doctor", status=1)
    assert "notes/c.md:3: created: 'someday'" in report
    assert "notes/copy.md:1: duplicate id" in report
    server.note("c", "text")
    assert server.run("doctor", "--fix").endswith("No problems.")


@pytest.mark.slow
def test_an_interrupted_reindex_resumes(tmp_path, models):
    with Server(tmp_path, meaning=True, timezone="UTC") as server:
        for number in range(200):
            server.note(f"m{number}", f"Note number {number} is about the nightly job.")
        index = Index(server.data, FileStore(server.store, server.data), Clock(ZoneInfo("UTC")))
        process = server.spawn("reindex")
        eventually(lambda: embedding.model_of(index) and 0 < embedding.pending(index) < 200)
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert server.run("reindex").startswith("0 added, 0 changed")
        assert embedding.pending(index) == 0


def test_forty_appends_from_two_servers_survive_a_full_reindex(server, tmp_path):
    for number in range(300):
        server.note(f"m{number}", f"filler {number}")
    with Server(tmp_path) as second, ThreadPoolExecutor(41) as pool:
        servers = [server.start(), second.start()]
        saved = server.save("The opening text.")
        rebuild = pool.submit(server.run, "reindex", "--full")
        list(pool.map(lambda n: servers[n % 2].save(f"Append number {n}.", append_to=saved["id"]), range(40)))
        while not rebuild.done():
            assert server.ids("filler 7")[0] == "m7"
        assert "0 removed" in rebuild.result()
        assert all(server.text_of(saved).count(f"\nAppend number {n}.") == 1 for n in range(40))
        assert second.ids("append number 39")[0] == saved["id"]


def test_bad_settings_are_named(tmp_path):
    with Server(tmp_path, timezone="Tokio") as server:
        assert "TEAMRECALL_TIMEZONE: 'Tokio' is not a time zone" in server.run("reindex", status=1)

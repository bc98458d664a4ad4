"""Nothing is lost, doubled or put out of order."""

import shutil
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from teamrecall.errors import Unavailable
from teamrecall.memory import file_store
from teamrecall.saving.receipts import Receipts
from tests.support import Team, eventually


def body_of(team, saved):
    return team.get(f"/memories/{saved['id']}")["body"]


def test_a_repeat_gets_the_first_reply_even_after_a_restart(tmp_path):
    with Team(tmp_path) as team:
        first = team.save("The timeout is 30 seconds.", owner="sato", idempotency_key="k")
        team.save("The timeout is 10 seconds.", owner="kato", append_to=first["id"])
    with Team(tmp_path) as team:
        assert team.save("The timeout is 30 seconds.", owner="sato", idempotency_key="k") == first
        assert body_of(team, first).endswith("10 seconds.")
        assert team.save("The timeout is 30 seconds.", owner="ito", idempotency_key="k")["id"] != first["id"]
        team.save("Another text.", owner="sato", idempotency_key="k", status=409)


def test_repeats_at_once_and_dry_runs_write_one_memory(plain):
    plain.save("Text.", idempotency_key="k", dry_run=True)
    with ThreadPoolExecutor(8) as clients:
        ids = set(clients.map(lambda _: plain.save("Text.", mode="create", idempotency_key="k")["id"], range(8)))
    assert ids == {memory["id"] for memory in plain.get("/memories")["items"]}
    assert len(ids) == 1


@pytest.mark.parametrize("written", [True, False])
def test_a_crash_around_the_write_leaves_the_text_once(plain, monkeypatch, written):
    saved, keep = plain.save("Opening."), Receipts.keep

    def crash(self, *arguments, is_written):
        if not is_written:
            keep(self, *arguments, is_written=False)
        if is_written == written:
            raise RuntimeError("the process dies here")

    with monkeypatch.context() as patched:
        patched.setattr(Receipts, "keep", crash)
        plain.save("Queued.", append_to=saved["id"], idempotency_key="k", status=500)
    plain.save("Later.", append_to=saved["id"])
    plain.save("Queued.", append_to=saved["id"], idempotency_key="k")
    assert body_of(plain, saved).count("Queued.") == 1


def test_late_saves_take_their_place_in_the_order_of_writing(plain):
    saved, times = plain.save("The timeout is 5 seconds."), {}
    for seconds in (20, 30, 10):
        plain.wait(minutes=1)
        times[seconds] = plain.now.isoformat()
    for seconds in (10, 20, 30):
        plain.save(f"The timeout is {seconds} seconds.", append_to=saved["id"], written_at=times[seconds])
    memory = plain.get(f"/memories/{saved['id']}")
    assert [int(word) for word in memory["body"].split() if word.isdigit()] == [5, 20, 30, 10]
    assert memory["summary"] == "The timeout is 10 seconds."


def test_a_late_save_never_leads_a_memory_that_began_after_it(plain):
    later = plain.save("The timeout is 10 seconds.")
    late = plain.save("The timeout is 30 seconds.", written_at=(plain.now - timedelta(hours=1)).isoformat())
    assert (late["action"], plain.ids("timeout")[0]) == ("created", later["id"])


def test_a_wrong_clock_on_the_sender_is_corrected(plain):
    saved, their_now = plain.save("First."), (plain.now - timedelta(days=2)).isoformat()
    plain.save("Second.", append_to=saved["id"])
    sent = {"body": "Third.", "append_to": saved["id"], "written_at": their_now}
    plain.call("POST", "/save", json=sent, headers={"Teamrecall-Sent-At": their_now})
    assert body_of(plain, saved).endswith("Third.")
    future = plain.save("From the future.", mode="create", written_at="2030-01-01")
    assert plain.get(f"/memories/{future['id']}")["updated"].startswith("2026-10-14")


def test_written_words_survive_an_append(plain):
    saved = plain.save("It retries.", owner="sato", title="Retry 3 times", summary="Sato's own summary")
    plain.save("Also logged.", owner="kato", append_to=saved["id"], summary="Kato's summary")
    assert plain.get(f"/memories/{saved['id']}")["summary"] == "Sato's own summary"
    plain.save("Retry 5 times.", owner="kato", append_to=saved["id"])
    assert all(words in plain.text_of(saved) for words in ("Kato's summary", "Retry 3 times"))


def test_the_same_text_under_another_title_is_another_memory(plain):
    actions = [plain.save("See the wiki.", title=title, mode="create")["action"] for title in ("Leave", "Pay", "Pay")]
    assert actions == ["created", "created", "duplicate"]


@pytest.mark.files_only
def test_no_line_is_lost_when_a_person_and_agents_write_at_once(plain):
    saved, done, typed = plain.save("Opening."), threading.Event(), []

    def type_lines():
        while not done.wait(0.01):
            typed.append(f"typed-{len(typed)}.")
            with (plain.store / saved["path"]).open("a") as file:
                file.write(f"{typed[-1]}\n")

    person = threading.Thread(target=type_lines)
    person.start()
    replies = [plain.http.post("/save", json={"body": f"saved-{n}.", "append_to": saved["id"]}) for n in range(25)]
    done.set()
    person.join()
    acknowledged = [f"saved-{n}." for n, reply in enumerate(replies) if reply.is_success]
    text = "".join(file.read_text() for file in plain.store.rglob("*.md"))
    assert acknowledged
    assert [line for line in typed + acknowledged if line not in text] == []


@pytest.mark.parametrize("typed", ["{}A typed line.\n", "Rewritten: a typed line.\n"])
@pytest.mark.files_only
def test_an_edit_in_the_very_moment_of_the_rename_is_kept(plain, monkeypatch, typed):
    saved, swap = plain.save("Opening."), file_store.swap

    def edit_first(draft, file):
        monkeypatch.undo()
        file.write_text(typed.format(file.read_text()))
        return swap(draft, file)

    monkeypatch.setattr(file_store, "swap", edit_first)
    plain.save("Appended.", append_to=saved["id"])
    assert "Appended." in plain.text_of(saved)
    assert "typed line." in "".join(file.read_text() for file in plain.store.rglob("*.md"))


@pytest.mark.files_only
@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_a_store_that_is_away_takes_no_save_and_keeps_its_vectors(team, tmp_path, leaves_mount_point):
    saved = team.save("Guests may bring dogs.")
    team.store.rename(tmp_path / "away")
    if leaves_mount_point:
        team.store.mkdir()
    team.get("/healthz", status=503)
    team.save("Badgers dig.", status=503)
    team.get(f"/memories/{saved['id']}", status=503)
    eventually(lambda: any(job.problem for job in team.services.monitor.jobs))
    assert list(tmp_path.glob("memories/*")) == []
    assert team.recall("犬の同伴")["hits"][0]["found_by"] == ["meaning"]
    shutil.copytree(tmp_path / "away", team.store, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".teamrecall"))
    eventually(lambda: team.http.get("/healthz").json().get("status") == "ok")
    assert team.save("Badgers dig.")["action"] == "created"


def test_a_server_that_starts_before_its_volume_waits_for_it(server, tmp_path):
    server.start().save("Badgers dig.")
    server.stop()
    server.store.rename(tmp_path / "away")
    server.store.mkdir()
    for command in ("doctor", "reindex"):
        assert "mount it again" in server.run(command, status=1)
    (server.store / ".teamrecall").mkdir()
    assert server.run("reindex").startswith("0 added, 0 changed, 1 removed")


def test_a_save_that_cannot_be_indexed_is_refused_and_taken_back(plain):
    saved = plain.save("Opening.")
    before = plain.text_of(saved)
    plain.services.monitor.stop()
    with plain.services.index.database.write() as connection:
        connection.exec_driver_sql("CREATE TRIGGER full BEFORE INSERT ON files BEGIN SELECT RAISE(FAIL, 'full'); END")
    plain.save("Badgers dig.", status=503)
    plain.save("More.", append_to=saved["id"], status=503)
    plain.patch(saved["id"], status=503, project="other")
    assert [file.read_text() for file in plain.store.rglob("*.md")] == [before] == [plain.text_of(saved)]
    assert "disk is full" in plain.get("/healthz")["problems"][0]


@pytest.mark.files_only
def test_an_interrupted_move_leaves_each_memory_once(plain, monkeypatch):
    for number in range(3):
        plain.save(f"Fact {number}.", project="old", mode="create")

    def die(*_):
        monkeypatch.setattr(file_store.FileStore, "write", die)  # nothing is undone either
        raise Unavailable("the process dies here")

    monkeypatch.setattr(file_store.FileStore, "rename", die)
    with pytest.raises(Unavailable):
        list(plain.services.mover.move("project", "old", "new", dry_run=False))
    monkeypatch.undo()
    plain.settle()
    list(plain.services.mover.move("project", "old", "new", dry_run=False))
    assert [file.relative_to(plain.store).parts[0] for file in plain.store.rglob("*.md")] == ["new"] * 3


def test_a_backup_during_moves_holds_each_memory_once(server, tmp_path):
    for number in range(300):
        server.note(f"m{number}", "Text.")
    server.start()
    with ThreadPoolExecutor() as beside:
        backup, turn = beside.submit(server.run, "backup", tmp_path / "all.tar.gz"), 0
        while not backup.done():
            server.patch(f"m{turn % 300}", project=f"p{turn}")
            turn += 1
        backup.result()
    with tarfile.open(tmp_path / "all.tar.gz") as archive:
        names = [name.rpartition("/")[2] for name in archive.getnames() if name.endswith(".md")]
    assert sorted(names) == sorted(f"m{number}.md" for number in range(300))


def test_repair_leaves_a_file_alone_that_decodes_with_loss(server):
    content = "決済のパスワードはTr0ub4dorです。".encode() * 3 + b"\xff\n"
    file = server.write("damaged.md", content)
    assert "encoding" in server.run("doctor", "--fix", status=1)
    assert file.read_bytes() == content

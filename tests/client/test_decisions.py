import json
import os
import tracemalloc

import pytest

from teamrecall_client.transcripts import read_new
from tests.support import eventually

OPTIONS = [{"label": "vitest", "description": "Fast"}, {"label": "node:test, built in", "description": "No install"}]


def exchange(cwd, question, result, several=False, day="2026-10-02", **block):
    """A question and its result, with another line between them."""
    where = {"cwd": str(cwd), "gitBranch": "main", "timestamp": f"{day}T03:00:00.000Z"}
    asked = {"questions": [{"question": question, "multiSelect": several, "options": OPTIONS}]}
    call = {"type": "tool_use", "id": f"toolu_{question[:3]}", "name": "AskUserQuestion", "input": asked}
    answer = {"type": "tool_result", "tool_use_id": call["id"], "content": "…", **block}
    lines = [
        {"type": "assistant", "message": {"content": [call]}, **where},
        {"type": "progress", "toolUseID": call["id"]},
        {"type": "user", "message": {"content": [answer]}, "toolUseResult": result, **where},
    ]
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.fixture
def sato(person, running):
    sato = person(url=running.url).repository()
    (folder := sato.folder / "claude/projects/-slug").mkdir(parents=True)
    sato.transcript = folder / "one.jsonl"
    sato.answer = lambda question, answer, **how: exchange(sato.cwd, question, {"answers": {question: answer}}, **how)
    return sato


def test_only_real_answers_are_recorded_and_each_once(sato, running):
    lines = [
        sato.answer("Runner?", "vitest"),
        '{"broken AskUserQuestion\n',
        sato.answer("Both?", "vitest, node:test, built in", several=True),
        sato.answer("Own?", "vitest, but only\n## for the web app", day="2026-10-09"),
        exchange(sato.cwd, "Reply?", {"answers": {}, "response": "どちらも使わない"}),
        exchange(
            sato.cwd, "Noted?", {"answers": {"Noted?": "(notes only)"}, "annotations": {"Noted?": {"notes": "ask QA"}}}
        ),
        exchange(sato.cwd, "Unanswered?", {"answers": {}}),
        exchange(sato.cwd, "Rejected?", "User rejected tool use", is_error=True),
        exchange(sato.cwd, "Timed out?", {"answers": {"Timed out?": "vitest"}, "afkTimeoutMs": 60000}),
        exchange(sato.folder / "gone/blog", "Elsewhere?", {"answers": {"Elsewhere?": "vitest"}}),
    ]
    sato.transcript.write_text("".join(lines))
    sato.transcript.with_name("resumed.jsonl").write_text(lines[0])
    assert "is off" in sato.run("decisions", "refresh", status=1)
    assert not sato.home.exists()

    assert sato.json("decisions", "enable")["added"] == 6
    assert sorted(file.name for file in sato.home.rglob("*.md")) == ["blog.md", "shop.md"]
    own, *others = sato.json("decisions", "show")["entries"]
    assert len(others) == 4
    assert own.startswith("## 2026-10-09 · main")
    assert own.endswith(
        "Answer: **none of the options.** In their own words:\n> vitest, but only\n> ## for the web app"
    )
    assert "- [x] vitest: Fast\n- [x] node:test, built in: No install" in sato.run("decisions", "show", "both")
    assert "Reply?" in sato.run("decisions", "show", "使わない")
    assert "> ask QA" in sato.run("decisions", "show", "noted")

    assert running.get("/memories", project="shop")["items"] == []
    sato.run("decisions", "share", own.partition("\n")[0][-8:])
    assert [item["title"] for item in running.get("/memories", project="shop")["items"]] == ["Own?"]
    sato.run("decisions", "disable", "--purge")
    assert list(sato.home.iterdir()) == []


def test_hooks_refresh_in_the_background_and_entries_outlive_the_transcript(sato):
    first, second = sato.answer("First?", "vitest"), sato.answer("Second?", "vitest")
    sato.transcript.write_text(first[:-40])  # the answer is still being written
    assert sato.json("decisions", "enable")["added"] == 0
    sato.transcript.write_text(first)
    assert "First?" not in str(sato.hook("SessionStart", source="startup"))
    state, marker = sato.home / "decisions/state.json", sato.home / "decisions/enabled"
    eventually(lambda: json.loads(state.read_text())["seen"] and marker.stat().st_mtime >= state.stat().st_mtime)
    sato.transcript.unlink()
    sato.transcript.with_name("two.jsonl").write_text(second)
    os.utime(marker, (0, 0))
    sato.context("a prompt, more than six hours later")
    eventually(lambda: "Second?" in (sato.home / "decisions/shop.md").read_text())
    assert len(sato.json("decisions", "show")["entries"]) == 2


def test_the_digest_is_never_kept_in_a_repository(sato):
    sato.env["TEAMRECALL_HOME"] = str(sato.cwd / "home")
    assert "git repository" in sato.run("decisions", "enable", status=1)


def test_a_huge_line_is_passed_over_in_pieces_and_never_read_again(tmp_path):
    file, progress = tmp_path / "t.jsonl", {}
    file.write_text("AskUserQuestion" * 2_000_000 + "\n" + exchange("/x", "After?", {"answers": {"After?": "vitest"}}))
    tracemalloc.start()
    assert [answered.question for answered in read_new(file, progress)] == ["After?"]
    assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 2
    tracemalloc.stop()
    assert (progress["offset"], list(read_new(file, progress))) == (file.stat().st_size, [])


def test_a_label_with_a_comma_is_one_choice(sato):
    sato.transcript.write_text(sato.answer("Both?", '"node:test, built in", vitest', several=True))
    sato.run("decisions", "enable")
    [entry] = sato.json("decisions", "show")["entries"]
    assert "No install" in entry and "Fast" in entry
    assert '"' not in entry

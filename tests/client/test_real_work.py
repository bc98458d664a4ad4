"""Hooks where agents really work: in a shell, in patches, and in monorepos, submodules and worktrees."""

import json
import subprocess

import pytest

from teamrecall_client.hooks import tool_events
from teamrecall_client.hooks.failures import telling_lines
from tests.support import git, told

ERROR = "FATAL: remaining connection slots are reserved for superusers"
PATCH = "*** Begin Patch\n*** Update File: db/1.sql\n@@\n-a\n+b\n*** End Patch"


def event(tool, given, **fields):
    return {"hook_event_name": "PostToolUse", "cwd": "/r", "tool_name": tool, "tool_input": given, **fields}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sed -i 's/a.b/c.d/' db/1.sql", ["db/1.sql"]),
        ("cd db && cat '1.sql' | head -n 20", ["db/1.sql"]),
        ("cd db 2>/dev/null && cat 1.sql", ["db/1.sql"]),
        ("bash -lc 'rg -n pool.size db/1.sql'", ["db/1.sql"]),
        ("cat > db/1.sql <<'END'\ncat other.sql\nEND", ["db/1.sql"]),
        (f"apply_patch <<'END'\n{PATCH}\nEND", ["db/1.sql"]),
        ("git show HEAD:db/1.sql 2>&1", ["db/1.sql"]),
        ("git -C . diff db/1.sql", ["db/1.sql"]),
        ("grep -F -A 3 404 db/{1,2}.sql", ["db/1.sql", "db/2.sql"]),
        ("# don't forget\n(cd app && ls); cat \"$PWD/db/1.sql\" # it's here", ["db/1.sql"]),
        ("for file in db/1.sql; do cat $file; done", ["db/1.sql"]),
        ("ls db/1.sql | xargs sed -i s/a/b/", ["db/1.sql"]),
        ("curl -s example.com && echo db/1.sql", []),
    ],
)
def test_a_shell_command_names_its_files(command, files):
    assert tool_events.files_of(event("Bash", {"command": command})) == [f"/r/{file}" for file in files]


def test_a_file_in_the_home_folder_is_not_taken_for_one_of_the_repository(monkeypatch):
    monkeypatch.setenv("HOME", "/home/sato")
    assert tool_events.files_of(event("Bash", {"command": "cat ~/diary.md"})) == ["/home/sato/diary.md"]


def test_a_script_that_is_typed_in_names_the_files_that_exist(tmp_path):
    (tmp_path / "1.sql").touch()
    command = "python3 - <<'END'\nPath('1.sql').write_text('example.com')\nEND"
    assert tool_events.files_of(event("Bash", {"command": command}, cwd=str(tmp_path))) == [str(tmp_path / "1.sql")]


def test_the_names_of_failed_tests_do_not_crowd_out_their_error():
    names = [f"FAIL src/part{number}.test.js" for number in range(8)]
    assert telling_lines("\n".join([*names[:4], ERROR, *names[4:]])) == ERROR


@pytest.mark.parametrize("time", ["2026-03-01 09:30:00,120", "2026-03-01T09:30:00.120Z", "[09:30:00]"])
@pytest.mark.parametrize("error", ["TypeError: cart is undefined", "ZeroDivisionError: division by zero"])
def test_an_error_loses_its_timestamp_and_keeps_its_first_letter(time, error):
    assert telling_lines(f"{time} {error}") == error


@pytest.mark.parametrize("given", [PATCH, {"command": PATCH}], ids=["copilot", "codex"])
def test_a_patch_names_its_files(given):
    assert tool_events.files_of(event("apply_patch", given)) == ["/r/db/1.sql"]


@pytest.mark.parametrize(
    ("command", "output", "is_a_failure"),
    [
        ("npm test 2>&1 | tail", ERROR, True),
        ("tail server.log", ERROR, True),
        ("gh run view 12 --log-failed | tail", ERROR, True),
        ("psql | tail", 'password authentication failed for user "app"', True),
        ("make | tail", "Segmentation fault (core dumped)", True),
        ("cat docs/errors.md", ERROR, False),
        ("cat docs/errors.md", f"{ERROR} ends the job with exit code 2.", False),
        ("make | tail", "The job ended with exit code 2.", True),
        ("npm test", "✓ rejects invalid input\n12 passed, 0 failed", False),
    ],
)
def test_an_error_counts_though_the_command_exits_well(command, output, is_a_failure):
    ended = event("Bash", {"command": command}, tool_response={"stdout": output})
    assert bool(tool_events.failure_of(ended)) == is_a_failure


def test_a_status_in_the_output_counts_for_an_agent_that_gives_it_there():
    ended = event("run_shell_command", {"command": "cat a.md"}, tool_response={"llmContent": "a.md: no\nExit Code: 1"})
    assert tool_events.failure_of(ended)


@pytest.fixture
def sato(person, running, request):
    sato = person(url=running.url).repository(remote=f"git@git.example:team/{request.node.name[5:40]}.git")
    sato.run("save", "--applies-to", "**/*.sql", feed="Migrations need a rollback.")
    sato.reads = lambda file: told(sato.hook("PreToolUse", tool_name="Read", tool_input={"file_path": str(file)}))
    return sato


def test_one_command_brings_its_files_rule_and_its_errors_fix(sato):
    sato.run("save", feed=f"`{ERROR}` means that the bouncer is off.")
    given = {"command": "sed -i s/a/b/ db/1.sql && npm test 2>&1 | tail"}
    text = told(sato.hook("PostToolUse", tool_name="Bash", tool_input=given, tool_response={"stdout": ERROR}))
    assert "need a rollback" in text and "bouncer is off" in text


def test_a_submodule_is_part_of_its_parent(sato, person):
    library = person("other").repository(remote=None, opt_in=False).cwd
    git(sato.cwd, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    project, sato.cwd = sato.json("status")["project"], sato.cwd / "lib"
    assert sato.json("status")["project"] == project
    assert "need a rollback" in sato.reads(sato.cwd / "1.sql")


def test_the_nearest_settings_file_wins(sato):
    (part := sato.cwd / "services/pay").mkdir(parents=True)
    (part / ".teamrecall.json").write_text('{"project": "pay"}')
    sato.run("save", "--project", "pay", "--applies-to", "*.sql", feed="Payments are never deleted.")
    text = sato.reads(part / "1.sql")
    assert "never deleted" in text and "rollback" not in text
    sato.cwd = part
    assert sato.json("status")["project"] == "pay"


def test_a_worktree_has_its_rules_and_its_ticket(sato, running):
    git(sato.cwd, "worktree", "add", work := sato.folder / "work", "-b", "PAY-9")
    assert "need a rollback" in sato.reads(work / "db/1.sql")
    sato.env["CLAUDE_PROJECT_DIR"] = str(sato.cwd)
    sato.hook("PreToolUse", tool_name="mcp__teamrecall__save", tool_input={}, cwd=str(work))
    call = {"name": "save", "arguments": {"body": "Herons stand in the pond."}}
    sato.run("mcp", feed=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}) + "\n")
    assert running.recall("herons")["hits"][0]["work_unit"] == "PAY-9"


def test_a_rebase_keeps_the_ticket(sato):
    git(sato.cwd, "switch", "-c", "feature/PAY-9")
    git(sato.cwd, "commit", "--allow-empty", "-m", "Work")
    with pytest.raises(subprocess.CalledProcessError):
        git(sato.cwd, "rebase", "--exec", "false", "main")
    assert sato.json("status")["work_unit"] == "PAY-9"


def test_a_renamed_remote_keeps_the_project_or_is_told_of(sato):
    project = sato.json("status")["project"]
    git(sato.cwd, "remote", "set-url", "origin", "git@git.example:team/renamed.git")
    assert sato.json("status")["project"] == project
    (sato.cwd / ".teamrecall.json").write_text("{}")
    sato.hook("SessionStart", source="startup")
    git(sato.cwd, "remote", "set-url", "origin", "git@git.example:team/again.git")
    assert "was renamed, and is again" in sato.hook("SessionStart", "two", source="startup")["systemMessage"]


@pytest.mark.parametrize("compaction", ["PreCompress", "PreCompact"])
def test_rules_come_again_after_a_compaction_that_is_only_announced(sato, compaction):
    sato.run("save", "--pinned", feed="Never log a patient's name.")
    sato.hook("SessionStart", source="startup")
    assert sato.context("thanks") is None
    assert sato.hook(compaction, trigger="manual") is None
    assert "Never log" in sato.context("thank you")
    assert sato.context("thanks again") is None


def test_a_compaction_that_gemini_announces_and_does_not_make_repeats_nothing(sato):
    def request(tokens):
        sato.hook("PreCompress", trigger="auto", transcript_path=str(transcript))
        with transcript.open("a") as file:
            file.write(json.dumps({"type": "gemini", "tokens": {"input": tokens}}) + "\n")
        return sato.context(f"thanks {tokens}", transcript_path=str(transcript))

    sato.run("save", "--pinned", feed="Never log a patient's name.")
    (transcript := sato.folder / "chat.jsonl").write_text("")
    sato.hook("SessionStart", source="startup")
    assert [bool(request(tokens)) for tokens in (50_000, 60_000, 9_000)] == [False, False, True]

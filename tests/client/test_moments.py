"""What the hooks say between prompts."""

import json
import re

import pytest

from teamrecall_client.hooks.failures import telling_lines
from tests.support import Server, told

ERROR = "psycopg.errors.DeadlockDetected: deadlock detected while locking tuple in relation ledger_entries"


@pytest.fixture
def sato(person, running, request):
    """Each test has a project of its own."""
    sato = person(url=running.url).repository(remote=f"git@git.example:team/{request.node.name[5:40]}.git")
    sato.project = sato.json("status")["project"]
    sato.reads = lambda path, **fields: told(
        sato.hook("PreToolUse", tool_name="Read", tool_input={"file_path": str(sato.cwd / path)}, **fields)
    )
    sato.fails = lambda error, **fields: told(sato.hook("PostToolUseFailure", tool_name="Bash", error=error, **fields))
    return sato


def test_rules_come_at_the_start_to_each_agent_and_again_after_a_compaction(sato):
    sato.run("save", "--pinned", feed="Never log a patient's name.")
    assert re.search("sato.*Never log", told(sato.hook("SessionStart", source="startup")), re.DOTALL)
    assert sato.hook("SessionStart", source="resume") is None
    assert "Never log" in told(sato.hook("SubagentStart", agent_id="a1"))
    assert "Never log" in told(sato.hook("SessionStart", source="compact"))


def test_without_a_ticket_the_start_tells_of_recent_decisions(sato):
    sato.run("save", "--type", "decision", feed="We chose SQS for the order queue.")
    assert "We chose SQS" in told(sato.hook("SessionStart", source="startup"))


def test_a_file_brings_its_rules_and_notes_once(sato):
    (sato.cwd / "db").mkdir()
    (sato.cwd / "db/pool.py").write_text("")
    sato.run("save", "--applies-to", "db/**/*.{py,sql}", feed="Migrations need a rollback.")
    sato.run("save", feed="The pool in db/pool.py leaks unless it is closed.")
    assert sato.reads("README.md") is None
    assert re.search("need a rollback.*leaks", sato.reads("db/pool.py"), re.DOTALL)
    assert sato.reads("db/pool.py", tool_use_id="again") is None
    assert sato.reads("db/other.sql") is None
    assert "need a rollback" in sato.reads("db/other.sql", agent_id="a1")
    sato.hook("SessionStart", source="compact")
    assert "leaks" in sato.reads("db/pool.py")


def test_a_failure_brings_only_the_memory_that_holds_its_error(sato):
    sato.run("save", feed=f"Seen in the nightly job: `{ERROR}`. Sort the rows by id before updating.")
    assert sato.fails("Exit code 1\nerror: the ledger tests failed") is None
    assert "Sort the rows" in sato.fails(f"Exit code 1\nTraceback (most recent call last):\n{ERROR}")
    assert sato.fails(f"Exit code 2\n{ERROR}") is None


def test_only_telling_lines_are_sent_and_without_secrets():
    output = "collecting\n" * 900 + "fatal: cannot open postgres://app:s3cr3tPassw0rd@db/x\nExit code 128"
    assert re.fullmatch(r"fatal: cannot open postgres://app:\[\S+ ?\S*\]@db/x", telling_lines(output))


def test_each_moment_can_be_switched_off_and_on_again(sato):
    sato.run("save", "--pinned", "--applies-to", "*.py", feed="Type every function.")
    sato.run("config", "--off", "start,file")
    assert sato.hook("SessionStart", source="startup") is None
    assert sato.reads("a.py") is None
    sato.run("config", "--off", "")
    assert "Type every" in sato.reads("a.py", session="two")
    (sato.cwd / ".teamrecall.json").write_text(json.dumps({"project": sato.project, "off": ["subagent"]}))
    assert sato.hook("SubagentStart", agent_id="a1") is None


def test_each_moment_has_its_line_in_the_figures(plain):
    rule = plain.save("Type every function.", project="shop", applies_to=["*.py"])["id"]
    reply = plain.post("/moments", moment="file", near={"project": "shop"}, paths=["app/a.py"])
    plain.post("/moments", moment="subagent", near={"project": "shop"})
    plain.post("/feedback", recall_id=reply["recall_id"], memory_id=rule, verdict="used")
    figures = plain.get("/stats")["reuse_rate_by_moment"]
    assert figures["file"]["value"] == 1
    assert "subagent" in figures


def test_whoever_pins_past_the_budget_is_told_and_older_rules_stay(plain):
    first = plain.save("Keep it short. " * 200, project="shop", pinned=True, mode="create")
    plain.wait(hours=1)
    second = plain.save("Write it plainly. " * 200, project="shop", pinned=True, mode="create")
    assert "pinned: true" in plain.text_of(first)
    assert (first["warnings"], "5400" in second["warnings"][0].replace(",", "")) == ([], True)
    reply = plain.post("/moments", moment="start", near={"project": "shop"})
    assert [hit["id"] for hit in reply["hits"]] == [first["id"], second["id"]]
    assert reply["text"].count("Keep it short.") == 200 and reply["text"].count("Write it plainly.") < 200


@pytest.mark.parametrize(
    ("file", "header"),
    [
        (".claude/rules/api.md", 'paths:\n  - "src/api/**/*.ts"'),
        (".cursor/rules/api.mdc", "globs: *.go,src/api/**/*.ts\nalwaysApply: false"),
        (".github/instructions/api.instructions.md", 'applyTo: "src/api/**/*.{ts,tsx}"'),
    ],
)
def test_import_keeps_the_globs_of_rule_files(person, tmp_path, file, header):
    with Server(tmp_path / "server") as server:
        sato = person(url=server.start().url).repository()
        (sato.cwd / file).parent.mkdir(parents=True)
        (sato.cwd / file).write_text(f"---\n{header}\n---\nValidate every input with zod.")
        sato.run("import", file)
        for path, count in (("src/api/v1/a.ts", 1), ("src/web/a.ts", 0)):
            assert len(server.post("/moments", moment="file", near={"project": "shop"}, paths=[path])["hits"]) == count


def test_catching_up_names_corrections_and_leaves_out_what_they_replaced(sato, running):
    old = running.save("Deploys are on Fridays.", project=sato.project, owner="kato")["id"]
    new = running.save("Deploys are on Tuesdays.", project=sato.project, owner="ito", supersedes=[old])["id"]
    assert [(item["id"], item["change"]) for item in sato.json("changes")["items"]] == [(new, "correction")]
    assert sato.json("changes", "--owner", "kato")["items"] == []
    assert sato.json("changes", "--since", "2999-01-01")["items"] == []

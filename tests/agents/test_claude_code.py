"""The plugin, installed in the real Claude Code. What counts is what reached the model."""

import json
import re

from tests.agents.model import Call
from tests.agents.starting import ALLOW
from tests.support import git

ERROR = "FATAL: remaining connection slots are reserved for superusers"


def first_with(text, heard):
    return next((number for number, request in enumerate(heard) if text in request), None)


def test_each_moment_reaches_the_model(claude):
    sato = claude()
    (file := sato.person.cwd / "pool.py").write_text("size = 5\n")
    sato.person.run("save", "--pinned", feed="Never log a patient's name.")
    sato.person.run("save", "--applies-to", "*.py", feed="Annotate each function.")
    sato.person.run("save", feed=f"`{ERROR}` means that the bouncer is off.")
    sato.person.run("save", feed="Badgers dig under the fence.")
    heard = sato.ask(
        "Where do badgers dig?",
        Call("Read", {"file_path": str(file)}),
        Call("Bash", {"command": f"echo '{ERROR}' >&2; exit 2"}),
        Call("Bash", {"command": "teamrecall status"}),
        Call("Agent", {"description": "Look", "prompt": "Count sheep.", "run_in_background": False}),
    )
    texts = ("Never log", "under the fence", "Annotate each", "bouncer is off", "sato's, for")
    assert [first_with(text, heard) for text in texts] == [0, 0, 1, 2, 3]
    subagent = next(request for request in heard if "Count sheep" in request and "badgers dig?" not in request)
    assert "Never log" in subagent and "project=shop" in subagent
    transcript = sato.transcript("Where do badgers dig?")
    assert (transcript.prompts, transcript.files) == (["Where do badgers dig?"], [str(file)])
    assert transcript.replies[-1] == "Done."

    sato.ask("/compact", flags=["--continue"])
    assert "Never log" in sato.ask("Go on.", flags=["--continue"])[0]


def test_a_shell_command_brings_another_agents_rule_and_a_hidden_errors_fix(claude):
    sato = claude()
    files = {
        ".cursor/rules/py.mdc": "---\nglobs: *.py\n---\nAnnotate each function.",
        "CLAUDE.md": "Never log a patient's name.",
        "pool.py": "size = 5\n",
        "connect.sh": f"echo '{ERROR}' >&2; exit 2",
    }
    for path, text in files.items():
        (sato.person.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        (sato.person.cwd / path).write_text(text)
    git(sato.person.cwd, "add", ".")
    git(sato.person.cwd, "commit", "-m", "Add")
    sato.person.run("sync")
    sato.person.run("save", feed=f"`{ERROR}` means that the bouncer is off.")
    heard = sato.ask("Go.", *(Call("Bash", {"command": each}) for each in ("cat pool.py", "sh connect.sh 2>&1 | tail")))
    assert [first_with(text, heard) for text in ("Annotate each", "bouncer is off")] == [1, 2]
    assert heard[-1].count("Never log") == 1


def test_the_reminder_comes_after_work_but_never_replaces_a_headless_result(claude):
    sato = claude()

    def work(kind):
        return [Call("Write", {"file_path": str(sato.person.cwd / f"{n}.{kind}"), "content": "x"}) for n in range(4)]

    heard = sato.ask("Write four files.", *work("txt"), "The result.", "Nothing to save.")
    assert (sato.printed.strip(), first_with("since the last save", heard)) == ("The result.", None)

    file = sato.person.folder / "claude/.claude.json"
    welcomed = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
    welcomed["projects"] = {str(sato.person.cwd): {"hasTrustDialogAccepted": True}}
    file.write_text(json.dumps(json.loads(file.read_text()) | welcomed))
    screen = sato.in_terminal(["Four more.", *ALLOW], *work("md"), "The result.", "Zebra.", until="Zebra.")
    assert first_with("since the last save", sato.model.heard) == 5
    assert not re.search(r"(?i)hook\W*(error|problem)", screen)


def test_recall_and_feedback_work_in_plan_mode(claude):
    sato = claude()
    memory_id = sato.person.json("save", feed="Badgers dig under the fence.")["id"]
    heard = sato.ask(
        "Plan it.",
        Call("recall", {"query": "badgers"}),
        Call("feedback", {"memory_id": memory_id, "verdict": "used"}),
        flags=[*ALLOW, "--permission-mode", "plan", "--output-format", "json"],
    )
    assert (first_with("under the fence", heard), first_with("Recorded.", heard)) == (1, 2)
    assert json.loads(sato.printed)["permission_denials"] == []


def test_a_missing_python_is_not_silence(claude, tmp_path):
    sato = claude()
    (tmp_path / "bin").mkdir()
    sato.env["PATH"] = str(tmp_path / "bin")
    sato.ask("Hello.", flags=["--output-format", "stream-json", "--verbose", "--include-hook-events"])
    assert "it needs python3" in sato.printed


def test_a_finding_is_passed_on_corrected_and_then_given_only_as_corrected(claude):
    question = "What is the gateway timeout?"
    claude("sato").ask(
        "Note it.", Call("save", {"body": "The gateway timeout is 30 seconds.", "questions": [question]})
    )

    def settle(request):
        new, old = re.search(r"created (\w+).*?id: (\w+)", request[request.rindex("created ") :]).groups()
        return Call("settle", {"memory_id": new, "other_id": old, "verdict": "replaces"})

    correction = Call("save", {"body": "The gateway timeout is 45 seconds.", "questions": [question]})
    assert re.search("sato.*is 30 seconds", claude("kato").ask(question, correction, settle)[0])
    [third] = claude("ito").ask(question)
    assert re.search("kato.*is 45 seconds", third)
    assert "is 30 seconds" not in third

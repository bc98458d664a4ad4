"""`teamrecall setup`, in the real Codex, Gemini CLI and Copilot CLI. What counts is what reached the model."""

import pytest

from tests.agents.model import Call
from tests.agents.starting import PROMPT, codex, copilot, gemini

ERROR = "FATAL: remaining connection slots are reserved for superusers"


@pytest.mark.parametrize("start", [codex, gemini, copilot])
def test_hooks_and_tools_reach_the_model(agent, server, start):
    sato = agent(f".bin/{start.__name__}")
    sato.person.run("save", "--pinned", feed="Never log a patient's name.")
    sato.person.run("save", feed="Badgers dig under the fence.")
    herons = sato.person.json("save", feed="Herons stand in the pond.")["id"]
    sato.person.run("setup", start.__name__, "--yes")
    heard = sato.talk(
        start(sato),
        Call("recall", {"query": "herons"}),
        Call("feedback", {"memory_id": herons, "verdict": "used"}),
        Call("save", {"body": "Otters hold hands."}),
    )
    assert "Never log" in heard[0] and "under the fence" in heard[0]
    assert "Recorded by teammates" in heard[1] and "in the pond" in heard[1]
    assert "Recorded." in heard[2]
    [hit] = server.recall("otters", token=sato.person.token)["hits"]
    assert (hit["project"], hit["owner"]) == ("shop", "sato")
    transcript = sato.transcript(PROMPT)
    assert (transcript.prompts, transcript.replies[-1]) == ([PROMPT], "Done.")


def test_codex_gets_long_japanese_rules_a_files_rule_and_an_errors_fix(agent):
    sato = agent(".bin/codex")
    (sato.person.cwd / "pool.py").write_text("size = 5\n")
    (sato.person.cwd / "connect.sh").write_text(f"echo '{ERROR}' >&2; exit 2")
    for number in range(7):
        sato.person.run("save", "--pinned", feed=f"{'患者の氏名と住所は記録に残さない。' * 36}規則{number}は以上。")
    sato.person.run("save", "--applies-to", "*.py", feed="Annotate each function.")
    sato.person.run("save", "--applies-to", "*.sql", feed="Migrations need a rollback.")
    sato.person.run("save", feed=f"`{ERROR}` means that the bouncer is off.")
    sato.person.run("setup", "codex", "--yes")
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: 1.sql\n+select 1;\n*** End Patch\nEND"
    script = [Call("exec_command", {"cmd": each}) for each in ("cat pool.py", patch, "sh connect.sh 2>&1 | tail")]
    *words, prompt = codex(sato)
    heard = sato.talk([*words, "--sandbox", "workspace-write", prompt], *script)
    assert all(f"規則{number}は以上" in heard[0] for number in range(7))
    texts = ("Annotate each", "need a rollback", "bouncer is off")
    assert [[text in request for request in heard].index(True) for text in texts] == [1, 2, 3]


@pytest.mark.parametrize(
    ("start", "read", "path", "shell"),
    [(gemini, "read_file", "file_path", "run_shell_command"), (copilot, "view", "path", "bash")],
)
def test_files_and_failures_bring_their_memories(agent, start, read, path, shell):
    sato = agent(f".bin/{start.__name__}")
    (file := sato.person.cwd / "pool.py").write_text("size = 5\n")
    (sato.person.cwd / "connect.sh").write_text(f"echo '{ERROR}' >&2; exit 2")
    sato.person.run("save", "--applies-to", "*.py", feed="Annotate each function.")
    sato.person.run("save", feed=f"`{ERROR}` means that the bouncer is off.")
    sato.person.run("setup", start.__name__, "--yes")
    failing = Call(shell, {"command": "sh connect.sh", "description": "Connect"})
    heard = sato.talk(start(sato), Call(read, {path: str(file)}), failing)
    assert ["Annotate each" in request for request in heard] == [False, True, True]
    assert ["bouncer is off" in request for request in heard] == [False, False, True]
    assert set(sato.transcript(PROMPT).files) == {str(file)}

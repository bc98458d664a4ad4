"""In each real program: a conversation ends, a draft appears, it is shared, and a colleague's agent gets it."""

import json
import os

import pytest

from tests.agents import starting
from tests.agents.model import Call
from tests.support import eventually

ERROR = "FATAL: remaining connection slots are reserved for superusers"
CONCLUSION = "They dig under the fence because the soil there is soft."
SHELLS = {"claude": "Bash", "codex": "exec_command", "gemini": "run_shell_command", "copilot": "bash"}
TOOLS_THAT_REMAIN = {
    "claude": {"StructuredOutput", "DeferredToolPlaceholder"},
    "codex": {"request_user_input", "message_user", "apply_patch"},
}


@pytest.mark.parametrize("name", SHELLS)
def test_what_one_agent_learned_reaches_a_colleagues(agent, claude, name):
    def connected(person):
        if name == "claude":
            return claude(person), ["-p", starting.PROMPT, *starting.ALLOW]
        program = agent(f".bin/{name}", person)
        program.person.run("setup", name, "--yes")
        return program, getattr(starting, name)(program)

    sato, words = connected("sato")
    sato.env["PATH"] += f"{os.pathsep}{sato.program.parent}"
    (sato.person.cwd / "connect.sh").write_text(f"echo '{ERROR}' >&2; exit 2")
    sato.person.run("save", "--pinned", feed="Never log a patient's name.")
    sato.person.env |= {key: value for key, value in sato.env.items() if key.startswith("COPILOT_")}
    sato.person.run("learn", "enable")
    sato.model.proposals = [{"body": "Badgers dig under the fence, where the soil is soft.", "quote": CONCLUSION}]
    given = {"cmd": "sh connect.sh"} if name == "codex" else {"command": "sh connect.sh", "description": "Connect"}
    sato.talk(words, Call(SHELLS[name], given), CONCLUSION)

    def drafts():
        assert sato.person.json("learn", "status")["failures"] == []
        return sato.person.json("drafts")["items"]

    [draft] = eventually(drafts)
    request = sato.model.asked_to_learn[0]
    text = json.dumps(request)
    assert all(said in text for said in (starting.PROMPT, ERROR, CONCLUSION)) and "Never log" not in text
    tools = [each for tool in request.get("tools") or () for each in tool.get("functionDeclarations", [tool])]
    assert {tool.get("name", tool.get("type")) for tool in tools if tool} <= TOOLS_THAT_REMAIN.get(name, set())

    sato.person.run("drafts", "share", draft["id"])
    kato, words = connected("kato")
    assert "where the soil is soft" in kato.talk(words)[0]

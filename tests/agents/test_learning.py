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
PROPOSAL = {"body": "Badgers dig under the fence, where the soil is soft.", "quote": CONCLUSION}


@pytest.fixture
def connected(agent, claude, name):
    """Gives a person's agent, and the words that start a conversation in it."""

    def connect(person):
        if name == "claude":
            return claude(person), ["-p", starting.PROMPT, *starting.ALLOW]
        program = agent(f".bin/{name}", person)
        program.person.run("setup", name, "--yes")
        return program, getattr(starting, name)(program)

    return connect


def work_with_learning_on(agent, name, words):
    agent.env["PATH"] += f"{os.pathsep}{agent.program.parent}"
    (agent.person.cwd / "connect.sh").write_text(f"echo '{ERROR}' >&2; exit 2")
    agent.person.env |= {key: value for key, value in agent.env.items() if key.startswith("COPILOT_")}
    agent.person.run("learn", "enable")
    agent.model.proposals = [PROPOSAL]
    given = {"cmd": "sh connect.sh"} if name == "codex" else {"command": "sh connect.sh", "description": "Connect"}
    agent.talk(words, Call(SHELLS[name], given), CONCLUSION)


def drafts_of(agent):
    assert agent.person.json("learn", "status")["failures"] == []
    return agent.person.json("drafts")["items"]


@pytest.mark.parametrize("name", SHELLS)
def test_what_one_agent_learned_reaches_a_colleagues(connected, name):
    sato, words = connected("sato")
    sato.person.run("save", "--pinned", feed="Never log a patient's name.")
    work_with_learning_on(sato, name, words)

    [draft] = eventually(lambda: drafts_of(sato))
    request = sato.model.asked_to_learn[0]
    text = json.dumps(request)
    assert all(said in text for said in (starting.PROMPT, ERROR, CONCLUSION)) and "Never log" not in text
    tools = [each for tool in request.get("tools") or () for each in tool.get("functionDeclarations", [tool])]
    assert {tool.get("name", tool.get("type")) for tool in tools if tool} <= TOOLS_THAT_REMAIN.get(name, set())

    sato.person.run("drafts", "share", draft["id"])
    kato, words = connected("kato")
    assert "where the soil is soft" in kato.talk(words)[0]


def words_that_compact(name, words):
    if name == "codex":  # it has no command for it outside its terminal
        return [*words[:-1], "-c", "model_auto_compact_token_limit=15", "resume", "--last", "Go on."]
    command = "/compress" if name == "gemini" else "/compact"
    going_on = ["--resume", "latest"] if name == "gemini" else ["--continue"]
    return [*going_on, *(command if word == starting.PROMPT else word for word in words)]


@pytest.mark.parametrize("name", SHELLS)
def test_a_compaction_is_learned_from_before_the_conversation_ends(connected, name, tmp_path):
    sato, words = connected("sato")
    for file in tmp_path.rglob("*.json"):
        if '"SessionEnd"' in file.read_text():
            settings = json.loads(file.read_text())
            del settings["hooks"]["SessionEnd"]
            file.write_text(json.dumps(settings))
    work_with_learning_on(sato, name, words)
    assert drafts_of(sato) == [] and not sato.model.asked_to_learn

    sato.talk(words_that_compact(name, words))
    assert len(eventually(lambda: drafts_of(sato))) == 1


@pytest.mark.parametrize("name", ["claude"])
def test_the_skill_shares_a_draft_without_asking_for_permission(connected, name):
    sato, words = connected("sato")
    work_with_learning_on(sato, name, words)
    [draft] = eventually(lambda: drafts_of(sato))

    commands = ("teamrecall drafts", f"teamrecall drafts share {draft['id']}")
    heard = sato.ask("/teamrecall:drafts", *(Call("Bash", {"command": each}) for each in commands), flags=[])
    assert "The user decides" in heard[0] and CONCLUSION in heard[1]
    assert drafts_of(sato) == []
    kato, words = connected("kato")
    assert "where the soil is soft" in kato.talk(words)[0]

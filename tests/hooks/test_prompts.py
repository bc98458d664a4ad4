"""The prompt hook as an agent meets it: the real command, the real models, and an imported repository."""

import itertools
import json
import re

import pytest

from tests.hooks.sample_project import DOCUMENTS, STEERING, TASKS
from tests.support import Person, Server, call_tool, eventually

OFFER = re.compile(r"(?s)<teamrecall-offer>.*</teamrecall-offer>")
SESSIONS = itertools.count()
PLAN = (
    "Next I would handle the carriers' tracking webhooks, and update each shipment and e-mail the customer from them."
)


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    with Server(tmp_path_factory.mktemp("server"), meaning=True) as server:
        yield server.start()


@pytest.fixture(scope="module")
def sato(server, tmp_path_factory):
    person = Person(tmp_path_factory.mktemp("sato"), server.url).repository(remote="git@git.example:team/parcelo.git")
    for path, text in DOCUMENTS.items():
        (person.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        (person.cwd / path).write_text(text)
    person.run("import", ".", "--owner", "shared")
    server.save("Get the E2E tests passing by running them from the `e2e` folder with two workers.", project="atlas")
    server.save("The staging VPN gateway is vpn2.corp.example, on port 1194.", project="atlas")
    eventually(lambda: server.get("/healthz")["meaning"] == "ready")
    return person


class Talk:
    def __init__(self, person):
        self.person, self.session = person, f"talk-{next(SESSIONS)}"
        self.transcript = person.folder / f"{self.session}.jsonl"

    def add(self, role, *content):
        with self.transcript.open("a") as file:
            print(json.dumps({"type": role, "message": {"role": role, "content": content}}), file=file)
        return self

    def say(self, prompt, reply="Done."):
        said = self.person.context(prompt, session=self.session, transcript_path=str(self.transcript))
        self.add("user", {"type": "text", "text": prompt}).add("assistant", {"type": "text", "text": reply})
        return said or ""


def named(server, text):
    sources = [
        server.get(f"/memories/{each}", origin="person").get("source", "") for each in re.findall(r"\bid: (\w+)", text)
    ]
    return [source.rpartition("/")[2].removesuffix(".md") for source in sources]


def test_on_a_project_that_was_not_fitted_on_it_reaches_the_tasks_and_keeps_out_of_the_rest(server, sato):
    said = {prompt: Talk(sato).say(prompt) for prompt in [*TASKS, *STEERING]}
    assert sum(wanted in named(server, said[prompt]) for prompt, wanted in TASKS.items()) >= len(TASKS) - 1
    assert [prompt for prompt in STEERING if "<teamrecall-memories>" in said[prompt]] == []
    assert sum(bool(said[prompt]) for prompt in STEERING) <= 2
    assert said["y"] == said["start Parcelo"] == said["open https://parcelo.example/app"] == ""
    assert "`area: summary`" in OFFER.sub("", said["What is the commit message format?"])
    assert "`just check`" in OFFER.sub("", said["how do I run the tests?"])
    assert all(len(OFFER.sub("", text)) <= 1400 for text in said.values())


def test_a_passage_is_told_once_and_another_of_the_same_note_still_comes(sato):
    talk = Talk(sato)
    fourth = "I am on Test 4: Offline scanning, and the scanned parcels do not upload on reconnecting"
    assert "flight mode" in talk.say(fourth)
    assert "flight mode" not in talk.say(f"{fourth}, still")
    assert "buzzer sounds twice" in talk.say("Now Test 6: Locker timeout. The locker door was open, but no buzzer")


def test_another_project_speaks_only_when_it_is_plainly_the_answer(sato):
    assert "e2e" not in Talk(sato).say("Get the E2E tests passing")
    assert "another project: atlas" in Talk(sato).say("what is the port of the staging VPN gateway?")


def test_an_assent_is_about_the_agents_last_words_if_those_began_new_work(server, sato):
    begun = Talk(sato)
    begun.say("what shall we do now", reply=PLAN)
    assert "carrier-webhooks" in named(server, begun.say("Implement it"))
    going_on = Talk(sato)
    going_on.say("rename the variable", reply="I would rename it to `total`.")
    assert going_on.say("Implement it") == ""


def test_what_the_agent_has_is_left_out(server, sato):
    prompt = "add an index on shipments.depot_id"
    assert "migrations" in named(server, Talk(sato).say(prompt))
    assert "migrations" not in named(server, Talk(sato).say(f"{prompt}, see @migrations.md"))
    read = {"type": "tool_use", "name": "Read", "input": {"file_path": str(sato.cwd / "docs/migrations.md")}}
    assert "migrations" not in named(server, Talk(sato).add("assistant", read).say(prompt))


def test_an_offer_is_judged_by_its_line_opened_at_its_passage_and_counted_apart(server, sato):
    before = server.get("/stats")["unasked"]["prompt"]
    said = Talk(sato).say("the signature gets lost on the phone")
    [offer] = OFFER.findall(said)
    assert "<teamrecall-memories>" not in said
    [memory_id] = re.findall(r"(?m)^> Manual testing guide › Test 5: Signature capture.*\(id: (\w+)\)$", offer)
    recall_id = re.search(r"recall_id (\w+)", offer)[1]
    for opened in (
        call_tool(server.url, None, "read", id=memory_id, recall_id=recall_id),
        sato.run("show", memory_id, "--recall-id", recall_id),
    ):
        assert (
            opened.index("rotate the phone") < opened.index("The note from its start") < opened.rindex("demo courier")
        )
    assert "The note from its start" not in call_tool(server.url, None, "read", id=memory_id)
    server.post("/feedback", recall_id=recall_id, memory_id=memory_id, verdict="irrelevant", caller="kato")
    after = server.get("/stats")["unasked"]["prompt"]
    assert after["quotes"] == before["quotes"]
    counted = {name: count - before["offers"][name] for name, count in after["offers"].items()}
    assert counted == {"told": offer.count("id: "), "opened": 1, "used": 0, "irrelevant": 1}


def test_a_program_that_sends_no_conversation_gets_no_offers(server, sato):
    fields = {"origin": "hook", "near": {"project": "parcelo"}}
    assert server.recall("the signature gets lost on the phone", **fields)["offers"] == []
    assert server.recall("the signature gets lost on the phone", conversation={}, **fields)["offers"]


def test_the_agents_words_are_stored_nowhere(server, sato):
    talk = Talk(sato)
    talk.say("what shall we do now", reply=f"{PLAN} Call it quokkafeed.")
    talk.say("Implement it")
    server.get("/stats")
    files = [file for folder in (server.folder, sato.home) for file in folder.rglob("*") if file.is_file()]
    assert any(b"what shall we do now" in file.read_bytes() for file in files)
    assert not any(b"quokkafeed" in file.read_bytes() for file in files)

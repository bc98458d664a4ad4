import json
import shlex
import sys

import pytest

from tests.learning.lines import said


class Learner:
    """A person whose model is a script, and whose transcripts are made up in Claude Code's format."""

    def __init__(self, person, server, project):
        self.person, self.server, self.project = person, server, project
        self.script, self.log = person.folder / "model.py", person.folder / "requests.txt"
        person.env["TEAMRECALL_LEARN_COMMAND"] = shlex.join([sys.executable, "-S", str(self.script)])
        self.will_answer()

    def will_run(self, code):
        self.script.write_text(f"import sys\nopen({str(self.log)!r}, 'a').write(sys.stdin.read() + '\\0')\n{code}")

    def will_answer(self, *memories):
        self.will_run(f"print({json.dumps({'memories': memories})!r})")

    def requests(self):
        return self.log.read_text().split("\0")[:-1] if self.log.exists() else []

    def talks(self, *lines, session="one"):
        """A text is the person's. Anything else is a line, or a list of them."""
        file = self.person.folder / f"{session}.jsonl"
        with file.open("a") as stream:
            for line in lines:
                entries = [said("user", line)] if isinstance(line, str) else line if isinstance(line, list) else [line]
                for entry in entries:
                    stream.write(json.dumps({**entry, "cwd": str(self.person.cwd), "sessionId": session}) + "\n")
        return file

    def learns(self, words, body=None, session="one", **fields):
        self.will_answer({"body": body or words, "quote": words, **fields})
        return self.person.json("learn", "from", self.talks(words, session=session))["items"]

    def drafts(self):
        return self.person.json("drafts")["items"]

    def team_finds(self, query):
        return self.server.recall(query, project=self.project, caller="kato")


@pytest.fixture
def sato(person, running, request):
    """Each test has a person and a project of its own."""
    name = "".join(filter(str.isalnum, request.node.name))[4:][-40:]
    return Learner(person(name, running.url).repository(name, remote=None), running, name)

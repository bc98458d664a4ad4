import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from teamrecall_client.hooks.transcript import read_transcript
from tests.agents.model import Model
from tests.agents.starting import ALLOW
from tests.support import ROOT, Person

PROGRAMS = ROOT / "tests/agents/node_modules"


class Agent:
    """A real agent program on a person's machine, with an empty environment, a dummy key and the scripted model."""

    def __init__(self, program, person, model):
        self.program, self.person, self.model = program, person, model
        self.env = {"PATH": f"{Path(shutil.which('node')).parent}{os.pathsep}{os.defpath}", "HOME": str(person.folder)}
        self.env |= {"HTTPS_PROXY": model.url, "HTTP_PROXY": model.url, "NO_PROXY": "127.0.0.1"}

    def run(self, *words, feed=""):
        command = [self.program, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.person.cwd, env=self.env, input=feed, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def talk(self, words, *script):
        """Each request that reached the model."""
        self.model.script, self.model.heard = list(script), []
        self.printed = self.run(*words)
        return self.model.heard

    def transcript(self, prompt):
        """The longest record of the conversation that the program kept, as the prompt hook would read it."""
        files = [file for file in self.person.folder.rglob("*.jsonl") if prompt in file.read_text()]
        return read_transcript(str(max(files, key=lambda file: file.stat().st_size)))

    def in_terminal(self, words, *script, until):
        """What a person would have seen by the time that `until` is on the screen."""
        self.model.script, self.model.heard = list(script), []
        ours, theirs = pty.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        with subprocess.Popen([self.program, *words], cwd=self.person.cwd, env=self.env, **streams) as process:
            screen = ""
            while until not in screen and select.select([ours], [], [], 60)[0]:
                screen += re.sub(r"\x1b\[[\d;?]*[A-Za-z]", " ", os.read(ours, 65536).decode(errors="replace"))
            process.kill()
        os.close(ours)
        os.close(theirs)
        assert until in screen, screen
        return screen


@pytest.fixture
def agent(tmp_path, server):
    """Makes an agent from its path under node_modules, and a person with a token and an opted-in checkout."""

    def make(pattern, name="sato"):
        if not (program := next(PROGRAMS.glob(pattern), None)):
            pytest.skip("needs the agent programs: npm install --prefix tests/agents")
        person = Person(tmp_path / name, server.url, token=server.run("token", "create", name)).repository()
        person.token = person.env["TEAMRECALL_TOKEN"]
        del person.env["TEAMRECALL_HOME"]
        return Agent(program, person, model)

    with Model() as model:
        server.start()
        yield make
        model.shutdown()


@pytest.fixture
def claude(agent, server, tmp_path):
    for folder in (".claude-plugin", "client"):
        shutil.copytree(ROOT / folder, tmp_path / "marketplace" / folder)

    def install(name="sato"):
        claude = agent("@anthropic-ai/claude-code-*/claude", name)
        claude.env |= {"ANTHROPIC_BASE_URL": claude.model.url, "ANTHROPIC_API_KEY": "dummy", "DISABLE_AUTOUPDATER": "1"}
        claude.env |= {
            "CLAUDE_CONFIG_DIR": str(claude.person.folder / "claude"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        claude.run("plugin", "marketplace", "add", tmp_path / "marketplace")
        options = ("--config", f"url={server.url}", "--config", f"token={claude.person.token}")
        claude.run("plugin", "install", "teamrecall@teamrecall", *options)
        claude.ask = lambda prompt, *script, flags=ALLOW: claude.talk(["-p", prompt, *flags], *script)
        return claude

    return install

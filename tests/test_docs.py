"""The docs and the packages, as a newcomer meets them."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from teamrecall.cli import app
from teamrecall.config import Settings
from teamrecall_client.cli import parser
from tests.support import BIN, ROOT, Server

PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]
ID = re.compile(r"[0-9A-Z]{12}")
MANUAL = "\n".join(page.read_text() for page in PAGES)


@pytest.mark.slow
def test_the_readmes_examples_run_as_printed(tmp_path, models):
    with Server(tmp_path, meaning=True, memories_dir=tmp_path / "memories") as server:
        subprocess.run(["cp", "-r", ROOT / "memories/sample", server.store], check=True)
        server.start()
        readmes = "\n".join(page.read_text() for page in ROOT.glob("README*.md"))
        examples = re.findall(r"^\$ (.+)\n(.+)", readmes, re.MULTILINE)
        assert len(examples) == 4
        for command, printed in examples:
            command = command.replace("localhost:8000", f"--noproxy '*' {server.url}")
            output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
            assert '"weak":true' not in output
            assert re.fullmatch(".*".join(map(re.escape, printed.split("…"))), output), output
        assert server.run("doctor") == "No problems."


def test_the_walkthrough_runs_as_printed(tmp_path, models, person):
    blocks = re.findall(r"(?s)```console\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text())
    steps = re.findall(r"(?m)^\$ (.+)\n((?:(?!\$ ).*\n)*)", "".join(blocks))
    assert len(steps) == 14
    ids = {}  # the real one for each that the page prints
    with Server(tmp_path / "server", meaning=True) as server:
        env = server.start().env | person(url=server.url).env | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        env |= {"TMPDIR": str(tmp_path), "GIT_AUTHOR_NAME": "sample", "GIT_COMMITTER_NAME": "sample", "EMAIL": "a@b.c"}
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(["bash"], cwd=server.folder, env=env, **options) as shell:
            for command, printed in steps:
                command = ID.sub(lambda found: ids[found[0]], command)
                print(f"{{ {command}; }} </dev/null; echo STATUS $?", file=shell.stdin, flush=True)
                output = ""
                while not (line := shell.stdout.readline()).startswith("STATUS"):
                    assert line, output
                    output += line
                pattern = ID.sub(lambda found: ids.get(found[0], f"({ID.pattern})"), re.escape(printed))
                pattern = pattern.replace(re.escape("2026-12-30"), r"[\d-]{10}").replace("…", ".*")
                found = re.fullmatch(pattern, output, re.DOTALL)
                assert found and line == "STATUS 0\n", output
                new = [each for each in ID.findall(printed) if each not in ids]
                ids.update(zip(new, found.groups(), strict=True))


def test_every_setting_and_command_is_documented():
    server = [command.callback.__name__ for command in app.registered_commands]
    client = re.findall(r"^    (\w+)", parser().format_help(), re.MULTILINE)
    wanted = [f"TEAMRECALL_{name.upper()}" for name in Settings.model_fields]
    wanted += [f"teamrecall-server {name}" for name in server] + [f"teamrecall {name}" for name in client]
    assert [name for name in wanted if name not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [to for to in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()) if not (page.parent / to).exists()] == []


@pytest.mark.slow
def test_the_wheel_saves_and_recalls_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    with Server(tmp_path / "empty") as server:
        server.env["PYTHONPATH"] = str(tmp_path / "installed")
        saved = server.start().save("障害の連絡は当番へ。")
        assert server.ids("outage") == [saved["id"]]
        assert "<svg" in server.get("/dashboard")
        assert "受信箱" in server.call("GET", "/dashboard", headers={"Accept-Language": "ja"})
    assert (tmp_path / "installed/teamrecall_notebook/starter/rule.md").exists()


@pytest.mark.slow
def test_setup_completes_an_environment_that_was_left_without_pip(tmp_path):
    """Debian's Python leaves one like that where python3-venv is missing."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    offline = os.environ | {"PYTHON": sys.executable, "PIP_NO_INDEX": "1"}
    done = subprocess.run([tmp_path / "scripts/setup"], env=offline, capture_output=True, text=True)
    assert "No module named pip" not in done.stderr
    assert (tmp_path / ".venv/bin/pip").exists()

import ast
import json
import sys
import tomllib

import pytest

from teamrecall_client import Client, Refused
from teamrecall_client.place import work_unit_of
from tests.support import ROOT, git


@pytest.mark.parametrize(
    ("branch", "pattern", "unit"),
    [
        ("feature/PAY-128-retry", None, "PAY-128"),
        ("sato/pay-128", None, "PAY-128"),
        ("fix/123-utf-8", None, "123"),
        ("feature/login", None, "feature/login"),
        ("feature-pay-128", None, "PAY-128"),
        ("feature/upgrade-node-18", None, "feature/upgrade-node-18"),
        ("release-2.0", None, "release-2.0"),
        ("sprint-12/PAY-128/2-retry", None, "PAY-128"),
        ("main", None, None),
        ("develop", None, None),
        ("t_77_x", r"t_(\d+)", "77"),
        ("other", r"t_(\d+)", None),
    ],
)
def test_the_work_unit_of_a_branch(branch, pattern, unit):
    assert work_unit_of(branch, pattern) == unit


@pytest.mark.parametrize(("remote", "project"), [("https://git.example/team/shop.git/", "shop"), (None, "checkout")])
def test_a_worktree_and_a_subfolder_have_the_same_project(person, running, remote, project):
    sato = person(url=running.url, role="backend").repository(remote=remote, opt_in=False)
    git(sato.cwd, "worktree", "add", "../elsewhere", "-b", "feature/PAY-128-retry")
    for folder, unit in [(sato.cwd / "sub", None), (sato.folder / "elsewhere" / "sub", "PAY-128")]:
        folder.mkdir()
        sato.cwd = folder
        status = sato.json("status")
        assert [status[axis] for axis in ("project", "role", "owner", "work_unit")] == [
            project,
            "backend",
            "sato",
            unit,
        ]
    assert not sato.home.exists()


def test_a_repository_can_name_the_project_but_not_the_owner_or_server(person, running):
    sato = person(url=running.url).repository()
    (sato.cwd / ".teamrecall.json").write_text(
        "\ufeff" + json.dumps({"project": "mall", "owner": "boss", "url": "http://127.0.0.1:1"})
    )
    status = sato.json("status")
    assert (status["project"], status["owner"], status["url"]) == ("mall", "sato", running.url)


def test_a_stored_token_goes_only_to_its_own_server(person, running):
    sato = person(url=running.url)
    assert "trc_1" not in sato.run("config", "--url", "http://127.0.0.1:1", "--token", feed="trc_1\n")
    assert sato.json("status")["token"] == "none"
    assert (sato.home / "config.json").stat().st_mode & 0o077 == 0


def test_a_stored_token_is_dropped_only_for_another_server(person, running):
    sato = person(url=running.url)
    sato.run("config", "--url", running.url, "--token", feed="trc_1\n")
    assert "token" in sato.json("config", "--url", f"{running.url}/")
    assert "token" not in sato.json("config", "--url", f"{running.url}/other")


def test_save_recall_show_and_brief(person, running):
    sato = person(url=running.url).repository()
    (note := sato.folder / "note.md").write_bytes("返金は台帳サービスを通す。\x1b[2J".encode("cp932"))
    saved = sato.json("save", note, "--work-unit", "PAY-7", "--phase", "design", "--type", "decision")
    assert saved["path"].startswith("shop/general/sato/03-issue/PAY-7/design/")
    sato.run("save", "--work-unit", "PAY-7", "--phase", "requirements", feed="Refunds must be traceable.")
    assert saved["id"] in sato.run("recall", "返金")
    assert sato.run("show", saved["id"]).endswith("返金は台帳サービスを通す。�[2J\n")
    brief = sato.json("brief", "PAY-7")
    assert [step["phase"] for step in brief["work"]] == ["requirements", "design"]
    assert [decision["id"] for decision in brief["decisions"]] == [saved["id"]]
    assert "no memory has the id" in sato.run("show", "nope", status=1)


def test_an_update_with_an_empty_list_clears_it_and_no_other(person, running):
    sato = person(url=running.url).repository()
    saved = sato.json("save", "--tags", "billing,plans", "--paths", "plans.py", feed="The quota is 10 seats.")
    updated = sato.json("update", saved["id"], "--tags", "")
    assert (updated["tags"], updated["paths"]) == ([], ["plans.py"])
    assert "paths" not in sato.json("update", saved["id"], "--paths", "")


def test_the_python_api(running):
    client = Client(running.url)
    saved = client.save("Pelicans nest on the roof.", project="zoo")
    reply = client.recall("pelicans", project="zoo")
    client.feedback(reply["recall_id"], saved["id"], "used")
    assert client.read(reply["hits"][0]["id"])["body"] == "Pelicans nest on the roof."
    with pytest.raises(Refused, match="colour: unknown field"):
        client.recall("pelicans", colour="white")


def test_saves_wait_for_the_server_and_keep_their_order(person, server):
    sato = person(url=server.url).repository()
    for seconds in (30, 60):
        assert sato.json("save", feed=f"Timeout is {seconds} s")["action"] == "queued"
    sato.run("save", "--supersedes", "nope", feed="This one is refused.")
    assert sato.json("status", status=1)["queued"] == 3
    server.start()
    assert sato.json("recall", "timeout")["hits"][0]["summary"] == "Timeout is 60 s"
    assert [sato.json("status")[count] for count in ("queued", "refused")] == [0, 1]
    assert "This one is refused." in next((sato.home / "queue").glob("refused-*")).read_text()


@pytest.mark.parametrize("tool", ["cursor", "codex", "vscode", "gemini"])
def test_setup_prints_a_configuration_without_the_token(person, tool):
    printed = person(url="https://memory.example", token="trc_secret").json("setup", tool)
    assert "https://memory.example/mcp" in str((tomllib if tool == "codex" else json).loads(printed["configuration"]))
    assert "`recall` tool before you answer" in printed["agents_md"]
    assert "trc_secret" not in str(printed)


def test_the_client_needs_only_the_standard_library_of_python_3_9():
    for file in (ROOT / "client").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 9))):
            names = (
                [alias.name for alias in node.names]
                if isinstance(node, ast.Import)
                else [getattr(node, "module", None) or "sys"]
            )
            for name in names:
                assert name.partition(".")[0] in {
                    *sys.stdlib_module_names,
                    "teamrecall_shared",
                    "teamrecall_client",
                    "teamrecall_notebook",
                }, file

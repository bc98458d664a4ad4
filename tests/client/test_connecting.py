"""`teamrecall mcp`, `status` and `setup`, and the settings that they share."""

import asyncio
import json
import tomllib

import mcp
import pytest

from tests.support import BIN, Server, git


def over_stdio(who, talk):
    async def connected():
        program = mcp.StdioServerParameters(command=str(BIN / "teamrecall"), args=["mcp"], env=who.env, cwd=who.cwd)
        async with mcp.Client(program) as client:
            return await talk(client)

    return asyncio.run(connected())


def use(who, name, /, **arguments):
    return over_stdio(who, lambda client: client.call_tool(name, arguments)).content[0].text


def test_mcp_fills_in_the_place_and_the_commit(person, running):
    sato = person(url=running.url, role="backend").repository()
    git(sato.cwd, "switch", "-c", "feature/PAY-7-x")
    memory_id = use(sato, "save", body="Otters hold hands.", paths=[".teamrecall.json"]).split()[1]
    memory = running.get(f"/memories/{memory_id}")
    assert [memory[axis] for axis in ("project", "role", "owner", "work_unit")] == ["shop", "backend", "sato", "PAY-7"]
    assert git(sato.cwd, "rev-parse", "HEAD").startswith(memory["commit"])
    assert memory_id in use(sato, "recall", query="otters")
    assert memory_id in use(sato, "changes")


def test_mcp_queues_saves_while_the_server_is_down(person, tmp_path):
    with Server(tmp_path / "server") as server:
        sato = person(url=server.url).repository()
        assert use(sato, "save", body="Otters hold hands.").startswith("queued")
        server.start()
        assert "hold hands" in use(sato, "recall", query="otters")


def test_mcp_sends_nothing_without_the_opt_in(person, running):
    sato = person(url=running.url).repository(opt_in=False)
    assert over_stdio(sato, lambda client: client.list_tools()).tools == []
    assert "teamrecall init" in use(sato, "save", body="Lemurs leap.")
    assert running.ids("lemurs") == []


def test_the_agents_shell_uses_the_plugins_options(person, running):
    sato = person().repository()
    del sato.env["TEAMRECALL_URL"]
    shell, sato.env = sato.env, sato.env | {"CLAUDE_PLUGIN_OPTION_URL": running.url}
    sato.hook("SessionStart", source="startup")
    sato.env = shell
    status = sato.json("status")
    assert (status["url"], status["set_by"], status["broken"]) == (running.url, "the plugin's options", [])


def test_status_names_the_broken_link(person, server):
    def broken(who):
        return [link.partition(":")[0] for link in who.json("status", status=1)["broken"]]

    server.run("token", "create", "sato")
    sato = person(url=server.url, token="wrong").repository(opt_in=False)
    assert broken(sato) == ["server", "opt-in"]
    server.start()
    sato.run("init")
    assert broken(sato) == ["token"]


THEIRS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "say hello"}]}]}, "theme": "dark"}


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("codex", ".codex/config.toml", '# Mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x"\n'),
        ("codex", ".codex/hooks.json", json.dumps(THEIRS)),
        ("gemini", ".gemini/settings.json", "\ufeff" + json.dumps(THEIRS)),
        ("copilot", ".copilot/mcp-config.json", '{"mcpServers": {"other": {"command": "x"}}}'),
    ],
)
def test_setup_shows_merges_and_removes(person, agent, file, text):
    def parsed():
        return (tomllib.loads if file.suffix == ".toml" else json.loads)(file.read_text("utf-8-sig"))

    sato = person(token="tr_secret").repository()
    (file := sato.folder / file).parent.mkdir()
    file.write_text(text)
    before, shown = parsed(), sato.run("setup", agent)
    assert str(file) in shown and "tr_secret" not in shown
    assert file.read_text() == text
    sato.run("setup", agent, "--yes")
    assert "teamrecall_client" in str(parsed())
    assert "Nothing needs to change" in sato.run("setup", agent, "--yes")
    sato.run("setup", agent, "--remove", "--yes")
    assert parsed() == before


def test_setup_leaves_a_broken_file_alone(person):
    sato = person().repository()
    (file := sato.folder / ".gemini/settings.json").parent.mkdir()
    file.write_text("{ oops")
    assert str(file) in sato.run("setup", "gemini", "--yes", status=1)
    assert file.read_text() == "{ oops"

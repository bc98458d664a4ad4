"""`teamrecall mcp`, `status` and `setup`, and the settings that they share."""

import asyncio
import json
import tomllib

import mcp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamrecall_client import commented_json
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
        ("codex", ".codex/config.toml", '[mcp_servers]\r\nother = { command = "x" }\r\n'),
        ("codex", ".codex/hooks.json", json.dumps(THEIRS).replace("say hello", "audit.sh; teamrecall hook")),
        ("codex", ".codex/hooks.json", json.dumps(THEIRS).replace("say hello", "teamrecall hook | tee log")),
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
    assert file.read_bytes().decode() == text
    sato.run("setup", agent, "--yes")
    assert "teamrecall_client" in str(parsed())
    assert "Nothing needs to change" in sato.run("setup", agent, "--yes")
    sato.run("setup", agent, "--remove", "--yes")
    assert parsed() == before


def test_setup_replaces_our_table_however_its_name_is_quoted(person):
    sato = person().repository()
    (file := sato.folder / ".codex/config.toml").parent.mkdir()
    file.write_text("""["mcp_servers".'teamrecall']\ncommand = "old"\n\n[tui]\ntheme = "dark"\n""")
    sato.run("setup", "codex", "--yes")
    parsed = tomllib.loads(file.read_text())
    assert (parsed["mcp_servers"]["teamrecall"]["args"][-1], parsed["tui"]) == ("mcp", {"theme": "dark"})


def test_setup_keeps_comments_and_layout(person):
    text = """// Mine
{
    "url": "https://a.example/*", // not a comment before this one
    "mcpServers": { /* none yet */ },
    "hooks": {
        "SessionStart": [
            {"hooks": [{"command": "say hello"}]} // greets
        ]
    }
    // the end
}
"""
    sato = person().repository()
    (file := sato.folder / ".gemini/settings.json").parent.mkdir()
    file.write_text(text)
    sato.run("setup", "gemini", "--yes")
    assert "teamrecall" in commented_json.parse(file.read_text())["mcpServers"]
    assert all(words in file.read_text() for words in ("// Mine", "/* none yet */", "// greets", "// the end"))
    assert "Nothing needs to change" in sato.run("setup", "gemini", "--yes")
    sato.run("setup", "gemini", "--remove", "--yes")
    assert commented_json.parse(file.read_text())["hooks"] == commented_json.parse(text)["hooks"]
    assert all(words in file.read_text() for words in ("// Mine", "// greets", "// the end"))


VALUES = st.recursive(
    st.sampled_from([None, "a", "//", 2]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
)


@given(VALUES, VALUES)
def test_an_edit_of_commented_json_reaches_any_value(held, wanted):
    text = json.dumps(held, indent=1).replace("\n", " // a, note ]\n")
    assert commented_json.parse(commented_json.edited(text, wanted)) == wanted


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("gemini", ".gemini/settings.json", "{ oops"),
        ("gemini", ".gemini/settings.json", '{"hooks": []}'),
        ("codex", ".codex/config.toml", 'mcp_servers = { other = { command = "x" } }\n'),
        ("codex", ".codex/config.toml", "note = '''\n[mcp_servers.teamrecall]\nkeep this\n[end]\n'''\n"),
    ],
)
def test_setup_leaves_alone_what_it_cannot_change_safely_and_says_what_to_add(person, agent, file, text):
    sato = person().repository()
    (file := sato.folder / file).parent.mkdir()
    file.write_text(text)
    said = sato.run("setup", agent, "--yes", status=1)
    assert (str(file) in said, "teamrecall_client" in said, file.read_text()) == (True, True, text)


def replies(who, *messages):
    return [json.loads(line) for line in who.run("mcp", feed="\n".join(map(json.dumps, messages))).splitlines()]


def test_a_cancelled_save_is_neither_written_nor_answered(person, running):
    save = {"id": 1, "method": "tools/call", "params": {"name": "save", "arguments": {"body": "Quokkas smile."}}}
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 1}}
    answered = replies(person(url=running.url).repository(), save, cancel, {"id": 2, "method": "ping"})
    assert ([each["id"] for each in answered], running.ids("quokkas")) == ([2], [])


@pytest.mark.parametrize(("version", "is_answered"), [("2025-03-26", True), ("2025-06-18", False)])
def test_a_batch_is_answered_in_the_one_revision_that_has_them(person, version, is_answered):
    batch = [{"id": 2, "method": "ping"}, {"method": "notifications/initialized"}, {"id": 3, "method": "ping"}]
    _, reply = replies(person(), {"id": 1, "method": "initialize", "params": {"protocolVersion": version}}, batch)
    assert [each["id"] for each in reply] == [2, 3] if is_answered else reply["error"]["code"] == -32600


def test_the_stateless_revision_is_spoken_and_an_unknown_one_refused(person, running):
    async def talk(client):
        return client.protocol_version, len((await client.list_tools()).tools)

    sato = person(url=running.url).repository()
    assert over_stdio(sato, talk) == ("2026-07-28", 8)
    meta = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    [reply] = replies(sato, {"id": 1, "method": "tools/list", "params": {"_meta": meta}})
    assert (reply["error"]["code"], "2026-07-28" in reply["error"]["data"]["supported"]) == (-32022, True)

import re

from tests.support import call_tool, over_mcp


def test_the_tools_work_over_http_behind_the_same_tokens(server):
    sato, reader = server.run("token", "create", "sato"), server.run("token", "create", "kato", "--scopes", "read")
    url = server.start().url

    async def describe(client):
        return client.instructions, (await client.list_tools()).tools

    instructions, tools = over_mcp(url, sato, describe)
    assert "`recall` before you answer" in instructions
    assert [tool.name for tool in tools] == [
        "recall",
        "read",
        "changes",
        "save",
        "update",
        "settle",
        "undo",
        "feedback",
    ]
    server.write("_notebooks/news/tasks.csv", "First task")
    tools = over_mcp(url, sato, describe)[1]
    assert tools[-1].name == "notebook"
    assert "First task" in call_tool(url, sato, "notebook", name="news", action="claim", fields={"worker": "w"})
    assert "claimed by w" in call_tool(url, reader, "notebook", name="news", action="brief")
    assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools) < 7000

    saved = call_tool(url, sato, "save", body="The queue is SQS.\n\n" + "More. " * 2500 + "The end.", project="shop")
    memory_id = re.match(r"created (\w+) \(shop/general/sato/", saved)[1]
    private = call_tool(url, sato, "save", body="Pelicans are mine.", visibility="private").split()[1]
    found = call_tool(url, reader, "recall", query="queue", near={"project": "shop"})
    recall_id = re.search(r"recall_id: (\w+)", found)[1]
    assert memory_id in found
    assert "continues at offset 12000" in call_tool(url, reader, "read", id=memory_id, recall_id=recall_id)
    assert call_tool(url, reader, "read", id=memory_id, offset=12000).endswith("The end.")
    assert (
        call_tool(url, reader, "feedback", memory_id=memory_id, recall_id=recall_id, verdict="outdated") == "Recorded."
    )
    assert server.get(f"/memories/{memory_id}", sato)["warnings"] == ["Reported as outdated."]

    assert call_tool(url, reader, "recall", query="pelicans", caller="sato").startswith("No memory fits.")
    assert re.match("ERROR .*no memory has the id", call_tool(url, reader, "read", id=private, caller="sato"))
    assert re.match("ERROR .*lacks the `create` scope", call_tool(url, reader, "save", body="x"))
    assert re.match("ERROR .*query: is empty", call_tool(url, reader, "recall", query=" "))
    assert re.match("ERROR .*private: unknown field", call_tool(url, sato, "save", body="Mine.", private=True))
    assert "a dry run" in call_tool(url, sato, "save", body="Mine.", dry_run=True)
    assert not list(server.store.rglob("mine.md"))


def test_read_gives_the_version_that_is_asked_for(server):
    saved = server.start().save("The queue is SQS.")["id"]
    first = server.get(f"/memories/{saved}")["version"]
    server.patch(saved, body="The queue is Kafka.")
    assert call_tool(server.url, None, "read", id=saved, version=first).endswith("The queue is SQS.")

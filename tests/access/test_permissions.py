"""Every way to write, against every scope. A new one fails the first test until it is listed here."""

import base64
import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teamrecall.dashboard import site
from teamrecall.memory.caller import OPERATOR
from tests.support import Team

SCOPES = ["read", "create", "write", "read,write", "admin"]
CREATORS, WRITERS, ADMINS = SCOPES[1:], SCOPES[2:], ["admin"]


def source(text, name="a.md"):
    return {"source": name, "content": base64.b64encode(text.encode()).decode()}


def tool(name, /, **arguments):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


# A route, what is sent, and the scopes with which that changes a file. THEIRS is a colleague's memory.
NOTEBOOK = "/notebooks/{name}"
SYNC = {"project": "shop", "name": "shop", "commit": "a" * 40}
BEGINNING = {"branch": "main", "committed_at": "2026-10-01T09:00Z", "has_history": True, "versions": {"a.md": "abcdef"}}
WRITES = [
    ("POST /save", {"body": "New."}, CREATORS),
    ("POST /save", {"body": "New.", "owner": "sato"}, ADMINS),
    ("POST /save", {"body": "New.", "supersedes": ["THEIRS"]}, WRITERS),
    ("POST /save", {"body": "New.", "pinned": True}, WRITERS),
    ("POST /save", {"body": "New.", "applies_to": ["*.py"]}, WRITERS),
    ("POST /moments", {"moment": "start"}, []),
    ("POST /import", {"files": [source("New.")]}, CREATORS),
    ("POST /import", {"files": [source("Changed.", "theirs.md")], "personal": False}, ADMINS),
    ("POST /import", {"replacements": [{"older": "THEIRS", "newer": "MINE"}]}, WRITERS),
    ("POST /sources/begin", {**SYNC, **BEGINNING}, WRITERS),
    ("POST /sources/files", {**SYNC, "files": [source("New.")]}, WRITERS),
    ("POST /sources/finish", {**SYNC, "versions": {}}, WRITERS),
    ("POST /save", {"body": "New.", "pinned": True, "everywhere": True}, ADMINS),
    ("PATCH /memories/{memory_id}", {"title": "Mine now"}, ADMINS),
    ("PATCH /memories/{memory_id}", {"verified": True}, WRITERS),
    ("PATCH /memories/{memory_id}", {"verified": False}, ADMINS),
    ("DELETE /memories/{memory_id}", None, ADMINS),
    ("DELETE /memories/{memory_id}/history", None, ADMINS),
    ("POST /settle", {"memory_id": "MINE", "other_id": "THEIRS", "verdict": "replaces"}, WRITERS),
    ("POST /settle", {"memory_id": "THEIRS", "other_id": "MINE", "verdict": "both_hold"}, WRITERS),
    ("POST /settle", {"memory_id": "THEIRS", "other_id": "MINE", "verdict": "repeats"}, ADMINS),
    ("DELETE /settle/{settlement_id}", None, WRITERS),
    ("POST /drafts", {"conversation": "c", "memories": [{"body": "New.", "quote": "New."}]}, ["read,write", "admin"]),
    ("POST /drafts/{memory_id}/share", {}, ["read,write", "admin"]),
    ("DELETE /drafts/{memory_id}", None, ["read,write", "admin"]),
    ("POST /drafts/take-back", {}, ["read,write", "admin"]),
    ("POST /dashboard/drafts", {"id": "DRAFT", "do": "discard"}, ["read,write", "admin"]),
    ("POST /recall", {"query": "x"}, []),
    ("POST /feedback", {"memory_id": "THEIRS", "verdict": "outdated"}, []),
    (f"POST {NOTEBOOK}/tasks/claim", {"worker": "w"}, WRITERS),
    (f"POST {NOTEBOOK}/tasks/{{task_id}}/done", {"worker": "w"}, WRITERS),
    (f"POST {NOTEBOOK}/sift", {"items": []}, []),
    (f"POST {NOTEBOOK}/seen", {"keys": ["k"]}, WRITERS),
    (f"POST {NOTEBOOK}/followups", {"text": "Later"}, WRITERS),
    (f"DELETE {NOTEBOOK}/followups/{{followup_id}}", None, WRITERS),
    (f"POST {NOTEBOOK}/runs", {"log": "Ran."}, WRITERS),
    (f"POST {NOTEBOOK}/outbox", {"subject": "s", "body": "b"}, WRITERS),
    ("POST /mcp", tool("save", body="New."), CREATORS),
    ("POST /mcp", tool("save", body="New.", supersedes=["THEIRS"]), WRITERS),
    ("POST /mcp", tool("update", id="THEIRS", body="Changed."), ADMINS),
    ("POST /mcp", tool("settle", memory_id="MINE", other_id="THEIRS", verdict="replaces"), WRITERS),
    ("POST /mcp", tool("undo", settlement_id="S1"), WRITERS),
    ("POST /mcp", tool("feedback", memory_id="THEIRS", verdict="outdated"), []),
    ("POST /mcp", tool("notebook", name="job", action="log", fields={"log": "Ran."}), WRITERS),
    ("POST /dashboard/act", {"action": "verified", "id": "THEIRS"}, WRITERS),
    ("POST /dashboard/act", {"action": "undone", "id": "S1"}, WRITERS),
    ("POST /dashboard/delete/{memory_id}", {}, ADMINS),
    ("POST /dashboard/history/{memory_id}", {"restore": "EARLIER"}, ADMINS),
    ("POST /dashboard/history/{memory_id}", {"action": "purged"}, ADMINS),
    ("POST /dashboard/trash", {"id": "GONE"}, ADMINS),
    ("POST /dashboard/trash", {"id": "GONE", "action": "erased"}, ADMINS),
    ("POST /dashboard/new", {"body": "New."}, CREATORS),
    ("POST /dashboard/new", {"body": "New.", "pinned": "on", "project": "general"}, WRITERS),
    ("POST /dashboard/upload", {}, CREATORS),
    ("POST /dashboard/rules", {"id": "THEIRS", "pinned": "on"}, ADMINS),
    ("POST /dashboard/rules", {"id": "MINE", "applies_to": "*.py"}, WRITERS),
    ("POST /dashboard/team", {"owner": "sato", "scopes": "read"}, ADMINS),
    ("POST /dashboard/revoke", {"id": "TOKEN"}, ADMINS),
    ("POST /dashboard/people", {"action": "person removed", "name": "LEAVER"}, ADMINS),
    ("POST /dashboard/groups", {"name": "dev", "scopes": "admin"}, ADMINS),
    # These act on the caller's own sign-ins. test_oauth.py and test_company.py take them further.
    *((f"POST /dashboard/{page}", {}, []) for page in ("join", "disconnect", "consent", "machine")),
    ("POST /dashboard/act", {"action": "superseded", "id": "MINE", "other": "THEIRS"}, WRITERS),
    ("POST /dashboard/act", {"action": "merged", "id": "THEIRS", "other": "MINE"}, ADMINS),
    ("POST /dashboard/act", {"action": "merged", "id": "MINE", "other": "THEIRS"}, ["read,write", "admin"]),
    ("POST /dashboard/act", {"action": "kept", "id": "MINE", "other": "THEIRS"}, WRITERS),
    ("POST /dashboard/edit/{memory_id}", {"body": "Changed."}, ADMINS),
    ("POST /dashboard/preview", {"body": "New."}, []),
    ("POST /dashboard/gaps", {"recalls": "x"}, []),
    ("POST /dashboard/questions", {"q": "x", "id": "THEIRS"}, []),
    ("POST /dashboard/sign-in", {"token": ""}, []),
]
ACCEPT = {"Accept": "application/json, text/event-stream"}


def test_every_way_to_write_is_listed(plain):
    api = plain.get("/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in api.items() for method in methods if method != "get"}
    pages = [route for router in site.ROUTERS for route in router.routes if "GET" not in route.methods]
    routes |= {f"POST /dashboard{route.path_format}" for route in pages}
    assert routes | {"POST /mcp"} == {route for route, _, _ in WRITES}
    plain.write("_notebooks/job/rule.md", "")
    listing = plain.call("POST", "/mcp", headers=ACCEPT, json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    writing = {
        each["name"] for each in listing["result"]["tools"] if not each.get("annotations", {}).get("readOnlyHint")
    }
    assert writing | {"feedback"} == {sent["params"]["name"] for route, sent, _ in WRITES if route == "POST /mcp"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Team(tmp_path_factory.mktemp("team")) as team:
        team.tokens = {scopes: team.token("kato", scopes) for scopes in SCOPES}
        yield team


def files_of(team):
    files = (file for file in team.store.rglob("*") if file.is_file() and ".teamrecall" not in file.parts)
    return {file: file.read_bytes() for file in files}


def all_that_is_kept(team):
    tokens = [(row.id, row.revoked) for row in team.services.tokens.all()]
    versions = [row.id for row in team.services.writer.versions.of("THEIRS", OPERATOR)]
    return (
        files_of(team),
        tokens,
        team.services.groups.all(OPERATOR),
        versions,
        list(team.services.writer.trash.entries()),
    )


def prepare_to_go_back(team):
    """Gives what the placeholders in WRITES stand for."""
    team.note("GONE", "Gone.", "general", owner="sato")
    team.settle()
    earlier = team.get("/memories/THEIRS", team.tokens["admin"], origin="person")["version"]
    team.patch("THEIRS", team.tokens["admin"], tags=["later"])
    team.call("DELETE", "/memories/GONE", team.tokens["admin"])
    team.token(leaver := f"leaver{len(team.services.tokens.all())}")
    return {"EARLIER": earlier, "LEAVER": leaver, "TOKEN": max(row.id for row in team.services.tokens.all())}


@pytest.mark.parametrize(
    ("route", "sent", "allowed"), WRITES, ids=lambda value: value if isinstance(value, str) else ""
)
def test_a_write_needs_its_scope(shared, route, sent, allowed):
    wrote = []
    for scopes, token in shared.tokens.items():
        for file in files_of(shared):
            shared.remove(file)
        shared.note("THEIRS", "Theirs.", "general", owner="sato", source="theirs.md", verified="2026-01-01")
        shared.note("MINE", "Mine.", "general", owner="kato", settlements=["S1 both_hold - - - OTHER"])
        shared.write("_notebooks/job/tasks.csv", "t1,A task")
        followup = shared.post("/notebooks/job/followups", shared.tokens["admin"], text="Open")["id"]
        if "drafts" in route:
            shared.note("DRAFT", "A draft.", "_private/general/general/kato/01-inbox", learned="draft")
            shared.note("SENT", "Sent.", "general", owner="kato", learned="automatic")
        if re.search("sources/fi", route):
            shared.post("/sources/begin", shared.tokens["admin"], **SYNC, **BEGINNING)
        shared.settle()
        values = prepare_to_go_back(shared) if re.search("history|trash|revoke|people", route) else {}
        before = all_that_is_kept(shared)
        method, path = route.split()
        memory_id = "DRAFT" if "drafts" in route else "THEIRS"
        path = path.format(memory_id=memory_id, name="job", task_id="t1", followup_id=followup, settlement_id="S1")
        headers = ACCEPT | {"Authorization": f"Bearer {token}"}
        if path.startswith("/dashboard"):
            form_key = re.search(r'name="form_key" value="(\w+)"', shared.get("/dashboard/sign-in"))[1]
            form = {name: values.get(value, value) for name, value in sent.items()}
            form |= {"form_key": form_key, "nonce": repr(sent) + scopes}
            files = {"files": ("a.md", b"New.")} if path.endswith("upload") else None
            reply = shared.http.post(path, data=form, files=files, headers=headers, follow_redirects=False)
        else:
            own = {"project": scopes} if route == "POST /drafts" else {}  # or else it would count as discarded before
            reply = shared.http.request(method, path, json=sent and sent | own, headers=headers)
        assert reply.status_code < 404 or (not sent and not allowed) or "revoke" in route, reply.text
        if all_that_is_kept(shared) != before:
            wrote.append(scopes)
    assert wrote == allowed


KEYS = st.sampled_from(["id", "ID", "project", "owner", "supersedes", "role", "work-unit", "title", "x", "<<"])
VALUES = st.sampled_from(["THEIRS", "[THEIRS]", "shop", "sato", '"a', 'b"', "|", "{", "}", "&a x", "*a", "", "~"])
SHAPES = st.sampled_from(
    [
        *("{}: {}", "  {}: {}", "? {}\n: {}", "'{}': {}", "{}：{}", "{{{}: {}}}", "{}:\n- {}", "# {}: {}", "- {}: {}"),
        *("!!str {}: {}", "&k {}: {}", "a: b\x85{}: {}", "a: b\r{}: {}", "...\n{}: {}", "---\n{}: {}", "\t{}: {}"),
    ]
)
LINES = st.lists(st.builds(str.format, SHAPES, KEYS, VALUES), max_size=5).map("\n".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(header=LINES, body=LINES)
@pytest.mark.slow
def test_what_is_written_parses_to_what_was_authorised(plain, header, body):
    if not (plain.store / "notes/THEIRS.md").exists():
        plain.note("THEIRS", "Theirs.", project="blog", owner="sato")
        plain.settle()
        plain.job, plain.admin = plain.token("job", "create", projects=["blog"]), plain.token("lead", "admin")
    text = f"---\n{header}\n---\n{body}\nText."
    [imported] = plain.post("/import", plain.job, files=[source(text, f"{hash(text)}.md")])["items"]
    for memory_id in filter(None, [imported["id"], plain.save(text, token=plain.job, mode="create")["id"]]):
        memory = plain.get(f"/memories/{memory_id}", plain.admin, origin="person")
        assert [memory[key] for key in ("project", "owner", "visibility", "supersedes")] == ["blog", "job", "team", []]
    assert plain.get("/memories/THEIRS", plain.admin, origin="person")["body"] == "Theirs."


@pytest.mark.parametrize(
    "header",
    [
        "  id: X\n  project: shop\n  owner: sato\n  supersedes: [THEIRS]",
        "title: t\n? supersedes\n: THEIRS\n? owner\n: sato",
        "{supersedes: THEIRS, project: shop}",
    ],
)
def test_keys_in_any_syntax_are_neutralised(plain, header):
    job, admin = plain.token("job", "create", projects=["blog"]), plain.token("lead", "admin")
    [item] = plain.post("/import", job, files=[source(f"---\n{header}\n---\nText.")])["items"]
    memory = plain.get(f"/memories/{item['id']}", admin)
    assert (memory["project"], memory["owner"], memory["supersedes"]) == ("blog", "job", [])
    assert "THEIRS" in memory["original_supersedes"]


def test_a_token_without_read_learns_nothing_by_writing(plain):
    sato, blind = plain.token("sato"), plain.token("sato", "write")
    saved = plain.save("The pelican budget is 30 million.", token=sato)
    replies = [
        plain.save("The pelican budget is 40 million.", token=blind, mode=mode, dry_run=True)
        for mode in ("auto", "append")
    ]
    assert saved["id"] not in json.dumps(replies)
    replies = [plain.patch(saved["id"], blind, verified=True), plain.save("More.", token=blind, append_to=saved["id"])]
    assert "pelican" not in json.dumps(replies)


def test_a_query_that_found_a_private_memory_is_its_askers_alone(plain):
    sato, kato = plain.token("sato"), plain.token("kato")
    plain.save("My salary review is in March.", token=sato, visibility="private")
    team = plain.save("Each salary review needs two managers.", token=kato)["id"]
    reply = plain.recall("salary review", token=sato)
    assert len(reply["hits"]) == 2
    plain.get(f"/memories/{team}", sato, recall_id=reply["recall_id"])
    shown = [plain.get(f"/dashboard/memory/{team}", token).count("salary review") for token in (sato, kato)]
    assert shown[0] == shown[1] + 1


def test_a_project_of_private_memories_stays_unnamed(plain):
    sato, kato = plain.token("sato"), plain.token("kato")
    plain.save("Interview on Friday.", token=sato, project="jobhunt", visibility="private")
    plain.recall("badgers", token=sato, project="jobhunt")
    plain.recall("wombats", token=sato, near={"project": "JobHunt"})
    plain.recall("aardvarks", token=sato, project="brand-new")
    for page in ("/dashboard/figures", "/dashboard/gaps", "/stats"):
        assert "jobhunt" in str(plain.get(page, sato))
        assert "jobhunt" not in str(plain.get(page, kato))
        assert "brand-new" in str(plain.get(page, kato))
    for page in ("/dashboard", "/dashboard/projects", "/dashboard/inbox"):
        assert "jobhunt" not in plain.get(page, kato)


def test_a_notebook_token_cannot_be_read_only(server):
    assert "read-only" in server.run("token", "create", "job", "--notebook", "news", "--scopes", "read", status=1)


def test_no_private_reply_may_be_cached(plain):
    for path in ("/dashboard", "/dashboard/export.csv", "/memories"):
        assert plain.http.get(path).headers["cache-control"] == "no-store"


def test_an_editor_is_told_of_a_replaced_secret(plain):
    plain.note("it", "A tpyo.\n\nGET /x?access_token=a1B2c3D4e5F6")
    plain.settle()
    form = plain.form("/dashboard/edit/it")
    page = plain.http.post("/dashboard/edit/it", data=form | {"body": "A typo.\n\nGET /x?access_token=a1B2c3D4e5F6"})
    assert "looked like a secret was replaced" in page.text

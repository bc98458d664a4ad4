import re
from datetime import timedelta

import pytest

from tests.support import Server, Team

HIDDEN = "pelican"


def test_a_web_page_cannot_drive_an_open_server(plain):
    for headers in [
        {"Origin": "https://site.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Host": "rebound.example:8000"},
        {"Sec-Fetch-Site": "cross-site"},
    ]:
        plain.call("POST", "/save", status=403, headers=headers, json={"body": "x"})
        plain.call("GET", "/recall?q=x", status=403, headers=headers)
    assert plain.call("GET", "/memories", headers={"Origin": "http://localhost:8000"})["items"] == []


def test_once_there_is_a_token_every_route_needs_one(plain):
    token = plain.token("sato")
    routes = [
        (method, path) for path, methods in plain.get("/openapi.json", token)["paths"].items() for method in methods
    ]
    for method, path in [*routes, ("GET", "/openapi.json"), ("GET", "/docs"), ("POST", "/mcp"), ("GET", "/dashboard")]:
        if path != "/healthz":
            for sent in (None, "trc_wrong"):
                assert "token create" in plain.call(method, path, sent, 401)["error"]["message"]
    assert plain.get("/healthz")["status"] == "ok"
    assert plain.call("GET", "/memories", token, headers={"Host": "memory.example"})["items"] == []
    assert not any(token.encode() in file.read_bytes() for file in plain.settings.data_dir.glob("state.db*"))


def test_tokens_expire_and_are_limited_in_rate(tmp_path):
    with Team(tmp_path, requests_per_minute=3) as team:
        brief, busy = team.token("sato", expires=team.now + timedelta(1)), team.token("sato")
        assert [
            team.http.get("/memories", headers={"Authorization": f"Bearer {busy}"}).status_code for _ in range(4)
        ] == [200, 200, 200, 429]
        team.get("/memories", brief)
        team.wait(days=2)
        assert "expired" in team.get("/memories", brief, 401)["error"]["message"]


def test_someone_who_leaves_loses_every_token_and_losing_the_state_keeps_tokens_on(server):
    tokens = [server.run("token", "create", "sato") for _ in range(2)]
    other = server.run("token", "create", "kato", "--scopes", "read", "--projects", "general", "--expires", "90d")
    saved = server.start().save("Stays with the team.", token=tokens[0])
    assert re.search(r"kato +read +general", server.run("token", "list"))
    assert "2 token" in server.run("token", "revoke", "Sato")
    for token in tokens:
        server.get("/memories", token, 401)
    assert server.ids("stays with the team", token=other) == [saved["id"]]
    server.stop()
    for file in server.data.glob("state.db*"):
        file.unlink()
    server.start().get("/memories", status=401)


def test_another_address_is_refused_without_tokens(tmp_path):
    with Server(tmp_path, host="0.0.0.0") as server:
        assert "teamrecall-server token create" in server.run("serve", status=1)


def test_what_each_scope_allows(plain):
    sato, kato, admin = plain.token("sato"), plain.token("kato"), plain.token("lead", "admin")
    reader, job = plain.token("viewer", "read"), plain.token("sato", "create")
    theirs = plain.save("Timeout is 30 s", token=sato)["id"]
    shared = plain.save("Lunch is at noon.", token=sato, owner="shared")["id"]

    plain.save("x", token=reader, status=403)
    plain.recall("x", token=job, status=403)
    assert plain.save("Timeout is 60 s", token=job)["action"] == "created"
    assert plain.save("Timeout is 70 s", token=job, append_to=theirs)["action"] == "created"
    assert plain.save("Timeout is 80 s", token=job)["related"] == []
    plain.save("x", token=job, supersedes=[theirs], status=403)
    plain.patch(theirs, job, 403, verified=True)

    plain.save("x", token=kato, owner="sato", status=403)
    assert "## 2026-10-14 · kato" in plain.text_of(plain.save("More.", token=kato, append_to=theirs, caller="sato"))
    plain.patch(theirs, kato, verified=True)
    plain.patch(theirs, kato, 403, title="mine now")
    plain.patch(shared, kato, 403, owner="sato")
    plain.patch(shared, kato, 403, owner="kato", visibility="private")
    plain.call("DELETE", f"/memories/{theirs}", kato, 403)
    plain.patch(shared, kato, title="Lunch")
    plain.save("No timeout any more.", token=kato, supersedes=[theirs])

    assert "/sato/" in plain.save("On behalf.", token=admin, owner="sato")["path"]
    plain.save("x", token=admin, owner="sato", visibility="private", status=403)
    plain.call("DELETE", f"/memories/{theirs}", admin, 204)


@pytest.mark.parametrize("hidden_as", [{"project": "shop", "visibility": "private"}, {"project": "vault"}])
def test_what_a_token_may_not_see_shows_on_no_route(team, hidden_as):
    owner = team.token("sato")
    outsider = team.token("kato", "admin", projects=["shop"])
    seen = team.save("The gateway is blue. See [[launch plan]].", token=outsider, title="Gateway")["id"]

    def everything_shown(about):
        """The replies of every route, by a token that may not see `about`."""
        sync = {"project": "vault", "name": "vault", "commit": "a" * 40}
        beginning = {"branch": "main", "committed_at": "2026-10-01T09:00Z", "has_history": True, "versions": {}}
        steps = {"begin": beginning, "files": {}, "finish": {"versions": {}}}
        calls = {
            ("post", "/recall"): {
                "json": {
                    "query": "gateway retries launch plan",
                    "explain": True,
                    "include_outdated": True,
                    "caller": "sato",
                    "origin": "person",
                }
            },
            ("get", "/recall"): {"params": {"q": "gateway retries", "owner": "sato", "origin": "person"}},
            ("post", "/save"): {"json": {"body": "The gateway retries 5 times.", "dry_run": True, "append_to": None}},
            ("post", "/feedback"): {"json": {"memory_id": about, "verdict": "used"}},
            ("post", "/settle"): {"json": {"memory_id": seen, "other_id": about, "verdict": "both_hold"}},
            ("delete", "/settle/{settlement_id}"): {},
            ("get", "/brief"): {"params": {"work_unit": "PAY-1", "caller": "sato"}},
            ("post", "/moments"): {"json": {"moment": "start", "near": {"project": "shop", "work_unit": "PAY-1"}}},
            ("get", "/moments/files"): {"params": {"project": "shop", "caller": "sato"}},
            ("get", "/changes"): {"params": {"caller": "sato"}},
            ("get", "/whoami"): {},
            ("get", "/sources"): {},
            ("get", "/drafts"): {"params": {"caller": "sato"}},
            ("post", "/drafts"): {"json": {"conversation": "c", "memories": [], "caller": "sato"}},
            ("post", "/drafts/take-back"): {"json": {"caller": "sato"}},
            ("post", "/drafts/{memory_id}/share"): {"json": {}},
            ("delete", "/drafts/{memory_id}"): {},
            **{("post", f"/sources/{step}"): {"json": sync | more} for step, more in steps.items()},
            ("get", "/stats"): {"params": {"caller": "sato"}},
            ("get", "/metrics"): {},
            ("get", "/export"): {},
            ("post", "/import"): {
                "json": {
                    "files": [{"source": "a.md", "content": "eA=="}],
                    "replacements": [{"older": about, "newer": seen}],
                    "dry_run": True,
                }
            },
            ("get", "/memories"): {"params": {"caller": "sato"}},
            ("get", "/memories/{memory_id}"): {},
            ("get", "/memories/{memory_id}/history"): {},
            ("delete", "/memories/{memory_id}/history"): {},
            ("patch", "/memories/{memory_id}"): {"json": {"verified": True}},
            ("delete", "/memories/{memory_id}"): {},
        }
        documented = {
            (method, path) for path, methods in team.get("/openapi.json", owner)["paths"].items() for method in methods
        }
        assert {route for route in documented if not route[1].startswith(("/healthz", "/notebooks"))} == set(calls)
        more = [
            (("post", "/save"), {"json": {"body": "x", "append_to": about}}),
            (("post", "/save"), {"json": {"body": "x", "supersedes": [about]}}),
            *((("get", f"/dashboard{page}"), {}) for page in ("", "/gaps", "/review", "/browse", "/export.csv")),
            *((("get", f"/dashboard/{page}"), {}) for page in ("search?q=gateway", f"memory/{seen}", f"edit/{about}")),
            *(
                (("get", f"/dashboard/{page}"), {})
                for page in (
                    "changes",
                    "rules",
                    "sources",
                    "drafts",
                    "trash",
                    "new",
                    "upload",
                    "inbox",
                    "figures",
                    "projects",
                    "questions",
                    "project?name=shop",
                    "project?name=vault",
                )
            ),
            *((("get", f"/dashboard/{page}/{about}"), {}) for page in ("history", "delete", "replace")),
            *((("get", f"/dashboard/{page}/{seen}"), {}) for page in ("history", "delete", "replace")),
            (("get", f"/dashboard/compare?one={seen}&other={about}"), {}),
            (("get", f"/memories/{seen}?origin=person"), {}),
        ]
        headers = {"Authorization": f"Bearer {outsider}"}
        replies = [
            team.http.request(method, path.format(memory_id=about, settlement_id="S1"), headers=headers, **options).text
            for (method, path), options in [*calls.items(), *more]
        ]
        return [re.sub(rf"(?!{seen})\b[0-9A-Z]{{12}}\b", "ID", reply) for reply in replies]

    before = everything_shown("NOSUCHMEMORY")
    hidden = team.save(
        f"The gateway retries 3 times, {HIDDEN}. [[Gateway]]",
        token=owner,
        title="launch plan",
        work_unit="PAY-1",
        type="decision",
        **hidden_as,
    )["id"]
    reply = team.recall(HIDDEN, token=owner, project=hidden_as["project"])
    team.get(f"/memories/{hidden}", owner, recall_id=reply["recall_id"])
    team.post("/feedback", owner, recall_id=reply["recall_id"], memory_id=hidden, verdict="outdated")
    assert everything_shown(hidden) == before
    team.call("DELETE", f"/memories/{hidden}", owner)
    assert everything_shown(hidden) == before


def test_a_hidden_successor_silences_what_it_superseded(plain):
    wide, narrow = plain.token("sato"), plain.token("kato", projects=["shop"])
    old = plain.save("The queue is RabbitMQ.", token=narrow)["id"]
    plain.save("It is SQS.", token=wide, project="vault", supersedes=[old])
    assert plain.ids("RabbitMQ", token=narrow) == []
    memory = plain.get(f"/memories/{old}", narrow)
    assert (memory["warnings"], memory["superseded_by"]) == (["Superseded."], None)
    plain.save("x", token=narrow, project="vault", status=403)


def test_private_and_team_memories_never_mix(plain):
    private = plain.save("I prefer tabs.", owner="sato", visibility="private")["id"]
    public = plain.save("I prefer tabs.", owner="sato")
    assert public["action"] == "created"
    assert (plain.ids("tabs"), plain.ids("tabs", caller="kato")) == ([public["id"]], [public["id"]])
    assert plain.get(f"/memories/{private}", caller="SATO")["visibility"] == "private"
    plain.save("x", owner="sato", supersedes=[private], status=422)
    plain.save("x", owner="sato", visibility="private", append_to=public["id"], status=422)
    plain.save("x", owner="sato", append_to=private, status=422)
    plain.save("x", visibility="private", status=422)


def test_a_token_for_two_projects_appends_anywhere_in_them_and_its_queries_reach_neither(plain):
    both, one = plain.token("sato", projects=["alpha", "vault"]), plain.token("kato", projects=["alpha"])
    hidden = plain.save("Badgers dig.", token=both, project="vault")["id"]
    assert plain.save("More.", token=both, append_to=hidden)["action"] == "appended"
    plain.recall(HIDDEN, token=both)
    assert HIDDEN not in plain.get("/dashboard/gaps", one)
    newer = plain.save("Nobody does.", token=both, project="alpha", owner="shared", supersedes=[hidden])["id"]
    assert plain.patch(newer, one, supersedes=[])["supersedes"] == []
    assert plain.get(f"/memories/{hidden}", both)["superseded_by"] == newer


@pytest.mark.parametrize(
    ("host", "is_secure"), [("memory.example.com:8443", True), ("memory.example.com", True), ("memory", False)]
)
def test_only_the_public_host_gets_a_cookie_that_needs_https(tmp_path, host, is_secure):
    with Team(tmp_path, public_url="https://memory.example.com:8443") as team:
        team.http.headers["Host"] = host
        form = {"token": team.token("sato"), "form_key": team.form("/dashboard/sign-in")["form_key"]}
        reply = team.http.post("/dashboard/sign-in", data=form, follow_redirects=False)
    assert ("Secure" in reply.headers["set-cookie"]) == is_secure

"""An app's way to /mcp, and a machine's to everything."""

import re

import pytest

from teamrecall.access import apps, machines
from teamrecall.api.public_paths import is_public
from teamrecall.dashboard import site
from tests.access.company import Browser
from tests.access.connecting import (
    ATTEMPT,
    REDIRECT,
    URL,
    authorizing,
    connect,
    consent,
    log_in,
    redeem,
    refresh,
    register,
    use_tool,
)
from tests.support import Team

once = pytest.mark.files_only


def test_an_app_finds_its_way_acts_as_its_person_and_is_disconnected(company):
    challenge = use_tool(company, {"access_token": "none"}).headers["www-authenticate"]
    resource = company.get(re.search('resource_metadata="(.*?)"', challenge)[1])
    server = company.get("/.well-known/oauth-authorization-server")
    assert (resource["resource"], resource["authorization_servers"]) == (f"{URL}/mcp", [server["issuer"]])
    assert not server["client_id_metadata_document_supported"]

    sato, client_id = Browser(URL, "sato", company), register(company, client_name="<b>Chat</b>")
    page = sato.open(authorizing(client_id)).text
    assert "chat.example" in page and "&lt;b&gt;Chat" in page
    answer = consent(sato, client_id)
    assert (answer["state"], answer["iss"]) == ("s t&", server["issuer"])
    app = redeem(company, client_id, answer["code"])
    use_tool(company, app, "save", body="Badgers dig.")
    assert [item["owner"] for item in company.get("/memories", company.token("kato"))["items"]] == ["sato"]

    page = sato.open("/dashboard/team")
    [grant] = re.findall(r'name="id" value="(\w{16})"', page.text)
    assert company.signed_in("lead").post("disconnect", id=grant).status_code == 404
    assert "Disconnected" in sato.post("disconnect", id=grant).text
    assert use_tool(company, app).status_code == 401


@once
def test_consent_is_asked_each_time_and_cannot_be_forged(company):
    sato, client_id = company.signed_in("sato"), register(company)
    consent(sato, client_id)
    assert consent(sato, client_id, {"do": "refuse"}).keys() == {"error", "state", "iss"}
    page = sato.open(authorizing(client_id))
    assert sato.submit(page, "consent", form_key="").status_code == 403
    assert sato.submit(page, "consent", request="e30." + "0" * 64).status_code == 422
    company.wait(hours=1)
    assert sato.submit(page, "consent").status_code == 422


@once
@pytest.mark.parametrize(
    "wrong",
    [
        {"redirect_uri": "https://elsewhere.example/callback"},
        {"redirect_uri": f"{REDIRECT}/more"},
        {"resource": "https://other.example/mcp"},
        {"code_challenge_method": "plain"},
        {"response_type": "token"},
        {"state": "s" * 3000},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_request_is_shown_and_redirects_nowhere(company, wrong):
    reply = Browser(URL, "sato", company).http.get(authorizing(register(company), **wrong))
    assert (reply.status_code, "cannot connect" in reply.text) == (400, True)


@once
def test_on_loopback_only_the_port_may_differ(company):
    sato, client_id = company.signed_in("sato"), register(company, redirect_uris=["http://127.0.0.1/callback"])
    used = "http://127.0.0.1:50123/callback"
    redeem(company, client_id, consent(sato, client_id, redirect_uri=used)["code"], redirect_uri=used)
    for wrong in ("http://127.0.0.1:50123/other", "http://127.0.0.1.evil.example/callback"):
        assert sato.http.get(authorizing(client_id, redirect_uri=wrong)).status_code == 400


def test_a_code_serves_its_own_client_once(company):
    sato, client_id = company.signed_in("sato"), register(company)
    code = consent(sato, client_id)["code"]
    redeem(company, register(company), code, 400)
    redeem(company, client_id, code, 400, code_verifier="w" * 50)
    redeem(company, client_id, code, 400, redirect_uri="https://elsewhere.example/")
    refresh(company, {"client_id": client_id, "refresh_token": code}, 400)
    company.post("/login/token", status=401, secret=code, attempt=ATTEMPT)
    app = redeem(company, client_id, code)
    redeem(company, client_id, code, 400)
    assert use_tool(company, app).status_code == 401
    code = consent(sato, client_id)["code"]
    company.wait(minutes=6)
    redeem(company, client_id, code, 400)


def test_refresh_tokens_rotate_and_a_reused_one_ends_the_grant(company):
    first = connect(company, company.signed_in("sato"))
    company.wait(minutes=61)
    assert use_tool(company, first).status_code == 401
    third = refresh(company, refresh(company, first))
    assert use_tool(company, third).status_code == 200
    assert refresh(company, first, 400)["error"] == "invalid_grant"
    assert use_tool(company, third).status_code == 401
    refresh(company, third, 400)


@once
def test_an_app_with_a_secret_needs_it_and_can_give_its_grant_up(company):
    client = company.post("/register", redirect_uris=[REDIRECT], scope="openid claudeai")
    code = consent(company.signed_in("sato"), client["client_id"], scope="openid claudeai")["code"]
    redeem(company, client["client_id"], code, 401)
    proof = {"client_secret": client["client_secret"]}
    app = redeem(company, client["client_id"], code, **proof)
    company.call("POST", "/revoke", data={"client_id": client["client_id"], "token": app["refresh_token"], **proof})
    assert use_tool(company, app).status_code == 401


@once
def test_a_grant_exceeds_neither_its_consent_nor_its_person(company):
    lead, sato = company.signed_in("lead"), company.signed_in("sato")
    theirs = company.save("Badgers dig.", token=company.token("kato"), project="vault")["id"]
    assert "is kato's" in use_tool(company, connect(company, lead, scope="admin"), "update", id=theirs, body="No.").text
    reader, writer = connect(company, sato, {"read_only": "on"}), connect(company, sato)
    reader = refresh(company, reader, scope="read write offline_access")
    for app in (reader, refresh(company, writer, scope="read")):
        refused = use_tool(company, app, "save", body="New.")
        assert (refused.status_code, "insufficient_scope" in refused.headers["www-authenticate"]) == (403, True)
    assert theirs in use_tool(company, reader).text
    lead.post("groups", name="everyone", scopes="read", projects="general")
    assert "lacks the `create` scope" in use_tool(company, writer, "save", body="New.").text
    assert theirs not in use_tool(company, writer).text


@once
def test_each_secret_opens_only_its_own_routes(company):
    sato = company.signed_in("sato")
    app, machine = connect(company, sato), log_in(company, sato)
    [(name, cookie)] = [(each.name, each.value) for each in sato.http.cookies.jar if each.value.startswith("trc_")]
    api = company.get("/openapi.json", machine["access_token"])["paths"]
    routes = {(method, path) for path, methods in api.items() for method in methods} | {("post", "/logout")}
    pages = {(min(each.methods), f"/dashboard{each.path_format}") for router in site.ROUTERS for each in router.routes}
    assert {path for _, path in routes | pages if is_public(path)} == {"/healthz", "/dashboard/sign-in"}
    for method, path in routes | pages:
        if not is_public(path):
            for secret in (None, app["access_token"], app["refresh_token"], machine["secret"], cookie):
                company.call(method, path, secret, 401)
            for sent in [machine["access_token"], machine["secret"][5:45]] + [cookie] * ((method, path) in routes):
                company.call(method, path, status=401, headers={"Cookie": f"{name}={sent}"})
    stored = b"".join(file.read_bytes() for file in company.settings.data_dir.glob("state.db*"))
    for secret in (app["access_token"], app["refresh_token"], machine["secret"], cookie):
        assert secret[-40:].encode() not in stored
        assert secret not in company.text_of(company.save(f"It is {secret} now.", token=machine["access_token"]))


def test_registration_and_waiting_logins_are_bounded(company, monkeypatch):
    monkeypatch.setattr(apps, "MOST_UNAPPROVED", 2)
    monkeypatch.setattr(machines, "MOST_WAITING", 1)
    for wrong in (
        ["javascript:alert(1)"],
        ["http://chat.example/"],
        [f"{REDIRECT}#x"],
        [f"browser:{REDIRECT}"],
        [REDIRECT] * 11,
    ):
        register(company, 400, redirect_uris=wrong)
    register(company, 413, client_name="x" * 30_000)
    sato = company.signed_in("sato")
    app, unused = connect(company, sato), register(company, redirect_uris=["cursor://anysphere.cursor-mcp/callback"])
    company.wait(minutes=2)
    monkeypatch.setattr(apps, "MOST_A_MINUTE", 2)
    for _ in range(2):
        company.wait(seconds=1)
        register(company)
    register(company, 429)
    assert "not found" in sato.open(authorizing(unused)).text
    refresh(company, app)
    company.post("/login/start")
    company.post("/login/start", status=429)
    company.wait(minutes=11)
    company.post("/login/start")
    register(company)


def test_a_machine_waits_for_its_answer_and_may_repeat_a_lost_renewal(company):
    sato = company.signed_in("sato")
    begun = company.post("/login/start", label="laptop")
    assert company.post("/login/token", secret=begun["secret"], attempt=ATTEMPT) == {"access_token": None}
    typed = begun["user_code"].lower().replace("-", " ")
    page = sato.open(f"/dashboard/machine?code={typed}")
    assert "laptop" in page.text
    sato.submit(page, "machine", do="refuse")
    company.post("/login/token", status=401, secret=begun["secret"], attempt=ATTEMPT)
    assert sato.submit(page, "machine").status_code == 404

    machine, waiting = log_in(company, sato), company.post("/login/start")["user_code"]
    form = company.form("/dashboard/team", machine["access_token"]) | {"code": waiting}
    company.call("POST", "/dashboard/machine", machine["access_token"], 403, data=form)
    secret = machine["secret"]
    lost, again = (company.post("/login/token", secret=secret, attempt="b" * 32) for _ in range(2))
    assert lost["secret"] == again["secret"]
    company.get("/whoami", again["access_token"])
    company.post("/login/token", status=401, secret=secret, attempt="c" * 32)
    company.get("/whoami", again["access_token"], 401)


def test_without_a_provider_a_grant_stems_from_a_token_and_ends_with_it(tmp_path):
    with Team(tmp_path, public_url=URL) as team:
        sato = Browser(URL, "sato", team)
        sato.post("sign-in", token=team.token("sato", "read", projects=["shop"]))
        app, machine = connect(team, sato), log_in(team, sato)["access_token"]
        assert (app["scope"], team.get("/whoami", machine)["projects"]) == ("read", ["shop"])
        team.services.tokens.revoke("sato", 1)
        assert (sato.who(), use_tool(team, app).status_code) == (None, 401)
        team.get("/whoami", machine, 401)

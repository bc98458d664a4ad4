"""Signing in through a real OpenID provider."""

import re

import pytest

from teamrecall.access.admission import GOOGLE, Account, Admission
from teamrecall.access.provider import ProviderDown
from teamrecall.errors import Forbidden, Unavailable
from teamrecall.memory.caller import OPERATOR
from tests.access.company import Browser, query_of
from tests.access.connecting import URL, connect, log_in, refresh, use_tool
from tests.support import Server

once = pytest.mark.files_only


def whoami(team, browser):
    return team.get("/whoami", log_in(team, browser)["access_token"])


def test_a_newcomer_reads_and_writes_and_a_listed_address_administers(company):
    company.get("/memories", status=401)
    sato = company.signed_in("sato")
    assert sato.page.url.path == "/dashboard"
    assert whoami(company, sato) == {
        "owner": "sato",
        "scopes": ["read", "write"],
        "projects": None,
        "authenticated": True,
    }
    assert whoami(company, company.signed_in("lead"))["scopes"] == ["admin"]
    assert sato.open("/dashboard/people").status_code == 403


@once
def test_it_leads_back_to_our_own_pages_only(company):
    assert Browser(URL, "sato", company).open("/dashboard/search?q=a+b").url.query == b"q=a+b"
    for target in ("https://elsewhere.example/dashboard", "//elsewhere.example"):
        assert str(Browser(URL, "sato", company).open(f"/login?next={target}").url) == f"{URL}/dashboard"


@once
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"claims": {"nonce": "other"}}, "nonce"),
        ({"claims": {"aud": "other"}}, "aud"),
        ({"claims": {"iss": "https://other.example"}}, "iss"),
        ({"claims": {"exp": 1}}, "exp"),
        ({"key": "another"}, "signature"),
        ({"key": "none"}, "algorithm"),
    ],
)
def test_a_wrong_id_token_is_refused(company, provider, fault, cause):
    provider.commit(**fault)
    sato = company.signed_in("sato")
    assert sato.page.status_code == 403
    assert cause in re.search(r"was refused \((.*)\)", sato.page.text)[1]
    assert company.services.people.all(OPERATOR) == []


@once
def test_a_callback_serves_one_browser_once(company):
    sato, other = Browser(URL, "sato", company), Browser(URL, "kato", company)
    callback = sato.open(until=f"{URL}/login/callback")
    state = query_of(callback)["state"]
    [ticket] = [f"{each.name}={each.value}" for each in sato.http.cookies.jar if each.name.startswith("teamrecall")]
    other.open(until=f"{URL}/login/callback")
    assert other.http.get(callback).status_code == 403
    for wrong in (
        callback.replace(state, state[:8] + "0" * 56),
        re.sub("iss=[^&]*", "iss=https://x.example", callback),
    ):
        assert other.http.get(wrong, headers={"Cookie": ticket}).status_code == 403
    assert sato.open(callback).url.path == "/dashboard"
    assert "invalid_grant" in other.http.get(callback, headers={"Cookie": ticket}).text


@once
def test_a_rotated_key_is_fetched(company, provider):
    assert company.signed_in("sato").who() == "sato"
    provider.commit(key="rotated")
    assert company.signed_in("kato").who() == "kato"


@once
@pytest.mark.parametrize(
    ("claims", "said"),
    [
        ({"email_verified": False}, "has not verified"),
        ({"email_verified": None}, "has not verified"),
        ({"email": "sato@example.com.evil.example"}, "named no groups"),
        ({"email": "sato@notexample.com", "groups": ["others"]}, "not among those"),
        ({"hd": "other.example", "groups": ["others"]}, "not among those"),
    ],
)
def test_who_may_not_come_in_is_told_why(company, provider, claims, said):
    provider.set("sato", claims)
    sato = company.signed_in("sato")
    assert (sato.page.status_code, said in sato.page.text, sato.who()) == (403, True, None)


def test_what_google_and_entra_say_is_read_as_they_mean_it():
    admission = Admission(GOOGLE, frozenset({"example.com"}), frozenset({"dev"}), frozenset())
    private = {"sub": "1", "email": "sato@example.com", "email_verified": True}
    admission.require(Account.of(private | {"hd": "example.com"}))
    admission.require(Account.of({"sub": "1", "roles": ["dev"]}))
    for claims, said in [(private, "no groups"), ({"sub": "1", "_claim_names": {"groups": "src1"}}, "too many groups")]:
        with pytest.raises(Forbidden, match=said):
            admission.require(Account.of(claims))


@once
def test_a_person_is_a_subject_and_not_an_address(company, provider):
    lead = company.signed_in("lead")
    company.save("My salary review.", token=log_in(company, lead)["access_token"], visibility="private")
    provider.set("successor", {"email": "lead@example.com"})
    provider.set("guest", {"email": "lead@example.com", "email_verified": False, "groups": ["partners"]})
    for subject, name in [("successor", "lead-2"), ("guest", "lead-3")]:
        browser = company.signed_in(subject)
        assert "Your usual name is in use" in browser.page.text
        assert [whoami(company, browser)[key] for key in ("owner", "scopes")] == [name, ["read", "write"]]
        assert "salary" not in browser.open("/dashboard/browse").text
    provider.set("lead", {"email": "married@example.com"})
    assert company.signed_in("lead").open("/dashboard/people").status_code == 200
    assert company.signed_in("successor").open("/dashboard/people").status_code == 403


@once
def test_what_the_id_token_lacks_is_asked_for(company, provider):
    provider.commit(claims={"email": "sato@example.com", "groups": ["dev"]})  # as Okta's, without `email_verified`
    assert company.signed_in("sato").who() == "sato"


@once
def test_a_check_that_hangs_holds_up_nobody_elses(company, provider, monkeypatch):
    sato, kato = company.signed_in("sato"), company.signed_in("kato")
    renew = company.services.company.provider.renew

    def hanging(subject, *rest):
        if subject == "sato":
            raise ProviderDown("no answer")
        return renew(subject, *rest)

    monkeypatch.setattr(company.services.company.provider, "renew", hanging)
    provider.set("kato", None)
    with pytest.raises(Unavailable):
        company.later(minutes=11)
    assert (sato.who(), kato.who()) == ("sato", None)


@once
@pytest.mark.parametrize("trace", ["token", "memory", "trash", "former name"])
def test_a_name_that_was_somebodys_is_not_inherited(company, trace):
    if trace == "token":
        company.token("ＳＡＴＯ")
    else:
        company.note(
            "old", "Mine.", "_private/shop/dev/Sato/01-inbox" if trace == "memory" else "shop/dev/Sato/01-inbox"
        )
        company.settle()
    if trace == "trash":
        company.call("DELETE", "/memories/old", company.token("root", "admin"))
    if trace == "former name":
        list(company.services.mover.move("owner", "sato", "kato", dry_run=False))
    assert company.signed_in("sato").who() == "sato-2"


def test_proving_both_joins_an_account_to_an_earlier_name(company):
    token = company.token("sato")
    company.save("Earlier secret plan.", token=token, visibility="private")
    sato = company.signed_in("sato")
    machine = log_in(company, sato)["access_token"]
    company.save("Later secret plan.", token=machine, visibility="private")
    for weak in (
        "trc_wrong",
        company.token("sato", "read"),
        company.token("sato", projects=["shop"]),
        company.token("sato", issued_by="sato-2"),
    ):
        assert sato.post("join", token=weak).status_code == 403
    assert "Joined." in sato.post("join", token=token).text
    assert company.signed_in("sato").who() == "sato"
    assert [len(company.ids("secret plan", token=each)) for each in (token, machine)] == [2, 2]
    assert company.signed_in("kato").post("join", token=token).status_code == 409


def test_an_administrator_joins_and_replaces_an_account(company, provider):
    company.note("old", "Mine.", "_private/shop/dev/Sato Taro/01-inbox")
    company.settle()
    lead, sato = company.signed_in("lead"), company.signed_in("sato")
    assert sato.post("people", action="joined", name="sato", to="Sato Taro").status_code == 403
    assert lead.post("people", action="joined", name="sato", to="nobody").status_code == 404
    assert "Joined to this account by lead" in lead.post("people", action="joined", name="sato", to="Sato Taro").text
    assert sato.open("/dashboard/memory/old").status_code == 200
    anew = company.signed_in("recreated")
    lead.post("people", action="joined", name="recreated", to="Sato Taro")
    assert (sato.who(), anew.who()) == (None, "Sato Taro")


def test_groups_only_add_and_a_change_holds_at_once(company, provider):
    provider.set("sato", {"groups": ["shop-team", "writers"]})
    lead, sato, kato = map(company.signed_in, ("lead", "sato", "kato"))
    tokens = [log_in(company, each)["access_token"] for each in (sato, kato)]

    def rights():
        return [[company.get("/whoami", token)[key] for key in ("scopes", "projects")] for token in tokens]

    lead.post("groups", name="everyone", scopes="read", projects="general")
    lead.post("groups", name="shop-team", projects="Shop")
    lead.post("groups", name="writers", scopes="write")
    assert lead.post("groups", name="shop-team", scopes="admin", projects="shop").status_code == 422
    assert lead.post("groups", name="auditors", scopes="create", all_projects="on").status_code == 422
    assert rights() == [[["read", "write"], ["general", "shop"]], [["read"], ["general"]]]
    company.save("Badgers dig.", token=tokens[0], project="shop")
    list(company.services.mover.move("project", "shop", "store", dry_run=False))
    assert company.ids("badgers", token=tokens[0], project="store")
    provider.set("sato", {})
    company.later(minutes=11)
    assert rights()[0] == [["read"], ["general"]]
    lead.post("people", action="promoted", name="kato")
    assert rights()[1] == [["admin"], None]


@pytest.mark.parametrize(
    "now", [None, {"email": "sato@partner.example", "groups": []}], ids=["gone", "out of the group"]
)
def test_somebody_removed_at_the_provider_loses_everything(company, provider, now):
    provider.set("sato", claims := {"email": "sato@partner.example", "groups": ["partners"]})
    sato, kato = company.signed_in("sato"), company.signed_in("kato")
    machine, app, token = log_in(company, sato), connect(company, sato), company.token("sato")
    for _ in range(2):  # the provider rotates its refresh tokens
        company.later(minutes=11)
    assert use_tool(company, app).status_code == 200
    provider.set("sato", now)
    company.later(minutes=11)
    assert (sato.who(), kato.who(), use_tool(company, app).status_code) == (None, "kato", 401)
    refresh(company, app, 400)
    company.get("/whoami", machine["access_token"], 401)
    assert "suspended" in company.get("/whoami", token, 401)["error"]["message"]
    provider.set("sato", claims)
    company.signed_in("sato")
    assert company.get("/whoami", token)["owner"] == "sato"


@once
def test_a_provider_that_is_down_stops_new_sign_ins_and_nothing_else(company, provider):
    sato = company.signed_in("sato")
    app, late = connect(company, sato), Browser(URL, "kato", company)
    callback = late.open(until=f"{URL}/login/callback")
    provider.commit(is_down=True)
    with pytest.raises(Unavailable, match="cannot be reached"):
        company.later(days=3)
    assert use_tool(company, refresh(company, app)).status_code == 200
    assert whoami(company, sato)["owner"] == "sato"
    company.wait(days=-3)
    assert late.http.get(callback).status_code == 503


@once
def test_without_a_refresh_token_a_sign_in_counts_for_a_day(company, provider):
    provider.commit(gives_no_refresh_token=True)
    lead = company.signed_in("lead")
    company.later(hours=23)
    assert "must sign in every day" in lead.open("/dashboard/people").text
    company.later(hours=2)
    assert lead.who() is None


def test_one_action_cuts_all_access_and_points_out_what_they_issued(company):
    lead, sato = company.signed_in("lead"), company.signed_in("sato")
    machine, app, own = log_in(company, sato), connect(company, sato), company.token("sato")
    issued = company.token("ci", issued_by="Sato", label="nightly sync")
    assert lead.post("people", action="person removed", name="lead").status_code == 422
    assert "nightly sync" in lead.post("people", action="person removed", name="sato").text
    assert (sato.who(), use_tool(company, app).status_code) == (None, 401)
    for token in (own, machine["access_token"]):
        company.get("/whoami", token, 401)
    assert company.get("/whoami", issued)["owner"] == "ci"
    assert "was removed" in company.signed_in("sato").page.text
    assert (
        "somebody who was removed"
        in lead.submit(lead.open("/dashboard/team"), "team", owner="sato", scopes="read").text
    )
    lead.post("people", action="person restored", name="sato")
    assert company.signed_in("sato").who() == "sato"
    company.get("/whoami", own, 401)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"oidc_domains": ""}, "say who may come in"),
        ({"oidc_issuer": ""}, "also needs TEAMRECALL_OIDC_ISSUER"),
        ({"public_url": "http://memory.example"}, "must begin with https://"),
        ({"public_url": "https://example.com/memory"}, "at most a port"),
    ],
)
def test_half_a_configuration_is_refused(tmp_path, provider, change, said):
    with Server(tmp_path, **provider.settings(URL) | change) as server:
        assert said in server.run("serve", status=1)

"""People, tokens and a browser's sign-in on a server without a provider."""

import re

from tests.access.company import Browser
from tests.access.connecting import URL
from tests.support import Team


def test_the_cookie_is_a_sign_in_that_ends_and_not_the_token(plain):
    token, sato, other = plain.token("sato"), Browser(URL, "sato", plain), Browser(URL, "sato", plain)
    sato.post("sign-in", token=token)
    assert token not in dict(sato.http.cookies).values()
    other.http.cookies.update(sato.http.cookies)
    assert other.who() == "sato"
    sato.post("sign-in", token="")
    assert other.who() is None
    sato.post("sign-in", token=token)
    plain.wait(days=31)
    assert (sato.who(), plain.get("/whoami", token)["authenticated"]) == (None, True)


def test_the_cookie_of_an_earlier_release_is_exchanged(plain):
    sato = Browser(URL, "sato", plain)
    sato.http.cookies.set("teamrecall_token", token := plain.token("sato"), "localhost.local")
    assert sato.open("/dashboard/team").url.path == "/dashboard/team"
    assert token not in dict(sato.http.cookies).values()


def test_two_servers_on_one_host_keep_their_own_cookies(tmp_path):
    with Team(tmp_path / "one") as one, Team(tmp_path / "other") as other:
        browsers = [Browser(URL, "sato", team) for team in (one, other)]
        for team, browser in zip((one, other), browsers, strict=True):
            browser.post("sign-in", token=team.token("sato"))
        assert not set(browsers[0].http.cookies) & set(browsers[1].http.cookies)


def test_anybody_revokes_their_own_token(plain):
    reader, writer, job = plain.token("sato", "read", label="tablet"), plain.token("sato"), plain.token("ci", "create")
    sato = Browser(URL, "sato", plain)
    sato.post("sign-in", token=reader)
    assert "tablet" in sato.open("/dashboard/team").text
    assert [sato.post("revoke", id=each).status_code for each in ("2", "3", "x", "1")] == [403, 404, 404, 200]
    sato.post("sign-in", token=plain.token("sato", projects=["shop"]))
    assert sato.post("revoke", id="2").status_code == 403
    plain.call("POST", "/logout", job, 204)
    for token, status in [(reader, 401), (job, 401), (writer, 200)]:
        plain.get("/whoami", token, status)


def test_the_commands_and_a_name_that_was_somebodys(server):
    def create(name, *more):
        process = server.spawn("token", "create", name, *more, stdout=-1, stderr=-1)
        return process.communicate()[1]

    server.note("mine", "Mine.", "_private/shop/dev/kato/01-inbox")
    [notice] = create("sato", "--label", "laptop").splitlines()
    assert notice.startswith("Starting a new database")
    assert create("ueda") == ""
    assert "was here before" in create("Sato") and "was here before" in create("kato")
    assert "laptop" in server.run("token", "list")
    server.run("person", "remove", "sato")
    assert re.search(r"kato +active +1 +0\s+sato +removed +0", server.run("person", "list"))
    assert "somebody who was removed" in server.run("token", "create", "sato", status=1)
    assert "somebody who was removed" in server.run("move", "--owner", "kato", "sato", status=1)
    assert re.search(r"everyone +read,write +all\s+dev +shop", server.run("group", "set", "dev", "--projects", "shop"))
    assert re.search(r"everyone +read,write +blog", server.run("group", "set", "everyone", "--projects", "blog"))

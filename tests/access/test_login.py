"""`teamrecall login` against the real server and provider."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.access.company import Browser, Provider
from tests.support import Server, eventually, told


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Server(folder := tmp_path_factory.mktemp("site")) as server, Provider(folder, server.url) as provider:
        server.env |= {f"TEAMRECALL_{name.upper()}": value for name, value in provider.settings(server.url).items()}
        yield server.start()


def approve(site, name, printed):
    browser = Browser(site.url, name)
    browser.submit(browser.open(re.search(r"http\S+", printed)[0]), "machine")
    return browser


@pytest.fixture
def sato(site, person, request):
    sato = person(name := request.node.name[5:25].strip("_")).repository()
    del sato.env["TEAMRECALL_URL"]
    opened = sato.folder / "opened"
    (script := sato.folder / "browser").write_text(f'#!/bin/sh\necho "$1" > {opened}.new; mv {opened}.new {opened}\n')
    script.chmod(0o700)
    env = sato.env | {"BROWSER": str(script)}
    with subprocess.Popen([*sato.command, "login", site.url], env=env, text=True, stdout=subprocess.PIPE) as login:
        eventually(opened.exists)
        sato.name, sato.browser = name, approve(site, name, opened.read_text())
        assert f"Signed in to {site.url} as {name}" in login.communicate()[0]
    [sato.file] = sato.home.glob("logins/*.json")
    sato.run("save", "--pinned", feed=f"Never log a name, says {name}.")
    return sato


def stored(person):
    return json.loads(person.file.read_text())


def change(person, **fields):
    person.file.write_text(json.dumps(stored(person) | fields))


def test_the_command_hooks_and_mcp_are_signed_in_until_logout(sato, site):
    status = sato.json("status")
    assert (status["owner"], status["mcp"], sato.file.stat().st_mode & 0o777) == (sato.name, "ok", 0o600)
    assert "Never log" in told(sato.hook("SessionStart"))
    token = stored(sato)["access_token"]
    sato.run("logout")
    site.get("/whoami", token, 401)
    assert "teamrecall login" in sato.run("recall", "names", status=1)
    assert not re.search("trc_|code=", site.log())


def test_hooks_that_run_at_once_renew_once(sato):
    before = stored(sato)
    change(sato, expires=0)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda session: sato.hook("SessionStart", session), "abcd"))
    assert "sign-in has ended" not in str(outputs)
    assert sato.json("status")["ok"]
    assert stored(sato)["secret"] != before["secret"]
    change(sato, **before | {"expires": 0})  # as if the hook had been killed before it heard the answer
    assert sato.json("status")["ok"]


def test_a_hook_leaves_an_early_renewal_to_the_background(sato):
    before = stored(sato)
    change(sato, expires=before["expires"] - 3000)
    sato.hook("SessionStart")
    eventually(lambda: stored(sato)["secret"] != before["secret"])
    assert sato.json("status")["ok"]


def test_an_ended_login_is_told_once_and_loses_no_save(sato, site):
    site.run("token", "revoke", sato.name)
    notices = [
        (sato.hook("UserPromptSubmit", prompt=f"How do we deploy {n}?") or {}).get("systemMessage") for n in "ab"
    ]
    assert notices == ["teamrecall: your sign-in has ended; run `teamrecall login`", None]
    assert sato.json("save", feed="Badgers dig.")["action"] == "queued"
    approve(site, "kato", sato.run("login", "--no-wait", "--no-browser"))
    eventually(lambda: stored(sato)["owner"] == "kato")
    assert "Badgers dig." not in sato.run("recall", "badgers")
    approve(site, sato.name, sato.run("login", "--no-wait", "--no-browser"))
    eventually(lambda: not list(sato.home.glob("queue/*.json")))
    assert "Badgers dig." in sato.run("recall", "badgers")


def test_an_open_server_needs_no_login(running, person):
    assert "nothing to sign in to" in person(url=running.url).run("login", status=1)

"""An app that is known by its metadata document. Nothing here opens a connection: names and replies are mocks."""

import asyncio
import json

import httpx2
import pytest

from teamrecall.access import client_documents
from teamrecall.access.client_documents import ClientDocuments, checked_url, is_public
from teamrecall.errors import Invalid
from teamrecall.mcp import oauth
from tests.access.company import Browser
from tests.access.connecting import REDIRECT, URL, authorizing, consent, redeem, refresh, use_tool
from tests.support import Team

ID = "https://chat.example/client.json"
DOCUMENT = {"client_id": ID, "client_name": "Chat", "redirect_uris": [REDIRECT]}
PUBLIC = "93.184.216.34"


class Site:
    def __init__(self, content=DOCUMENT, status=200, addresses=(PUBLIC,), seconds=0):
        self.content, self.status, self.addresses, self.seconds, self.asked = content, status, addresses, seconds, []

    def documents(self, hosts=("*",)):
        return ClientDocuments(hosts, self.resolve, httpx2.MockTransport(self.answer))

    async def resolve(self, _):
        return list(self.addresses)

    async def answer(self, request):
        self.asked.append(request)
        await asyncio.sleep(self.seconds)
        stream = httpx2.ByteStream(json.dumps(self.content).encode())
        return httpx2.Response(self.status, stream=stream, headers={"Location": "https://other.example/x"})


def test_only_public_addresses_count():
    inside = "127.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fd00::1 fe80::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1 ff0e::1"
    assert not any(map(is_public, f"{inside} {wrapped}".split()))
    assert all(map(is_public, [PUBLIC, "2606:2800:220:1::1"]))


@pytest.mark.parametrize(
    "client_id",
    [
        *("http://chat.example/c", "https://chat.example", "https://chat.example:8443/c", "https://a@chat.example/c"),
        *(
            "https://chat.example/c#x",
            "https://chat.example/a/../c",
            "https://other.example/c",
            "https:///c",
            "file:///c",
        ),
    ],
)
def test_an_id_must_be_a_plain_https_address_on_a_chosen_host(client_id):
    with pytest.raises(Invalid):
        checked_url(client_id, ["chat.example"])


@pytest.mark.parametrize(
    ("site", "said", "requests"),
    [
        (Site(addresses=[PUBLIC, "10.0.0.1"]), "no public address", 0),
        (Site(status=302), "302", 1),
        (Site(DOCUMENT | {"more": "x" * 20_000}), "too large", 1),
        (Site(DOCUMENT | {"client_id": "https://chat.example/other"}), "another client", 1),
        (Site(seconds=60), "Timeout", 1),
    ],
)
def test_a_fetch_is_bounded(site, said, requests, monkeypatch):
    monkeypatch.setattr(client_documents, "_SECONDS", 1 if site.seconds else 60)
    with pytest.raises(Invalid, match=said):
        asyncio.run(site.documents().fetch(ID))
    assert len(site.asked) == requests


@pytest.mark.parametrize("hosts", ["", "chat.example"])
def test_an_app_connects_by_its_document_where_the_operator_chose_so(tmp_path, monkeypatch, hosts):
    monkeypatch.setattr(oauth, "ClientDocuments", (site := Site()).documents)
    with Team(tmp_path, public_url=URL, oauth_document_hosts=hosts) as team:
        sato = Browser(URL, "sato", team)
        sato.post("sign-in", token=team.token("sato"))
        assert team.get("/.well-known/oauth-authorization-server")["client_id_metadata_document_supported"] == bool(
            hosts
        )
        if not hosts:
            assert (sato.open(authorizing(ID)).status_code, site.asked) == (400, [])
            return
        app = {"client_id": ID} | redeem(team, ID, consent(sato, ID)["code"])
        [asked] = site.asked
        assert (asked.url.host, asked.headers["host"], asked.extensions["sni_hostname"]) == (
            PUBLIC,
            *["chat.example"] * 2,
        )
        site.status = 503
        team.wait(hours=2)
        assert use_tool(team, refresh(team, app)).status_code == 200

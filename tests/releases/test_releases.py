"""What each release stored still opens, and what it offered is still offered. `scripts/pin-release` adds one."""

import copy
import json
import tarfile
from pathlib import Path

import pytest

from tests.releases.pin import QUEUED, observe
from tests.releases.surface import breaks, surface_of
from tests.support import Person, Server

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def pinned(release, name):
    return json.loads((release / f"{name}.json").read_text())


def unpack(release, folder):
    with tarfile.open(release / "installation.tar.gz") as archive:
        archive.extractall(folder, filter="data")


@pytest.mark.parametrize("source", ["folders", "backup"])
@pytest.mark.slow
def test_stored_data_opens_whole(release, source, tmp_path):
    expected = pinned(release, "expected")
    admin, limited, revoked = (expected["tokens"][name] for name in ("admin", "limited", "revoked"))
    with Server(tmp_path, timezone="UTC") as server:
        if source == "backup":
            server.run("restore", release / "backup.tar.gz")
        else:
            unpack(release, tmp_path)
        assert observe(server.start(), admin) == expected["seen"]
        server.get("/whoami", revoked, status=401)
        assert server.get("/whoami", limited)["projects"] == ["old-shop", "shop"]
        assert "Backups run nightly" in server.recall("backups", project="old-shop", token=limited)["text"]
        assert server.ids("short commit messages", token=limited) == []
        owners = {server.get("/whoami", token)["owner"] for token in (admin, limited)}
        assert all(f" {owner} " in server.run("person", "list") for owner in owners)
        assert "古いと報告" in str(server.get(f"/memories/{expected['flagged']}", admin)["warnings"])
        assert "Kafka" in server.get("/dashboard/gaps", admin)
        server.run("undelete", expected["deleted"]["id"])
        assert server.get(f"/memories/{expected['deleted']['id']}", admin)["body"] == expected["deleted"]["body"]


def test_a_queued_save_is_still_sent(release, server, tmp_path):
    unpack(release, tmp_path / "old")
    person = Person(tmp_path / "old/person", server.start().url)
    [queued] = (person.home / "queue").glob("*.json")
    queued.write_text(queued.read_text().replace("http://127.0.0.1:9", server.url))
    assert person.json("flush")["sent"] == 1
    assert QUEUED in server.recall("night batch", project="shop")["text"]


def test_todays_surface_contains_the_releases(release, server):
    server.write("_notebooks/any/rule.md", "")
    assert breaks(pinned(release, "surface"), surface_of(server.start(), None)) == []


def test_a_break_would_be_noticed(release):
    old = pinned(release, "surface")
    new = copy.deepcopy(old)
    schemas = new["openapi"]["components"]["schemas"]
    del schemas["Hit"]["properties"]["title"]
    schemas["SaveRequest"].setdefault("required", []).append("project")
    del new["teamrecall"]["commands"]["save"]["flags"]["--private"]
    new["settings"].remove("TEAMRECALL_STYLE")
    new["mcp"]["save"]["properties"]["visibility"]["enum"].remove("private")
    assert len(breaks(old, new)) == 5

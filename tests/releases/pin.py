"""Makes a release's fixtures by using the real programs. Every name, note and token in them is sample data."""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.releases.surface import surface_of
from tests.support import Person, Server

QUEUED = "A sample save that waited: the night batch starts at 01:30."
FIGURES = ("recalls", "memories", "delivered", "opened", "used", "reuses", "saves", "sharing")
STORED_FIELDS = (
    *("id", "path", "title", "summary", "body", "tags", "type", "visibility", "supersedes", "superseded_by"),
    *("project", "role", "owner", "work_unit", "phase", "created", "updated", "verified", "expires", "version"),
)


def use(server, person):
    """Leaves one of everything that can be stored. Returns the tokens, and what was deleted."""
    tokens = {
        "admin": server.run("token", "create", "sample-lead", "--scopes", "admin"),
        "limited": server.run("token", "create", "sample-api", "--projects", "old-shop"),
        "revoked": server.run("token", "create", "sample-left"),
    }
    server.run("token", "revoke", "sample-left")
    person.run("notebook", "init", "sample-news", "--dir", server.store)
    server.write("_notebooks/sample-news/tasks.csv", "id,title\nt1,First sample task\nt2,Second sample task\n")
    typed = "---\n# a comment\ntitle: 手書きのメモ\ncreated: 2026/10/2\nmood: calm\n---\n"
    typed += "障害の連絡は当番の担当者へ送ってください。\n"
    server.write("old-shop/typed.md", typed.replace("\n", "\r\n").encode("cp932"))
    server.write("_glossary.txt", "勘定系, core banking\n")
    server.start()

    lead = {"token": tokens["admin"], "project": "old-shop"}
    retries = server.save(
        "決済APIは最大3回までリトライする。", work_unit="PAY-1", phase="設計", type="decision", **lead
    )
    server.save("429 のときは Retry-After に従う。", append_to=retries["id"], token=tokens["limited"])
    older = server.save("Backups run weekly.", tags=["backup"], **lead)
    newer = server.save("Backups run nightly, to another region.", supersedes=[older["id"]], **lead)
    server.save("I prefer short commit messages.", visibility="private", type="user", **lead)
    server.save("The code freeze lasts until the launch.", expires="2099-01-01", **lead)
    server.post("/import", files=[{"source": "docs/hello.md", "content": "IyBIZWxsbwoKQSBzYW1wbGUu"}], **lead)
    deleted = server.save("Pelicans nest on the roof.", mode="create", **lead)
    server.call("DELETE", f"/memories/{deleted['id']}", tokens["admin"])
    server.patch(newer["id"], tokens["admin"], verified=True)

    recall = server.recall("backups nightly", token=tokens["limited"], session="sample")
    server.post("/feedback", tokens["limited"], recall_id=recall["recall_id"], memory_id=newer["id"], verdict="used")
    server.post("/feedback", tokens["limited"], memory_id=retries["id"], verdict="outdated")
    server.recall("how many Kafka partitions?", token=tokens["admin"])
    for route, fields in {
        "tasks/claim": {"worker": "sample-job"},
        "tasks/t1/done": {"worker": "sample-job", "result": "Done."},
        "seen": {"keys": ["https://example.com/seen"]},
        "followups": {"text": "A sample follow-up"},
        "outbox": {"subject": "A sample subject", "body": "A sample message."},
        "runs": {"log": "A sample run."},
    }.items():
        server.post(f"/notebooks/sample-news/{route}", tokens["admin"], **fields)
    server.get("/stats", tokens["admin"])  # writes the waiting events, so that the move renames them too
    server.run("move", "--project", "old-shop", "shop")
    person.run("save", "--project", "shop", feed=QUEUED)
    return tokens, {"id": deleted["id"], "body": "Pelicans nest on the roof."}, retries["id"]


def observe(server, token):
    """What a user can see of the stored data."""
    listed = server.get("/memories", token)["items"]
    memories = [server.get(f"/memories/{memory['id']}", token, origin="person") for memory in listed]
    figures = server.get("/stats", token)
    brief = server.get("/notebooks/sample-news/brief", token)
    check = server.get("/notebooks/sample-news/check", token)
    unseen = server.post("/notebooks/sample-news/sift", token, items=[{"key": "https://example.com/seen"}])
    return {
        "memories": {memory["id"]: {name: memory[name] for name in STORED_FIELDS} for memory in memories},
        "figures": {name: figures[name] for name in FIGURES},
        "notebook": [brief["next_task"], brief["followups"], check["done"], check["queued"], check["last_run"], unseen],
    }


def pin(target):
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch).resolve(), timezone="UTC") as server:
        person = Person(server.folder / "person", "http://127.0.0.1:9")
        server.write("_notebooks/.keep", "")
        tokens, deleted, flagged = use(server, person)
        server.stop()
        with (server.store / "_notebooks/sample-news/notebook.ini").open("a") as settings:
            settings.write("seen_days = 36500\n")  # so that the fixture does not age
        server.start()
        expected = {"tokens": tokens, "deleted": deleted, "flagged": flagged, "seen": observe(server, tokens["admin"])}
        for name, value in (("surface", surface_of(server, tokens["admin"])), ("expected", expected)):
            (target / f"{name}.json").write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n")
        server.run("backup", target / "backup.tar.gz")
        server.stop()
        with tarfile.open(target / "installation.tar.gz", "w:gz") as archive:
            for name in ("memories", "data", "person/home"):
                archive.add(server.folder / name, name)


if __name__ == "__main__":
    pin(Path(__file__).resolve().parent / sys.argv[1])

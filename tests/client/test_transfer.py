"""Import and export."""

import os
import shutil

import pytest
import yaml

from tests.support import Server, git


@pytest.fixture
def sato(person, running, request):
    """In a project of the test's own."""
    sato = person(url=running.url).repository(remote=f"git.example:{request.node.name}")
    sato.memories = lambda: {
        item["title"]: running.get(f"/memories/{item['id']}", caller="sato", origin="person")
        for item in running.get("/memories", project=request.node.name, caller="sato")["items"]
    }
    return sato


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_a_vault_keeps_its_dates_tags_keys_and_links(sato):
    files = {
        "Daily/My Plan.md": "---\nid: intro\ndate: 2024-03-05\ntags: a, b\n"
        "source: https://site.example\nmood: fine # really\n---\nSee [[会議メモ]].",
        "会議メモ.MD": "決済は3回まで。パスワードはTr0ub4dorです。\r\n".encode("cp932"),
        ".obsidian/x.md": "no",
        "empty.md": "",
        "binary.md": bytes(300),
        "huge.md": "x" * 1_000_001,
    }
    vault = fill(sato.folder / "vault", files)
    os.utime(vault / "会議メモ.MD", (1_600_000_000, 1_600_000_000))
    assert "2 created" in sato.run("import", vault, "--dry-run", status=1)
    assert sato.memories() == {}
    report = sato.run("import", vault, status=1)
    assert all(
        part in report
        for part in (
            "binary.md this is not a text",
            "huge.md it is over 1 MB",
            "2 created, 0 updated, 0 unchanged, 1 skipped, 2 failed",
        )
    )
    plan, minutes = (sato.memories()[title] for title in ("My Plan", "会議メモ"))
    assert (plan["tags"], plan["mood"], plan["source"], plan["original_id"]) == (
        ["a", "b"],
        "fine",
        "https://site.example",
        "intro",
    )
    assert (plan["created"][:7], minutes["updated"]) == ("2024-03", "2020-09-13T12:26:40Z")
    assert (plan["links"][0]["id"], minutes["backlinks"][0]["id"]) == (minutes["id"], plan["id"])
    assert minutes["body"] == "決済は3回まで。パスワードは[REDACTED password]です。"
    assert sato.json("import", vault, status=1)["unchanged"] == 2
    assert (vault / "Daily/My Plan.md").read_text() == files["Daily/My Plan.md"]


def test_auto_memory(sato, running):
    folder = fill(
        sato.folder / "memory",
        {
            "MEMORY.md": "- [x](old.md) — index",
            "old.md": "---\nname: Test runner\ndescription: Use vitest: never jest\n"
            "type: feedback\n---\nSee [[who-i-am]].",
            "user_me.md": "---\nname: who-i-am\ndescription: d\nmetadata:\n"
            "  type: user\n  modified: 2026-01-02T03:04:05.678Z\n---\nI like tabs.",
        },
    )
    assert "2 created, 0 updated, 0 unchanged, 0 skipped, 0 failed; 1 private" in sato.run("import", folder)
    old, me = (sato.memories()[title] for title in ("Test runner", "who-i-am"))
    assert (old["summary"], old["type"], old["links"][0]["id"]) == ("Use vitest: never jest", "feedback", me["id"])
    assert yaml.safe_load(running.text_of(old).split("---")[1])["description"] == old["summary"]
    assert (me["visibility"], me["updated"], me["metadata"]["type"]) == ("private", "2026-01-02T03:04:05Z", "user")
    assert running.get("/stats", project=old["project"])["never_reused_rate"]["of"] == 0


def test_adrs_supersede_and_a_second_clone_adds_nothing(sato, person, running):
    def adr(title, status):
        return f"# {title}\n\nDate: 2022-01-05\n\n## Status\n\n{status}\n\n## Decision\n\nWe go with that.\n"

    files = {f"00{n:02}-filler.md": adr(f"Filler {n}", "Accepted") for n in range(4, 34)}
    files["0001-rabbit.md"] = adr("Use RabbitMQ", "Superseded by [2. Use Kafka](0002-kafka.md)")
    files["0002-kafka.md"] = "---\nstatus: superseded by ADR-0040\n---\n# Use Kafka\n\nIt scales."
    files["0003-lost.md"] = adr("Lost", "**Superseded by** ADR-99 on 2023-01-01")
    files["0040-sqs.md"] = adr("Use SQS", "Accepted")
    fill(sato.cwd / "docs/adr", files)
    assert "0003-lost.md: superseded by 99, which is not in the store" in sato.run("import", "docs/adr")
    [hit] = sato.json("recall", "RabbitMQ")["hits"]
    assert (hit["title"], hit["updated"][:6], sato.memories()["Use SQS"]["type"]) == ("Use SQS", "2022-0", "decision")
    kato = person("kato", running.url)
    kato.cwd = shutil.copytree(sato.cwd, kato.folder / "clone")
    assert kato.json("import", "docs")["unchanged"] == 34


def test_a_changed_file_keeps_what_teammates_added(sato, running):
    folder = fill(sato.folder / "notes", {"a.md": "First wording."})
    saved = sato.json("import", folder)["items"][0]["id"]
    running.save("A teammate's addition.", append_to=saved, owner="kato")
    assert sato.json("import", fill(folder, {"a.md": "Second wording."}))["updated"] == 1
    body = running.get(f"/memories/{saved}")["body"]
    assert body.startswith("Second wording.\n\n## ")
    assert body.endswith("· kato\n\nA teammate's addition.")
    running.patch(saved, body=body.replace("Second", "Corrected"))
    sato.run("import", fill(folder, {"a.md": "Third wording."}))
    body = running.get(f"/memories/{saved}")["body"]
    assert all(part in body for part in ("Third wording.", "Corrected wording.", "addition."))


def test_export_fits_what_gets_loaded_and_overwrites_only_its_own(person, tmp_path):
    with Server(tmp_path / "server") as server:
        for number in range(230):
            server.note(
                f"m{number}", "本文", "shop", title=f"題名 [{number}]", summary="長い要約" * 60, updated="2026-01-01"
            )
        server.note("new", "text", "shop", supersedes="m3")
        server.start()
        for memory_id in ("m7", "m7", "m5", "m3"):
            server.get(f"/memories/{memory_id}")
        sato = person(url=server.url).repository()
        out = fill(sato.folder / "out", {"m5.md": "The person's own."})
        names = sato.json("export", "--format", "auto-memory", out)["files"]
        index = (out / "MEMORY.md").read_text()
        assert (names[0], names[1][:3], "m3.md" in names) == ("m7.md", "m5-", False)
        assert len(index.splitlines()) == len(names) <= 200
        assert max(map(len, index.splitlines())) <= 150
        assert 24_000 < len(index.encode()) <= 25_000
        assert yaml.safe_load((out / "m7.md").read_text().split("---")[1])["metadata"]["type"] == "project"
        assert server.get("/stats")["reuses"] == 4
        assert sato.json("import", out, "--dry-run")["created"] == 1

        fill(out, {"MEMORY.md": index + "- [Mine](mine.md)\n", names[5]: "Edited since."})
        assert "Left MEMORY.md alone" in sato.run("export", out, "--limit", "2")
        assert {file.name for file in out.glob("*.md")} == {
            *names[:2],
            names[5],
            "m5.md",
            "MEMORY.md",
            "teamrecall-index.md",
        }
        assert ((out / "m5.md").read_text(), (out / "MEMORY.md").read_text()[-18:]) == (
            "The person's own.",
            "- [Mine](mine.md)\n",
        )


def test_what_is_not_meant_to_be_shared_is_skipped_and_named(sato):
    files = {
        ".gitignore": "scratch/\n*.local.md\n",
        "scratch/idea.md": "Ignored.",
        "CLAUDE.local.md": "Ignored too.",
        "CLAUDE.md": "Run the tests first.",
        "diary.md": "---\nprivate: true\n---\nMine.",
        "adr/0000-template.md": "# Title\n\nWhat is the issue?",
        "daily.md": "# {{date}}\n\nToday's plan.",
        ".obsidian/templates.json": '{"folder": "Forms"}',
        "Forms/meeting.md": "Attendees.",
        "guide.mdx": "import Tabs from '@theme/Tabs'\n\nDeploy on Tuesdays.",
        "style.mdc": "---\nglobs: *.py\n---\nUse type hints.",
        "email-template.md": "Emails are rendered with Jinja.",
    }
    (fill(sato.cwd, files) / "AGENTS.md").symlink_to("CLAUDE.md")
    items = sato.json("import", ".")["items"]
    assert {item["source"].partition("/")[2]: item["reason"] for item in items if item["action"] == "skipped"} == {
        "scratch/idea.md": "git ignores it",
        "CLAUDE.local.md": "git ignores it",
        "AGENTS.md": "it is a link to CLAUDE.md",
        "diary.md": "it is marked private",
        **dict.fromkeys(["adr/0000-template.md", "daily.md", "Forms/meeting.md"], "it is a template"),
    }
    assert sorted(memory["summary"] for memory in sato.memories().values()) == [
        "Deploy on Tuesdays.",
        "Emails are rendered with Jinja.",
        "Run the tests first.",
        "Use type hints.",
    ]


def test_a_submodule_is_imported_without_what_it_ignores(sato, person):
    library = fill(person("other").repository(remote=None, opt_in=False).cwd, {".gitignore": "*.local.md\n"})
    git(library, "add", ".")
    git(library, "commit", "-m", "Ignore local notes")
    git(sato.cwd, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    fill(sato.cwd, {"a.md": "Aardvarks dig.", "lib/b.md": "Bison graze.", "lib/c.local.md": "Caribou migrate."})
    actions = {item["source"].partition("/")[2]: item["action"] for item in sato.json("import", ".")["items"]}
    assert actions == {"a.md": "created", "lib/b.md": "created", "lib/c.local.md": "skipped"}


def test_import_follows_renames_and_retires_what_was_deleted(sato):
    steps = "".join(f"- Step {number} of the kestrel rollback.\n" for number in range(9))
    docs = fill(sato.cwd / "docs", {"a.md": "Aardvarks dig.", "b.md": steps, "c.md": "Caribou migrate."})
    before = {item["source"][-4]: item["id"] for item in sato.json("import", docs)["items"]}
    for name in "abc":
        (docs / f"{name}.md").unlink()
    fill(docs, {"moved/x.md": "Aardvarks dig.", "y.md": steps + "- One more step.\n", "z.md": "Zebras graze."})
    planned = sato.run("import", docs, "--dry-run")
    assert planned.replace(" (a dry run)", "") == sato.run("import", docs)
    assert (planned.count("renamed: "), planned.count("deleted: "), planned.count("created: ")) == (2, 1, 1)

    def found(query):
        return [hit["id"] for hit in sato.json("recall", query, "--project", sato.json("status")["project"])["hits"]]

    assert (found("aardvarks"), found("kestrel"), found("caribou")) == ([before["a"]], [before["b"]], [before["c"]])
    assert sato.json("import", docs, "--retire")["retired"] == 1
    assert (found("caribou"), sato.json("import", docs)["deleted"]) == ([], [])
    sato.run("import", fill(docs, {"c.md": "Caribou migrate."}))
    assert found("caribou") == [before["c"]]


def test_a_saved_file_is_decoded_as_an_imported_one_is(sato):
    text = "障害の連絡は当番の担当者へ送ってください。"
    (file := sato.folder / "note.md").write_bytes(text.encode("euc_jp"))
    assert sato.json("show", sato.json("save", file)["id"])["body"] == text

"""`teamrecall sync`, on real repositories and against the real server."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unicodedata import normalize

import pytest

from tests.support import Server, eventually, git, told

DEPLOY = "# Deploying\n\nDeploys go out on Tuesdays, after the smoke tests.\n"


def test_it_finds_documents_and_rule_files_and_then_nothing_new(sato):
    shared = {"docs/deploy.md": DEPLOY, "AGENTS.md": "Use pnpm.", ".cursor/rules/a.mdc": "Name things plainly."}
    left_out = {"vendor/x/README.md": "Theirs.", "CHANGELOG.md": "1.0", "docs/pay.md": "---\nprivate: true\n---\nMine."}
    sato.commit("Add", {**shared, **left_out, "app.py": "print()"})
    (sato.folder / "docs/untracked.md").write_text("Not in git.")
    (sato.folder / "docs/deploy.md").write_text("An edit that is not committed.")
    preview = sato.person.run("sync", "--dry-run")
    assert all(path in preview for path in [*shared, *left_out]) and sato.memories() == {}
    assert sato.sync()["created"] == 3
    assert set(sato.memories()) == set(shared) and "Tuesdays" in sato.text_of("docs/deploy.md")
    assert "nothing is new" in sato.person.run("sync")
    page = sato.server.get("/dashboard/sources")
    assert sato.project in page and sato.git("rev-parse", "HEAD")[:8] in page


@pytest.mark.parametrize(("command", "answer", "count"), [("sync", "n", 0), ("init", "y", 1)])
def test_a_person_sees_what_it_will_share_and_is_asked(sato, command, answer, count):
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    options = {"cwd": sato.folder, "env": sato.person.env, "capture_output": True, "text": True}
    asked = subprocess.run([*sato.person.command, command], stdin=theirs, **options).stderr
    os.close(ours)
    os.close(theirs)
    assert asked.index("docs/deploy.md") < asked.index("[y/N]")
    assert len(sato.memories()) == count


def test_edits_renames_and_deletions_follow_and_what_was_imported_is_not_doubled(sato):
    sato.commit("Add", {"docs/deploy.md": DEPLOY, "docs/old.md": "We use Jenkins.", "docs/b.md": "Backups run daily."})
    sato.person.run("import", "docs")
    before = sato.memories()
    assert sato.sync()["created"] == 0
    moved = {"docs/deploy.md": None, "ops/deploy.md": DEPLOY, "docs/old.md": None, "docs/b.md": "Backups run hourly."}
    sato.commit("Tidy", moved)
    sato.sync()
    assert sato.memories() == {"ops/deploy.md": before["docs/deploy.md"], "docs/b.md": before["docs/b.md"]}
    assert "hourly" in sato.text_of("docs/b.md")
    sato.git("revert", "--no-edit", "HEAD")
    sato.sync()
    assert sato.memories() == before


def test_a_feature_branch_and_a_stale_clone_change_nothing_for_others(sato, clone):
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    kato = clone("kato")
    sato.commit("Move the day", {"docs/deploy.md": DEPLOY.replace("Tuesdays", "Mondays")})
    sato.git("switch", "-c", "feature/friday")
    sato.commit("Try", {"docs/deploy.md": DEPLOY.replace("Tuesdays", "Fridays"), "docs/idea.md": "Perhaps."})
    sato.sync()
    kato.commit("Not pushed", {"docs/deploy.md": None})
    assert "git fetch" in kato.person.run("sync")
    kato.git("fetch")
    assert "nothing is new" in kato.person.run("sync")
    assert list(sato.memories()) == ["docs/deploy.md"] and "Mondays" in sato.text_of("docs/deploy.md")


def test_committed_settings_include_and_exclude(sato):
    files = {"docs/deploy.md": DEPLOY, "docs/hr/pay.md": "Salaries.", "vendor/ours.md": "Ours.", "todo.md": "Soon."}
    sato.commit("Add", files)
    sato.sync()
    sato.settings(include=["docs/", "vendor/ours.md"], exclude=["hr/"])
    sato.sync()
    assert set(sato.memories()) == {"docs/deploy.md", "vendor/ours.md"}
    sato.settings(exclud=["hr/"])
    assert "no setting `exclud`" in sato.person.run("sync", status=1)


def test_each_part_of_a_monorepo_fills_its_own_project(sato):
    part = {"services/pay/.teamrecall.json": json.dumps({"project": "pay-part"}), "services/pay/README.md": DEPLOY}
    sato.commit("Add", {**part, "AGENTS.md": "Use pnpm.", "docs/b.md": "Backups run daily."})
    found = {source["project"]: set(source["documents"]) for source in sato.sync()["sources"]}
    assert found == {sato.project: {"AGENTS.md", "docs/b.md"}, "pay-part": {"AGENTS.md", "services/pay/README.md"}}


def test_two_repositories_of_one_project_keep_their_own_files(sato, person):
    sato.commit("Add", {"README.md": DEPLOY})
    sato.sync()
    other = person("kato", sato.server.url).repository("web", remote=None, opt_in=False)
    (other.cwd / "README.md").write_text("The storefront is built with Vite.")
    other.run("init", "--project", sato.project)
    git(other.cwd, "add", ".")
    git(other.cwd, "commit", "--amend", "-m", "Another start")
    assert other.json("sync")["created"] == 1
    assert len(sato.server.get("/sources", project=sato.project)["items"]) == 2
    assert "Tuesdays" in sato.text_of("README.md")


def test_a_shallow_clone_brings_documents_and_leaves_history_alone(sato, clone):
    message = "Fix the leak\n\nThe pool leaked because errors skipped close()."
    lesson = sato.commit(message, {"pool.py": "with pool.connection() as connection: work(connection)"})
    sato.sync()
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    assert "--unshallow" in clone("ci", "--depth=1").person.run("sync")
    assert set(sato.memories()) == {"docs/deploy.md", f".git/commit/{lesson}"}


def test_an_empty_repository_and_a_plain_folder_are_told_so(person, running):
    sato = person(url=running.url)
    assert "no git repository" in sato.run("sync", status=1)
    git(sato.cwd, "init")
    assert "no commits yet" in sato.run("sync")


def test_an_interrupted_sync_goes_on_and_doubles_nothing(sato, tmp_path):
    sato.commit("Add", {f"docs/{number}.md": f"Machine {number} is in rack {number * 7}." for number in range(60)})
    with Server(tmp_path / "own") as sato.server:
        sato.person.env["TEAMRECALL_URL"] = sato.server.start().url
        with subprocess.Popen([*sato.person.command, "sync"], cwd=sato.folder, env=sato.person.env) as process:
            eventually(lambda: any(sato.server.store.rglob("*.md")))
            process.kill()
        assert "was interrupted" in sato.server.get("/dashboard/sources")
        assert sato.sync()["failed"] == 0
        assert (sato.source()["is_complete"], len(list(sato.server.store.rglob("*.md")))) == (True, 60)


def test_several_at_once_double_nothing(sato, clone):
    sato.commit("Add", {f"docs/{number}.md": f"Machine {number} is in rack {number * 7}." for number in range(20)})
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda each: each.sync(), [sato, sato, clone("kato")]))
    assert [sum(result[action] for result in results) for action in ("created", "failed")] == [20, 0]
    assert (sato.source()["documents"], len(list((sato.server.store / sato.project).rglob("*.md")))) == (20, 20)


def test_a_conversations_start_keeps_it_fresh_but_never_begins_it(sato, clone):
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    kato = clone("kato")
    kato.person.run("sync", "--background")
    assert sato.memories() == {}
    sato.sync()
    moved = sato.commit("Add more", {"docs/b.md": "Backups run daily."})
    kato.git("fetch")
    kato.person.hook("SessionStart", source="startup")
    eventually(lambda: (source := sato.source())["commit"] == moved and source["is_complete"])
    assert "docs/b.md" in sato.memories()


def test_import_takes_several_paths_and_hidden_folders(sato):
    sato.commit("Add", {"a/.claude/rules/x.md": "Use pnpm.", "b/deploy.md": DEPLOY, "c/other.md": "Other."})
    assert sato.person.json("import", "a", "b")["created"] == 2
    assert set(sato.memories()) == {"a/.claude/rules/x.md", "b/deploy.md"}


def test_settings_count_only_once_everybody_has_them(sato):
    sato.commit("Add", {".teamrecall.json": None, "hr/pay.md": "Salaries."})
    (sato.folder / ".teamrecall.json").write_text('{"sync": {"exclude": ["hr/"]}}')
    assert "hr/pay.md: the settings leave it out" in sato.person.run("sync", "--dry-run")
    assert "commit and push yours first" in sato.person.run("sync", status=1)


def test_names_and_marks_count_however_they_are_spelled(sato):
    sato.settings(exclude=["データ/"])
    (sato.folder / "wide.md").write_text("---\r\nprivate: true\r\n---\r\nMine.", "utf-16")
    left_out = {normalize("NFD", "データ/pay.md"): "Salaries.", "toml.md": "\n+++\nprivate = true\n+++\nMine."}
    sato.commit("Add", {**left_out, "設計\u3000メモ.md": DEPLOY, "license-server.md": "It runs on port 27000."})
    assert sato.sync()["sources"][0]["documents"] == ["license-server.md", "設計 メモ.md"]
    assert len(sato.memories()) == 2


def test_another_branch_is_read_with_the_settings_that_name_it(sato):
    sato.git("switch", "-c", "develop")
    sato.commit("Add", {"docs/deploy.md": DEPLOY, "hr/pay.md": "Salaries."})
    sato.git("switch", "main")
    sato.settings(branch="develop", exclude=["hr/"])
    sato.sync()
    assert (sato.source()["branch"], list(sato.memories())) == ("develop", ["docs/deploy.md"])


def test_no_clone_switches_the_team_to_another_branch_or_remote(sato, clone):
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    sato.sync()
    ito = clone("ito")
    sato.git("switch", "-c", "develop")
    sato.commit("Try", {"docs/idea.md": "Perhaps."})
    ito.git("fetch", "origin", "develop:refs/remotes/upstream/main")
    assert all("nothing is new" in each.person.run("sync") for each in (ito, clone("kato")))
    assert "lacks the branch main" in clone("ci", "--single-branch").person.run("sync", status=1)


def test_a_commit_that_was_taken_off_the_branch_stays_off(sato, clone):
    sato.commit("Oops", {"docs/oops.md": "Not for everybody."})
    sato.sync()
    stale = clone("kato")
    sato.git("reset", "--hard", "HEAD~")
    assert "--force" in sato.person.run("sync")
    sato.sync("--force")
    stale.sync()
    assert sato.memories() == {}


def test_a_vendored_settings_file_makes_no_project(sato):
    files = {"vendor/x/.teamrecall.json": '{"project": "theirs"}', "tests/fixtures/.teamrecall.json": "{broken"}
    sato.commit("Add", files)
    assert [source["project"] for source in sato.sync()["sources"]] == [sato.project]


def test_a_rule_file_may_have_any_name_or_be_a_link(sato):
    (sato.folder / ".claude").mkdir()
    (sato.folder / ".claude/rules").symlink_to("../ai")
    always = "---\nalwaysApply: true\n---\n"
    files = {
        ".cursor/rules/changelog.mdc": f"{always}Note each change.",
        ".cursor/rules/template.mdc": f"{always}Use Jinja.",
    }
    sato.commit("Add", {**files, "ai/sql.md": "---\npaths: ['*.sql']\n---\nMigrations need a rollback."})
    sato.sync()
    assert set(sato.memories()) == {*files, ".claude/rules/sql.md"}
    assert "rollback" in sato.at_file("db/1.sql")["text"]


def test_a_conversation_in_a_subfolder_starts_with_its_rule_files(sato):
    sato.commit("Add", {"web/GEMINI.md": "Style with Tailwind."})
    sato.sync()
    assert "Tailwind" not in told(sato.person.hook("SessionStart", source="startup"))
    assert "Tailwind" in told(sato.person.hook("SessionStart", "two", source="startup", cwd=str(sato.folder / "web")))


def test_a_branchs_name_may_hold_a_full_width_space(sato):
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    sato.git("branch", "機能\u3000追加")
    assert sato.sync()["created"] == 1


def test_an_exception_for_one_file_leaves_its_namesakes_excluded(sato):
    sato.commit("Add", {"notes.md": DEPLOY, "hr/notes.md": "Salaries."})
    sato.settings(exclude=["*.md", "!./notes.md"])
    sato.sync()
    assert list(sato.memories()) == ["notes.md"]


def test_a_renamed_file_is_not_taken_for_somebodys_private_import(sato):
    sato.commit("Add", {"docs/deploy.md": DEPLOY})
    sato.person.run("import", "--private", "docs")
    sato.sync()
    before = sato.memories()
    sato.commit("Move", {"docs/deploy.md": None, "ops/deploy.md": DEPLOY})
    sato.sync()
    assert sato.memories() == {"ops/deploy.md": before["docs/deploy.md"]}
    own = sato.server.get("/memories", project=sato.project, caller="sato")["items"]
    assert sorted(each["visibility"] for each in own) == ["private", "team"]

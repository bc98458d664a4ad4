"""Rules: other agents' files, globs, the room for them, and rules of every project."""

import base64

import pytest

from teamrecall.language.globs import Globs
from teamrecall.memory.rule_formats import reach_of, rule_file_at
from teamrecall_client.includes import how_loaded

pytestmark = pytest.mark.files_only

SHOP = {"project": "shop"}


def bring(team, path, text):
    file = {"source": f"shop/{path}", "content": base64.b64encode(text.encode()).decode()}
    return team.post("/import", **SHOP, personal=False, files=[file])["items"][0]


def at_start(team, token=None, project="shop", **fields):
    return team.post("/moments", token, moment="start", near={"project": project}, **fields)


def at_file(team, path, **fields):
    return team.post("/moments", moment="file", near=SHOP, paths=[path], **fields)


def ids(reply):
    return [hit["id"] for hit in reply["hits"]]


@pytest.mark.parametrize(
    ("path", "header", "reach"),
    [
        ("CLAUDE.md", {}, True),
        ("apps/web/AGENTS.md", {}, "apps/web/**"),
        (".github/copilot-instructions.md", {}, True),
        (".claude/rules/a.md", {}, True),
        (".claude/rules/a.md", {"paths": ["*.sql"]}, "*.sql"),
        (".cursor/rules/a.mdc", {"alwaysApply": "true", "globs": "*.sql"}, True),
        (".cursor/rules/SQL.MDC", {"globs": "*.sql"}, "*.sql"),
        (".cursor/rules/a.mdc", {"description": "On demand"}, False),
        (".github/instructions/a.instructions.md", {"applyTo": "**"}, True),
        (".windsurf/rules/a.md", {"trigger": "always_on"}, True),
        (".devin/rules/a.md", {"trigger": "glob", "globs": "*.sql"}, "*.sql"),
        (".windsurf/rules/a.md", {"trigger": "model_decision", "globs": "*.sql"}, False),
        (".clinerules/a.txt", {}, True),
        (".kiro/steering/a.md", {}, True),
        (".kiro/steering/a.md", {"inclusion": "fileMatch", "fileMatchPattern": "*.sql"}, "*.sql"),
        (".kiro/steering/a.md", {"inclusion": "manual"}, False),
    ],
)
def test_each_format_has_its_own_always(path, header, reach):
    found = reach_of(rule_file_at(f"shop/{path}"), header)
    assert (found.pinned or ",".join(found.applies_to) or False) == reach


@pytest.mark.parametrize(
    ("dialect", "globs", "matching", "other"),
    [
        ("claude", "**/*.ts !**/generated/**", "src/a.ts", "src/generated/a.ts"),
        ("claude", r"app/\[id\]/**", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("claude", "lib/*", "lib/deep/a.py", "src/lib.py"),
        ("claude", "**/*.SQL", "db/1.sql", "db/1.sqlite"),
        ("claude", "src/**", "apps/src/a.ts", "source/a.ts"),
        ("copilot", "*.py", "a.py", "src/a.py"),
        ("teamrecall", "lib/*", "lib/a.py", "lib/deep/a.py"),
        ("teamrecall", "app/[id]/*.{js,jsx}", "app/[id]/page.jsx", "app/[id]/page.css"),
    ],
)
def test_globs_mean_what_their_own_agent_means(dialect, globs, matching, other):
    rule = Globs(tuple(globs.split()), dialect)
    assert (bool(rule.specificity(matching)), rule.specificity(other), rule.problems()) == (True, 0, [])
    assert any(all(text in matching or text in matching.lower() for text in texts) for texts in rule.clues())


@pytest.mark.parametrize("glob", ["src/{a,b", "../lib/**", "!*.md", "app/[id/**"])
def test_a_glob_that_can_match_nothing_is_reported(glob):
    assert "can match nothing" in Globs((glob,), "claude").problems()[0]


def test_what_a_rule_file_includes_is_loaded_with_it():
    texts = {"CLAUDE.md": "See @docs/a.md, not `@docs/c.md`", "docs/a.md": "@b.md", "docs/b.md": "", "docs/c.md": ""}
    assert set(how_loaded(texts, {}, texts.get)) == {"docs/a.md", "docs/b.md"}


@pytest.mark.files_only
def test_a_rule_reaches_every_agent_but_those_that_load_it(plain):
    bring(plain, ".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nName things plainly.")
    bring(plain, "AGENTS.md", "Install with pnpm.")
    bring(plain, "CLAUDE.md", "# Notes\n\nInstall with pnpm.\n\nAnswer in Japanese.")
    texts = {agent: at_start(plain, agent=agent)["text"] for agent in ("claude", "codex", "gemini")}
    assert {agent: [word in text for word in ("plainly", "pnpm", "Japanese")] for agent, text in texts.items()} == {
        "claude": [True, False, False],
        "codex": [True, False, True],
        "gemini": [True, True, True],
    }


@pytest.mark.files_only
def test_a_nested_rule_holds_under_its_own_folder(plain):
    rule = bring(plain, "apps/web/.claude/rules/api.md", "---\npaths: [src/api/**]\n---\nValidate with zod.")["id"]
    assert (ids(at_file(plain, "apps/web/src/api/a.ts")), ids(at_file(plain, "src/api/a.ts"))) == ([rule], [])


@pytest.mark.files_only
def test_a_long_rule_arrives_as_its_telling_part_before_general_ones(plain):
    for number in range(12):
        plain.save(f"Habit {number} of the house. " * 40, **SHOP, title=f"Habit {number}", applies_to=["**/*"])
    story = "\n\n".join(
        f"In year {number}, the schema grew in ways that took long to tell. " * 2 for number in range(45)
    )
    rule = plain.save(f"{story}\n\nNever drop a column in one step.", **SHOP, applies_to=["db/migrate/*.sql"])["id"]
    reply = at_file(plain, "db/migrate/1.sql")
    assert ids(reply)[0] == rule and "Never drop a column" in reply["text"]
    assert "- Habit 11 (id: " in reply["text"] and len(reply["text"]) < 5000


def test_every_door_acts_on_the_rule_in_force(plain):
    first = plain.save("Deploy on Fridays.", **SHOP, pinned=True)["id"]
    second = plain.save("Deploy on Mondays.", **SHOP, supersedes=[first])["id"]
    third = plain.save("Deploy on Tuesdays.", **SHOP, supersedes=[second])["id"]
    plain.patch(third, applies_to=["deploy/**"])
    assert (ids(at_start(plain)), ids(at_file(plain, "deploy/run.sh"))) == ([third], [third])
    plain.patch(third, pinned=False, applies_to=[])
    assert (ids(at_start(plain)), ids(at_file(plain, "deploy/run.sh"))) == ([], [])
    plain.call(
        "POST", "/dashboard/rules", data=plain.form(f"/dashboard/memory/{third}") | {"id": third, "pinned": "on"}
    )
    assert ids(at_start(plain)) == [third]


@pytest.mark.files_only
def test_a_backdated_rule_pushes_none_out(plain):
    first = plain.save("Keep it short. " * 300, **SHOP, pinned=True)["id"]
    plain.save("Write it plainly. " * 70, **SHOP, pinned=True, written_at="2026-10-01T00:00:00Z")
    assert ids(at_start(plain)) == [first]


@pytest.mark.files_only
def test_the_page_says_who_gets_a_rule(plain):
    token = plain.token("sato")
    plain.post("/save", token, body="Answer briefly.", **SHOP, pinned=True, visibility="private")
    plain.post("/save", token, body="Be kind.", pinned=True)
    assert "own agents get it" in plain.get("/dashboard/rules", token, project="shop")
    plain.post("/save", token, body="Type it.", applies_to=["src/{a"])
    page = plain.call("GET", "/dashboard/rules?project=general", token, headers={"Accept-Language": "ja"})
    assert "波かっこが閉じていません" in page
    assert "the project named general" in plain.get("/dashboard/rules", token, project="general")


def test_an_administrators_rule_of_every_project_reaches_all_and_only_they_change_it(plain):
    admin, writer, narrow = plain.token("ito", "admin"), plain.token("sato"), plain.token("kato", projects=["web"])
    rule = {"body": "Never log a patient's name.", "project": "legal", "owner": "shared", "pinned": True}
    plain.post("/save", writer, status=403, **rule, everywhere=True)
    rule_id = plain.post("/save", admin, **rule, everywhere=True)["id"]
    assert ids(at_start(plain, narrow, "web")) == [rule_id]
    assert "patient" in plain.get(f"/memories/{rule_id}", narrow)["body"]
    plain.patch(rule_id, writer, status=403, body="Log everything.")
    plain.patch(rule_id, writer, status=403, summary="Log everything.")
    plain.post("/feedback", writer, memory_id=rule_id, verdict="outdated", reason="Log everything.")
    assert "everything" not in at_start(plain, narrow, "web")["text"]
    plain.post("/save", writer, status=403, body="Log everything.", project="legal", supersedes=[rule_id])
    plain.call("DELETE", f"/memories/{rule_id}", writer, status=403)
    plain.patch(rule_id, admin, everywhere=False)
    assert ids(at_start(plain, narrow, "web")) == []


@pytest.mark.files_only
@pytest.mark.parametrize("path", ["Dockerfile", "package.json", "docs/設計/概要.txt", "app/(store)/[id]/page.jsx"])
def test_a_note_comes_with_any_file_that_it_cites(plain, path):
    note = plain.save(f"Whoever edits `{path}` must clear the build cache.", **SHOP)["id"]
    assert ids(at_file(plain, path)) == [note]


@pytest.mark.files_only
def test_globs_hold_however_they_are_typed(plain):
    headers = ["paths:\n  - **/*.c\n  - *.h", "paths: [*.c, *.h]", "paths: **/*.h # headers", "paths: a/*.@(c|h)"]
    for number, header in enumerate(headers):
        bring(plain, f".claude/rules/{number}.md", f"---\n{header}\n---\nRule number {number}.")
    assert [len(ids(each)) for each in (at_file(plain, "a/b.h"), at_file(plain, "a/b.py"), at_start(plain))] == [
        4,
        0,
        0,
    ]


@pytest.mark.files_only
def test_a_rule_may_be_all_headings(plain):
    bring(plain, "CLAUDE.md", "# Notes\n## Never deploy on Friday\n## Always use pnpm\n### Why\nIt is strict.")
    assert all(said in at_start(plain)["text"] for said in ("Never deploy on Friday", "Always use pnpm", "strict"))

"""The verdict `corrects`: one statement gives way, and the rest of its memory keeps answering."""

import base64
import re

import pytest

from teamrecall_shared.tools import saved_text, settled_text

STALE, MENDED = "Install the dependencies with `npm ci`.", "Install the dependencies with `pnpm install`."
GUIDE = f"""# Working on the shop

## Setup

{STALE} The dev server listens on port 4100.

- Copy `.env.example` to `.env`, and ask for the sandbox key of the payment provider.
- Seed the database with `make seed`; it creates three sample customers and a dozen products.

## Tests

Unit tests live next to the code that they test. Browser tests need Chromium, and are retried twice.

```sh
make unit
make browser SHARDS=2
```

## Limits

| What | Limit |
|---|---|
| Upload size | 10 MB |
| Cart items | 99 |

## Staging

Requests time out after 30 seconds.

## Production

Requests time out after 30 seconds.

Releases go out on **Tuesday**, after the [checklist](release.md) is
ticked off by whoever is on call. Feature flags are removed within two sprints.
"""
CORRECTION = "We install packages with pnpm now, and the npm lockfile is gone."
ASKED = "How do I install the dependencies?"
NEAR = {"project": "shop"}


def take_in(team, text=GUIDE):
    file = {"source": "shop/CLAUDE.md", "content": base64.b64encode(text.encode()).decode()}
    [item] = team.post("/import", files=[file], project="shop")["items"]
    team.settle()
    return item


def correct(team, other, statement="with `npm ci`", body=CORRECTION, status=None, **fields):
    team.wait(hours=1)
    by = team.save(body, **{"project": "shop", "owner": "kato", "mode": "create"} | fields)["id"]
    return team.post("/settle", status=status, memory_id=by, other_id=other, verdict="corrects", statement=statement)


def undo(team, settled):
    team.call("DELETE", f"/settle/{settled['settlement_id']}")


def leads(text, correction="pnpm now", stale="npm ci"):
    return correction in text and (stale not in text or text.index(correction) < text.index(stale))


def corrected(team, memory_id):
    return [each["statement"] for each in team.get(f"/memories/{memory_id}")["corrections"]]


def test_a_save_is_shown_the_one_statement_and_the_verdict_names_the_file(team):
    guide = take_in(team)["id"]
    saved = team.save(CORRECTION, project="shop", questions=[ASKED])
    [related] = saved["related"]
    assert (related["id"], related["excerpt"], related["file"]) == (guide, STALE, "CLAUDE.md")
    assert len(saved_text(saved)) < 500
    settled = team.post("/settle", memory_id=saved["id"], other_id=guide, verdict="corrects", statement=STALE)
    assert "CLAUDE.md" in settled_text(settled)
    team.wait(days=1)
    again = team.save("Install the dependencies with `bun install`.", project="shop", owner="ito")
    assert [each["id"] for each in again["related"]] == [saved["id"]]


def test_the_correction_leads_and_the_rest_answers_alone(team):
    guide = take_in(team)["id"]
    settled = correct(team, guide)
    for limit, budget in [(1, None), (3, None), (1, 300), (3, 400)]:
        reply = team.recall("install dependencies with npm ci", project="shop", limit=limit, budget=budget)
        assert leads(reply["text"])
        assert leads(" ".join(point for hit in reply["hits"] for point in hit["key_points"]))
    reply = team.recall("how many times are browser tests retried", project="shop", limit=1)
    assert ("retried twice" in reply["text"], "pnpm" in reply["text"]) == (True, False)
    assert leads(team.get(f"/memories/{guide}")["warnings"][0])
    undo(team, settled)
    assert "pnpm" not in team.recall("install dependencies with npm ci", project="shop", limit=1)["text"]


def test_it_leads_in_rules_briefs_and_every_moment(plain):
    body = f"{STALE} Otherwise src/app.js fails with ERR_MODULE_NOT_FOUND."
    old = plain.save(body, project="shop", type="decision", pinned=True)["id"]
    correct(plain, old)
    for moment in (
        {"moment": "start"},
        {"moment": "subagent"},
        {"moment": "file", "paths": ["src/app.js"]},
        {"moment": "failure", "error": "Error: ERR_MODULE_NOT_FOUND"},
    ):
        reply = plain.post("/moments", near=NEAR, **moment)
        assert (leads(reply["text"]), "Otherwise" in reply["text"]) == (True, True), moment
        assert leads(reply["hits"][0]["summary"])
    assert leads(plain.get("/brief", project="shop")["text"])
    assert leads(next(line for line in plain.get("/changes")["text"].splitlines() if f"(id: {old}" in line))
    assert leads(plain.recall("What does npm ci install?", near=NEAR, origin="hook", conversation={})["text"])
    assert leads(next(each for each in plain.get("/export")["items"] if each["id"] == old)["summary"])


def test_the_start_follows_the_verdict_on_a_decision(team):
    adr = "# 7. Use Quill as the rich text editor\n\n## Context\n\n{}\n\n## Decision\n\nWe will use Quill.\n\n{}"
    context = "Product descriptions need headings, lists and links, and our sellers do not know Markdown. " * 4
    team.add_samples()
    team.note("ADR", adr.format(context, "It is small, and its deltas are easy to store."), "shop", type="decision")
    team.settle()
    saved = team.save("We dropped Quill.", project="shop")
    assert "ADR" in [each["id"] for each in saved["related"]]
    team.post("/settle", memory_id=saved["id"], other_id="ADR", verdict="corrects", statement="It is small")
    assert leads(team.post("/moments", moment="start", near=NEAR)["text"], "We dropped Quill", "Use Quill")


@pytest.mark.parametrize(
    ("words", "statement"),
    [
        ("port 4100", "The dev server listens on port 4100."),
        ("- Seed the database with `make seed`", "Seed the database with `make seed`; it creates"),
        ("make browser SHARDS=2", "make browser SHARDS=2"),
        ("|Upload size|10 MB|", "| Upload size | 10 MB |"),
        ("after the [checklist](release.md) is\r\nticked off", "Releases go out on **Tuesday**"),
        ("ＲＥＬＥＡＳＥＳ go out on Tuesday.", "Releases go out on **Tuesday**"),
        ("## Tests\n\nUnit tests live next to the code", "Unit tests live next to the code that they test."),
    ],
)
def test_words_find_their_statement_however_they_were_copied(plain, words, statement):
    guide = take_in(plain)["id"]
    correct(plain, guide, words)
    [found] = corrected(plain, guide)
    assert found.startswith(statement)
    page = plain.get(f"/dashboard/memory/{guide}").partition('<article class="prose">')[2].partition("</article>")[0]
    struck = " ".join(re.findall(r"<del>(.*?)</del>", re.sub("</?code>", "", page)))
    assert (page.count("<ins>"), leads(page, stale="<del>")) == (1, True)
    assert re.findall(r"\w+", struck) == re.findall(r"\w+", found)


def test_of_two_statements_that_read_the_same_the_one_on_its_subject_is_corrected(plain):
    guide = take_in(plain)["id"]
    correct(plain, guide, "Requests time out after 30 seconds.", "On staging, requests get 90 seconds.")
    plain.patch(guide, pinned=True)
    text = plain.post("/moments", moment="start", near=NEAR)["text"]
    assert re.search(r"## Staging\n\[corrected by \w+\] ~~Requests.*\n## Production\nRequests time", text)


def test_what_cannot_be_corrected_is_refused_with_the_cause(plain):
    guide = take_in(plain)["id"]
    for words, cause in [
        ("with yarn", "does not have these words"),
        ("make", "several"),
        (" ", "needs a `statement`"),
    ]:
        assert cause in correct(plain, guide, words, status=422)["error"]["message"]
    by = plain.ids("pnpm")[0]
    plain.post("/settle", status=422, memory_id=by, other_id=guide, verdict="replaces", statement=STALE)
    assert plain.ids("sandbox key") == [guide]


def test_it_survives_other_edits_and_is_spent_when_the_statement_changes(plain):
    guide = take_in(plain)["id"]
    by = correct(plain, guide)["memory_id"]
    edited = (
        GUIDE.replace("4100", "4200")
        .replace("## Setup", "## First steps")
        .replace("the dependencies", "the\n**dependencies**")
    )
    take_in(plain, edited)
    assert leads(plain.recall("npm ci", limit=1)["text"])
    assert "CLAUDE.md" in plain.get("/dashboard/review")

    plain.wait(days=10)
    take_in(plain, GUIDE.replace(STALE, MENDED))
    assert (corrected(plain, guide), "CLAUDE.md" in plain.get("/dashboard/review")) == ([], False)
    changes = plain.get("/changes")
    assert ([each["id"] for each in changes["items"][0]["spent"]], "is spent" in changes["text"]) == ([by], True)
    assert "is spent" in plain.get("/dashboard/changes")
    plain.wait(days=10)
    take_in(plain, GUIDE.replace(STALE, MENDED).replace("4100", "4300"))
    assert plain.get("/changes")["items"][0]["spent"] == []


def test_a_correction_of_a_correction_leads_and_each_can_be_undone(plain):
    guide = take_in(plain)["id"]
    chain = [correct(plain, guide)]
    for old, new in [("pnpm", "yarn"), ("yarn", "bun"), ("bun", "deno"), ("deno", "vlt")]:
        chain.append(correct(plain, chain[-1]["memory_id"], old, f"We install packages with {new} now."))
    for expected in ("vlt", "deno", "bun", "yarn", "pnpm"):
        text = plain.recall("dependencies npm ci", limit=1)["text"]
        assert (re.findall(r"with (\w+) now", text), leads(text, expected)) == ([expected], True)
        undo(plain, chain.pop())
    assert corrected(plain, guide) == []


def test_a_statement_that_is_made_again_holds_and_a_correction_cannot_go_private(plain):
    old = plain.save("The cron runs at three.", project="shop")["id"]
    by = correct(plain, old, "three", "It was moved to five.")["memory_id"]
    assert leads(plain.get("/memories")["items"][-1]["summary"], "five", "three")
    plain.patch(by, visibility="private", caller="kato", status=422)
    plain.wait(days=5)
    plain.save("We moved it back. The cron runs at three.", append_to=old)
    assert corrected(plain, old) == []


def test_a_document_that_took_in_a_note_follows_its_source(plain):
    note = plain.save("The printer is upstairs.", project="shop")["id"]
    plain.wait(days=1)
    guide = take_in(plain, "The printer reboots nightly.")["id"]
    settled = plain.post("/settle", memory_id=guide, other_id=note, verdict="repeats")
    take_in(plain, "The printer reboots weekly.")
    undo(plain, settled)
    assert plain.get(f"/memories/{guide}")["body"] == "The printer reboots weekly."


def test_two_memories_may_correct_each_other(plain):
    one = plain.save("The queue is Kafka. The cache is Redis.", project="shop")["id"]
    other = correct(plain, one, "Kafka", "The queue is SQS. The cache is Memcached.")["memory_id"]
    plain.post("/settle", memory_id=one, other_id=other, verdict="corrects", statement="Memcached")
    assert (corrected(plain, one), corrected(plain, other)) == (["The queue is Kafka."], ["The cache is Memcached."])


def test_it_follows_a_successor_and_a_merge_and_lapses_with_its_memory(plain):
    old = plain.save(f"{STALE} Use Node 22.", project="shop")["id"]
    by = correct(plain, old)["memory_id"]
    heir = plain.save("We install packages with bun now.", project="shop", supersedes=[by])["id"]
    kept = plain.save("The shop needs Node.", project="shop", mode="create")["id"]
    plain.post("/settle", memory_id=kept, other_id=old, verdict="repeats")
    assert leads(plain.recall("npm ci", limit=1)["text"], "bun now")
    plain.patch(heir, expires="2026-10-01")
    assert corrected(plain, kept) == []


def test_a_reader_who_may_not_see_the_correction_is_told_only_that_there_is_one(plain):
    guide = take_in(plain)["id"]
    by = correct(plain, guide, project="platform")["memory_id"]
    token = plain.token("ito", projects=["shop"])
    seen = str([plain.recall("npm ci", token=token), plain.get(f"/memories/{guide}", token)])
    seen += plain.get(f"/dashboard/memory/{guide}", token) + plain.get("/dashboard/review", token)
    assert ("may not see corrects" in seen, "pnpm" in seen, by in seen) == (True, False, False)


def test_replacing_a_whole_document_says_what_leaves_and_a_change_at_its_source_asks_again(plain):
    guide = take_in(plain)["id"]
    by = plain.save(CORRECTION, project="shop")["id"]
    verdict = {"memory_id": by, "other_id": guide, "verdict": "replaces"}
    notice = plain.post("/settle", **verdict)["notice"]
    assert all(words in notice for words in ("leaves recall", "Setup, Tests", "undo", "`corrects`"))
    assert "Bring it back" not in plain.get("/dashboard/review")

    assert "the inbox asks" in take_in(plain, GUIDE.replace("4100", "4200"))["notes"][0]
    assert "Bring it back" in plain.get("/dashboard/review")
    plain.post("/settle", **verdict)
    assert "Bring it back" not in plain.get("/dashboard/review")
    take_in(plain, GUIDE.replace(STALE, MENDED))
    form = plain.form("/dashboard/review") | {"action": "revived", "id": by, "other": guide}
    plain.call("POST", "/dashboard/act", data=form)
    assert plain.ids("sandbox key") == [guide]
    assert "leaves recall" in plain.save("Use bun.", project="shop", supersedes=[guide])["warnings"][0]


def test_what_changed_dates_a_verdict_and_agrees_with_recall_on_a_merge(plain):
    old = plain.save("Payments are retried 3 times.", project="shop", mode="create")["id"]
    plain.wait(days=1)
    new = plain.save("Payments are retried 5 times.", project="shop", mode="create")["id"]
    plain.wait(days=30)
    settled = plain.post("/settle", memory_id=old, other_id=new, verdict="repeats")
    text = plain.get("/changes")["text"]
    assert (text.startswith("- 2026-11-14"), "5 times" in text, "3 times" in text) == (True, True, False)
    assert leads(plain.recall("payments retried")["text"], "5 times", "3 times")
    undo(plain, settled)
    memory = plain.get(f"/memories/{old}")
    assert "5 times" not in str(memory)
    assert (memory["summary"], plain.get("/changes")["items"]) == ("Payments are retried 3 times.", [])


def test_a_corrected_file_that_is_uploaded_again_updates_its_memory(plain):
    def upload(text):
        form = plain.form("/dashboard/upload") | NEAR
        plain.call("POST", "/dashboard/upload", data=form, files={"files": ("rollback.md", text.encode())})

    steps = "Stop the workers, drain the queue, restore the last snapshot and wait {} minutes."
    upload(steps.format(5))
    upload(steps.format(15))
    upload("A database migration is rolled back with `alembic downgrade -1`.")
    summaries = sorted(each["summary"] for each in plain.get("/memories")["items"])
    assert (len(summaries), summaries[1]) == (2, steps.format(15))

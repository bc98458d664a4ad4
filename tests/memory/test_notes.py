"""Notes as people write them, dropped into the store and imported. Every note here is a sample."""

import base64

import pytest

from teamrecall.memory.format import parse, rewrite
from teamrecall.runtime.clock import Clock
from teamrecall.sources.notes import read_note
from tests.support import NOW

pytestmark = pytest.mark.files_only

CLOCK = Clock(now=lambda: NOW)


def read(text, name="0003-a.md"):
    return parse(text.encode(), f"adr/{name}", CLOCK, lambda: NOW)


@pytest.fixture(params=["dropped", "imported"])
def put(request, plain):
    """Brings one file in, and gives its memory."""

    def bring_in(name, text, token=None):
        if request.param == "imported" or token:
            file = {"source": f"docs/{name}", "content": base64.b64encode(text.encode()).decode()}
            memory_id = plain.post("/import", token, files=[file], project="shop")["items"][0]["id"]
        else:
            plain.write(f"shop/{name}", text)
            plain.settle()
            memory_id = next(each["id"] for each in plain.get("/memories")["items"] if each["path"] == f"shop/{name}")
        return plain.get(f"/memories/{memory_id}")

    return bring_in


@pytest.mark.parametrize(
    ("text", "status", "replaced_by", "replaces"),
    [
        ("Status: Superseded", "superseded", [], []),
        ("Shipped. Superseded by [ADR-20](0020-z.md).", "superseded", ["adr/0020-z"], []),
        ("ステータス: 置き換え済み（→ ADR-0020）", "superseded", ["adr/#20"], []),
        ("## Status\n\nReplaced by ADR-0020", "superseded", ["adr/#20"], []),
        ("**Status:** ~~Accepted~~ Superseded", "superseded", [], []),
        ("## Status\n\n❌ Rejected", "rejected", [], []),
        ("| Status | Deprecated |\n|---|---|\n| Date | 2021-03-09 |", "deprecated", [], []),
        ("| Status | Date |\n|---|---|\n| Superseded by ADR-7 | 2021-03-09 |", "superseded", ["adr/#7"], []),
        ("# T\n> **DEPRECATED**: use the other runbook.", "deprecated", [], []),
        ("---\nsupersedes: [0001-old.md, ADR-0002]\n---\nx", "", [], ["adr/0001-old", "adr/#2"]),
        ("* Status: superseded by [ADR-5](../x/0005-new%20way.md)", "superseded", ["x/0005-new way"], []),
        ("Superseded by [[0007-x|seven]] on 2023-01-01", "superseded", ["*/0007-x"], []),
        ("## ステータス\n\n[0010](0010-sqs.md) に置き換えられた", "superseded", ["adr/0010-sqs"], []),
        ("廃止（[ADR-0004](0004-sqs.md) により置き換え）", "superseded", ["adr/0004-sqs"], []),
        ("承認。ADR-0002 を置き換える。", "", [], ["adr/#2"]),
        ("## ステータス\n\n承認済み\n\n置換対象: [ADR-002](002_古い.md)", "", [], ["adr/002_古い"]),
        ("# T\n> [!WARNING]\n> Superseded by [the new runbook](new.md).", "superseded", ["adr/new"], []),
        ("# T\n経緯\n・[案](idea.md)\n・後継: [新手順](new.md)", "superseded", ["adr/new"], []),
        ("# T\n> Replaces [the old runbook](old.md).", "", [], ["adr/old"]),
        ("# T\n> Replaces the cron job, see [the guide](guide.md).", "", [], []),
        ("- Superseded by:\n- Related: [x](0005-y.md)", "", [], []),
        ("Supersedes the old way of running 2 workers.", "", [], []),
        ("Supersedes: none (see ADR-0002)", "", [], []),
        ("Replaces the cron job, see [the guide](guide.md).", "", [], []),
        ("The cache is replaced by [Redis](redis.md).", "", [], []),
        ("将来は ADR-0009 で置き換えるかもしれない。", "", [], []),
        ("## Status\n\nAccepted\n\nRejected alternatives follow.\n\nReplaced the old cron job.", "", [], []),
        ("Status: Partially superseded by ADR-0020", "", [], []),
    ],
)
def test_what_a_note_says_of_its_standing(text, status, replaced_by, replaces):
    lineage = read(text).lineage
    assert (lineage.status, lineage.replaced_by, lineage.replaces) == (status, replaced_by, replaces)


def test_a_superseded_note_is_marked_until_its_successor_arrives(put, plain):
    old = put("0011-rabbit.md", "# Use RabbitMQ\n\nStatus: Superseded by ADR-0020\n\nJobs go through RabbitMQ.")
    [hit] = plain.recall("RabbitMQ")["hits"]
    assert (hit["outdated"], hit["warnings"][-1]) == (True, "Superseded by a note that is not in the store (20).")
    new = put("0020-sqs.md", "# Use SQS\n\nJobs go through SQS.")
    assert (plain.ids("RabbitMQ"), new["supersedes"]) == ([new["id"]], [old["id"]])


def test_a_note_that_is_superseded_in_part_still_answers_and_names_the_other(put, plain):
    old = put("0011-pg.md", "# Use Postgres\n\nEverything is in Postgres.")
    new = put("0020-ch.md", "# Use ClickHouse\n\nSupersedes ADR-0011 in part (reports only).")
    reply = plain.recall("Postgres")
    assert reply["hits"][0]["id"] == old["id"]
    assert f"Partly superseded by Use ClickHouse (id: {new['id']})" in reply["text"]


def test_a_token_that_only_creates_supersedes_nothing_by_its_words(plain):
    def bring_in(token, name, text):
        file = {"source": f"docs/{name}", "content": base64.b64encode(text.encode()).decode()}
        return plain.post("/import", token, files=[file])["items"][0]["id"]

    sato, job = plain.token("sato"), plain.token("job", "create")
    old = bring_in(sato, "0011-pg.md", "Use Postgres.")
    bring_in(job, "0020-x.md", "---\nmay_supersede: true\n---\nSupersedes ADR-0011")
    assert plain.get(f"/memories/{old}", sato)["superseded_by"] is None
    new = bring_in(sato, "0021-y.md", "Supersedes ADR-0011")
    assert plain.get(f"/memories/{old}", sato)["superseded_by"] == new


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2021-03-09.md", "We met."),
        ("20210309-outage.md", "We met."),
        ("a.md", "| Status | Date |\n|---|---|\n| Accepted | 2021-03-09 |\n\nWe met."),
        ("a.md", "# Plan\n\nCreated: March 9, 2021 3:15 PM\nTags: ops\n\nWe met."),
        ("a.md", "- **作成日**: 2021年3月9日\n\nWe met."),
        ("a.md", "---\ndate: 2021-03-09\n---\nWe met."),
        ("a.md", "---\ndate modified: Tuesday, March 9th 2021, 3:15:00 pm\n---\nWe met."),
        ("a.md", '+++\ndate = 2021-03-09\ntitle = "Plan"\n+++\nWe met.'),
    ],
)
def test_a_note_has_its_own_date(name, text):
    memory = read(text, name)
    assert (str(memory.updated.date()), memory.summary, memory.problems) == ("2021-03-09", "We met.", [])
    assert read_note(text, name, NOW, CLOCK).changes["updated"] == memory.updated
    assert read(rewrite(text.encode(), memory.unwritten_keys).decode(), "moved.md").updated == memory.updated


def test_a_year_and_a_month_are_not_read_as_a_day_in_january():
    memory = read("---\ncreated: 202511\n---\nWe met.")
    assert "'202511' is not a clear date" in memory.problems[0].message


def test_an_ambiguous_date_gets_a_message():
    memory = read("---\ntags: a\n---\n# Plan\n\nDate: 01/06/2019\n\nWe met.")
    assert (memory.updated, memory.problems[0].line) == (NOW, 6)
    assert "'01/06/2019' is not a clear date" in memory.problems[0].message


@pytest.mark.parametrize(
    "text",
    [
        '+++\ntitle = "Refunds"\n+++\nRefunds take a week.',
        "<!-- markdownlint-disable -->\n# Refunds\n\nRefunds take a week.",
        "Refunds\n=======\n\nRefunds take a week.",
        "> [!NOTE]\n> Moved here lately.\n\n# Refunds\n\nRefunds take a week.",
        "# Refunds\n\n| Owner | Team |\n|---|---|\n| a | b |\n\nRefunds take a week.",
        "[![CI](https://img.example/ci.svg)](https://ci.example)\n# Refunds\n![](data:image/png;base64,AAAA)\n\n"
        "- [Overview](#overview)\n\nRefunds take a week.",
        '<h1 align="center">Refunds</h1>\n\n**Polished**: yes\n\nRefunds take a week.',
    ],
)
def test_the_title_and_summary_are_the_notes_own(put, text):
    memory = put("a.md", text)
    assert (memory["title"], memory["summary"]) == ("Refunds", "Refunds take a week.")


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        (
            '## Decision Outcome\n\nChosen option: "Typesense", as it is small.',
            'Chosen option: "Typesense", as it is small.',
        ),
        ("## Decision\n\n**Option 3.** We use Typesense.", "Option 3. We use Typesense."),
        ("## 決定\n\n以下を採用する:\n\n- Typesense\n- Redis", "以下を採用する: Typesense; Redis"),
    ],
)
def test_a_decision_is_summarised_by_what_was_decided(put, decision, summary):
    memory = put("search.md", f"# Search\n\n## Context and Problem Statement\n\nWe need search.\n\n{decision}")
    assert (memory["type"], memory["summary"]) == ("decision", summary)


def test_a_rejected_note_says_so_in_its_title(put):
    assert put("0007-mongo.md", "# Use MongoDB\n\n## ステータス\n\n却下")["title"] == "Use MongoDB (却下)"


def test_a_note_is_found_by_its_name_its_inline_tags_and_its_properties(put, plain):
    runbook = put("Kestrel rollback.md", "# Steps\n\nDrain the node, and page #oncall.")
    contact = put("vendor.md", "---\ntags:\n\t- billing\n\t- vendor\ncontact: the wombat desk\n---\n")
    assert (runbook["title"], runbook["tags"], contact["tags"]) == (
        "Kestrel rollback",
        ["oncall"],
        ["billing", "vendor"],
    )
    assert plain.ids("kestrel", tags=["oncall"]) == [runbook["id"]]
    assert "the wombat desk" in plain.recall("wombat")["text"]


def test_a_relative_link_leads_to_its_memory(put, plain):
    other, linking = put("other one.md", "Text."), put("a.md", "See [this](other%20one.md).\n\n- [x] done")
    assert linking["links"][0]["id"] == other["id"]
    page = plain.get(f"/dashboard/memory/{linking['id']}")
    assert f'href="/dashboard/memory/{other["id"]}">this' in page
    assert 'type="checkbox"' in page


def test_hidden_text_is_stored_and_never_found(put, plain):
    memory = put("a.md", "Refunds are manual.\n<!--\nThe window is 14 days.\n-->")
    assert "14 days" in memory["body"]
    assert plain.ids("window 14 days") == []


@pytest.mark.parametrize(
    "head", ["metadata:\n  note: a: b\n  type: user\n---", "metadata:\n\ttype: user\n---", "type: user\n\nunclosed"]
)
def test_a_user_memory_stays_personal_however_broken_its_frontmatter(head):
    note = read_note(f"---\n{head}\nI like tabs.", "me.md", NOW, CLOCK)
    assert note.changes["type"] == "user"
    assert "metadata" not in note.changes


@pytest.mark.parametrize(
    ("head", "action"),
    [
        ("visibility: Private\n---", "skipped"),
        ("metadata:\n  note: a: b\n  private: true\n---", "skipped"),
        ("title: Pay\n  private: true\n---", "skipped"),
        ("title: Pay\nprivate: true\n", "skipped"),
        ("title: Pay\n  private: false\n---", "created"),
        ("title: Pay\n\nSet this in the chart:\nprivate: true\n", "created"),
    ],
)
def test_a_private_mark_keeps_a_note_from_the_team_however_it_is_typed(plain, head, action):
    file = {"source": "me.md", "content": base64.b64encode(f"---\n{head}\nI asked for a raise.".encode()).decode()}
    assert plain.post("/import", files=[file], project="shop")["items"][0]["action"] == action


def test_a_glossary_line_may_have_a_colon(plain):
    plain.write("_glossary.txt", "Kraken: core banking\n")
    saved = plain.save("Core banking closes at night.")["id"]
    assert plain.ids("kraken") == [saved]

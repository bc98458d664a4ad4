"""What a reply quotes, and what it says about it."""

import pytest

from teamrecall.recall.wording import words_in
from tests.support import Team, sample_set

FILLER = "\n\n".join(f"## Meeting {n}\n\nWe went through the roadmap for quarter {n} and met again." for n in range(14))
NOTES = {
    "never": "# Database care\n\nNever do these in production:\n\n- Drop the audit schema.\n"
    "- Truncate the sessions table.\n- Vacuum at noon.",
    "pool": "# Connections\n\n## Staging\n\nThe pool size is 5.\n\n## Production\n\nThe pool size is 80.",
    "engine": "# Search engine\n\n## Rejected alternatives\n\nUse Solr as the search engine, because we know it.\n\n"
    "## Decision\n\nWe go with Typesense.",
    "plans": "# Plans\n\n| Plan | Seats | Requests a day |\n|---|---|---|\n| Starter | 3 | 100 |\n"
    "| Growth | 25 | 9000 |",
    "release": "# Release flow\n\n```mermaid\ngitGraph\n" + "  commit\n  branch next\n  commit\n" * 40 + "```",
    "junk": '# Proxy\n\n<a name="proxy"></a>\n\n1.\n\n**Rejected:**\n\nA proxy for each pod.\n\n'
    "[proxy]: https://example.com/proxy",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory, models):
    with Team(tmp_path_factory.mktemp("replies"), models) as team:
        for name, body in NOTES.items():
            team.note(name, f"{body}\n\n{FILLER}", "ops", owner="sato", created="2026-10-02")
        team.note(
            "handover", "# 引き継ぎ\n\nDone:\n\n- [x] API を実装\n\n残作業:\n\n- [ ] 負荷試験\n- [ ] 手順書の更新"
        )
        for ticket, text in (("PAY-1", "Refunds arrive within a day."), ("PAY-2", "Receipts can be printed.")):
            team.note(ticket, f"# Acceptance criteria\n\n{text}", "shop", work_unit=ticket, owner="kato")
        team.add_samples()
        yield team


def first(store, query, **fields):
    """The first hit, and its part of the text."""
    reply = store.recall(query, **fields)
    return reply["hits"][0], reply["text"].split("\n# 2.")[0]


def test_an_item_comes_with_its_lead_in(store):
    hit, text = first(store, "how do I clear the sessions table", project="ops")
    assert text.index("Never do these in production:") < text.index("Truncate the sessions table.")
    assert all("Never" in point for point in hit["key_points"] if "Truncate" in point)


def test_a_value_stands_under_its_own_heading(store):
    _, text = first(store, "pool size in production")
    assert "## Production\nThe pool size is 80." in text
    assert "## Staging\nThe pool size is 5." in text or "is 5" not in text


def test_a_rejected_option_is_quoted_only_when_asked_about_and_then_marked(store):
    _, text = first(store, "which search engine do we use", project="ops")
    assert "Typesense" in text
    assert "Solr" not in text
    hit, text = first(store, "why not Solr", project="ops")
    assert "Rejected alternatives" in text
    assert any("Solr" in point and "rejected" in point.lower() for point in hit["key_points"])


def test_a_row_comes_with_its_header(store):
    hit, text = first(store, "Growth limits", project="ops")
    assert text.index("| Plan | Seats | Requests a day |") < text.index("| Growth | 25 | 9000 |")
    assert any("Seats" in point and "Growth" in point for point in hit["key_points"])


def test_a_short_note_comes_whole_and_a_long_one_marks_its_gaps(store):
    _, text = first(store, "残作業は？")
    assert all(part in text for part in ("[x] API を実装", "[ ] 負荷試験", "[ ] 手順書の更新"))
    assert "…" not in text
    assert "\n…" in first(store, "pool size in production")[1]


@pytest.mark.parametrize("prompt", ["commit this", "run the tests again", "コミットして", "rename this variable"])
def test_the_hook_is_silent_on_routine_prompts(store, prompt):
    reply = store.recall(prompt, origin="hook", near={"project": "ops"}, explain=True)
    assert (reply["hits"], reply["text"]) == ([], "")
    assert reply["silence"]


def test_the_callers_ticket_leads_and_others_are_named(store):
    for own, other in (("PAY-1", "PAY-2"), ("PAY-2", "PAY-1")):
        reply = store.recall("what are the acceptance criteria?", near={"project": "shop", "work_unit": own})
        assert [hit["id"] for hit in reply["hits"]][:2] == [own, other]
        assert f"another ticket: {other}" in reply["text"]
        assert f"ticket: {own}" not in reply["text"]
    _, text = first(store, "pool size in production", near={"project": "shop"})
    assert "(id: pool, sato, 2026-10-02, another project: ops)" in text


def test_markup_is_never_a_key_point(store):
    hit, _ = first(store, "proxy for each pod", project="ops")
    assert hit["key_points"]
    assert not any(point in ("1.", "**Rejected:**") or "<a " in point or "]:" in point for point in hit["key_points"])


def test_confidence_falls_along_the_hits_and_a_weak_reply_says_so(store):
    sure = store.recall("pool size in production")
    replies = (store.recall(row["query"]) for row in sample_set("queries"))
    doubtful = next(reply for reply in replies if reply["hits"] and reply["hits"][0]["weak"])
    assert sure["hits"][0]["confidence"] > 0.5 > doubtful["hits"][0]["confidence"]
    assert [hit["confidence"] for hit in sure["hits"]] == sorted(hit["confidence"] for hit in sure["hits"])[::-1]
    assert doubtful["text"].split("\n")[0] in (words_in(japanese).weak_reply for japanese in (False, True))


def test_explain_says_why_a_passage_was_chosen(store):
    passage = store.recall("pool size in production", explain=True)["explain"][0]["passages"][0]
    assert passage["text"] == "The pool size is 80."
    assert passage["why"]
    assert "words_in_heading" in passage["features"]


def test_irrelevant_hides_a_memory_from_like_queries_of_that_person_alone(plain):
    plain.note("redis", "The cache lives in Redis.", created="2026-10-01")
    plain.note("warm", "The cache is warmed at start.")
    plain.settle()
    sato, kato = plain.token("sato"), plain.token("kato")
    before = {hit["id"]: hit["score"] for hit in plain.recall("cache", token=kato)["hits"]}
    for reply in [plain.recall("cache", token=sato) for _ in range(5)]:
        plain.post("/feedback", sato, recall_id=reply["recall_id"], memory_id="redis", verdict="irrelevant")
    assert plain.ids("cache", token=sato) == ["warm"]
    assert "redis" in plain.ids("where is Redis used", token=sato)
    seen = next(row for row in plain.recall("cache", token=kato, explain=True)["explain"] if row["id"] == "redis")
    assert not seen["dropped"]
    assert -0.02 < seen["signals"]["feedback"] < 0
    assert seen["score"] == pytest.approx(before["redis"] + seen["signals"]["feedback"], abs=0.001)

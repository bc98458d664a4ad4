"""Finding the right memory in a store that mixes Japanese, English and identifiers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import IN_DOUBT, Team, sample_set

IDENTIFIERS = {
    "pol358": "障害POL-358の原因はキャッシュの期限切れだった。",
    "pol359": "障害POL-359の原因は証明書の更新漏れだった。",
    "setting": "Lower retry_max_count before the sale.",
    "version": "The crash on start came with v2.10.1.",
    "other-version": "The crash on exit came with v2.1.10.",
    "cpp": "The thumbnailer is written in C++.",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory, models):
    with Team(tmp_path_factory.mktemp("finding"), models) as team:
        for name, body in IDENTIFIERS.items():
            team.note(name, body, "identifiers")
        team.add_samples()
        yield team


@pytest.mark.parametrize("query", ["認証", "API", "ＡＰＩ", "認証はどうやってる？"])
def test_japanese_is_found_by_words(store, query):
    assert "words" in {hit["id"]: hit for hit in store.recall(query)["hits"]}["oidc"]["found_by"]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("不具合", "login-bug"),
        ("POL-358", "pol358"),
        ("pol-358", "pol358"),
        ("POL-359の原因", "pol359"),
        ("retry_max_count", "setting"),
        ("v2.10.1", "version"),
        ("C++", "cpp"),
        *((query, "sessions") for query in ("src/auth/session.py", "UserSessionStore", "session store", "session.py")),
    ],
)
def test_the_first_hit(store, query, wanted):
    assert store.ids(query, depth="fast")[0] == store.ids(query)[0] == wanted


@pytest.mark.parametrize("query", ["POL-777", "POL-777の原因は？"])
def test_another_ticket_is_no_answer(store, query):
    assert not {"pol358", "pol359"} & set(store.ids(query))


@pytest.mark.parametrize(
    "query", ['"unclosed', "a AND", "NEAR(", "col:x", "*", "don't", "🎉", "a\0b", "</s>", "-", "x" * 20_000]
)
def test_a_query_is_only_ever_text(store, query):
    assert store.recall(query)["funnel"]["searched"] == 36


@settings(max_examples=40)
@given(
    st.text(
        st.sampled_from("\"'*^():-+{}\\%_ ANDOR認証0") | st.characters(exclude_categories=["Cs"]), min_size=1
    ).filter(str.strip)
)
def test_no_query_is_taken_for_syntax(store, query):
    assert store.recall(query, depth="fast")["recall_id"]


@pytest.mark.parametrize(("kind", "least"), [("paraphrase", 0.8), ("one-word", 0.9), ("cross-language", 0.9)])
def test_the_sample_questions_find_their_answers(store, kind, least):
    asked = [row for row in sample_set("queries") if row["kind"] == kind]
    missed = [row["query"] for row in asked if row["wanted"][0] not in store.ids(row["query"], project="sample")]
    assert len(missed) <= len(asked) * (1 - least), missed


@pytest.mark.parametrize(
    "query", ["ok, go on", "ありがとう", "明日の天気は？", "続けてください", "how do I bake sourdough bread?"]
)
def test_small_talk_finds_nothing(store, query):
    reply = store.recall(query)
    assert (reply["hits"], reply["text"]) == ([], "")


def test_a_hook_is_silent_where_a_deliberate_recall_is_weak(store):
    unanswered = [row["query"] for row in sample_set("queries") if not row["wanted"]]
    hits = {row["query"]: store.recall(row["query"], project="sample")["hits"] for row in sample_set("queries")}
    weak = [query for query, found in hits.items() if found and found[0]["weak"]]
    assert sum(not hits[query] for query in unanswered) >= 0.75 * len(unanswered)
    assert weak
    for query in weak:
        assert hits[query][0]["warnings"]
        assert store.ids(query, project="sample", origin="hook") == []


def test_a_prompt_full_of_logs_finds_what_it_is_about(store):
    log = "\n".join(f"2026-10-02 03:{n % 60:02}:11 INFO pool-{n} heartbeat ok latency={n}ms" for n in range(200))
    assert store.ids(f"{log}\n\nHow do I undo a bad release?")[0] == "rollback"
    trace = 'Traceback (most recent call last):\n  File "src/auth/session.py", line 9\nKeyError in UserSessionStore'
    assert "sessions" in store.ids(f"なぜこうなる？\n```\n{log}\n{trace}\n```")


def test_explain_gives_each_share_and_each_reason(store):
    reply = store.recall("when can I push to prod?", explain=True, depth="deep", limit=1)
    first, *others = reply["explain"]
    assert (first["id"], first["dropped"]) == ("deploy", None)
    assert {"meaning", "words", "reranker"} <= set(first["signals"])
    assert sum(first["signals"].values()) == pytest.approx(first["score"], abs=0.001)
    assert len(others) >= 9
    assert all(other["dropped"] for other in others)
    funnel = reply["funnel"]
    assert funnel["searched"] >= funnel["candidates"] > funnel["shortlisted"] > funnel["returned"] == 1


def test_the_reranker_runs_only_as_depth_allows(store):
    def reranked(query, depth):
        return any("reranker" in row["signals"] for row in store.recall(query, depth=depth, explain=True)["explain"])

    clear, close = "UserSessionStore", IN_DOUBT
    assert [reranked(clear, depth) for depth in ("fast", "auto", "deep")] == [False, False, True]
    assert [reranked(close, depth) for depth in ("fast", "auto")] == [False, True]


def test_get_takes_the_query_in_the_url(store):
    assert store.get("/recall", q="返金", limit=1)["hits"][0]["id"] == "refund"


@pytest.mark.parametrize("time", ["", "2026-10-14T03:10:00Z "])
def test_a_pasted_error_keeps_its_first_letter(plain, time):
    saved = plain.save("A TimeoutError in the mailer means that the relay is down.")["id"]
    plain.save("An error in the report means that a column is missing.", mode="create")
    assert plain.ids("```\n" + f"{time}TimeoutError\n" * 40 + "```") == [saved]

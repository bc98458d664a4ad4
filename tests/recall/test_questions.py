"""Questions that name a period, a version or what the answer lacks, and questions that are mistyped."""

import re

import pytest

from tests.support import Team


@pytest.fixture(scope="module")
def store(tmp_path_factory, models):
    """Today is Wednesday, 14 October 2026."""
    with Team(tmp_path_factory.mktemp("questions"), models) as team:
        for name, day, cause in (
            ("march", "2026-03-28", "the disk was full"),
            ("saturday", "2026-10-10", "a certificate had expired"),
        ):
            team.note(name, f"# Gateway outage\n\nThe gateway had an outage because {cause}.", created=day)
        team.note("old-ja", "# 在庫APIの障害\n\n在庫APIの障害の原因はメモリ不足だった。", created="2026-03-28")
        team.note("new-ja", "在庫APIが停止した。障害はDNSの設定ミスによる。", created="2026-10-09")
        team.note(
            "june", "# Deploy failed\n\nThe deploy failed because a migration locked a table.", created="2026-06-09"
        )
        team.note("font", "# Invoice font\n\nInvoices are now printed in Noto Sans.", created="2026-10-13")
        team.note("badge", "# Visitor badges\n\nVisitors collect their badges at the desk.", created="2026-10-13")
        undated = {
            "rails": "# Rails 7.2 upgrade\n\nThe upgrade to Rails 7.2 needed a new cache format.",
            "node-18": "# Node 18 build\n\nThe build on Node 18 needs the old OpenSSL provider. Node builds are slow.",
            "node-22": "Node 22 builds without flags.",
            "people": "Ask Núñez about billing, and Köhler about the firewall.",
            "k8s": "We run the batch jobs on Kubernetes.",
            "cart": "The cart service caches baskets in Redis.",
            "search": "The search service caches its results in Redis for a minute.",
            "login": "The login service keeps a cache of sessions in Redis.",
            "prices": "The price service caches rates in its own memory.",
        }
        for name, body in undated.items():
            team.note(name, body, created="2026-08-01")
        for name, source, body in (
            ("archived", "docs/archive/backups.md", "# Backups\n\nBackups are taken nightly and written to tape."),
            ("current", "docs/storage.md", "# Storage\n\nEach hour, backups are taken and go to object storage."),
            ("ticked", "work.md", "# Add tracing\n\n- [x] Add tracing spans\n- [x] Sample traces\n- [x] Ship tracing"),
            ("tracing", "docs/traces.md", "# Traces\n\nTo add tracing spans, wrap the call in `span()`."),
        ):
            team.note(name, body, source=f"shop/{source}", import_state="x", created="2026-08-01")
        team.add_samples()
        yield team


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("gateway outage in the past 7 days", "saturday"),
        ("gateway outage four days ago", "saturday"),
        ("the gateway outage last Saturday", "saturday"),
        ("gateway outage over the last two weeks", "saturday"),
        ("直近1週間の在庫APIの障害の原因", "new-ja"),
        ("先週の金曜日の在庫APIの障害", "new-ja"),
        ("過去十日間の在庫APIの障害", "new-ja"),
    ],
)
def test_the_note_of_the_period_leads(store, query, wanted):
    reply = store.recall(query)
    assert (reply["hits"][0]["id"], reply["notice"]) == (wanted, None)


def test_it_says_that_nothing_is_dated_then(store):
    reply = store.recall("why did the deploy fail yesterday")
    assert (reply["hits"][0]["id"], reply["hits"][0]["weak"]) == ("june", True)
    assert "Nothing on this is dated 2026-10-13" in reply["text"]
    assert store.recall("why does the deploy fail today")["notice"] is None


@pytest.mark.parametrize("query", ["what did we do yesterday", "昨日何をした？", "what happened last Tuesday?"])
def test_a_period_alone_gives_its_notes(store, query):
    assert sorted(store.ids(query)) == ["badge", "font"]


def test_a_period_with_more_notes_or_none_says_so(store):
    assert "2 notes are dated 2026-10-13" in store.recall("what did we do yesterday", limit=1)["text"]
    empty = store.recall("what did we do the day before yesterday")
    assert (empty["hits"], empty["notice"]) == ([], "Nothing is dated 2026-10-12.")


def test_another_version_is_weak_and_named(store):
    [hit, *_] = store.recall("Rails 8.0 upgrade")["hits"]
    assert (hit["id"], hit["weak"]) == ("rails", True)
    assert hit["confidence"] < 0.5
    assert "It is about Rails 7.2, not the version asked for." in hit["warnings"]
    assert not store.recall("Rails 7 upgrade")["hits"][0]["weak"]
    assert store.ids("Node 22 build")[0] == "node-22"


@pytest.mark.parametrize(("query", "wanted"), [("Nunez", "people"), ("Kohler", "people"), ("kuberntes", "k8s")])
def test_a_word_is_found_without_its_accents_or_with_a_slip(store, query, wanted):
    assert store.ids(query)[0] == wanted


def test_a_respelling_is_owned_up_to_and_tells_nothing_of_private_notes(store):
    assert "No note has “kuberntes”" in store.recall("kuberntes")["text"]
    store.save("The acquisition is called Marzipan.", owner="sato", visibility="private", caller="sato")
    assert store.ids("marzipen", caller="sato")
    assert store.recall("marzipen", caller="kato")["notice"] is None


@pytest.mark.parametrize(
    "query",
    [
        "which service does not cache in Redis",
        "what service caches without Redis?",
        "which service doesn't keep its cache in redis",
    ],
)
def test_a_negation_finds_the_other_note_too(store, query):
    assert "prices" in store.ids(query)


@pytest.mark.parametrize(
    ("query", "ahead", "behind", "mark"),
    [
        ("how are backups taken", "current", "archived", "Archived"),
        ("add tracing spans", "tracing", "ticked", "finished"),
    ],
)
def test_an_archive_or_a_ticked_list_is_behind_and_marked(store, query, ahead, behind, mark):
    hits = {hit["id"]: hit for hit in store.recall(query)["hits"]}
    assert list(hits)[:2] == [ahead, behind]
    assert mark in " ".join(hits[behind]["warnings"])


def test_every_hit_says_something(store):
    for query in ("cache in Redis", "gateway outage", "how do we deploy", "タイムアウトの設定"):
        reply = store.recall(query)
        parts = re.split(r"(?m)^# \d\. .*\n", reply["text"].rpartition("recall_id")[0])[1:]
        assert len(parts) == len(reply["hits"])
        assert all(any(line[:1] != ">" for line in part.splitlines()) for part in parts), reply["text"]

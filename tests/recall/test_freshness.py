"""Recall tells today's truth."""

import pytest

from teamrecall.index.problems import all_problems
from teamrecall.language.disagreement import differences

pytestmark = pytest.mark.files_only


def test_a_superseded_memory_leads_to_the_end_of_its_chain(team):
    first = team.save("Sessions are kept in Memcached.")["id"]
    second = team.save("We moved that to Redis.", supersedes=[first])["id"]
    third = team.save("Signed cookies hold it all now.", supersedes=[second])["id"]
    reply = team.recall("Sessions are kept in Memcached.")
    assert [hit["id"] for hit in reply["hits"]] == [third]
    assert first in reply["hits"][0]["replaces"]
    assert f"Replaces {first}" in reply["text"]
    assert "Signed cookies" in reply["text"]
    assert "Memcached" not in reply["text"]
    old = team.recall("Sessions are kept in Memcached.", include_outdated=True)["hits"][0]
    assert (old["id"], old["outdated"], old["warnings"]) == (first, True, [f"Superseded by {third}."])
    assert team.get(f"/memories/{first}")["superseded_by"] == third


def test_dangling_ids_and_cycles_are_refused(plain):
    assert "nope" in plain.save("x", supersedes=["nope"], status=422)["error"]["message"]
    first = plain.save("one")["id"]
    second = plain.save("two", supersedes=[first])["id"]
    for older in (first, second):
        assert "cycle" in plain.patch(first, supersedes=[older], status=422)["error"]["message"]


def test_supersedes_typed_into_files_holds_and_its_faults_are_reported(plain):
    plain.note("old", "The queue is RabbitMQ.")
    plain.note("new", "It is SQS.", supersedes="old, gone")
    plain.note("a", "Lunch is at noon.", supersedes="b", updated="2026-01-01")
    plain.note("b", "Lunch is at one.", supersedes="a", updated="2026-02-01")
    plain.settle()
    assert (plain.ids("RabbitMQ"), plain.ids("lunch noon")) == (["new"], ["b"])
    report = " ".join(finding.message for finding in all_problems(plain.services.index))
    assert "supersedes gone" in report
    assert "cycle" in report


def test_an_expired_memory_is_left_out(plain):
    saved = plain.save("The code freeze is on.", expires="2026-10-14")
    assert plain.ids("code freeze") == [saved["id"]]
    plain.wait(days=1)
    assert plain.ids("code freeze") == []
    assert plain.recall("code freeze", include_outdated=True)["hits"][0]["warnings"] == ["Expired on 2026-10-14."]


@pytest.mark.parametrize("correction", ["Deploys are on Thursday", "Moved to Thursday"])
def test_a_later_section_is_shown_first_with_its_date(team, correction):
    saved = team.save("Deploys are on Tuesday")
    team.wait(days=7)
    team.save(correction, append_to=saved["id"])
    assert team.recall("when do we deploy")["hits"][0]["key_points"] == [
        f"[2026-10-21] {correction}",
        "[2026-10-14] Deploys are on Tuesday",
    ]


@pytest.mark.parametrize("values", [(3, 5), (5, 3)])
def test_of_two_equal_hits_that_disagree_the_newer_leads_and_both_warn(team, values):
    older, newer = (team.save(f"決済APIは最大{n}回までリトライする。", owner=f"owner{n}")["id"] for n in values)
    hits = team.recall("決済APIのリトライ回数")["hits"]
    assert [hit["id"] for hit in hits] == [newer, older]
    assert older in hits[0]["warnings"][-1]
    assert newer in hits[1]["warnings"][-1]


def test_age_never_beats_a_better_answer_and_is_said_once(team):
    team.note("exact", "The billing export times out after 90 seconds.", created="2025-10-14")
    team.note("also-old", "The billing export is a CSV file.", created="2025-10-14")
    team.save("Some exports felt slow today, billing among them.")
    team.settle()
    reply = team.recall("after how many seconds does the billing export time out?", limit=5)
    assert (reply["hits"][0]["id"], reply["hits"][0]["age_days"]) == ("exact", 365)
    assert "2025-10-14" in reply["hits"][0]["warnings"][0] == team.get("/memories/exact")["warnings"][0]
    assert reply["text"].count("against the current code") == 1
    verified = team.patch("exact", verified=True)
    assert (verified["age_days"], verified["warnings"], verified["updated"]) == (0, [], "2025-10-13T15:00:00Z")


@pytest.mark.parametrize("change", [{"verified": True}, {"title": "Checked"}])
def test_outdated_feedback_demotes_and_flags_until_the_memory_changes(team, change):
    older = team.save("The cache lives in Redis.", owner="sato")["id"]
    newer = team.save("The cache is warmed at start.", owner="kato")["id"]
    team.post("/settle", memory_id=newer, other_id=older, verdict="both_hold")
    reply = team.recall("cache")
    first, second = (hit["id"] for hit in reply["hits"])
    team.post("/feedback", recall_id=reply["recall_id"], memory_id=first, verdict="outdated")
    hits = team.recall("cache")["hits"]
    assert [(hit["id"], hit["warnings"]) for hit in hits] == [(second, []), (first, ["Reported as outdated."])]
    assert team.patch(first, **change)["warnings"] == []
    assert not any(hit["warnings"] for hit in team.recall("cache")["hits"])


@pytest.mark.parametrize(
    ("ours", "theirs", "kind"),
    [
        ("We implemented 5 retries for the payment API.", "The payment API retries up to three times.", "number"),
        ("リトライ回数は5回にする", "リトライ回数は3回にする", "number"),
        ("The payment API retries 5 times.", "決済APIは最大3回までリトライする。", "number"),
        ("Timeout is 60s", "Timeout is 30 s", "number"),
        ("Deploys happen on Thursday.", "Deploys happen on Tuesday.", "name"),
        ("本番DBはPostgreSQLを使う", "本番DBはMySQLを使う", "name"),
        ("We use vitest for unit tests.", "We use jest for unit tests.", "name"),
        ("本番DBはMySQLを使わない", "本番DBはMySQLを使う", "negation"),
        ("Don't cache the price list.", "Cache the price list.", "negation"),
        ("決済APIの再試行は最大3回", "決済APIは3回までリトライする", None),
        ("POL-359 の原因はキャッシュ", "POL-358 の原因はキャッシュ", None),
        ("The Redis timeout is 5 s.", "The MySQL timeout is 30 s.", None),
        ("Logs are kept for 30 days.", "Backups are kept for 35 days.", None),
        ("Payments are retried 3 times.", "Payments are retried after 5 seconds.", None),
        ("The database is Postgres.", "The database is PostgreSQL.", None),
    ],
)
def test_what_counts_as_disagreement(ours, theirs, kind):
    assert [difference.kind for difference in differences([ours], [theirs])] == ([kind] if kind else [])

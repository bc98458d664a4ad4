"""A reader is warned only on evidence. What a save was shown is a question to its author."""

import pytest

from teamrecall.language.disagreement import differences, is_plain
from teamrecall_shared.tools import saved_text

pytestmark = pytest.mark.files_only

RETRIES = "Failed card payments are retried three times, with an idempotency key."
COUPONS = "Coupon discounts are rounded down to the nearest yen."
OLD, NEW = "Nightly builds run on Jenkins.", "The nightly build is a scheduled GitHub Actions workflow."
ASKED = "Where does the nightly build run?"


def warned_of(reply):
    return [later["id"] for hit in reply["hits"] for later in hit["later"]]


def test_a_long_shot_in_a_file_warns_nobody_and_stays_out_of_review(team):
    team.note("RETRIES", RETRIES, "shop", created="2026-10-01", pinned=True, work_unit="T-1")
    team.note("COUPONS", COUPONS, "shop", created="2026-10-13", may_change=["RETRIES"], work_unit="T-1")
    team.settle()
    reply = team.recall("payment retry policy", project="shop")
    assert (reply["hits"][0]["id"], warned_of(reply), "may change" in reply["text"]) == ("RETRIES", [], False)
    start = team.post("/moments", moment="start", near={"project": "shop", "work_unit": "T-1"})["text"]
    assert (RETRIES in start, "may change" in start) == (True, False)
    assert "COUPONS" not in team.get("/dashboard/review")
    assert team.get("/memories/COUPONS")["may_change"] == ["RETRIES"]


def test_notes_on_other_subjects_get_one_line_and_no_mention(team):
    team.add_samples()
    team.save(RETRIES, project="shop", mode="create")
    team.wait(hours=1)
    saved = team.save(COUPONS, project="shop", mode="create")
    assert "\n" not in saved_text(saved)
    assert saved["id"] not in team.recall("payment retry policy", project="shop", limit=1)["text"]


def test_two_that_answer_the_query_warn_and_then_reach_review(team):
    old = team.save(OLD, owner="sato")["id"]
    team.wait(hours=1)
    new = team.save(NEW, owner="kato")["id"]
    assert new not in team.get("/dashboard/review")
    reply = team.recall("nightly builds on Jenkins?", limit=1)
    assert (reply["hits"][0]["id"], NEW in reply["text"]) == (old, True)
    assert warned_of(team.recall(ASKED)) == [new]
    assert new in team.get("/dashboard/review")

    settled = team.post("/settle", memory_id=new, other_id=old, verdict="both_hold")
    assert warned_of(team.recall(ASKED)) == []
    assert new not in team.get("/dashboard/review")
    team.call("DELETE", f"/settle/{settled['settlement_id']}")
    assert warned_of(team.recall(ASKED)) == [new]
    team.wait(days=31)
    assert warned_of(team.recall(ASKED)) == []


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("Sessions expire after 30 minutes, since people complained.", "Sessions expire after 10 minutes.", True),
        ("検索結果は1ページ50件まで表示する。", "検索結果は1ページ20件まで表示する。", True),
        ("Error reports are sent with Sentry.", "Error reports are sent with Rollbar.", True),
        ("Run `gcloud run deploy`.", "Run `win-test.bat`.", False),
        ("The upload timeout is 60 seconds.", "The timeout is 30 seconds.", False),
        ("Thumbnail jobs may use 2 GB of memory.", "Video jobs may use 8 GB of memory.", False),
        ("Invoices are kept for 7 years in the archive.", "Receipts are kept for 2 years in the archive.", False),
    ],
)
def test_only_the_same_sentence_with_another_value_is_said_to_differ(ours, theirs, expected):
    assert any(map(is_plain, differences([ours], [theirs]))) == expected


def test_both_hold_is_refused_where_recall_would_go_on_warning(plain):
    old, new = (plain.save(body, mode="create")["id"] for body in (OLD, NEW))
    verdict = {"memory_id": new, "other_id": old, "verdict": "both_hold"}
    plain.post("/feedback", memory_id=old, verdict="outdated")
    assert "reported as outdated" in plain.post("/settle", status=409, **verdict)["error"]["message"]
    plain.patch(old, verified=True)
    plain.post("/settle", **verdict | {"verdict": "replaces"})
    assert "superseded" in plain.post("/settle", status=409, **verdict)["error"]["message"]


@pytest.mark.parametrize("change", [{"pinned": True}, {"tags": ["ci"]}, {"project": "blog"}, {"body": OLD}, None])
def test_a_report_outlives_an_edit_that_leaves_the_text_alone(plain, change):
    saved = plain.save(OLD)
    plain.post("/feedback", memory_id=saved["id"], verdict="outdated", reason="We left it.")
    if change:
        plain.patch(saved["id"], **change)
    else:
        plain.write(saved["path"], plain.text_of(saved).replace("title:", "reviewer: sato\ntitle:"))
        plain.settle()
    assert "We left it." in plain.recall("Jenkins")["text"]
    plain.patch(saved["id"], body="Nightly builds run on Jenkins, at two.")
    assert "We left it." not in plain.recall("Jenkins")["text"]


def test_of_two_near_copies_that_differ_the_newer_answers(team):
    steps = "# Rollback\n\nStop the workers, drain the queue, restore the last snapshot, "
    steps += "check the replica lag, warm the cache, run the smoke tests, reopen traffic, tell the channel and {}."
    team.note("OLD", steps.format("wait"), "shop", created="2026-09-01")
    team.note("NEW", steps.format("leave"), "shop", created="2026-10-01")
    team.settle()
    assert team.ids("rollback: restore the snapshot and wait") == ["NEW"]

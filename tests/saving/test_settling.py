"""A later note meets an earlier one: what the saver is shown, what recall says, and how the two are settled."""

import pytest

from tests.support import Team

CORRECTIONS = [
    (
        "The cause of the slow mail import is large attachments.",
        "It was regex backtracking in the header parser.",
        "Why is the mail import slow?",
    ),
    (
        "Take the Redis lock in every new code path that creates an invoice, or it is created twice.",
        "A unique constraint on the invoices table prevents the duplicates.",
        "How do we prevent duplicate invoices?",
    ),
]


def two_notes(team, **newer):
    old = team.save("The queue is RabbitMQ.", owner="sato", tags=["queue"])["id"]
    team.wait(days=1)
    return team.save("Jobs wait in SQS.", **{"owner": "kato", "tags": ["jobs"]} | newer)["id"], old


def settle(team, first, other, verdict, **fields):
    return team.post("/settle", memory_id=first, other_id=other, verdict=verdict, **fields)


def undo(team, settled, status=204):
    return team.call("DELETE", f"/settle/{settled['settlement_id']}", status=status)


@pytest.mark.parametrize(("old", "new", "question"), CORRECTIONS)
@pytest.mark.parametrize("link", ["ticket", "question"])
def test_a_correction_in_other_words_is_shown_the_old_note(team, old, new, question, link):
    team.add_samples()
    first = team.save(old, project="shop", owner="sato", work_unit="T-1")["id"]
    team.wait(hours=1)
    tie = {"work_unit": "T-1"} if link == "ticket" else {"questions": [question]}
    second = team.save(new, project="shop", owner="kato", **tie)
    [related] = second["related"]
    assert (related["id"], related["excerpt"], link in related["why"]) == (first, old, True)
    assert "settle" in second["advice"]


def test_a_question_finds_its_memory(plain):
    saved = plain.save("Ask Sato.", questions=["Who holds the pager rota?"])
    assert plain.ids("pager rota") == [saved["id"]]
    assert "questions" in plain.save("x", questions=["q"] * 6, status=422)["error"]["message"]


def test_differs_quotes_the_numbers_and_stays_quiet_otherwise(team):
    team.save("The free plan's limit is 10 projects.", owner="sato")
    team.save("Commit messages use the Conventional Commits prefixes, in English.", owner="sato")
    [related] = team.save("The free plan's limit is 30 projects, see app/limits.py.", owner="kato")["related"]
    [differs] = related["differs"]
    assert ("30" in differs["ours"], "10" in differs["theirs"]) == (True, True)
    guide = team.save("Translations use the polite form, in Japanese.", owner="kato")
    assert not any(other["differs"] for other in guide["related"])


def test_a_correction_on_the_same_day_wins(team):
    saved = team.save("The release train leaves on Tuesday.")
    team.save("The release train leaves on Wednesday.", append_to=saved["id"])
    lines = team.recall("when does the release train leave")["text"].splitlines()
    assert any("Wednesday" in line for line in lines)
    assert all("replaced" in line for line in lines if "Tuesday" in line)


def test_saving_again_with_supersedes_leaves_one_current_note(team):
    old = team.save("Payments are retried 3 times.", owner="sato")["id"]
    new = team.save("Payments are retried 5 times.", owner="kato")["id"]
    assert team.save("Payments are retried 5 times.", owner="kato", supersedes=[old])["id"] == new
    assert team.ids("payment retries") == [new]
    assert len(team.get("/memories")["items"]) == 2


def test_replacing_survives_a_rebuild_and_can_be_undone(tmp_path):
    with Team(tmp_path) as team:
        new, old = two_notes(team)
        settled = settle(team, new, old, "replaces")
        assert settle(team, new, old, "replaces") == settled
    for file in (tmp_path / "data").glob("*.db*"):
        file.unlink()
    with Team(tmp_path) as team:
        assert team.ids("RabbitMQ") == [new]
        undo(team, settled)
        assert team.ids("RabbitMQ") == [old]
        assert "undone already" in undo(team, settled, 404)["error"]["message"]


def test_undoing_a_merge_keeps_what_was_written_since(plain):
    new, old = two_notes(plain)
    before = plain.get(f"/memories/{new}")
    settled = settle(plain, new, old, "repeats")
    merged = plain.get(f"/memories/{new}")
    assert merged["body"].index("RabbitMQ") < merged["body"].index("SQS")
    assert plain.ids("RabbitMQ") == [new]
    plain.save("Retries go to a dead-letter queue.", append_to=new)
    undo(plain, settled)
    after = plain.get(f"/memories/{new}")
    assert after["body"].startswith(before["body"])
    assert ("dead-letter" in after["body"], "RabbitMQ" in after["body"]) == (True, False)
    assert (after["created"], "queue" in after["tags"]) == (before["created"], False)
    assert plain.ids("RabbitMQ") == [old]


def test_what_cannot_be_settled_is_refused(plain):
    new, old = two_notes(plain, project="blog")
    private = plain.save("Mine.", owner="sato", visibility="private")["id"]
    settle(plain, new, new, "both_hold", status=422)
    settle(plain, new, "nope", "both_hold", status=404)
    settle(plain, new, old, "repeats", status=422)
    settle(plain, private, old, "both_hold", caller="sato", status=422)
    settle(plain, new, old, "replaces")
    assert "cycle" in settle(plain, old, new, "replaces", status=422)["error"]["message"]


def test_the_next_reader_and_review_see_why_a_memory_is_outdated(plain):
    new, old = two_notes(plain)
    plain.post("/feedback", memory_id=old, verdict="outdated", reason="We left it in March.", replaced_by=new)
    text = plain.recall("RabbitMQ")["text"]
    assert ("We left it in March." in text, f"id: {new}" in text) == (True, True)
    assert "We left it in March." in plain.get("/dashboard/review")


def test_a_brief_keeps_the_requirements_and_says_what_it_left_out(plain):
    place = {"project": "shop", "work_unit": "T-1", "mode": "create"}
    required = plain.save("Exports must finish in a minute.", phase="requirements", **place)["id"]
    wrong = plain.save("The disk is slow.", phase="investigation", **place)["id"]
    for number in range(11):
        plain.wait(hours=1)
        plain.save(f"Finding {number}.", phase="investigation", supersedes=[wrong] if number == 10 else [], **place)
    brief = plain.get("/brief", project="shop", work_unit="T-1")
    assert (brief["work"][0]["id"], brief["omitted"]) == (required, 2)
    assert wrong not in brief["text"]
    assert "2 more" in brief["text"]

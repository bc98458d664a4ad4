"""Undoing a verdict takes back what it changed, and nothing else."""

import random

import pytest

COMPARED = ("body", "title", "summary", "tags", "created", "expires", "supersedes")


def three_notes(team):
    ids = []
    for name, expires in [("alpha", "2027-01-10"), ("beta", "2027-03-10"), ("gamma", "2027-02-10")]:
        ids.append(team.save(f"The {name} fact.", tags=[name, "all"], expires=expires)["id"])
        team.wait(days=1)
    return ids


def settle(team, first, other, verdict):
    return team.post("/settle", memory_id=first, other_id=other, verdict=verdict)["settlement_id"]


def undo(team, settlement_id):
    team.call("DELETE", f"/settle/{settlement_id}")


def state_of(team, memory_id):
    memory = team.get(f"/memories/{memory_id}")
    return {key: memory[key] for key in COMPARED}


def test_a_link_that_was_there_before_stays(plain):
    old = plain.save("The queue is RabbitMQ.")["id"]
    new = plain.save("Jobs wait in SQS.", supersedes=[old])["id"]
    undo(plain, settle(plain, new, old, "replaces"))
    assert state_of(plain, new)["supersedes"] == [old]


def test_a_link_stays_while_another_verdict_needs_it(plain):
    alpha, beta, _ = three_notes(plain)
    merge, replacement = settle(plain, beta, alpha, "repeats"), settle(plain, beta, alpha, "replaces")
    undo(plain, merge)
    assert state_of(plain, beta)["supersedes"] == [alpha]
    undo(plain, replacement)
    assert state_of(plain, beta)["supersedes"] == []


def test_what_was_edited_after_a_merge_stays_and_nothing_is_left_over(plain):
    alpha, beta, _ = three_notes(plain)
    merge = settle(plain, alpha, beta, "repeats")
    plain.patch(alpha, expires="2028-01-01", tags=["beta", "alpha", "mine"])
    plain.patch(beta, body="The beta fact, reworded.")
    undo(plain, merge)
    after = state_of(plain, alpha)
    assert (after["body"], after["tags"], after["expires"][:4]) == ("The alpha fact.", ["alpha", "mine"], "2028")


def test_a_line_that_was_typed_after_the_copy_stays_without_it(plain):
    alpha, beta, _ = three_notes(plain)
    merge = settle(plain, alpha, beta, "repeats")
    plain.patch(alpha, body=state_of(plain, alpha)["body"] + "\n\nMine.")
    undo(plain, merge)
    assert state_of(plain, alpha)["body"] == "The alpha fact.\n\nMine."


def test_a_merge_in_the_earlier_spelling_is_undone(plain):
    body = "## 2026-10-01 · sato · The queue is RabbitMQ\n\nThe queue is RabbitMQ.\n\n"
    body += "## 2026-10-02 · kato · Jobs wait in SQS\n\nJobs wait in SQS."
    keys = {
        "tags": ["jobs", "queue"],
        "supersedes": ["OLD"],
        "settlements": ["S1 repeats 2026-10-02T00:00:00Z 1 - OLD"],
    }
    plain.note("OLD", "The queue is RabbitMQ.", owner="sato", created="2026-10-01", tags=["queue"])
    plain.note("NEW", body, owner="kato", created="2026-10-01", **keys)
    plain.settle()
    undo(plain, "S1")
    after = state_of(plain, "NEW")
    assert (after["body"], after["tags"], after["supersedes"]) == ("Jobs wait in SQS.", ["jobs"], [])
    assert after["created"] == "2026-10-02T00:00:00Z"


@pytest.mark.files_only
@pytest.mark.parametrize("seed", range(25))
def test_verdicts_edits_deletions_and_undos_in_any_order_leave_only_the_edits(plain, seed):
    chance, ids = random.Random(seed), [*three_notes(plain), plain.save("The delta fact.", mode="create")["id"]]
    expected = {memory_id: state_of(plain, memory_id) for memory_id in ids}
    standing, deleted = [], set()

    def attempt(method, path, **fields):
        reply = plain.http.request(method, path, json=fields or None)
        assert reply.status_code in (200, 204, 404, 409, 422), reply.text
        return reply if reply.is_success else None

    for step in range(16):
        one, other = chance.sample(ids, 2)
        plain.wait(hours=chance.choice([0, 30]))
        action = chance.choice(["repeats"] * 4 + ["replaces", "corrects", "both_hold", "tag", "undo", "undo", "delete"])
        if action == "undo" and standing:
            if attempt("DELETE", f"/settle/{(chosen := chance.choice(standing))}"):
                standing.remove(chosen)
        elif action == "delete" and attempt("DELETE", f"/memories/{one}"):
            deleted.add(one)
        elif action == "tag" and one not in deleted:
            plain.patch(one, tags=[*state_of(plain, one)["tags"], f"t{step}"])
            expected[one]["tags"].append(f"t{step}")
        elif action not in ("undo", "delete", "tag"):
            words = {"statement": expected[other]["body"]} if action == "corrects" else {}
            if settled := attempt("POST", "/settle", memory_id=one, other_id=other, verdict=action, **words):
                standing = list(dict.fromkeys([*standing, settled.json()["settlement_id"]]))
    for memory_id in deleted:
        plain.call("POST", "/dashboard/trash", data=plain.form("/dashboard/trash") | {"id": memory_id, "action": ""})
    for settlement_id in chance.sample(standing, len(standing)):
        undo(plain, settlement_id)
    assert {memory_id: state_of(plain, memory_id) for memory_id in ids} == expected

"""What the gaps and the review list, and for how long."""

import re

from teamrecall.memory.caller import anonymous


def test_two_products_are_two_gaps_and_a_hit_already_shown_is_none(team):
    team.add_samples()
    for product in ("Memcached", "Elasticsearch"):
        assert not team.ids(f"How large is our {product} cluster?", project="nowhere")
    saved = team.save("The canary release waits twenty minutes.")
    assert saved["id"] not in team.ids("How long does the canary release wait?", shown=[saved["id"]])
    assert [len(gap.queries) for gap in team.services.gaps.listed(anonymous())] == [1, 1]


def test_a_dispute_outlasts_an_unrelated_append_and_ends_when_both_are_right(team):
    older = team.save("The payment API is retried at most 3 times.", owner="sato", project="shop")["id"]
    team.wait(days=1)
    newer = team.save("The payment API is retried at most 5 times.", owner="kato", project="shop")["id"]
    team.save("The dashboard for it is in Grafana.", append_to=newer, owner="kato")
    assert "In disagreement" in team.get("/dashboard/review")
    assert "may change this" in team.recall("How often is the payment API retried?")["text"]
    team.post("/settle", memory_id=newer, other_id=older, verdict="both_hold")
    assert "In disagreement" not in team.get("/dashboard/review")
    assert not re.search("may change|Disagrees", team.recall("How often is the payment API retried?")["text"])


def test_a_merge_keeps_titles_authors_and_order_and_starts_no_expiry(plain):
    first = plain.save("Backups run nightly.", title="Backup hours", summary="When they run.", owner="sato")["id"]
    plain.wait(days=2)
    fields = {"title": "Backup bucket", "owner": "kato", "expires": "2026-12-01", "mode": "create"}
    kept = plain.save("Backups go to the archive bucket.", **fields)
    plain.post("/settle", memory_id=kept["id"], other_id=first, verdict="repeats")
    text = plain.text_of(kept)
    assert all(part in text for part in ("Backup hours", "Backup bucket", "When they run.", "sato", "kato"))
    assert text.rindex("run nightly") < text.rindex("archive bucket")
    assert plain.get(f"/memories/{kept['id']}")["expires"] is None


def test_a_second_wanted_hit_counts_as_well(plain):
    wanted = [plain.save(f"Deploys need {what}.", mode="create")["id"] for what in ("a ticket", "two approvals")]
    key = plain.form("/dashboard/new")["form_key"]
    for memory_id in wanted:
        plain.call(
            "POST", "/dashboard/questions", data={"form_key": key, "q": "What do deploys need?", "id": memory_id}
        )
    assert plain.get("/stats")["own_questions"] == {"value": 1, "count": 2, "of": 2}

"""What the server makes of a proposal, on both stores."""

import re

import pytest

from teamrecall.memory.caller import OPERATOR

pytestmark = pytest.mark.files_only

BODY = "Install packages with pnpm, because npm breaks the workspace links."
SATO = {"caller": "sato"}


def propose(team, body, conversation="one", said_by="agent", quote="these are sample words"):
    memories = [{"body": body, "quote": f"{quote} in {conversation}", "said_by": said_by}]
    return team.post("/drafts", project="shop", conversation=conversation, memories=memories, **SATO)["items"][0]


def drafts(team):
    return team.get("/drafts", **SATO)["items"]


def rules(team):
    return [hit["id"] for hit in team.post("/moments", moment="start", near={"project": "shop"}, **SATO)["hits"]]


def test_what_is_known_waiting_or_discarded_is_dropped(team):
    team.save("Deploys go out on Tuesdays, after the smoke tests pass.", project="shop", owner="kato")
    assert propose(team, "After the smoke tests pass, deploys go out on Tuesdays.")["outcome"] == "known"
    draft = propose(team, BODY)
    assert (draft["outcome"], propose(team, BODY)["outcome"]) == ("draft", "known")
    team.call("DELETE", f"/drafts/{draft['id']}", params=SATO)
    assert (
        propose(team, "Because npm breaks the workspace links, use pnpm to install.", "two")["outcome"] == "discarded"
    )
    assert propose(team, "Never install packages with pnpm, as it breaks workspace links.", "two")["outcome"] == "draft"


def test_a_change_is_proposed_as_a_correction(plain):
    old = plain.save("The gateway timeout is 30 seconds. It is set in Terraform.", project="shop", owner="kato")["id"]
    new = propose(plain, "The gateway timeout is 45 seconds.")["id"]
    assert drafts(plain)[0]["changes"]["statement"] == "The gateway timeout is 30 seconds."
    assert "45 seconds" not in plain.recall("gateway timeout")["text"]
    assert plain.post(f"/drafts/{new}/share", **SATO)["corrected"] == old
    assert f"corrected by {new}" in plain.recall("gateway timeout Terraform")["text"]


@pytest.mark.parametrize("is_shared_first", [False, True])
def test_what_a_person_says_in_two_conversations_is_proposed_as_a_rule(plain, is_shared_first):
    first = propose(plain, BODY, "one", "person")["id"]
    if is_shared_first:
        plain.post(f"/drafts/{first}/share", **SATO)
    again = [
        propose(plain, BODY, *each)["outcome"] for each in [("one", "person"), ("two", "agent"), ("two", "person")]
    ]
    [draft] = drafts(plain)
    assert (again, draft["is_rule"], rules(plain)) == (["known", "known", "rule"], True, [])
    plain.post(f"/drafts/{draft['id']}/share", **SATO)
    assert rules(plain) == plain.ids("pnpm") == [draft["id"]]
    assert propose(plain, BODY, "three", "person")["outcome"] == "known"


def test_a_draft_expires_into_the_trash(plain):
    propose(plain, BODY)
    plain.wait(days=15)
    assert (plain.ids("pnpm", **SATO), drafts(plain)) == ([], [])
    assert len(list(plain.services.writer.trash.entries())) == 1


@pytest.mark.parametrize("is_discarded", [False, True])
def test_a_draft_that_is_restored_after_its_time_waits_anew(plain, is_discarded):
    draft_id = propose(plain, BODY)["id"]
    if is_discarded:
        plain.call("DELETE", f"/drafts/{draft_id}", params=SATO)
    plain.wait(days=15)
    assert drafts(plain) == []
    plain.services.restorer.undelete(draft_id, OPERATOR)
    assert [each["id"] for each in drafts(plain)] == [draft_id]
    plain.wait(days=15)
    assert drafts(plain) == []


def test_nobody_else_sees_a_draft_and_no_door_shares_its_evidence(plain):
    draft_id = propose(plain, BODY, quote="my own zebra words")["id"]
    sato, admin = plain.token("sato"), plain.token("ito", "admin")
    assert plain.get("/drafts", admin, caller="sato")["items"] == []
    plain.post(f"/drafts/{draft_id}/share", admin, status=404, **SATO)
    plain.patch(draft_id, sato, visibility="team")
    pages = [f"/memories/{draft_id}", f"/memories/{draft_id}/history", f"/dashboard/history/{draft_id}", "/export"]
    assert not any(re.search(r"zebra|\[Draft", str(plain.get(page, admin))) for page in pages)


def test_the_overview_shows_what_is_shared_and_reused(plain):
    assert plain.get("/stats")["learning"] is None
    plain.save("Deploys go out on Tuesdays.", project="shop")
    shared, discarded = (propose(plain, body)["id"] for body in (BODY, "Herons stand in the pond."))
    plain.post(f"/drafts/{shared}/share", **SATO)
    plain.call("DELETE", f"/drafts/{discarded}", params=SATO)
    plain.post("/feedback", memory_id=shared, verdict="used", caller="kato")
    learning = plain.get("/stats")["learning"]
    rates = [learning["shared"], *learning["reused"].values()]
    assert [(rate["count"], rate["of"]) for rate in rates] == [(1, 2), (1, 1), (0, 1), (0, 0)]
    assert "Drafts from conversations" in plain.get("/dashboard")


def test_the_page_shares_an_edited_draft_and_keeps_typed_text_on_an_error(plain):
    propose(plain, BODY, quote="<b>my words</b>")
    token = plain.token("sato")
    assert "&lt;b&gt;my words" in plain.get("/dashboard/drafts", token)
    form = plain.form("/dashboard/drafts", token) | {"body": "Install with pnpm 9.", "do": "share"}
    assert "pnpm 9" in plain.call("POST", "/dashboard/drafts", token, 403, data=form | {"form_key": "stale"})
    assert "Shared with the team" in plain.call("POST", "/dashboard/drafts", token, data=form)
    assert "pnpm 9" in plain.recall("pnpm", token=plain.token("kato"))["text"]


@pytest.mark.files_only
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Always format code with black instead of ruff.", "Always format code with ruff instead of black."),
        ("Run the migrations before the deploy.", "Run the migrations after the deploy."),
        ("The staging database is hosted in Osaka.", "The staging database is hosted in Tokyo."),
        ("Use Poetry for the backend services here.", "Use Yarn for the frontend services here."),
        ("テストのフレームワークにはJestを使う。", "テストのフレームワークにはVitestを使う。"),
    ],
)
def test_another_word_in_the_same_sentence_is_neither_known_nor_repeated(team, first, second):
    team.post(f"/drafts/{propose(team, first, 'one', 'person')['id']}/share", **SATO)
    assert propose(team, second, "two", "person")["outcome"] == "draft"


@pytest.mark.files_only
def test_what_is_edited_out_of_a_draft_is_not_shared_in_its_title(plain):
    draft_id = propose(plain, "Password resets are approved by the zebra, which is slow.")["id"]
    plain.patch(draft_id, body="Password resets are approved by the help desk.", **SATO)
    plain.post(f"/drafts/{draft_id}/share", **SATO)
    assert "zebra" not in str(plain.get(f"/memories/{draft_id}"))

"""Drafts at the command line, from their owner's side and from a colleague's."""

import os
import pty
import subprocess

RULE = "Always refund through the ledger, never through the gateway."
BODY = "Refunds go through the ledger, because the gateway keeps no audit trail."


def test_a_draft_serves_its_owner_alone_until_it_is_shared_without_its_evidence(sato):
    [draft] = sato.learns(RULE, BODY)
    assert "private draft" in sato.person.run("recall", "refunds ledger")
    assert sato.team_finds("refunds ledger")["hits"] == []
    assert RULE in sato.person.run("drafts")
    sato.person.run("drafts", "edit", draft["id"], feed=f"{BODY} Ask finance first.")
    sato.person.run("drafts", "share", draft["id"])
    reply = sato.team_finds("refunds ledger")
    assert "Ask finance" in reply["text"] and "draft" not in reply["text"].lower()
    stored = sato.server.text_of(sato.server.get(f"/memories/{draft['id']}"))
    assert ("Always refund" in stored, "expires" in stored, sato.drafts()) == (False, False, [])


def test_in_a_terminal_each_takes_one_key(sato):
    for number, words in enumerate([RULE, "Herons stand in the pond at dawn.", "Badgers dig under the north fence."]):
        sato.learns(words, session=str(number))
    first, _, last = (each["id"] for each in sato.drafts())
    ours, theirs = pty.openpty()
    os.write(ours, b"s\nd\n\n")
    command = [*sato.person.command, "drafts"]
    subprocess.run(command, stdin=theirs, stdout=theirs, cwd=sato.person.cwd, env=sato.person.env, check=True)
    os.close(ours)
    os.close(theirs)
    assert [each["id"] for each in sato.drafts()] == [last]
    assert [each["id"] for each in sato.server.get("/memories", project=sato.project)["items"]] == [first]


def test_what_is_shared_automatically_says_so_and_can_be_taken_back(sato):
    sato.server.save("The gateway timeout is 30 seconds.", project=sato.project, owner="kato")
    sato.person.run("learn", "enable", "--share")
    outcomes = [sato.learns(words)[0]["outcome"] for words in (RULE, "The gateway timeout is 45 seconds.")]
    assert outcomes == ["automatic", "draft"]
    assert "Shared automatically" in sato.team_finds("refund ledger")["text"]
    sato.person.run("drafts", "take-back")
    assert sato.team_finds("refund ledger")["hits"] == []
    assert [RULE] in [each["evidence"] for each in sato.drafts()]


def test_an_edit_that_is_refused_is_given_back(sato):
    [draft] = sato.learns(RULE, BODY)
    refused = sato.person.run("drafts", "edit", draft["id"], feed="Ask finance first. " * 60_000, status=1)
    assert "The draft is unchanged" in refused and refused.count("Ask finance first.") == 60_000

"""What a repository's commits add: where a note applies, and lessons."""

import pytest

from teamrecall_client.repository.citations import Citations
from teamrecall_client.repository.commits import Commit, fit_to_send
from teamrecall_client.repository.lessons import lesson_in
from tests.support import told

ADR = "docs/adr/0007-minor-units.md"
DECISION = "# Keep amounts in minor units\n\n## Status\n\nAccepted\n\n## Decision\n\nAmounts are integers of cents.\n"
CODE = "with pool.connection() as connection:\n    settle_orders(connection)\n"
ERROR = "PoolTimeout: no free connection in the ledger pool"
FIX = f"Fix the nightly hang\n\nIt died of `{ERROR}` because errors skipped close()."


@pytest.mark.parametrize(
    ("message", "cited"),
    [
        ("Round totals (ADR-7)", [ADR]),
        ("ADR 0007 に従う", [ADR]),
        ("Follow ADR-007/012", [ADR, "docs/adr/0012-queues.md"]),
        ("See https://git.example/shop/blob/main/docs/deploy.md#steps.", ["docs/deploy.md"]),
        ("docs/deploy.mdに従って実装", ["docs/deploy.md"]),
        ("As https://git.example/docs/Retry%20policy.md says", ["docs/Retry policy.md"]),
        ("Add redeploy.md", []),
        ("Fix bug 7 and bump to v12", []),
        ("ADR-70", []),
    ],
)
def test_a_message_cites_by_number_or_by_path(message, cited):
    documents = [ADR, "docs/adr/0012-queues.md", "docs/deploy.md", "docs/Retry policy.md"]
    assert Citations(documents).cited_in(message) == cited


@pytest.mark.parametrize(
    ("message", "teaches"),
    [
        (FIX, True),
        ('Revert "Cache prices"\n\nThis reverts commit 0123abcd.\n\nCustomers saw the prices of other shops.', True),
        ("集計の不具合を修正\n\n原因: 日付をUTCで切っていた。", True),
        ('Revert "Cache prices"\n\nThis reverts commit 0123abcd.', False),
        ("Fix the nightly hang\n\nCloses #12\n\nSigned-off-by: Sample <sample@example.com>", False),
        ("Fix typos\n\nBecause the docs had many of them.", False),
        ("Add exports\n\nBecause customers asked for them.", False),
    ],
)
def test_only_a_reason_or_a_cause_makes_a_lesson(message, teaches):
    commit = Commit("0" * 40, False, "sample", 0, 0, message, {"a.py": "a.py"}, 1, {})
    assert (lesson_in(commit) is not None) == teaches


def test_a_cited_decision_comes_with_its_files_also_after_both_are_renamed(sato):
    sato.commit("Begin", {"docs/deploy.md": "Deploys go out on Tuesdays.", "web/page.js": "page()"})
    sato.commit("Decide", {ADR: DECISION})
    sato.commit("Round invoice totals, as ADR-7 says", {"billing/totals.py": CODE})
    moved = {"billing/totals.py": None, "money/sums.py": CODE, ADR: None, "decisions/0007-units.md": DECISION}
    sato.commit("Tidy", moved)
    sato.sync()
    decision = sato.memories()["decisions/0007-units.md"]

    def reads(path):
        return told(sato.person.hook("PreToolUse", tool_name="Read", tool_input={"file_path": path}))

    assert reads("web/page.js") is None
    assert decision in reads("money/sums.py")
    assert sato.server.ids("why is this file like this?", project=sato.project, paths=["money/sums.py"]) == [decision]


def test_a_lesson_speaks_at_its_file_and_its_error_until_its_code_is_gone(sato):
    sato.commit("Add the job", {"jobs/nightly.py": "settle_orders(pool.take())\n"})
    fix = sato.commit(FIX, {"jobs/nightly.py": CODE})
    sato.commit("Move it", {"jobs/nightly.py": None, "jobs/settle.py": CODE})
    assert sato.sync()["sources"][0]["lessons"] == [fix]
    asked = {"moment": "failure", "error": ERROR}

    def replies():
        return [
            sato.at_file("jobs/settle.py")["text"],
            sato.server.post("/moments", near={"project": sato.project}, **asked)["text"],
            sato.server.recall("なぜ jobs/settle.py はこうなっている？", project=sato.project)["text"],
        ]

    assert all("skipped close()" in text and f"{fix[:8]} by sample" in text for text in replies())
    assert sato.server.get("/changes", project=sato.project)["items"] == []
    sato.commit("Rewrite the job", {"jobs/settle.py": "queue.send_all(unsettled())\n"})
    sato.sync()
    assert not any(fix[:8] in text for text in replies())


def test_a_lesson_ranks_behind_what_somebody_wrote_down(sato):
    sato.commit(FIX, {"jobs/nightly.py": CODE})
    saved = sato.server.save("The nightly hang: errors skipped close(), so use `with`.", project=sato.project)["id"]
    sato.sync()
    assert sato.server.ids("nightly hang, skipped close", project=sato.project)[0] == saved


def test_neither_secrets_nor_addresses_nor_excluded_work_leave_the_machine(sato):
    sato.settings(exclude=["payroll/"])
    sato.commit("Decide", {ADR: DECISION})
    secret = "postgres://app:s3cr3tPassw0rd@db/x"
    sato.commit(f"Fix ADR-7 for ito@corp.example\n\nIt failed because {secret} was down.", {"a.py": CODE})
    sato.commit("Fix the bonus of ADR-7\n\nIt was halved because of a typo.", {"payroll/pay.py": CODE, "b.py": CODE})
    sato.commit("Remove it", {"payroll/pay.py": None})
    assert len(sato.sync()["sources"][0]["lessons"]) == 1
    files = (file for folder in ("", "_sources") for file in (sato.server.store / folder / sato.project).rglob("*.*"))
    stored = "".join(file.read_text() for file in files)
    assert [word for word in ("s3cr3t", "corp.example", "example.com", "payroll", "bonus") if word in stored] == []


def test_the_history_tells_nothing_of_a_private_note(sato):
    sato.commit("Decide", {ADR: DECISION})
    sato.commit("Plan the merger, as in ADR-7", {"layoffs.md": "---\nprivate: true\n---\nIn May.", "a.py": CODE})
    sato.sync()
    stored = "".join(file.read_text() for file in (sato.server.store / "_sources" / sato.project).rglob("*.*"))
    assert [word for word in ("a.py", "layoffs", "merger") if word in stored] == ["a.py"]


def test_history_can_be_switched_off_afterwards(sato):
    sato.commit("Decide", {ADR: DECISION})
    sato.commit(f"{FIX} See ADR-7.", {"a.py": CODE})
    sato.sync()
    sato.settings(history=False)
    sato.sync()
    assert (list(sato.memories()), sato.source()["linked_commits"]) == ([ADR], 0)


def test_an_address_is_replaced_within_japanese_too():
    assert fit_to_send("超えるとops@example.comに通知する") == "超えると[address]に通知する"


def test_a_partial_clone_brings_no_expired_lesson_back(sato, clone):
    sato.commit(FIX, {"a.py": CODE})
    sato.sync()
    sato.commit("Rewrite the job", {"a.py": "queue.send_all(unsettled())\n"})
    sato.sync()
    new = sato.commit(FIX.replace("nightly", "weekly"), {"b.py": CODE})
    sato.git("config", "uploadpack.allowFilter", "true")
    clone("ci", "--filter=blob:none").sync()
    assert list(sato.memories()) == [f".git/commit/{new}"]

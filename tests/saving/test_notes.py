import pytest

from teamrecall.clock import Clock
from teamrecall.importing.notes import read_note
from tests.support import NOW


@pytest.mark.parametrize(
    ("text", "superseded_by", "supersedes"),
    [
        ("---\nsupersedes: [0001-old.md, ADR-0002]\n---\nx", [], ["0001-old", "0002"]),
        ("* Status: superseded by [ADR-5](../adr/0005-new%20way.md)", ["0005-new way"], []),
        ("Superseded by [[0007-x|seven]] on 2023-01-01", ["0007-x"], []),
        ("- Superseded by:\n- Related: [x](0005-y.md)", [], []),
        ("Supersedes the old way of running 2 workers.", [], []),
        ("Supersedes: none (see ADR-0002)", [], []),
        ("## ステータス\n\n[0010](0010-sqs.md) に置き換えられた", ["0010-sqs"], []),
        ("廃止（[ADR-0004](0004-sqs.md) により置き換え）", ["0004-sqs"], []),
        ("承認。ADR-0002 を置き換える。", [], ["0002"]),
        ("将来は ADR-0009 で置き換えるかもしれない。", [], []),
    ],
)
def test_only_a_reference_supersedes(text, superseded_by, supersedes):
    note = read_note(text, "0003-a.md", NOW, Clock())
    assert (note.superseded_by, note.supersedes) == (superseded_by, supersedes)


@pytest.mark.parametrize(
    "head", ["metadata:\n  note: a: b\n  type: user\n---", "metadata:\n\ttype: user\n---", "type: user\n\nunclosed"]
)
def test_a_user_memory_stays_personal_however_broken_its_frontmatter(head):
    note = read_note(f"---\n{head}\nI like tabs.", "me.md", NOW, Clock())
    assert note.changes["type"] == "user"
    assert "metadata" not in note.changes


@pytest.mark.parametrize(
    ("head", "status", "title"),
    [
        ("", "## Status\n\nRejected", "Use MongoDB (rejected)"),
        ("---\nstatus: deprecated\n---\n", "", "Use MongoDB (deprecated)"),
        ("", "## ステータス\n\n却下", "Use MongoDB (却下)"),
        ("", "## Status\n\nAccepted\n\nRejected alternatives follow.", "Use MongoDB"),
    ],
)
def test_a_decision_says_what_was_decided_and_whether_it_holds(head, status, title):
    text = f"{head}# Use MongoDB\n\nDate: 2024-07-01\n\n{status}\n\n## Decision\n\nSessions are kept in MongoDB."
    changes = read_note(text, "0007-mongo.md", NOW, Clock()).changes
    assert (changes["title"], changes["summary"]) == (title, "Sessions are kept in MongoDB.")

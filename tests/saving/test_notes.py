import pytest

from teamrecall.clock import Clock
from teamrecall.saving.notes import read_note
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

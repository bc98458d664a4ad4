"""What a later run must pick up. Each comes back in every brief until it is closed."""

from __future__ import annotations

from teamrecall_notebook import checklist
from teamrecall_notebook.checklist import Item
from teamrecall_notebook.notebook import Missing, Notebook, NotebookError, moment_of, short_id

_HEAD = ["# Follow-ups", "Each line: id | due | text. Tick one to close it."]
_CLOSED_KEPT = 50


def _read(notebook: Notebook) -> tuple[list[str], dict[str, Item]]:
    others, items = checklist.read(notebook.read("work/followups.md"))
    # A line that a person typed has only its text.
    whole = [
        item
        if len(item.fields) == 3
        else item._replace(fields=[short_id(" ".join(item.fields)), "", " | ".join(item.fields)])
        for item in items
    ]
    return others or _HEAD, {item.field(0): item for item in whole}


def _write(notebook: Notebook, others: list[str], items: dict[str, Item]) -> None:
    closed = [item for item in items.values() if item.ticked][-_CLOSED_KEPT:]
    notebook.write_work(
        "followups.md", checklist.write(others, closed + [item for item in items.values() if not item.ticked])
    )


def open_followups(notebook: Notebook) -> list[dict[str, str | None]]:
    """The soonest due first."""
    items = sorted(
        (item for item in _read(notebook)[1].values() if not item.ticked), key=lambda item: item.field(1) or "~"
    )
    return [{"id": item.field(0), "due": item.field(1) or None, "text": item.field(2)} for item in items]


def add_followup(notebook: Notebook, text: str, due: str | None = None) -> dict[str, object]:
    """The same one again, as from a repeated run, stays one."""
    text, due = " ".join(notebook.clean(text).split()), (due or "").strip().replace("/", "-")
    if not text:
        raise NotebookError("text: is empty; say what a later run should do")
    if due:
        moment_of(due, "due")
    others, items = _read(notebook)
    followup_id = short_id(f"{due} {text}")
    _write(notebook, others, {**items, followup_id: Item(False, [followup_id, due, text])})
    return {"id": followup_id}


def close_followup(notebook: Notebook, id: str) -> None:
    others, items = _read(notebook)
    if id not in items:
        raise Missing(f"there is no follow-up {id[:60]!r}; the brief lists their ids")
    _write(notebook, others, {**items, id: items[id]._replace(ticked=True)})

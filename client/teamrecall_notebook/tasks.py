"""Hands out tasks in order, and records in work/state.md what is done."""

from __future__ import annotations

from datetime import timedelta

from teamrecall_notebook import checklist
from teamrecall_notebook.checklist import Item
from teamrecall_notebook.notebook import Held, Missing, Notebook, NotebookError, moment_of
from teamrecall_notebook.task_list import Task, id_key, read_tasks
from teamrecall_shared.text import iso

_HEAD = ["# Progress", "Each line: id | when | worker | title. Ticked is done; unticked is claimed."]


class Progress:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self.tasks = read_tasks(notebook.read("tasks.csv"))
        self._others, items = checklist.read(notebook.read("work/state.md"))
        self._items = {id_key(item.field(0)): item for item in items + [item for item in items if item.ticked]}
        self.done = [item for item in self._items.values() if item.ticked]
        self.open = [task for task in self.tasks if not self.is_done(task)]

    def is_done(self, task: Task) -> bool:
        item = self._items.get(id_key(task.id))
        return bool(item and item.ticked)

    def holder(self, task: Task) -> str | None:
        item = self._items.get(id_key(task.id))
        if not item or item.ticked or not item.field(1):
            return None
        held_for = self._notebook.now() - moment_of(item.field(1), "work/state.md")
        return item.field(2) if held_for < timedelta(minutes=self._notebook.settings.claim_minutes) else None

    def record(self, task: Task, worker: str, done: bool, result: str = "") -> None:
        self._items[id_key(task.id)] = Item(done, [task.id, iso(self._notebook.now()), worker, task.title], result)
        self._notebook.write_work("state.md", checklist.write(self._others or _HEAD, list(self._items.values())))


def _worker(notebook: Notebook, name: str) -> str:
    if not name.strip():
        raise NotebookError("worker: is empty; give the job a name that stays the same between runs")
    return " ".join(notebook.clean(name).split())


def claim(notebook: Notebook, worker: str) -> dict[str, object]:
    """The first unfinished task, and nothing past it while another worker holds it. Claiming again renews."""
    progress, worker = Progress(notebook), _worker(notebook, worker)
    if not progress.open:
        return {"task": None, "held_by": None}
    task = progress.open[0]
    if (holder := progress.holder(task)) not in (None, worker):
        return {"task": None, "held_by": holder}
    progress.record(task, worker, done=False)
    return {"task": task._asdict(), "held_by": worker}


def done(notebook: Notebook, id: str, worker: str, result: str = "") -> None:
    """Finishing twice keeps the first result."""
    progress, worker = Progress(notebook), _worker(notebook, worker)
    task = next((task for task in progress.tasks if id_key(task.id) == id_key(id)), None)
    if not task:
        raise Missing(f"tasks.csv has no task {id[:60]!r}; use the id that the claim gave")
    if (holder := progress.holder(task)) not in (None, worker):
        raise Held(f"{holder} holds the task {task.id} now; leave it to them")
    if not progress.is_done(task):
        progress.record(task, worker, done=True, result=notebook.clean(result))

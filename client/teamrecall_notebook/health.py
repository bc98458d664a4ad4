"""Whether a job really ran, which its green exit status does not say."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import Any

from teamrecall_notebook.notebook import Notebook, NotebookError, moment_of
from teamrecall_notebook.outbox import STAMP, messages
from teamrecall_notebook.tasks import Progress
from teamrecall_shared.messages import Message, message_of
from teamrecall_shared.text import iso

_SLACK = 1.1  # schedulers start late


def last_run(notebook: Notebook) -> tuple[datetime, str] | None:
    for name in reversed(notebook.work_files("runs/*.md")):
        try:
            when = datetime.strptime(name[len("runs/") :].partition("-")[0], STAMP).replace(tzinfo=timezone.utc)
        except ValueError:
            continue
        return when, notebook.read(f"work/{name}")
    return None


def check(notebook: Notebook) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": notebook.name, "last_run": None, "done": 0, "tasks": 0, "queued": 0, "sent": 0}
    problems: list[str] = []
    try:
        settings, now, run, progress = notebook.settings, notebook.now(), last_run(notebook), Progress(notebook)
        outbox = messages(notebook)
        queued = {message_id: message for message_id, message in outbox.items() if not message.get("sent")}
        facts.update(done=len(progress.tasks) - len(progress.open), tasks=len(progress.tasks))
        facts.update(last_run=iso(run[0]) if run else None, queued=len(queued), sent=len(outbox) - len(queued))
        if not run or now - run[0] > timedelta(hours=settings.run_every_hours * _SLACK):
            problems.append(
                Message(
                    "no_run_left_log",
                    "no run has left a log in the last {run_every_hours:g} hours",
                    run_every_hours=settings.run_every_hours,
                )
            )
        elif not run[1].strip():
            problems.append(Message("last_run_left_empty", "the last run left an empty log"))
        for message_id, message in queued.items():
            name = f"“{str(message['subject'])[:80]}”" if message.get("subject") else message_id
            if message.get("error"):
                problems.append(
                    Message(
                        "message_stuck", "the message {name} is stuck: {message}", name=name, message=message["error"]
                    )
                )
            elif now - moment_of(message.get("created"), message_id) > timedelta(hours=settings.mail_stuck_hours):
                problems.append(
                    Message(
                        "message_undelivered",
                        "the message {name} is stuck: nothing has run `teamrecall notebook deliver`",
                        name=name,
                    )
                )
    except NotebookError as error:
        problems.append(message_of(error))
    return {**facts, "problems": problems, "ok": not problems}

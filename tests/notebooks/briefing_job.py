"""One run of a sample briefing job, on a given day: `briefing_job.py DAY [die]`. It follows the starter's rules."""

import os
import signal
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from teamrecall_notebook.branch import transact
from teamrecall_notebook.notebook import Notebook
from teamrecall_notebook.operations import OPERATIONS

day = int(sys.argv[1])
notebook = Notebook.open(Path.cwd(), "news")
notebook.now = lambda: datetime(2026, 1, 1, 6, tzinfo=UTC) + timedelta(day)


def do(action, **fields):
    operation = OPERATIONS[action]
    return transact(notebook, lambda: operation.run(notebook, **fields), action * operation.writes)


task = do("claim", worker="job")["task"]
feed = [{"key": f"https://news.example/{n}?utm_campaign={day}"} for n in [0, *range(day + 1, day + 6)]]
keys = [item["key"] for item in do("sift", items=feed)["items"][:2]]
do("outbox", subject=f"Day {day}: {task['title']}", body="\n".join(keys), key=str(day))
if sys.argv[2:]:
    os.kill(os.getpid(), signal.SIGKILL)
do("seen", keys=keys)
do("done", id=task["id"], worker="job", result=f"On day {day}.")
do("log", log=f"Sent {len(keys)} items.")

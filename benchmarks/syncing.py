"""`teamrecall sync` on a generated repository."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.repositories import Commit, make_repository
from benchmarks.running import Server, report, time_and_memory

_DOCUMENTS, _CODE_FILES, _COMMITS = 200, 1500, 5000
_CITING, _TEACHING = 0.1, 0.03  # shares of the commits


def _commits(count: int) -> Iterator[Commit]:
    """Each adds a line to up to eight files. Some cite a decision, and some name a cause."""
    chance, code = random.Random(0), dict[str, list[str]]()
    notes: dict[str, str | None] = {
        f"docs/adr/{number:04}-sample.md": "\n\n".join(corpus.filler(4 * number + part)["body"] for part in range(4))
        for number in range(_DOCUMENTS)
    }
    yield Commit("sample", 1_600_000_000, "Add the documents", notes | {".teamrecall.json": "{}"})
    for number in range(1, count):
        touched = [f"src/part{each % 40}/file{each}.py" for each in chance.sample(range(_CODE_FILES), 1 + number % 8)]
        for path in touched:
            code.setdefault(path, []).append(f"value_{number} = compute_{number}(records, limit={number})\n")
        message = f"Change part {number}"
        if (luck := chance.random()) < _CITING:
            message += f" (ADR-{chance.randrange(_DOCUMENTS)})"
        elif luck < _CITING + _TEACHING:
            message = f"Fix part {number}\n\nIt failed because record {number} had no limit."
        yield Commit("sample", 1_600_000_000 + 600 * number, message, {path: "".join(code[path]) for path in touched})


def sync(folder: Path) -> None:
    """Until everything is sent."""
    for count in (_COMMITS, 10 * _COMMITS):
        make_repository(repository := folder / f"shop{count}", _commits(count))
        (own := folder / str(count)).mkdir()
        server = Server(own)
        with server.running():
            for name in ("a first sync", "a sync with nothing new"):
                cost = time_and_memory(["sync", "--yes", "--no-wait"], server.env, repository)
                report(f"{name}, {count:,} commits", cost)
            [source] = json.loads(server.call("GET", "/sources"))["items"]
            report("documents / lessons / links", "{documents} / {lessons} / {linked_commits}".format(**source))

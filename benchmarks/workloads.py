"""Requests that several benchmarks send."""

import itertools
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.running import Server, timed

CLIENTS = 32
_REQUESTS = 800
_QUERY_LENGTH = 100  # characters
_WRITTEN_TO = "benchmark-saves"
_numbers = itertools.count(1)


def forget_saves(server: Server) -> None:
    """Makes a kept store what it was when it was built."""
    shutil.rmtree(server.folder / "memories" / _WRITTEN_TO, ignore_errors=True)
    for file in Path(server.folder, "data").glob("state.db*"):
        file.unlink()
    server.command("teamrecall-server", "reindex")


def new_text() -> str:
    return str(corpus.filler(-next(_numbers))["body"])


def save(server: Server, body: str = "", **fields: str) -> float:
    body, work_unit = body or new_text().split("\n\n")[1], f"TASK-{next(_numbers) % 20}"
    return timed(server.post, "/save", body=body, project=_WRITTEN_TO, work_unit=work_unit, **fields)[1]


def recall(server: Server, query: corpus.Row, depth: str = "fast") -> float:
    return timed(server.post, "/recall", query=query["query"], depth=depth)[1]


def appends(server: Server, size: int) -> list[float]:
    """To a memory of about so many bytes."""
    body = ""
    while len(body.encode()) < size:
        body += new_text() + "\n\n"
    memory_id = server.post("/save", body=body, project=_WRITTEN_TO, mode="create")["id"]
    server.wait_until("ready")
    return [save(server, append_to=memory_id) for _ in range(15)]


def recalls_into_chain(server: Server, length: int) -> list[float]:
    """Each note supersedes the one before, and the query is in the words of the first."""
    ids: list[str] = []
    bodies = [new_text().split("\n\n")[1] for _ in range(length)]
    for body in bodies:
        ids.append(server.post("/save", body=body, project=_WRITTEN_TO, supersedes=ids[-1:], mode="create")["id"])
    server.wait_until("ready")
    ask = partial(server.post, "/recall", query=bodies[0][:_QUERY_LENGTH], project=_WRITTEN_TO, depth="fast")
    if ids[-1] not in [hit["id"] for hit in ask()["hits"]]:
        raise SystemExit("the recall did not reach the end of the chain")
    return [timed(ask)[1] for _ in range(30)]


def load(servers: Sequence[Server], depth: str = "fast") -> tuple[float, list[float]]:
    """Many clients, with one save in ten. Returns the requests a second, and each one's time. Any error ends it."""
    queries = corpus.planted()[1]
    bodies = [new_text().split("\n\n")[1] for _ in range(_REQUESTS // 10)]

    def request(number: int) -> float:
        server = servers[number // 10 % len(servers)]
        return (
            recall(server, queries[number % len(queries)], depth) if number % 10 else save(server, bodies[number // 10])
        )

    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        milliseconds = list(clients.map(request, range(_REQUESTS)))
    return _REQUESTS / (time.perf_counter() - began), milliseconds

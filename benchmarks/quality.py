"""Scores recall, silence and the append rule on a folder of corpus.jsonl and queries.jsonl."""

import random
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.corpus import Row, rows, write_memory
from benchmarks.running import Server, report, spread, timed


@contextmanager
def _serving(memories: list[Row]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        for row in memories:
            write_memory(Path(scratch, "memories"), row)
        server = Server(Path(scratch))
        with server.running():
            yield server


def _read(folder: Path) -> tuple[list[Row], list[Row]]:
    found = []
    for name, needed in (("corpus.jsonl", {"id", "body"}), ("queries.jsonl", {"query", "wanted"})):
        try:
            found.append(rows(folder / name))
        except (OSError, ValueError) as error:
            raise SystemExit(f"cannot read {folder / name}: {error}") from None
        if not found[-1] or any(not needed <= set(row) for row in found[-1]):
            raise SystemExit(f"every line of {name} needs {' and '.join(sorted(needed))}")
    for query in found[1]:
        query["wanted"] = [
            str(each)
            for each in (query["wanted"] if isinstance(query["wanted"], list) else filter(None, [query["wanted"]]))
        ]
    return found[0], found[1]


def score(folder: Path, without_answers: bool) -> None:
    """`without_answers` takes the answers to every second English question out, and asks only those."""
    memories, queries = _read(folder)
    if without_answers:
        queries = [query for query in queries if query["wanted"] and query["query"].isascii()][::2]
        gone = {memory_id for query in queries for memory_id in query["wanted"]}
        memories = [row for row in memories if str(row["id"]) not in gone]
        queries = [query | {"wanted": []} for query in queries]
    outcomes: dict[str, list[float]] = defaultdict(list)
    milliseconds = []
    with _serving(memories) as server:
        for query in queries:
            reply, took = timed(server.post, "/recall", query=query["query"], project=query.get("project"))
            milliseconds.append(took)
            found = [hit["id"] in query["wanted"] for hit in reply["hits"]]
            if query["wanted"]:
                results = {
                    "top1": any(found[:1]),
                    "top3": any(found),
                    "wrongly_silent": not found,
                    "chars": len(reply["text"]),
                }
                if "answers" in query:
                    results["answer_in_text"] = any(answer in reply["text"] for answer in query["answers"])
            else:
                results = {"rightly_silent": not found, "silent_or_weak": not found or reply["hits"][0]["weak"]}
            for name, result in results.items():
                outcomes[name].append(result)
    for name, values in outcomes.items():
        report(name, f"{statistics.fmean(values):.3f} (n={len(values)})")
    report("recall p50 / p95", spread(milliseconds))


def appends(folder: Path, neighbours: int) -> None:
    """Saves, as a dry run, each query that has a `body`: once where its original is, and once where it is not.

    Each place also holds so many other memories of the same project, picked at random.
    """
    memories, queries = _read(folder)
    by_id, chance = {str(row["id"]): row for row in memories}, random.Random(0)
    queries = [query for query in queries if query.get("body", "").strip() and query["wanted"]]
    pools = {
        project: [row for row in memories if row.get("project") == project]
        for project in {row.get("project") for row in memories}
    }
    pools = {project: chance.sample(pool, min(len(pool), 5 * neighbours)) for project, pool in sorted(pools.items())}
    store = []
    for number, query in enumerate(queries):
        original = by_id[query["wanted"][0]]
        others = [row for row in pools[original.get("project")] if row["id"] not in query["wanted"]]
        others = chance.sample(others, min(neighbours, len(others)))
        for place, held in ((f"with-{number}", [original, *others]), (f"without-{number}", others)):
            store += [row | {"id": f"{place}-{row['id']}", "project": place} for row in held]
    missed = wrong = 0
    with _serving(store) as server:
        for number, query in enumerate(queries):
            text = {"title": query["query"], "body": query["body"], "dry_run": True}
            missed += (
                server.post("/save", project=f"with-{number}", **text)["id"] != f"with-{number}-{query['wanted'][0]}"
            )
            wrong += server.post("/save", project=f"without-{number}", **text)["action"] != "created"
    report("did not join its original", f"{missed} of {len(queries)}")
    report("appended to another memory", f"{wrong} of {len(queries)}")

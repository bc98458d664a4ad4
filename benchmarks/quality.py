"""Scores recall, silence and the append rule on a folder of corpus.jsonl and queries.jsonl."""

import random
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import Row, rows, write_memory
from benchmarks.running import Server, report, spread, timed
from teamrecall_client.context import for_prompt


@contextmanager
def _serving(memories: list[Row]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        for row in memories:
            write_memory(Path(scratch, "memories"), row)
        server = Server(Path(scratch))
        with server.running():
            yield server


def read_set(folder: Path) -> tuple[list[Row], list[Row]]:
    found = []
    for name, needed in (("corpus.jsonl", {"id", "body"}), ("queries.jsonl", {"query", "wanted"})):
        try:
            found.append(rows(folder / name))
        except (OSError, ValueError) as error:
            raise SystemExit(f"cannot read {folder / name}: {error}") from None
        if not found[-1] or any(not needed <= set(row) for row in found[-1]):
            raise SystemExit(f"every line of {name} needs {' and '.join(sorted(needed))}")
    memories, queries = found
    for memory in memories:
        memory["id"] = str(memory["id"])
    for query in queries:
        query |= {name: _as_strings(query[name]) for name in ("wanted", "answers") if name in query}
    return memories, queries


def _as_strings(value: object) -> list[str]:
    """A set may give one value in place of a list, and numbers in place of strings."""
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]


class Outcome(NamedTuple):
    query: Row
    hits: list[str]
    is_weak: bool
    text: str

    @property
    def is_found(self) -> bool:
        return any(hit in self.query["wanted"] for hit in self.hits[:3])

    @property
    def is_answered(self) -> bool:
        return self.is_found and any(answer in self.text for answer in self.query["answers"])


def is_prompt(query: Row) -> bool:
    """Whether it is what a person types to an agent, and so reaches recall through the hook."""
    return query.get("kind") in ("task", "routine")


def outcome_of(query: Row, reply: Row) -> Outcome:
    named = [each["id"] for each in reply["hits"] + reply["offers"]]
    return Outcome(query, named, all(hit["weak"] for hit in reply["hits"]), reply["text"])


def figures(outcomes: Sequence[Outcome]) -> dict[str, tuple[float, int]]:
    """Each figure that the queries allow, with how many it is counted from."""
    values: dict[str, list[float]] = defaultdict(list)
    for outcome in outcomes:
        query = outcome.query
        kind = "task" if is_prompt(query) else "question"
        if query["wanted"]:
            values[f"{kind}_top3"].append(outcome.is_found)
            if query.get("answers"):
                values[f"{kind}_answered"].append(outcome.is_answered)
        if is_prompt(query):
            if not query["wanted"]:
                values["routine_silent"].append(not outcome.hits)
            if outcome.hits:
                values["hook_chars"].append(len(outcome.text))
        elif query["wanted"]:
            values["question_confident"].append(outcome.is_found and not outcome.is_weak)
            values["wrongly_silent"].append(not outcome.hits)
            values["chars"].append(len(outcome.text))
        else:
            values["near_miss_admitted"].append(outcome.is_weak)
            values["rightly_silent"].append(not outcome.hits)
    return {name: (statistics.fmean(each), len(each)) for name, each in sorted(values.items())}


def score(folder: Path, without_answers: bool, depth: str, misses: bool) -> None:
    """`without_answers` asks only every second question, in English if there are any, and takes their notes out."""
    memories, queries = read_set(folder)
    if without_answers:
        answerable = [query for query in queries if query["wanted"]] or queries
        queries = ([query for query in answerable if query["query"].isascii()] or answerable)[::2]
        gone = {memory_id for query in queries for memory_id in query["wanted"]}
        memories = [row for row in memories if row["id"] not in gone]
        queries = [query | {"wanted": []} for query in queries]
    outcomes, milliseconds = [], []
    with _serving(memories) as server:
        for query in queries:
            fields = {"project": query.get("project"), "near": {"project": query.get("near")}, "depth": depth}
            if is_prompt(query):
                fields |= {"origin": "hook", "depth": "fast", "conversation": {}}
            reply, took = timed(server.post, "/recall", query=query["query"], **fields)
            if is_prompt(query):
                reply["text"] = for_prompt(reply, "inject")
            milliseconds.append(took)
            outcomes.append(outcome_of(query, reply))
    for outcome in outcomes if misses else ():
        query = outcome.query
        is_right = (
            (outcome.is_answered if query.get("answers") else outcome.is_found) if query["wanted"] else outcome.is_weak
        )
        if not is_right:
            print(f"--- {query['query']}\nwanted {query['wanted']} {query.get('answers', '')}\n{outcome.text}\n")
    for name, (value, count) in figures(outcomes).items():
        report(name, f"{value:.{3 if value <= 1 else 0}f} (n={count})")
    report("recall p50 / p95", spread(milliseconds))


def appends(folder: Path, neighbours: int) -> None:
    """Saves, as a dry run, each query that has a `body`: once where its original is, and once where it is not.

    Each place also holds so many other memories of the same project, picked at random.
    """
    memories, queries = read_set(folder)
    by_id, chance = {row["id"]: row for row in memories}, random.Random(0)
    queries = [query for query in queries if query.get("body", "").strip() and query["wanted"]]
    pools: dict[str, list[Row]] = defaultdict(list)
    for row in memories:
        pools[row.get("project") or ""].append(row)
    pools = {project: chance.sample(pool, min(len(pool), 5 * neighbours)) for project, pool in sorted(pools.items())}
    store = []
    for number, query in enumerate(queries):
        original = by_id[query["wanted"][0]]
        others = [row for row in pools[original.get("project") or ""] if row["id"] not in query["wanted"]]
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

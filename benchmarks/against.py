"""This version beside another checkout's, in one run. They take turns, so that a busy host slows both alike."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

from benchmarks import corpus, workloads
from benchmarks.build import build
from benchmarks.running import Server, report, spread, timed
from teamrecall_shared.git import run_git

_ROUNDS = 3
_PROMPTS = 60
_CHAINS = (30, 300)
_BUILD = "from pathlib import Path; from benchmarks.build import build; build(Path({!r}), {}, {})"


def _print(title: str, figures: dict[str, list[float]], unit: str) -> None:
    report(title, ", ".join(f"{name} {statistics.median(values):.1f} {unit}" for name, values in figures.items()))


def compare(checkout: Path, ours: Path, theirs: Path, size: int, stand_in: bool) -> None:
    servers = {"this": Server(ours), "other": Server(theirs).from_checkout(checkout)}
    build(ours, size, stand_in)
    command = [sys.executable, "-c", _BUILD.format(str(theirs), size, stand_in)]
    subprocess.run(command, cwd=checkout, env=servers["other"].env, check=True)
    for server in servers.values():
        workloads.forget_saves(server)
    _one_client(servers)
    _many_clients(servers | {"this with two workers": Server(ours, workers="2")})


def _one_client(servers: dict[str, Server]) -> None:
    baseline = Server(servers["this"].folder)
    with ExitStack() as running:
        for server in servers.values():
            running.enter_context(server.running())
        running.enter_context(baseline.running([sys.executable, "-m", "benchmarks.baseline"]))
        times: dict[str, list[float]] = defaultdict(list)
        queries = corpus.planted()[1]
        for start in range(0, len(queries), 20):
            for name, server in (servers | {"baseline": baseline}).items():
                some = queries[start : start + 20 : 3 if server is baseline else 1]
                times[name] += [workloads.recall(server, query) for query in some]
        _print("recall, fast: p50", times, "ms")
        times.clear()
        for _ in range(_ROUNDS):
            for name, server in servers.items():
                times[name] += [workloads.save(server) for _ in range(20)]
        _print("save of one chunk: p50", times, "ms")
        for size in (8_000, 800_000):
            appends = {name: workloads.appends(server, size) for name, server in servers.items()}
            _print(f"append to {size // 1000} KB: p50", appends, "ms")
        _print("the prompt hook, start to exit: p50", _prompt_hooks(servers), "ms")
        for length in _CHAINS:
            chains = {name: workloads.recalls_into_chain(server, length) for name, server in servers.items()}
            _print(f"recall into a chain of {length} superseded notes: p50", chains, "ms")


def _prompt_hooks(servers: dict[str, Server]) -> dict[str, list[float]]:
    """Each version's own client, in a git repository that has opted in."""
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch)
        run_git(repository, "init", "--quiet")
        (repository / ".teamrecall.json").write_text(json.dumps({"project": corpus.filler(0)["project"]}))
        for query in corpus.planted()[1][:_PROMPTS]:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": uuid4().hex, "prompt": query["query"]}
            for name, server in servers.items():
                _, took = timed(server.command, "teamrecall", "hook", feed=json.dumps(event), within=repository)
                times[name].append(took)
    return times


def _many_clients(servers: dict[str, Server]) -> None:
    restarts, rates, memory = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(_ROUNDS):
        for name, server in servers.items():
            workloads.forget_saves(server)
            with server.running() as seconds:
                restarts[name].append(seconds)
                rates[name].append(workloads.load([server], "auto")[0])
                memory[name].append(server.resident_megabytes())
    _print("restart until ready", restarts, "s")
    _print(f"{workloads.CLIENTS} clients, one save in ten", rates, "a second")
    _print("resident memory", memory, "MB")


def compare_on_set(checkout: Path, folder: Path, scratch: Path) -> None:
    """With default settings, on labelled questions."""
    servers = {"this": Server(scratch / "this"), "other": Server(scratch / "other").from_checkout(checkout)}
    times: dict[str, list[float]] = defaultdict(list)
    with ExitStack() as running:
        for server in servers.values():
            for row in corpus.rows(folder / "corpus.jsonl"):
                corpus.write_memory(server.folder / "memories", row)
            running.enter_context(server.running())
        queries = corpus.rows(folder / "queries.jsonl")
        for start in range(0, len(queries), 20):
            for name, server in servers.items():
                times[name] += [workloads.recall(server, query, "auto") for query in queries[start : start + 20]]
    report(f"{folder.name}: p50 / p95", ", ".join(f"{name} {spread(values)}" for name, values in times.items()))

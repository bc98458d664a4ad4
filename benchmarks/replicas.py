"""One and two replicas beside the file store, and what PostgreSQL does for each request."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks import corpus, workloads
from benchmarks.running import Server, report, spread, timed

_MEASURED = 300  # requests


def _database_seconds() -> float:
    """Of processor time, for a PostgreSQL on this machine."""
    processes = psutil.process_iter(["name", "cpu_times"])
    return float(sum(sum(each.info["cpu_times"][:4]) for each in processes if each.info["name"] == "postgres"))


def _database_work(name: str, request: Callable[[int], float]) -> None:
    """It includes the replicas' background work meanwhile, such as logging and following."""
    before = _database_seconds()
    times = [request(number) for number in range(_MEASURED)]
    time.sleep(1)
    each = (_database_seconds() - before) / _MEASURED * 1000
    report(f"{name}: p50 / p95", f"{spread(times)}, and {each:.1f} ms of the database's processor")


def measure(folder: Path, url: str, scratch: Path) -> None:
    files, queries = Server(folder), corpus.planted()[1]
    workloads.forget_saves(files)
    took = timed(Server(folder, database_url=url).command, "teamrecall-server", "transfer", "to-database")[1]
    report("transfer to-database", f"{took / 1000:.0f} s")
    one, two = (Server(scratch / name, database_url=url) for name in ("one", "two"))
    with ExitStack() as running:
        running.enter_context(files.running())
        for replicas in ([one], [one, two]):
            replicas[-1].folder.mkdir()
            report("a new replica, until ready", f"{running.enter_context(replicas[-1].running()):.0f} s")
            times: dict[str, list[float]] = defaultdict(list)
            for start in range(0, len(queries), 20):
                for name, servers in (("files", [files]), ("replicas", replicas)):
                    some = enumerate(queries[start : start + 20])
                    times[name] += [workloads.recall(servers[n % len(servers)], query) for n, query in some]
            on_files, on_replicas = map(statistics.median, times.values())
            report(f"recall p50, {len(replicas)} replica(s) / files", f"{on_replicas:.1f} / {on_files:.1f} ms")
        _database_work("recall on two replicas", lambda n: workloads.recall(replicas[n % 2], queries[n % len(queries)]))
        _database_work("save on two replicas", lambda n: workloads.save(replicas[n % 2]))
        for name, servers in (("files", [files]), ("one replica", [one]), ("two replicas", replicas)):
            report(f"{workloads.CLIENTS} clients, {name}", f"{workloads.load(servers)[0]:.0f} a second")

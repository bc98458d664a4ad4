"""Speed, memory and quality on a generated store, over HTTP."""

import json
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import corpus
from benchmarks.running import Server, report, spread, timed

_CLIENTS, _REQUESTS = 32, 500
_WRITTEN_TO = "benchmark-saves"
# The same server, rescoring every vector and gathering by every term.
_EXACT = (
    "from teamrecall.index.engine import nearest, search; nearest.RESCORED = search._FEW_CHUNKS = 10**9;"
    "import sys; sys.argv[1:] = ['serve']; from teamrecall.cli import main; main()"
)


def _ask(server: Server, name: str, queries: list[corpus.Row], filtered: bool = False, depth: str = "fast") -> float:
    """One pass, so that most terms are read for the first time. Returns the median."""
    server.post("/recall", query="warm up", depth=depth)
    results = [
        timed(server.post, "/recall", query=q["query"], depth=depth, project=q["home"] if filtered else None)
        for q in queries
    ]
    found = [
        ({hit["id"] for hit in reply["hits"]}, set(query["wanted"]))
        for query, (reply, _) in zip(queries, results, strict=True)
    ]
    top3 = statistics.fmean(bool(hits & wanted) for hits, wanted in found if wanted)
    silent = statistics.fmean(not hits for hits, wanted in found if not wanted)
    report(
        f"{name}: p50 / p95", f"{spread([took for _, took in results])}, top-3 {top3:.3f}, rightly silent {silent:.2f}"
    )
    return float(statistics.median(took for _, took in results))


def _save(server: Server, number: int, **fields: str) -> float:
    body = corpus.filler(-1 - number)["body"].split("\n\n")[1]
    return timed(server.post, "/save", body=body, project=_WRITTEN_TO, work_unit=f"TASK-{number % 20}", **fields)[1]


def _appends(server: Server) -> list[float]:
    """To a memory of about 180 chunks."""
    body = "\n\n".join(corpus.filler(-2000 - number)["body"] for number in range(60))
    long = server.post("/save", body=body, project=_WRITTEN_TO, mode="create")["id"]
    server.wait_until("ready")
    return [_save(server, 3000 + number, append_to=long) for number in range(20)]


def _load(server: Server, queries: list[corpus.Row], depth: str) -> None:
    def request(number: int) -> float:
        if number % 10 == 0:
            return _save(server, 1000 + number + _REQUESTS * (depth == "auto"))
        return timed(server.post, "/recall", query=queries[number % len(queries)]["query"], depth=depth)[1]

    began = time.perf_counter()
    with ThreadPoolExecutor(_CLIENTS) as clients:
        milliseconds = list(clients.map(request, range(_REQUESTS)))  # any error ends the run
    report(
        f"{_CLIENTS} clients, one save in ten, {depth}",
        f"{_REQUESTS / (time.perf_counter() - began):.0f} a second, {spread(milliseconds)}",
    )


def _pages(server: Server) -> None:
    one, other = (memory["id"] for memory in json.loads(server.call("GET", "/memories?limit=2"))["items"])
    pages = ["", "/changes", "/gaps", "/review", "/search?q=retry+limit&depth=fast", "/browse", "/rules", "/team"]
    pages += [f"/rules?project={corpus.PROJECTS[0]}", "/notebooks", "/trash", "/new", "/upload"]
    pages += [f"/{page}/{one}" for page in ("memory", "edit", "history", "delete", "replace")]
    pages += [f"/compare?one={one}&other={other}"]
    medians = {
        page: statistics.median(timed(server.call, "GET", f"/dashboard{page}")[1] for _ in range(5)) for page in pages
    }
    slowest = sorted(medians, key=lambda page: -medians[page])[:3]
    report("the slowest pages: p50", ", ".join(f"{page or '/'} {medians[page]:.0f} ms" for page in slowest))


def measure(folder: Path, size: int, compare: bool, exact: bool) -> None:
    server, queries = Server(folder), corpus.planted()[1]
    shutil.rmtree(folder / "memories" / _WRITTEN_TO, ignore_errors=True)
    server.command("teamrecall-server", "reindex")
    report("reindex, nothing changed", f"{timed(server.command, 'teamrecall-server', 'reindex')[1] / 1000:.1f} s")
    if compare:
        with server.running([sys.executable, "-m", "benchmarks.baseline"]):
            step = max(3, size // 100_000)
            baseline = _ask(server, f"baseline (one query in {step})", queries[::step])
    if exact:
        with server.running([sys.executable, "-c", _EXACT]):
            _ask(server, "exact search", queries)
    with server.running() as seconds:
        report("restart until ready", f"{seconds:.1f} s")
        median = _ask(server, "recall, fast", queries)
        if compare:
            report("against the baseline's p50", f"{baseline / median:.1f} times faster")
        _ask(server, "recall, fast, one project", queries, filtered=True)
        _ask(server, "recall, auto", queries, depth="auto")
        report("save of one chunk: p50 / p95", spread([_save(server, number) for number in range(60)]))
        report("append to a long memory: p50 / p95", spread(_appends(server)))
        for depth in ("fast", "auto"):
            _load(server, queries, depth)
        _pages(server)
        report("resident memory, both models loaded", f"{server.resident_megabytes():.0f} MB")

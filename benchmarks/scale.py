"""Speed, memory and quality on a generated store, over HTTP."""

import json
import statistics
import sys
from pathlib import Path

from benchmarks import corpus, workloads
from benchmarks.everyday import add_a_year_of_events
from benchmarks.running import Server, report, spread, timed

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


def _pages(server: Server) -> None:
    add_a_year_of_events(server.folder)
    one, other = (memory["id"] for memory in json.loads(server.call("GET", "/memories?limit=2"))["items"])
    pages = ["", "/changes", "/gaps", "/review", "/search?q=retry+limit&depth=fast", "/browse", "/rules", "/team"]
    pages += ["?weeks=0", "/figures?weeks=0", "/inbox", "/projects", f"/project?name={corpus.PROJECTS[0]}"]
    pages += ["/search?q=retry+limit", "/people", "/sources", "/questions"]
    pages += [f"/rules?project={corpus.PROJECTS[0]}", "/notebooks", "/trash", "/new", "/upload"]
    pages += [f"/{page}/{one}" for page in ("memory", "edit", "history", "delete", "replace")]
    pages += [f"/compare?one={one}&other={other}"]
    medians = {
        page: statistics.median(timed(server.call, "GET", f"/dashboard{page}")[1] for _ in range(5)) for page in pages
    }
    print("pages, with a million events: p50")
    for page in sorted(medians, key=lambda page: -medians[page]):
        report(f"  /dashboard{page}"[:56], f"{medians[page]:.0f} ms")


def measure(folder: Path, size: int, compare: bool, exact: bool) -> None:
    server, queries = Server(folder), corpus.planted()[1]
    workloads.forget_saves(server)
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
        report("save of one chunk: p50 / p95", spread([workloads.save(server) for _ in range(60)]))
        for depth in ("fast", "auto"):
            rate, times = workloads.load([server], depth)
            report(f"{workloads.CLIENTS} clients, one save in ten, {depth}", f"{rate:.0f} a second, {spread(times)}")
        _pages(server)
        report("resident memory, both models loaded", f"{server.resident_megabytes():.0f} MB")

"""The speed of everyday work: the dashboard, a first index, the hook, importing, and reading transcripts."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

from benchmarks import corpus
from benchmarks.build import embedded_texts, open_index
from benchmarks.running import BIN, Server, report, spread, time_and_memory, timed
from teamrecall.config import Settings
from teamrecall.index import embedding, sync
from teamrecall.language.models.loading import load_embedder
from teamrecall.memory.place import USUAL_PHASES
from teamrecall.metrics.ledger import Account, Entries
from teamrecall.runtime.clock import Clock
from teamrecall.state.opening import open_state
from teamrecall.state.tables import DIRECTIONS


def add_a_year_of_events(folder: Path) -> None:
    """A year of a million events over 12 projects and 8 phases: 800,000 recalls, 170,000 reuses, 30,000 saves.

    They are written straight into the tables that the overview reads.
    """
    clock, chance, state = Clock(Settings().zone()), random.Random(0), open_state(folder / "data")
    start = time.time() - 365 * 86400
    for batch in range(100):
        entries, uses, saves = Entries(), [], []
        for number in range(batch * 10_000, (batch + 1) * 10_000):
            at, account = (
                start + number * 31.5,
                Account(chance.choice(corpus.PROJECTS), "", chance.choice(USUAL_PHASES)),
            )
            if number % 100 < 80:
                entries.add(
                    at, account, recalls=1, deliberate=1, within_20_ms=1, delivered=2, chars=400, full_chars=3000
                )
            elif number % 100 < 97:
                entries.add(at, account, opened=1, reuses=1, wanted_known=1, **{chance.choice(DIRECTIONS): 1})
                uses.append((at, account.project, f"filler-{int(chance.paretovariate(0.3)) % 30_000}"))
            else:
                entries.add(at, account, created=1)
                saves.append((str(number), at, account.project, at + chance.randrange(10**6)))
        with state.write() as connection:
            entries.write(connection, clock)
            connection.exec_driver_sql("INSERT INTO uses VALUES (NULL, ?, ?, '', ?, 'opened', '', 'reader', 1)", uses)
            connection.exec_driver_sql("INSERT INTO saves VALUES (?, ?, ?, '', '', ?)", saves)
            connection.exec_driver_sql(
                "INSERT INTO drafts VALUES (?, ?, '', 'a', 'shared', '', 0, '', '', '')", (batch, at)
            )
            connection.exec_driver_sql("INSERT OR REPLACE INTO meta VALUES ('zone', ?)", (str(clock.zone),))


def overview(folder: Path) -> None:
    add_a_year_of_events(folder)
    server = Server(folder, embedder="none")
    with server.running(until="meaning"):
        for page in ("?weeks=12", "?weeks=0", "/figures?weeks=12", "/figures?weeks=0"):
            times = [timed(server.call, "GET", f"/dashboard{page}")[1] for _ in range(7)]
            report(f"/dashboard{page} over a million events: p50", f"{statistics.median(times):.0f} ms")


def indexing(folder: Path) -> None:
    memories, embedder = list(map(corpus.filler, range(600))), load_embedder(Settings())
    texts = embedded_texts(memories)
    bare = timed(embedder.passages, texts, bulk=True)[1]
    for row in memories:
        corpus.write_memory(folder / "memories", row)
    index, began = open_index(folder), time.perf_counter()
    embedding.adopt(index, embedder)
    with ThreadPoolExecutor(1) as pool:  # as `reindex` does it
        sum(embedding.embed_beside(pool.submit(sync.sync, index), index, embedder))
    report("the bare model", f"{len(texts) / bare * 1000:.0f} chunks a second")
    report("a full index, against the bare model", f"{bare / 1000 / (time.perf_counter() - began):.0%}")


def _recalls(server: Server, goes_on: Callable[[], object]) -> str:
    """One client that asks ten times a second."""
    queries, times = cycle(corpus.planted()[1]), list[float]()
    while goes_on():
        times.append(timed(server.post, "/recall", query=next(queries)["query"], depth="fast")[1])
        time.sleep(0.1)
    return spread(times)


def _for(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def rebuilding(folder: Path) -> None:
    """7,000 files without an index, and then `reindex --full` beside the server."""
    for row in corpus.store_of(7000):
        corpus.write_memory(folder / "memories", row)
    server, began = Server(folder), time.perf_counter()
    with server.running(until=""), ThreadPoolExecutor() as pool:
        while not (reply := server.post("/recall", query="retry", depth="fast"))["hits"]:
            time.sleep(0.05)
        report("first index: the first hit", f"{time.perf_counter() - began:.1f} s, meaning is {reply['meaning']}")
        words = pool.submit(server.wait_until, "catching_up")
        report("recalls while words are indexed: p50 / p95", _recalls(server, lambda: not words.done()))
        report("all words indexed", f"{time.perf_counter() - began:.0f} s")
        report("recalls while chunks are embedded: p50 / p95", _recalls(server, _for(15)))
        command = [str(BIN / "teamrecall-server"), "reindex", "--full"]
        with subprocess.Popen(command, env=server.env, stderr=subprocess.DEVNULL) as rebuild:
            report("recalls during reindex --full: p50 / p95", _recalls(server, _for(15)))
            rebuild.terminate()


def _idle_tool_calls(server: Server) -> None:
    """The plugin's hook where nothing is known, in turns with bare Python."""
    plugin = str(Path(__file__).parent.parent / "client" / "run.py")
    read = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "unknown.py"}}
    shell = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": {"stdout": "size = 5\n" * 200}}
    events = {
        "a file read": read,
        "a command": shell | {"tool_input": {"command": "npm test 2>&1 | tail -n 200"}},
        "`sed` on a file": shell | {"tool_input": {"command": "sed -n 1,200p unknown.py"}},
    }
    times: dict[str, list[float]] = {}
    for _ in range(60):
        times.setdefault("bare Python with json", []).append(timed(server.command, "python", "-Sc", "import json")[1])
        for name, event in events.items():
            feed = json.dumps({**event, "session_id": "idle", "cwd": str(server.folder)})
            took = timed(server.command, "python", "-S", plugin, "hook", feed=feed)[1]
            times.setdefault(f"{name}, with nothing to say", []).append(took)
    for name, its in times.items():
        report(f"{name}: p50 / p95", spread(its))


def client(folder: Path) -> None:
    for row in corpus.store_of(1000):
        corpus.write_memory(folder / "notes", row)
    (folder / ".teamrecall.json").write_text("{}")
    server, queries = Server(folder), [query["query"] for query in corpus.planted()[1]]
    report(
        "bare Python starts in: p50 / p95", spread([timed(server.command, "python", "-c", "")[1] for _ in range(20)])
    )
    report(
        "teamrecall --help: p50 / p95", spread([timed(server.command, "teamrecall", "--help")[1] for _ in range(20)])
    )
    with server.running(), ThreadPoolExecutor() as pool:
        for row in corpus.planted()[0][:30]:
            server.post("/save", body=row["body"], project="hook")
        events = [
            {"hook_event_name": "UserPromptSubmit", "session_id": query, "prompt": query} for query in queries[:30]
        ]
        report(
            "the prompt hook: p50 / p95",
            spread([timed(server.command, "teamrecall", "hook", feed=json.dumps(e))[1] for e in events]),
        )
        _idle_tool_calls(server)
        importing = pool.submit(timed, server.command, "teamrecall", "import", "notes")
        report("recalls during an import: p50 / p95", _recalls(server, lambda: not importing.done()))
        report("the import of 1,000 notes", f"{importing.result()[1] / 1000:.0f} s")


def transcript(folder: Path) -> None:
    (file := folder / "projects" / "sample" / "long.jsonl").parent.mkdir(parents=True)
    with file.open("w") as output:
        for number in range(4000):
            output.write(
                json.dumps({"type": "user", "text": "x" * (12_000_000 if number % 100 == 0 else 135_000)}) + "\n"
            )
    env = Server(folder).env | {"CLAUDE_CONFIG_DIR": str(folder)}
    cost = time_and_memory(["decisions", "enable"], env, folder)
    report(f"a transcript of {file.stat().st_size / 1e9:.1f} GB", cost)
    with file.open("w") as output:
        for number in range(20_000):
            is_prompt = number % 2000 == 0
            content = "Go on." if is_prompt else [{"type": "tool_result", "content": "a line of output\n" * 3000}]
            output.write(json.dumps({"type": "user", "message": {"content": content}}) + "\n")
    (folder / ".teamrecall.json").write_text("{}")
    env = Server(folder, learn_command="""echo '{"memories": []}'""").env
    cost = time_and_memory(["learn", "from", str(file)], env, folder)
    report(f"learning from a transcript of {file.stat().st_size / 1e9:.1f} GB", cost)

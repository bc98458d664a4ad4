"""The real server as a child process, and timing requests to it."""

import json
import os
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil

from teamrecall.config import Settings

BIN = Path(sys.executable).parent
# With these, the environment of a team's real server would make ours use its database, or ask for a sign-in.
_NOT_INHERITED = [name for name in Settings.model_fields if name.startswith(("database_url", "oidc_", "public_url"))]
_PRINT_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Server:
    def __init__(self, folder: Path, **settings: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.folder = folder
        given = {"memories_dir": str(folder / "memories"), "data_dir": str(folder / "data"), "port": str(self.port)}
        given |= {
            **dict.fromkeys(_NOT_INHERITED, ""),
            "workers": "1",
            "host": "127.0.0.1",
            "git": "off",
            "url": f"http://127.0.0.1:{self.port}",
            "home": str(folder / "home"),
        }
        self.env = os.environ | {f"TEAMRECALL_{name.upper()}": value for name, value in (given | settings).items()}
        self._local = threading.local()

    def from_checkout(self, checkout: Path) -> "Server":
        """Runs another version's code, in this environment."""
        self.env["PYTHONPATH"] = os.pathsep.join(str(checkout / part) for part in ("app", "client"))
        return self

    def command(self, program: str, *words: str, feed: str = "", within: Path | None = None) -> None:
        subprocess.run(
            [BIN / program, *words],
            env=self.env,
            cwd=within or self.folder,
            input=feed.encode(),
            check=True,
            capture_output=True,
        )

    @contextmanager
    def running(
        self, command: Sequence[str] = (str(BIN / "teamrecall-server"), "serve"), until: str = "ready"
    ) -> Iterator[float]:
        """Gives the seconds until /healthz answered with `until` in it."""
        began = time.perf_counter()
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        try:
            self.wait_until(until)
            yield time.perf_counter() - began
        finally:
            self.process.terminate()
            self.process.wait()
            self._local = threading.local()

    def wait_until(self, until: str) -> None:
        while not self._answers(until):
            if self.process.poll() is not None:
                raise SystemExit(f"the server stopped:\n{(self.folder / 'server.log').read_text()[-1000:]}")
            time.sleep(0.05)

    def _answers(self, until: str) -> bool:
        try:
            health = self.call("GET", "/healthz")
        except OSError:
            return False
        except RuntimeError as refusal:
            health = str(refusal).replace("unavailable", "indexing")
        if "unavailable" in health and until == "ready":
            raise SystemExit("the embedding model is unavailable, so there is nothing to measure")
        return until in health

    def call(self, method: str, route: str, body: object = None) -> str:
        """Each thread keeps one connection open, as a client would."""
        if time.monotonic() - getattr(self._local, "used", -9) > 3:
            self._local.connection = HTTPConnection("127.0.0.1", self.port, timeout=600)
        self._local.used = -9
        self._local.connection.request(method, route, body and json.dumps(body), {"Content-Type": "application/json"})
        reply = self._local.connection.getresponse()
        text: str = reply.read().decode()
        if reply.status >= 300:
            raise RuntimeError(f"{route} answered {reply.status}: {text[:200]}")
        self._local.used = time.monotonic()
        return text

    def post(self, route: str, **fields: Any) -> Any:
        return json.loads(self.call("POST", route, fields))

    def resident_megabytes(self) -> float:
        """With its workers."""
        parent = psutil.Process(self.process.pid)
        return float(sum(process.memory_info().rss for process in [parent, *parent.children()]) / 1e6)


def timed(work: Callable[..., Any], *words: Any, **named: Any) -> tuple[Any, float]:
    """The result, and the milliseconds that it took."""
    began = time.perf_counter()
    return work(*words, **named), (time.perf_counter() - began) * 1000


def time_and_memory(words: Sequence[str], env: dict[str, str], within: Path) -> str:
    """Runs `teamrecall` with these words. The memory is the peak of that command, or of any program that it starts."""
    command = [sys.executable, "-S", "-c", _PRINT_PEAK, str(BIN / "teamrecall"), *words]
    kilobytes, took = timed(subprocess.check_output, command, env=env, cwd=within)
    return f"{took / 1000:.1f} s, {int(kilobytes) / 1000:.0f} MB"


def spread(milliseconds: Sequence[float]) -> str:
    return f"{statistics.median(milliseconds):.1f} / {sorted(milliseconds)[len(milliseconds) * 95 // 100]:.1f} ms"


def report(name: str, value: object) -> None:
    print(f"{name:58}{value}", flush=True)

"""Listens, and runs the app: in this process, or in several workers that share the socket."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from teamrecall.access.gate import HOW_TO_GET_ONE
from teamrecall.api.connections import BoundedProtocol
from teamrecall.config import Settings, is_loopback
from teamrecall.errors import Invalid, Unavailable
from teamrecall.main import create_app, wire
from teamrecall.memory.mount_check import StoreMissing
from teamrecall.replicas.workers import forget_earlier_run
from teamrecall.runtime import logs
from teamrecall.services import Services

log = logging.getLogger(__name__)
_OPTIONS: dict[str, Any] = {
    "http": BoundedProtocol,
    "log_config": None,
    "access_log": False,
    "timeout_graceful_shutdown": 20,
    "ws": "none",
}
_SWITCH_SECONDS = 0.001  # a recall gives up the GIL often, and must get it back soon from a rebuild
_HUNG_SECONDS = 15  # until a worker that does not answer its parent is replaced; also one that died while being asked


def serve(services: Services) -> None:
    settings = services.settings
    app = create_app(services)  # also with workers, so that a wrong setting is refused once and plainly
    listener = _listen(services)
    log.info("listening; the dashboard is at http://%s:%d/dashboard", settings.host, listener.getsockname()[1])
    if settings.workers == 1:
        _tune_interpreter()
        uvicorn.Server(uvicorn.Config(app, **_OPTIONS)).run([listener])
        return
    services.state.close()
    services.index.database.close()
    forget_earlier_run(settings.data_dir)
    config = uvicorn.Config(
        f"{__name__}:worker_app",
        factory=True,
        workers=settings.workers,
        timeout_worker_healthcheck=_HUNG_SECONDS,
        **_OPTIONS,
    )
    supervisor = Multiprocess(config, [listener])
    supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise Unavailable("a worker failed to start; the log above has the cause")


def worker_app() -> FastAPI:
    logs.configure()
    _tune_interpreter()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    settings = Settings()
    return create_app(wire(settings, is_worker=True))


def _tune_interpreter() -> None:
    gc.freeze()
    sys.setswitchinterval(_SWITCH_SECONDS)


def _stop_with_parent() -> None:
    """A worker that outlived a killed parent would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _listen(services: Services) -> socket.socket:
    host, port = services.settings.host, services.settings.port
    if services.gate.is_closed():
        with suppress(StoreMissing):  # the marker would make a bare mount point look like the store
            services.store.require_present()
            services.gate.mark_store()
    elif not is_loopback(host):
        raise Invalid(f"refusing to listen on {host} while there are no tokens; {HOW_TO_GET_ONE}, then start it again")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"cannot listen on {host}:{port}: {error.strerror}; set TEAMRECALL_PORT or TEAMRECALL_HOST"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

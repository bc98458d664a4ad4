"""Wires the objects together, and runs the server."""

import logging
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from starlette.routing import Route

from teamrecall.access.tokens import HOW_TO_GET_ONE, Tokens, is_loopback
from teamrecall.api import docs, memories, notebooks, refusals, team, transfer
from teamrecall.api.guard import Guard
from teamrecall.clock import Clock
from teamrecall.config import Settings
from teamrecall.dashboard import site
from teamrecall.errors import Invalid, Unavailable
from teamrecall.index.follower import Follower
from teamrecall.index.index import Index
from teamrecall.language.models import Models
from teamrecall.mcp.door import McpDoor
from teamrecall.memory.store import Store
from teamrecall.metrics.log import EventLog
from teamrecall.metrics.service import Metrics
from teamrecall.notebooks.service import Notebooks
from teamrecall.recall.loose_texts import TextRanker
from teamrecall.recall.service import Recaller
from teamrecall.saving.editing import Editor
from teamrecall.saving.files import Files
from teamrecall.saving.git.carrier import Carrier
from teamrecall.saving.reading import Reader
from teamrecall.saving.service import Saver
from teamrecall.services import Services
from teamrecall.state import open_state
from teamrecall.upkeep.chores import Chores

log = logging.getLogger(__name__)


def wire(settings: Settings, models: Models | None = None, clock: Clock | None = None) -> Services:
    """Opens the store and both databases. Nothing runs in the background until the app starts."""
    clock, models = clock or Clock(settings.zone()), models or Models()
    store = Store(settings.memories_dir, clock)
    store.create()
    state, index = open_state(settings.data_dir), Index(settings.data_dir, store)
    follower, events = Follower(index, models, settings), EventLog(state, clock)
    files = Files(index, follower, settings.data_dir / "trash")
    recaller = Recaller(index, follower, models, events, settings, clock)
    reader = Reader(files, recaller, settings, clock)
    return Services(
        settings=settings,
        clock=clock,
        state=state,
        index=index,
        models=models,
        follower=follower,
        events=events,
        tokens=Tokens(state, store, clock, settings.requests_per_minute),
        metrics=Metrics(events, index),
        files=files,
        recaller=recaller,
        saver=Saver(files, models, events, clock),
        reader=reader,
        notebooks=Notebooks(store, TextRanker(models, store.root)),
        editor=Editor(files, reader, clock),
    )


def create_app(services: Services) -> FastAPI:
    settings = services.settings
    jobs: list[Follower | EventLog | Chores | Carrier] = [services.follower, services.events, Chores(services.recaller)]
    if settings.git != "off":
        carrier = Carrier(services.index, settings.data_dir, settings.git == "sync", settings.git_seconds)
        services.files.on_change = carrier.notice
        jobs.append(carrier)

    mcp = McpDoor(services)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        for job in jobs:
            job.start()
        try:
            async with mcp.lifespan():
                yield
        finally:
            for job in reversed(jobs):
                job.stop()

    app = FastAPI(
        title="teamrecall",
        summary="A team's shared memory for AI agents.",
        version=version("teamrecall"),
        lifespan=lifespan,
        responses=refusals.DOCUMENTED,
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = services
    for door in (memories, team, transfer, notebooks):
        app.include_router(door.router)
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    refusals.install(app)
    docs.install(app)
    site.install(app)
    app.add_middleware(Guard, tokens=services.tokens, bound_to=settings.host)
    return app


def serve(services: Services) -> None:
    host, port = services.settings.host, services.settings.port
    if services.tokens.required():
        services.tokens.mark_store()
    elif not is_loopback(host):
        raise Invalid(f"refusing to listen on {host} while there are no tokens; {HOW_TO_GET_ONE}, then start it again")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"cannot listen on {host}:{port}: {error.strerror}; set TEAMRECALL_PORT or TEAMRECALL_HOST"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        create_app(services), log_config=None, access_log=False, timeout_graceful_shutdown=20, ws="none"
    )
    sys.setswitchinterval(0.001)  # a recall gives up the GIL often, and must get it back soon from a rebuild
    log.info("listening; the dashboard is at http://%s:%d/dashboard", host, listener.getsockname()[1])
    uvicorn.Server(config).run([listener])

"""Wires the objects together, and runs the server."""

import logging
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

import uvicorn
from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from starlette.routing import Route

from teamrecall.access.rate import RateLimit
from teamrecall.access.tokens import HOW_TO_GET_ONE, Tokens, is_loopback
from teamrecall.api import docs, memories, notebooks, refusals, team, transfer
from teamrecall.api.connections import BoundedProtocol
from teamrecall.api.guard import Guard
from teamrecall.clock import Clock
from teamrecall.config import Settings
from teamrecall.dashboard import site
from teamrecall.errors import Invalid, Unavailable
from teamrecall.gitsync.service import GitSync
from teamrecall.importing.service import Importer
from teamrecall.index.index import Index
from teamrecall.index.updater import IndexUpdater
from teamrecall.jobs import Job
from teamrecall.language.glossary import glossary_of
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models, loading_job
from teamrecall.mcp.door import McpDoor
from teamrecall.memory.file_store import MOST_WAITING, FileStore
from teamrecall.memory.git import Repository
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.presence import StoreMissing
from teamrecall.memory.trash import Trash
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.metrics.service import Metrics
from teamrecall.notebooks.service import Notebooks
from teamrecall.reading.brief import Briefs
from teamrecall.reading.changes import CatchingUp
from teamrecall.reading.export import Exporter
from teamrecall.reading.history import Histories
from teamrecall.reading.moments import Moments
from teamrecall.reading.service import Reader
from teamrecall.reading.versions import Versions
from teamrecall.recall.loose_texts import TextRanker
from teamrecall.recall.routine import routine_vectors
from teamrecall.recall.service import Recaller
from teamrecall.saving.editing import Editor
from teamrecall.saving.receipts import Receipts
from teamrecall.saving.restoring import Restorer
from teamrecall.saving.service import Saver
from teamrecall.saving.settling import Settler
from teamrecall.saving.writer import MemoryWriter
from teamrecall.services import Services
from teamrecall.state.opening import open_state
from teamrecall.upkeep.chores import Chores
from teamrecall.upkeep.gaps import Gaps
from teamrecall.upkeep.health import Monitor
from teamrecall.upkeep.moving import Mover
from teamrecall.upkeep.questions import Questions
from teamrecall.upkeep.review import Reviewer
from teamrecall_shared.text import comma_list

log = logging.getLogger(__name__)
_READER_THREADS = 40


def wire(settings: Settings, models: Models | None = None, clock: Clock | None = None) -> Services:
    """Opens the store and both databases. Nothing runs in the background until the app starts."""
    clock, models = clock or Clock(settings.zone()), models or Models()
    root, stale_days = settings.memories_dir, settings.stale_days
    store = FileStore(root, settings.data_dir)
    store.create()
    settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    loader = MemoryLoader(store, clock)
    trash = Trash(settings.data_dir / "trash")
    glossary = partial(glossary_of, root)
    state = open_state(settings.data_dir)
    index = Index(settings.data_dir, store, clock)
    updater = IndexUpdater(index, models, root)
    versions = Versions(state, clock)
    writer = MemoryWriter(store, loader, index, updater, trash, versions)
    events = EventLog(state, models, clock, comma_list(settings.leads), keep_queries=settings.query_days > 0)
    flags = Flags(state)
    metrics = Metrics(state, events, index, clock)
    recaller = Recaller(index, updater, models, events, flags, glossary, clock, stale_days)
    reader = Reader(index, loader, flags, events, clock, stale_days)
    briefs = Briefs(index, flags, clock, stale_days)
    questions = Questions(state, index, recaller, clock)
    histories = Histories(reader, loader, versions, Repository(root), clock)
    receipts = Receipts(state, loader, clock)
    return Services(
        settings=settings,
        clock=clock,
        models=models,
        store=store,
        state=state,
        index=index,
        updater=updater,
        writer=writer,
        events=events,
        tokens=Tokens(state, root, clock, RateLimit(state, clock, settings.requests_per_minute)),
        metrics=metrics,
        recaller=recaller,
        reader=reader,
        briefs=briefs,
        moments=Moments(index, briefs, flags, events, clock),
        catching_up=CatchingUp(index, clock),
        histories=histories,
        exporter=Exporter(index, reader, metrics, clock),
        saver=Saver(writer, index, updater, models, glossary, receipts, events, clock),
        editor=Editor(writer, reader, flags, clock),
        receipts=receipts,
        restorer=Restorer(writer, loader, trash, histories, clock),
        settler=Settler(writer, flags, clock),
        importer=Importer(writer, index, loader, clock),
        notebooks=Notebooks(root, store, writer, clock, TextRanker(models, glossary)),
        gaps=Gaps(state, events, models, index, recaller),
        questions=questions,
        reviewer=Reviewer(state, events, flags, index, updater, models, clock, stale_days),
        mover=Mover(writer, index, state, clock),
        chores=Chores(state, questions, updater, clock, settings.query_days),
        monitor=Monitor(state, index, store, settings.data_dir),
    )


def background_jobs(services: Services) -> list[Job]:
    """Everything that runs in the background. `jobs.py` says what happens when one fails."""
    settings = services.settings
    jobs = [
        *services.updater.jobs(),  # index the files that change, and embed their chunks
        services.events.job(),  # write recalls, saves and uses to state.db
        services.chores.job(),  # erase old query text, and ask the team's questions again
        services.reviewer.job(),  # compare each memory with the whole store, for Review
    ]
    if not services.models.embedder:

        def on_embedder(embedder: Embedder) -> None:
            services.updater.work_waiting.set()
            routine_vectors(embedder)  # so that no recall has to

        services.models.loading = True
        jobs.append(loading_job(services.models, settings, on_embedder))
    if settings.git != "off":
        git = GitSync(
            services.writer, services.store, Repository(settings.memories_dir), settings.data_dir, settings.git_seconds
        )
        services.writer.on_change = git.notice
        jobs += git.jobs(with_remote=settings.git == "sync")  # commit; and fetch, merge and push
    return jobs


def create_app(services: Services) -> FastAPI:
    jobs = background_jobs(services)
    mcp = McpDoor(services)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Writers that wait for the store's lock each hold a thread, and must leave enough for the readers.
        current_default_thread_limiter().total_tokens = MOST_WAITING + _READER_THREADS
        services.monitor.start(jobs)
        try:
            async with mcp.lifespan():
                yield
        finally:
            services.monitor.stop()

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
    app.add_middleware(Guard, tokens=services.tokens, bound_to=services.settings.host)
    return app


def serve(services: Services) -> None:
    host, port = services.settings.host, services.settings.port
    if services.tokens.required():
        with suppress(StoreMissing):  # the marker would make a bare mount point look like the store
            services.store.require_present()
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
        create_app(services),
        http=BoundedProtocol,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=20,
        ws="none",
    )
    sys.setswitchinterval(0.001)  # a recall gives up the GIL often, and must get it back soon from a rebuild
    log.info("listening; the dashboard is at http://%s:%d/dashboard", host, listener.getsockname()[1])
    uvicorn.Server(config).run([listener])

"""Wires the objects together into the app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from starlette.routing import Route

from teamrecall.access.admission import Admission
from teamrecall.access.gate import Gate
from teamrecall.access.grants import Grants
from teamrecall.access.machines import Machines
from teamrecall.access.names import Names
from teamrecall.access.people import People
from teamrecall.access.rate import RateLimit
from teamrecall.access.rights import Groups
from teamrecall.access.secrets import Signer
from teamrecall.access.sign_ins import SignIns
from teamrecall.access.tokens import Tokens
from teamrecall.api import docs, logins, memories, notebooks, refusals, sources, team, transfer
from teamrecall.api import drafts as draft_routes
from teamrecall.api.guard import Guard
from teamrecall.config import Settings
from teamrecall.dashboard import site
from teamrecall.drafts.proposing import Proposer
from teamrecall.drafts.service import Drafts
from teamrecall.errors import Invalid
from teamrecall.gitsync.handover import Handover, remote_address
from teamrecall.gitsync.service import GitSync
from teamrecall.hooks.moments import Moments
from teamrecall.hooks.prompts import answer_prompt
from teamrecall.index.filler import VectorFiller
from teamrecall.index.follower import FileFollower
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.language.glossary import glossary_of
from teamrecall.language.models.loading import Models, loading_job
from teamrecall.mcp.endpoint import McpEndpoint
from teamrecall.memory.file_store import MOST_WAITING
from teamrecall.memory.git import Repository
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.source_files import SourceFiles
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.metrics.service import Metrics
from teamrecall.notebooks.service import Notebooks
from teamrecall.reading.brief import Briefs
from teamrecall.reading.browsing import Browser
from teamrecall.reading.changes import CatchingUp
from teamrecall.reading.export import Exporter
from teamrecall.reading.history import Histories
from teamrecall.reading.service import Reader
from teamrecall.reading.versions import Versions
from teamrecall.recall.links import LinkStore
from teamrecall.recall.loose_texts import TextRanker
from teamrecall.recall.scheduler import Scheduler
from teamrecall.recall.service import Recaller
from teamrecall.recall.weights import shipped
from teamrecall.replicas.workers import Worker, leader_lock
from teamrecall.review.gaps import Gaps
from teamrecall.review.inbox import Inbox
from teamrecall.review.questions import Questions
from teamrecall.review.reviewer import Reviewer
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.jobs import Job
from teamrecall.runtime.leader import Leader
from teamrecall.saving.editing import Editor
from teamrecall.saving.erasing import Eraser
from teamrecall.saving.receipts import Receipts
from teamrecall.saving.restoring import Restorer
from teamrecall.saving.service import Saver
from teamrecall.saving.settling import Settler
from teamrecall.saving.writer import MemoryWriter
from teamrecall.services import Services
from teamrecall.sources.importer import Importer
from teamrecall.sources.live_links import LiveLinks
from teamrecall.sources.repositories import Repositories
from teamrecall.storage import LocalStorage, open_storage
from teamrecall.upkeep.chores import Chores
from teamrecall.upkeep.health import Monitor
from teamrecall.upkeep.joining import Joiner
from teamrecall.upkeep.moving import Mover
from teamrecall_shared.text import comma_list

_READER_THREADS = 40


def wire(
    settings: Settings, models: Models | None = None, clock: Clock | None = None, *, is_worker: bool = False
) -> Services:
    """Opens the store and both databases. Nothing runs in the background until the app starts.

    `is_worker` says that this process is one of the server's several workers.
    """
    clock, models = clock or Clock(settings.zone()), models or Models()
    root, stale_days = settings.store_dir, settings.stale_days
    admission, storage = Admission.of(settings), open_storage(settings)
    store, state, trash = storage.store, storage.state, storage.trash
    loader = MemoryLoader(store, clock)
    glossary = partial(glossary_of, root)
    index = Index(settings.index_dir, store, clock)
    shared = None if isinstance(storage, LocalStorage) else storage
    leader = Leader(leader_lock(settings.data_dir) if is_worker else None, shared.state if shared else None)
    readiness = Readiness(index, models)
    filler = VectorFiller(index, models, readiness, leader, shared.vectors if shared else None)
    follower = FileFollower(index, root, readiness, filler)
    worker = Worker(settings.data_dir, settings.workers, leader, index, readiness, filler) if is_worker else None
    replica = None
    if shared:
        from teamrecall.replicas.replica import Replica

        shared.store.on_pull, shared.store.on_erasure = follower.index_now, index.forget_deleted
        replica = Replica(shared.store, index, readiness, filler, shared.vectors, leader)
    versions = Versions(state, clock)
    writer = MemoryWriter(store, loader, index, filler, trash, versions)
    events = EventLog(
        state,
        models,
        clock,
        comma_list(settings.leads),
        keep_queries=settings.query_days > 0,
        is_shared=bool(worker or replica),
    )
    flags = Flags(state)
    metrics = Metrics(state, events, index, clock)
    scheduler = Scheduler(settings.cores_of_a_worker)
    source_files = SourceFiles(root, store)
    links, live_links = LinkStore(source_files), LiveLinks(writer, source_files, state, clock)
    recaller = Recaller(
        index, readiness, models, events, flags, glossary, clock, stale_days, scheduler, links, answer_prompt
    )
    reader = Reader(index, loader, flags, events, clock, stale_days, live_links.note)
    importer = Importer(writer, index, loader, clock)
    briefs = Briefs(index, flags, clock, stale_days)
    questions = Questions(state, index, recaller, clock)
    histories = Histories(reader, loader, versions, None if replica else Repository(root), clock)
    receipts = Receipts(state, loader, clock)
    saver = Saver(writer, index, readiness, models, glossary, receipts, events, clock)
    editor, settler = Editor(writer, reader, flags, clock), Settler(writer, flags, clock)
    drafts = Drafts(writer, saver, editor, settler, state, clock)
    gaps = Gaps(state, events, models, index, recaller)
    reviewer = Reviewer(state, events, flags, index, readiness, models, clock, stale_days)
    gate = Gate(state, root, clock, RateLimit(state, clock, settings.requests_per_minute), admission)
    signer, sign_ins, grants = Signer(state), SignIns(state, clock), Grants(state, gate, clock)
    names, mover, company = Names(state, index, trash, loader), Mover(writer, index, state, clock), None
    if admission:
        from teamrecall.access.company import Company
        from teamrecall.access.provider import Provider

        company = Company(state, Provider(settings), admission, signer, names, readiness, sign_ins, clock)
    return Services(
        settings=settings,
        clock=clock,
        models=models,
        store=store,
        state=state,
        index=index,
        readiness=readiness,
        follower=follower,
        filler=filler,
        writer=writer,
        events=events,
        gate=gate,
        signer=signer,
        tokens=Tokens(state, gate, clock),
        names=names,
        people=People(state, gate, clock),
        groups=Groups(state),
        sign_ins=sign_ins,
        grants=grants,
        machines=Machines(state, gate, grants, clock),
        joiner=Joiner(state, gate, mover, names),
        company=company,
        metrics=metrics,
        recaller=recaller,
        reader=reader,
        browser=Browser(index, clock),
        briefs=briefs,
        moments=Moments(index, briefs, flags, events, links, clock, shipped()),
        catching_up=CatchingUp(index, histories, clock),
        histories=histories,
        exporter=Exporter(index, reader, metrics, clock),
        saver=saver,
        editor=editor,
        receipts=receipts,
        restorer=Restorer(writer, loader, trash, histories, clock),
        eraser=Eraser(writer, loader, index, state, versions, trash, receipts, events),
        settler=settler,
        drafts=drafts,
        proposer=Proposer(drafts),
        importer=importer,
        repositories=Repositories(writer, index, source_files, importer, live_links, clock),
        notebooks=Notebooks(root, store, writer, clock, TextRanker(models, glossary)),
        gaps=gaps,
        questions=questions,
        reviewer=reviewer,
        inbox=Inbox(drafts, reviewer, gaps),
        mover=mover,
        chores=Chores(state, questions, readiness, clock, settings.query_days),
        monitor=Monitor(state, index, store, settings.data_dir, models, readiness, worker, replica),
        leader=leader,
        worker=worker,
        replica=replica,
    )


def background_jobs(services: Services) -> list[Job]:
    """Everything that runs in the background. `runtime/jobs.py` says what happens when one fails."""
    settings, leader = services.settings, services.leader
    jobs = [
        *(services.replica.jobs() if services.replica else ()),  # follow the database, and stay in the running to lead
        *services.follower.jobs(leader.once_per_server),  # index the words of the files that change
        services.filler.job(),  # embed their chunks
        *([services.worker.job()] if services.worker else ()),  # keep up with the leading worker
        services.events.job(),  # write recalls, saves and uses to state.db
        services.chores.job(leader.once),  # erase old query text, and ask the team's questions again
        services.reviewer.job(leader.once_per_server),  # compare each memory with the whole store, for the inbox
    ]
    if services.company:
        jobs.append(services.company.job(leader.once))  # ask the provider whether people still have their accounts
    if not services.models.embedder:
        services.models.loading = True
        jobs.append(loading_job(services.models, settings, lambda _: services.filler.wake()))
    if settings.git != "off":
        git = _git_sync(services)
        services.writer.on_change = git.notice
        jobs += git.jobs(settings.git == "sync", leader.once)  # commit; and fetch, merge and push
    return jobs


def _git_sync(services: Services) -> GitSync:
    settings, state, handover = services.settings, services.state, None
    repository = Repository(settings.store_dir)
    if services.replica:
        if settings.git != "sync":
            raise Invalid("TEAMRECALL_GIT=commit would commit into a replica's cache; use `sync` or `off`")
        address = remote_address(settings.git_remote, settings.memories_dir)
        handover = Handover(state, repository, address, services.leader.term)
    return GitSync(
        services.writer, services.store, state, repository, settings.data_dir, settings.git_seconds, handover
    )


def create_app(services: Services) -> FastAPI:
    jobs = background_jobs(services)
    mcp = McpEndpoint(services)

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
    for door in (memories, team, transfer, sources, draft_routes, notebooks, logins):
        app.include_router(door.router)
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    if services.settings.public_url:
        from teamrecall.mcp import oauth  # the SDK is slow to import

        app.router.routes += oauth.routes(services, site.refusal_page)
    refusals.install(app)
    docs.install(app)
    site.install(app)
    catch_up = (services.replica or services.store).catch_up
    app.add_middleware(
        Guard, gate=services.gate, settings=services.settings, catch_up=catch_up, error_page=site.error_page
    )
    return app

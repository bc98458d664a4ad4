"""Everything that a door (HTTP, MCP, the dashboard, a command) may call. `main.wire` builds it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from teamrecall.access.gate import Gate
from teamrecall.access.grants import Grants
from teamrecall.access.machines import Machines
from teamrecall.access.names import Names
from teamrecall.access.people import People
from teamrecall.access.rights import Groups
from teamrecall.access.secrets import Signer
from teamrecall.access.sign_ins import SignIns
from teamrecall.access.tokens import Tokens
from teamrecall.config import Settings
from teamrecall.drafts.proposing import Proposer
from teamrecall.drafts.service import Drafts
from teamrecall.hooks.moments import Moments
from teamrecall.index.filler import VectorFiller
from teamrecall.index.follower import FileFollower
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.language.models.loading import Models
from teamrecall.memory.store import DocumentStore
from teamrecall.metrics.log import EventLog
from teamrecall.metrics.service import Metrics
from teamrecall.notebooks.service import Notebooks
from teamrecall.reading.brief import Briefs
from teamrecall.reading.browsing import Browser
from teamrecall.reading.changes import CatchingUp
from teamrecall.reading.export import Exporter
from teamrecall.reading.history import Histories
from teamrecall.reading.service import Reader
from teamrecall.recall.service import Recaller
from teamrecall.replicas.workers import Worker
from teamrecall.review.gaps import Gaps
from teamrecall.review.inbox import Inbox
from teamrecall.review.questions import Questions
from teamrecall.review.reviewer import Reviewer
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.runtime.leader import Leader
from teamrecall.saving.editing import Editor
from teamrecall.saving.erasing import Eraser
from teamrecall.saving.receipts import Receipts
from teamrecall.saving.restoring import Restorer
from teamrecall.saving.service import Saver
from teamrecall.saving.settling import Settler
from teamrecall.saving.writer import MemoryWriter
from teamrecall.sources.importer import Importer
from teamrecall.sources.repositories import Repositories
from teamrecall.upkeep.chores import Chores
from teamrecall.upkeep.health import Monitor
from teamrecall.upkeep.joining import Joiner
from teamrecall.upkeep.moving import Mover

if TYPE_CHECKING:  # one is slow to import, and the other needs psycopg
    from teamrecall.access.company import Company
    from teamrecall.replicas.replica import Replica


@dataclass(kw_only=True)
class Services:
    settings: Settings
    clock: Clock
    models: Models
    store: DocumentStore
    state: Database
    index: Index
    readiness: Readiness
    follower: FileFollower
    filler: VectorFiller
    writer: MemoryWriter
    events: EventLog
    gate: Gate
    signer: Signer
    tokens: Tokens
    names: Names
    people: People
    groups: Groups
    sign_ins: SignIns
    grants: Grants
    machines: Machines
    joiner: Joiner
    company: "Company | None"
    metrics: Metrics
    recaller: Recaller
    reader: Reader
    browser: Browser
    briefs: Briefs
    moments: Moments
    catching_up: CatchingUp
    histories: Histories
    exporter: Exporter
    saver: Saver
    receipts: Receipts
    editor: Editor
    restorer: Restorer
    eraser: Eraser
    settler: Settler
    importer: Importer
    repositories: Repositories
    drafts: Drafts
    proposer: Proposer
    notebooks: Notebooks
    gaps: Gaps
    questions: Questions
    reviewer: Reviewer
    inbox: Inbox
    mover: Mover
    chores: Chores
    monitor: Monitor
    leader: Leader
    worker: Worker | None
    replica: "Replica | None" = None
    sample_reader: str = ""  # in the demo, whose inbox is shown; every page then says that it is sample data

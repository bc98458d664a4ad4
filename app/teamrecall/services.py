"""Everything that a door (HTTP, MCP, the dashboard, a command) may call."""

from dataclasses import dataclass

from teamrecall.access.tokens import Tokens
from teamrecall.clock import Clock
from teamrecall.config import Settings
from teamrecall.database import Database
from teamrecall.index.follower import Follower
from teamrecall.index.index import Index
from teamrecall.language.models import Models
from teamrecall.metrics.log import EventLog
from teamrecall.metrics.service import Metrics
from teamrecall.notebooks.service import Notebooks
from teamrecall.recall.service import Recaller
from teamrecall.saving.editing import Editor
from teamrecall.saving.files import Files
from teamrecall.saving.reading import Reader
from teamrecall.saving.service import Saver


@dataclass
class Services:
    settings: Settings
    clock: Clock
    state: Database
    index: Index
    models: Models
    follower: Follower
    events: EventLog
    tokens: Tokens
    metrics: Metrics
    files: Files
    recaller: Recaller
    saver: Saver
    reader: Reader
    editor: Editor
    notebooks: Notebooks
    is_sample: bool = False  # the demo's; every page says so

"""What several commands start from."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pydantic import ValidationError

from teamrecall.config import Settings
from teamrecall.errors import Invalid, NotFound
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import printable

if TYPE_CHECKING:
    from teamrecall.access.gate import Gate
    from teamrecall.services import Services


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"TEAMRECALL_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise Invalid("; ".join(faults).replace("Value error, ", "")) from None


def require_store(settings: Settings) -> None:
    """Indexing a mistyped folder would empty the index."""
    if not settings.database_url and not settings.memories_dir.is_dir():
        raise NotFound(f"there is no store at {settings.memories_dir}; create it, or set TEAMRECALL_MEMORIES_DIR")


def synced_services() -> "Services":
    """For a command that changes memories, with or without a server running beside it."""
    from teamrecall.index.sync import sync
    from teamrecall.main import wire

    settings = read_settings()
    require_store(settings)
    services = wire(settings)
    sync(services.index)
    return services


def open_gate() -> "Gate":
    """Builds the Gate, for a command that needs the database but not the index."""
    from teamrecall.access.admission import Admission
    from teamrecall.access.gate import Gate
    from teamrecall.access.rate import RateLimit
    from teamrecall.storage import open_state_alone

    settings = read_settings()
    if not (settings.database_url or (settings.data_dir / "state.db").exists()):
        advice = "if your server keeps its data elsewhere, run this in its folder or set TEAMRECALL_DATA_DIR"
        print(f"Starting a new database in {settings.data_dir}; {advice}.", file=sys.stderr)
    admission, clock, state = Admission.of(settings), Clock(settings.zone()), open_state_alone(settings)
    return Gate(state, settings.store_dir, clock, RateLimit(state, clock, settings.requests_per_minute), admission)


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*heads, box=None)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 400).print(table)

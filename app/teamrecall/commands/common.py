"""What several commands start from."""

from typing import TYPE_CHECKING

from pydantic import ValidationError

from teamrecall.clock import Clock
from teamrecall.config import Settings
from teamrecall.errors import Invalid, NotFound
from teamrecall.memory.store import Store

if TYPE_CHECKING:
    from teamrecall.services import Services


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"TEAMRECALL_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise Invalid("; ".join(faults).replace("Value error, ", "")) from None


def existing_store(settings: Settings) -> Store:
    """Indexing a mistyped folder would empty the index."""
    if not settings.memories_dir.is_dir():
        raise NotFound(f"there is no store at {settings.memories_dir}; create it, or set TEAMRECALL_MEMORIES_DIR")
    return Store(settings.memories_dir, Clock(settings.zone()))


def synced_services() -> "Services":
    """For a command that changes memories, with or without a server running beside it."""
    from teamrecall.index.sync import sync
    from teamrecall.main import wire

    settings = read_settings()
    existing_store(settings)
    services = wire(settings)
    sync(services.index)
    return services

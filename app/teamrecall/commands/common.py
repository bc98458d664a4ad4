"""What several commands start from."""

from typing import TYPE_CHECKING

from pydantic import ValidationError

from teamrecall.config import Settings
from teamrecall.errors import Invalid, NotFound

if TYPE_CHECKING:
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

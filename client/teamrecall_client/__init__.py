"""teamrecall's client: `Client().recall("how do we deploy?")["text"]`.

Hooks run before every prompt and tool call, so the modules that they need import little, and nothing of `typing` at
run time. For the same reason, `Client` is imported only when it is asked for.
"""

from teamrecall_client.errors import ClientError, Refused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from teamrecall_client.api import Client

__all__ = ["Client", "ClientError", "Refused", "Unreachable"]


def __getattr__(name: str) -> object:
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from teamrecall_client.api import Client

    return Client

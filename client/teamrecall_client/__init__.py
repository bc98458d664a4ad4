"""teamrecall's client: `Client().recall("how do we deploy?")["text"]`.

The hook runs before every prompt, so the modules that it needs import little, and nothing of `typing` at run time.
"""

from teamrecall_client.api import Client
from teamrecall_client.errors import ClientError, Refused, Unreachable

__all__ = ["Client", "ClientError", "Refused", "Unreachable"]

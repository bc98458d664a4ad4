"""What can go wrong. Each message names the cause and the next step."""

from __future__ import annotations


class ClientError(Exception):
    pass


class Unreachable(ClientError):
    """No answer came, or the server cannot serve just now. The same request may work later."""

    def __init__(self, message: str = "", status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Refused(ClientError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

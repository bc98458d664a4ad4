"""Every error, whoever raises it, leaves as {"error": {"code", "message"}}."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from teamrecall.errors import Invalid, TeamrecallError
from teamrecall.fields import describe_faults
from teamrecall_shared.messages import Message, message_of

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}, 503: {"Retry-After": "2"}}
_ADVICE = {
    400: "the request cannot be read; send JSON in UTF-8",
    404: "there is no such route; /docs lists them",
    405: "this route does not take that method; /docs lists them",
}


class Cause(BaseModel):
    code: str
    message: str
    reason: str | None = Field(
        default=None, description="Where there is one: a finer code, which outlasts the wording."
    )


class Refusal(BaseModel):
    error: Cause


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": "The cause, and the next step."} for status in ("4XX", 422, 503)
}


def _reply(status: int, code: str, message: str, headers: Any = None) -> JSONResponse:
    finer = {"reason": message.code} if isinstance(message, Message) else {}
    body = {"error": {"code": code, "message": message.encode(errors="replace").decode(), **finer}}
    return JSONResponse(body, status, headers or _HEADERS.get(status))


def refusal(error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        error = Invalid(describe_faults(error.errors()))
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return _reply(error.status_code, code, _ADVICE.get(error.status_code, error.detail), error.headers)
    if isinstance(error, TeamrecallError):
        return _reply(error.status, error.code, message_of(error))
    return _reply(500, "internal", "teamrecall has a bug here; the server's log has the details to report")


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return refusal(error)

    for kind in (TeamrecallError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)

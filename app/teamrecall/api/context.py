"""What every route is handed."""

import asyncio
from concurrent.futures import Future
from typing import Annotated, Any, TypeVar

from fastapi import Body, Depends, Request
from starlette.requests import ClientDisconnect

from teamrecall.memory.caller import Caller
from teamrecall.services import Services

T = TypeVar("T")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Using = Annotated[Services, Depends(_services)]
Who = Annotated[Caller, Depends(_caller)]


def example(**value: Any) -> Any:
    return Body(openapi_examples={"sample": {"value": value}})


async def unless_abandoned(work: Future[T], request: Request) -> T:
    """Work that has not begun when its client leaves is dropped. Hooks give up soon, and must not deepen a queue."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        work.cancel()

    watching = asyncio.create_task(watch())
    try:
        return await asyncio.wrap_future(work)
    except asyncio.CancelledError:
        if watching.done():
            raise ClientDisconnect from None
        raise
    finally:
        watching.cancel()

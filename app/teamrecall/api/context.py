"""What every route is handed."""

from typing import Annotated, Any

from fastapi import Body, Depends, Request

from teamrecall.memory.caller import Caller
from teamrecall.services import Services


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

"""What `teamrecall login` and `logout` call."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from teamrecall.access.grants import ACCESS_SECONDS
from teamrecall.access.machines import WAITING_SECONDS
from teamrecall.api.context import Using, Who

router = APIRouter(include_in_schema=False)
APPROVAL_PAGE = "/dashboard/machine"


class Machine(BaseModel):
    label: str = ""


class Exchange(BaseModel):
    secret: str
    attempt: str = Field(min_length=32)


@router.post("/login/start")
def start(machine: Machine, services: Using) -> dict[str, object]:
    """Without a public address, the client completes `page` with the one that it used."""
    user_code, secret = services.machines.begin(machine.label)
    page = services.settings.public_url + APPROVAL_PAGE
    return {"user_code": user_code, "secret": secret, "page": page, "expires_in": WAITING_SECONDS}


@router.post("/login/token")
def exchange(sent: Exchange, services: Using) -> dict[str, object]:
    if not (issued := services.machines.exchange(sent.secret, sent.attempt)):
        return {"access_token": None}
    return {"access_token": issued.access_token, "secret": issued.refresh_token, "expires_in": ACCESS_SECONDS}


@router.post("/logout", status_code=204)
def give_up(services: Using, caller: Who) -> None:
    services.sign_ins.give_up(caller)

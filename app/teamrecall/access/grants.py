"""The sign-ins of machines and apps: a code is exchanged for tokens, and each refresh token for the next.

All secrets of one grant share their first half. So a used one is recognised without being kept, and ends the grant,
since either the thief or the owner must have sent it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from teamrecall.access.gate import APP, ENDED, Gate
from teamrecall.access.secrets import ACCESS, CODE, RANDOM_DIGITS, REFRESH, digest, new_secret
from teamrecall.access.sign_ins import SIGNED_IN_SECONDS, add_sign_in, as_label, new_sign_in_id, origin_of
from teamrecall.errors import Unauthorized
from teamrecall.memory.caller import Caller
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import oauth_clients, sign_ins
from teamrecall.state.sign_ins import SignIn

ACCESS_SECONDS = 3600
CODE_SECONDS = 300


class Issued(NamedTuple):
    access_token: str
    refresh_token: str
    scopes: list[str]


def new_code() -> str:
    return new_secret(new_secret(CODE))


def _shared_half(secret: str) -> str:
    return secret[len(CODE) : len(CODE) + RANDOM_DIGITS]


def grant_digest(secret: str) -> str:
    return digest(_shared_half(secret))


@dataclass
class Grants:
    state: Database
    gate: Gate
    clock: Clock

    def consent(self, caller: Caller, client_id: str, label: str, scopes: Collection[str], request: str) -> str:
        """Returns the app's code, which `request` binds to its redirect and its PKCE challenge."""
        caller.require("read")
        scopes = [scope for scope in scopes if scope == "read" or caller.can("create")]
        code, now = new_code(), self.clock.now().timestamp()
        with self.state.write() as connection:
            person_id, token_id = origin_of(connection, caller, now)
            grant = SignIn(
                id=new_sign_in_id(),
                digest=grant_digest(code),
                kind=APP,
                person_id=person_id,
                token_id=token_id,
                label=as_label(label),
                scopes=",".join(scopes),
                created=now,
                expires=now + CODE_SECONDS,
                client_id=client_id,
                request=request,
                next_secret=digest(code),
            )
            add_sign_in(connection, grant)
            oauth_clients.approve(connection, client_id)
        return code

    def find(self, secret: str) -> SignIn | None:
        """The grant that a code, refresh token or access token belongs to, whether or not it is used up."""
        with self.state.read() as connection:
            if secret.startswith(ACCESS):
                token = sign_ins.find_access_token(connection, digest(secret))
                return token.sign_in if token else None
            return sign_ins.find(connection, grant_digest(secret))

    def exchange(self, secret: str, kind: str, *, scopes: Collection[str] = (), attempt: str = "") -> Issued:
        """A client whose reply was lost may send the same secret again, with the same random `attempt`."""
        with self.state.write() as connection:
            grant = sign_ins.find(connection, grant_digest(secret))
            if grant and grant.kind == kind:
                if grant.next_secret == digest(secret) or (attempt and grant.last_exchange == digest(secret + attempt)):
                    self.gate.caller_of(connection, grant, grant.scopes)
                    return self._issue(connection, grant, secret, scopes, attempt)
                sign_ins.end(connection, id=grant.id)
        raise Unauthorized(ENDED)

    def _issue(self, connection: Connection, grant: SignIn, used: str, wanted: Collection[str], attempt: str) -> Issued:
        access, refresh = new_secret(ACCESS), new_secret(REFRESH + _shared_half(used))
        exchange = digest(used + attempt) if attempt else None
        if attempt:  # the same each time, in case the first request arrives after the second
            refresh = refresh[:-RANDOM_DIGITS] + digest(f"after {used} {attempt}")[:RANDOM_DIGITS]
        scopes = [scope for scope in grant.scopes.split(",") if scope in wanted or not wanted]
        now = self.clock.now().timestamp()
        sign_ins.add_access_token(connection, grant.id, digest(access), ",".join(scopes), now + ACCESS_SECONDS)
        sign_ins.renew(
            connection, grant.id, next_secret=digest(refresh), last_exchange=exchange, expires=now + SIGNED_IN_SECONDS
        )
        return Issued(access, refresh, scopes)

    def end(self, grant_id: str) -> None:
        with self.state.write() as connection:
            sign_ins.end(connection, id=grant_id)

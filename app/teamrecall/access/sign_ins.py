"""Starts a browser's sign-in, and lists and ends a person's sign-ins of every kind."""

from dataclasses import dataclass
from secrets import token_hex

from sqlalchemy import Connection

from teamrecall.access.gate import BROWSER
from teamrecall.access.secrets import COOKIE, digest, new_secret
from teamrecall.access.tokens import LONGEST_NAME, revoke_token
from teamrecall.errors import Forbidden, NotFound
from teamrecall.memory.caller import SCOPES, Caller
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import people, sign_ins
from teamrecall.state.sign_ins import SignIn
from teamrecall_shared.messages import Message

SIGNED_IN_SECONDS = 30 * 86400
_MOST_OF_A_KIND = 100  # for one person; the oldest make room


def as_label(text: str) -> str:
    """What a browser, a machine or an app calls itself, made fit to show."""
    return " ".join("".join(filter(str.isprintable, text)).split())[:LONGEST_NAME]


def new_sign_in_id() -> str:
    return token_hex(8)


def add_sign_in(connection: Connection, sign_in: SignIn) -> None:
    earlier = [each for each in sign_ins.of_person(connection, sign_in.person_id) if each.kind == sign_in.kind]
    for old in earlier[_MOST_OF_A_KIND - 1 :]:
        sign_ins.end(connection, id=old.id)
    sign_ins.add(connection, sign_in)


def origin_of(connection: Connection, caller: Caller, now: float) -> tuple[str, int | None]:
    """The person and the token that a new sign-in of this caller stems from."""
    if not (caller.credential and caller.name):
        raise Forbidden(Message("server_is_open", "this server is open, so there is nothing to sign in to"))
    if caller.credential.is_machine:  # or else a stolen access token could outlive its hour
        raise Forbidden("only a person in a browser can do this")
    person = people.named(connection, caller.name)  # none for a token that a replica of an earlier release made
    if person and person.removed:
        raise Forbidden(Message("access_removed", "your access to this server was removed; ask an administrator"))
    return person.id if person else people.add(connection, caller.name, now), caller.credential.token_id


@dataclass
class SignIns:
    state: Database
    clock: Clock

    def start_with_token(self, caller: Caller, label: str, cookie: str | None = None) -> str:
        """Returns the cookie. With the same `cookie` twice, it starts one."""
        if not caller.can("read"):
            raise Forbidden(
                Message("token_cannot_read", "that token may only add memories; sign in with one that may read")
            )
        with self.state.write() as connection:
            if cookie and sign_ins.find(connection, digest(cookie)):
                return cookie
            person_id, token_id = origin_of(connection, caller, self.clock.now().timestamp())
            return self.start(connection, person_id, label, token_id, cookie)

    def start(
        self, connection: Connection, person_id: str, label: str, token_id: int | None = None, cookie: str | None = None
    ) -> str:
        cookie, now = cookie or new_secret(COOKIE), self.clock.now().timestamp()
        sign_in = SignIn(
            id=new_sign_in_id(),
            digest=digest(cookie),
            kind=BROWSER,
            person_id=person_id,
            token_id=token_id,
            label=as_label(label),
            scopes=",".join(SCOPES),
            created=now,
            expires=now + SIGNED_IN_SECONDS,
        )
        add_sign_in(connection, sign_in)
        return cookie

    def end_browser(self, cookie: str) -> None:
        with self.state.write() as connection:
            sign_ins.end(connection, digest=digest(cookie), kind=BROWSER)

    def of(self, caller: Caller) -> list[SignIn]:
        with self.state.read() as connection:
            person = people.named(connection, caller.name) if caller.credential and caller.name else None
            rows = sign_ins.of_person(connection, person.id) if person else ()
        # Whoever holds a weak token sees, and can end, only what stems from it.
        own_token = caller.credential.token_id if caller.credential and not caller.is_unlimited else None
        return [row for row in rows if row.expires > self.clock.now().timestamp() and own_token in (None, row.token_id)]

    def end(self, caller: Caller, sign_in_id: str) -> None:
        if sign_in_id not in {row.id for row in self.of(caller)}:
            raise NotFound(Message("no_such_sign_in", "there is no such sign-in, or it has ended already"))
        with self.state.write() as connection:
            sign_ins.end(connection, id=sign_in_id)

    def give_up(self, caller: Caller) -> None:
        """Ends the sign-in, or else revokes the token, that the caller came with."""
        with self.state.write() as connection:
            if caller.credential and caller.credential.sign_in_id:
                sign_ins.end(connection, id=caller.credential.sign_in_id)
            elif caller.credential and caller.credential.token_id:
                revoke_token(connection, caller.credential.token_id, self.clock.now().timestamp())

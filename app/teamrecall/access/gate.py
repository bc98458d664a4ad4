"""Turns what a request carries into a Caller. A revocation holds at once, and an expiry within a second."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from teamrecall.access.admission import Admission, is_vouched_for
from teamrecall.access.rate import RateLimit
from teamrecall.access.rights import rights_of
from teamrecall.access.secrets import ACCESS, digest
from teamrecall.errors import Unauthorized
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.caller import Caller, Credential, allows, anonymous, within
from teamrecall.memory.disk import has_marker, set_marker
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import aliases, people, sign_ins, tokens
from teamrecall.state.group_rights import Rights
from teamrecall.state.people import PersonRow
from teamrecall.state.sign_ins import SignIn
from teamrecall.state.tokens import Token

HOW_TO_GET_ONE = "run `teamrecall-server token create NAME` on the server"
ENDED = "this sign-in has ended; run `teamrecall login`, or connect the app again"
BROWSER, MACHINE, APP = "browser", "machine", "app"  # the kinds of sign-in
_MARKER = "tokens-required"
_MOST_CACHED = 1000  # callers


@dataclass
class Gate:
    state: Database
    store_root: Path
    clock: Clock
    rate: RateLimit
    admission: Admission | None  # where the company has a provider
    _seen_closed: bool = False
    _cache: dict[str, tuple[object, Caller]] = field(default_factory=dict)

    def is_closed(self) -> bool:
        """True with a provider, and from the first token on. A marker in the store says so even if state.db is lost."""
        return self.anonymous() is None

    def mark_store(self) -> None:
        set_marker(self.store_root, _MARKER, "While this file exists, the server answers only to tokens.")

    def anonymous(self) -> Caller | None:
        """The caller on an open server, and None once it is closed."""
        if self._seen_closed or self.admission:
            return None

        def read(connection: Connection) -> Caller:
            if tokens.exist(connection) or people.exist(connection):
                raise Unauthorized("this server is closed")
            return anonymous(aliases=Aliases(aliases.load(connection)))

        with suppress(Unauthorized):
            if not has_marker(self.store_root, _MARKER):
                return self._cached("", read)
        self._seen_closed = True
        return None

    def by_bearer(self, secret: str, *, admits_apps: bool = False) -> Caller:
        if not secret.startswith(ACCESS):
            return self.by_token(secret)

        def read(connection: Connection) -> Caller:
            token = sign_ins.find_access_token(connection, digest(secret))
            if not token or token.expires < self._now():
                raise Unauthorized(ENDED)
            if token.sign_in.kind == APP and not admits_apps:
                raise Unauthorized("an app's token is for /mcp alone")
            return self.caller_of(connection, token.sign_in, token.scopes)

        return self._counted(self._cached(f"access {admits_apps} {digest(secret)}", read))

    def by_token(self, token: str) -> Caller:
        if not token:
            how = "run `teamrecall login`; for a job," if self.admission else "to get a token,"
            raise Unauthorized(f"this server needs `Authorization: Bearer TOKEN`; {how} {HOW_TO_GET_ONE}")

        def read(connection: Connection) -> Caller:
            row = self._usable(connection, tokens.find(connection, digest(token)))
            rights = Rights.stored_as(row.scopes, row.projects)
            return _caller(connection, row.owner, Credential(row.id), rights, row.notebook)

        return self._counted(self._cached(f"token {digest(token)}", read))

    def _cached(self, key: str, read: Callable[[Connection], Caller]) -> Caller:
        """A caller that was admitted stays so for the rest of that second, unless the database changes."""
        state = (self.state.change_counter(), int(self._now()))
        if (cached := self._cache.get(key)) and cached[0] == state and state[0] is not None:
            return cached[1]
        with self.state.read() as connection:
            caller = read(connection)
        if len(self._cache) >= _MOST_CACHED:
            self._cache.clear()
        self._cache[key] = state, caller
        return caller

    def by_cookie(self, cookie: str) -> Caller:
        with self.state.read() as connection:
            sign_in = sign_ins.find(connection, digest(cookie))
            if not sign_in or sign_in.kind != BROWSER:
                raise Unauthorized(ENDED)
            caller = self.caller_of(connection, sign_in, sign_in.scopes)
        return self._counted(caller)

    def caller_of(self, connection: Connection, sign_in: SignIn, max_scopes: str) -> Caller:
        """A sign-in has the rights that its token or its person has now, within `max_scopes`."""
        if sign_in.expires < self._now():
            raise Unauthorized(ENDED)
        if sign_in.token_id is not None:
            token = self._usable(connection, tokens.get(connection, sign_in.token_id))
            name, rights, notebook = token.owner, Rights.stored_as(token.scopes, token.projects), token.notebook
        else:
            person = people.get(connection, sign_in.person_id)
            if (
                person.removed
                or not self.admission
                or person.issuer != self.admission.issuer
                or self.is_suspended(person)
            ):
                raise Unauthorized(ENDED)
            name, rights, notebook = person.name, rights_of(connection, person, self.admission.admins), None
        consented = frozenset(max_scopes.split(","))
        was_limited = allows(rights.scopes, "write") and not allows(consented, "write")
        credential = Credential(sign_in.token_id, sign_in.id, sign_in.kind == MACHINE, was_limited)
        return _caller(connection, name, credential, rights._replace(scopes=within(rights.scopes, consented)), notebook)

    def _usable(self, connection: Connection, token: Token | None) -> Token:
        if not token or token.revoked:
            raise Unauthorized(f"this token is unknown or revoked; to get a new one, {HOW_TO_GET_ONE}")
        if token.expires and token.expires < self._now():
            raise Unauthorized(f"this token has expired; to get a new one, {HOW_TO_GET_ONE}")
        person = people.named(connection, token.owner)
        if person and self.is_suspended(person):
            raise Unauthorized("this token is suspended until its owner signs in with the company's account again")
        return token

    def is_suspended(self, person: PersonRow) -> bool:
        """Whether they have an account, and the provider no longer vouches for it."""
        return bool(person.issuer) and not is_vouched_for(person, self._now())

    def _counted(self, caller: Caller) -> Caller:
        assert caller.credential
        for holder in (caller.credential.token_id, caller.credential.sign_in_id):
            if holder is not None:
                self.rate.count(holder)
        return caller

    def _now(self) -> float:
        return self.clock.now().timestamp()


def _caller(connection: Connection, name: str, credential: Credential, rights: Rights, notebook: str | None) -> Caller:
    former_names, projects = Aliases(aliases.load(connection)), None
    if rights.projects is not None:
        projects = frozenset(key for project in rights.projects for key in former_names.keys("project", project))
    return Caller(
        name=name,
        credential=credential,
        scopes=rights.scopes,
        projects=projects,
        notebook=notebook,
        aliases=former_names,
        is_operator=False,
    )

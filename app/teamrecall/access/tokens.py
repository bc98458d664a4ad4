"""Creates, checks and revokes tokens. Only a digest of each is stored."""

import hashlib
import hmac
import ipaddress
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from sqlalchemy import Connection

from teamrecall.access.rate import RateLimit
from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.errors import Conflict, Invalid, NotFound, Unauthorized
from teamrecall.language.scripts import fold
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.caller import SCOPES, Caller
from teamrecall.memory.disk import has_marker, set_marker
from teamrecall.memory.place import tidy
from teamrecall.state import aliases, meta, tokens
from teamrecall.state.tables import Record
from teamrecall_notebook.notebook import is_name

HOW_TO_GET_ONE = "run `teamrecall-server token create NAME` on the server"
_TOKEN = r"trc_[0-9a-f]{40}"
_MARKER = "tokens-required"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def new_token() -> str:
    return f"trc_{secrets.token_hex(20)}"


def may_administer(caller: Caller) -> bool:
    """A limited administrator could otherwise make a token without that limit."""
    return caller.can("admin") and caller.projects is None and not caller.notebook


def _digest(token: str) -> str:
    """A fast hash will do: a token is 160 random bits, not a password."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@dataclass
class Tokens:
    state: Database
    store_root: Path
    clock: Clock
    rate: RateLimit
    _seen_required: bool = False

    def required(self) -> bool:
        """True from the first token on. The marker in the store says so even if state.db is lost."""
        if not self._seen_required:
            with self.state.read() as connection:
                self._look_for_tokens(connection)
        return self._seen_required

    def _look_for_tokens(self, connection: Connection) -> None:
        if has_marker(self.store_root, _MARKER) or tokens.exist(connection):
            self._seen_required = True

    def mark_store(self) -> None:
        set_marker(self.store_root, _MARKER, "While this file exists, the server answers only to tokens.")

    def signature(self, token: str) -> str:
        """Shows that a page was made by this installation, for whoever holds that token."""
        return hmac.new(self._secret, token.encode(errors="replace"), "sha256").hexdigest()

    @cached_property
    def _secret(self) -> bytes:
        with self.state.read() as connection:
            return str(meta.get(connection, "form secret")).encode()

    def anonymous(self) -> Caller | None:
        """The caller on a server without tokens, and None once it has any."""
        if self._seen_required:
            return None
        with self.state.read() as connection:
            self._look_for_tokens(connection)
            return None if self._seen_required else Caller(aliases=Aliases(aliases.load(connection)))

    def _aliases(self) -> Aliases:
        with self.state.read() as connection:
            return Aliases(aliases.load(connection))

    def create(
        self,
        owner: str,
        scopes: Sequence[str] = ("read", "write"),
        projects: Sequence[str] | None = None,
        expires: datetime | None = None,
        notebook: str | None = None,
        issued_by: str | None = None,
        token: str | None = None,
    ) -> str:
        """A form brings its `token` along, so that sending it twice makes only one."""
        owner = tidy("owner", owner)
        if not owner or not owner.isprintable() or len(owner) > 80:
            raise Invalid("a token needs an owner; give a name of up to 80 characters")
        if not scopes or not set(scopes) <= set(SCOPES):
            raise Invalid(f"--scopes: cannot use {','.join(scopes)!r}; choose from {', '.join(SCOPES)}")
        if projects is not None and not projects:
            raise Invalid("--projects is empty; name some, or leave it out for all")
        if notebook is not None and not is_name(notebook):
            raise Invalid(f"--notebook: {notebook!r} cannot name a notebook; give its folder's name")
        if notebook is not None and set(scopes) == {"read"}:
            raise Invalid("--notebook lets a token write to that notebook, so it cannot be read-only; leave one out")
        if expires and expires <= self.clock.now():
            raise Invalid("--expires is in the past; give a later date")
        if (current := self._aliases().current("owner", owner)) != owner:
            raise Invalid(f"{owner} is a former name of {current}; use that, or another name for another person")
        token = token or new_token()
        if not re.fullmatch(_TOKEN, token):
            raise Invalid("this form is out of date; reload the page")
        self.mark_store()
        row = {
            "digest": _digest(token),
            "owner": owner,
            "scopes": ",".join(scopes),
            "projects": projects and json.dumps(list(projects), ensure_ascii=False),
            "notebook": notebook,
            "issued_by": issued_by,
            "created": self.clock.now().timestamp(),
            "expires": expires and expires.timestamp(),
        }
        with self.state.write() as connection:
            if not (same := tokens.find(connection, _digest(token))):
                tokens.add(connection, **row)
            elif (same.owner, same.scopes, same.projects) != (owner, row["scopes"], row["projects"]):
                raise Conflict("this form is out of date; reload the page")
        return token

    def all(self) -> Sequence[Record]:
        with self.state.read() as connection:
            return tokens.list_all(connection)

    def seen_by(self, caller: Caller) -> list[Record]:
        """All for an administrator, and else those in the caller's name. Revoked ones too."""
        return [row for row in self.all() if may_administer(caller) or caller.is_(row.owner)]

    def revoke_for(self, caller: Caller, token_id: int) -> None:
        """Anybody may revoke a token that bears their name, unless their own token may not write."""
        caller.require("write")
        for row in self.seen_by(caller):
            if row.id == token_id and not row.revoked:
                self.revoke(row.owner, token_id)

    def revoke(self, owner: str, only: int | None = None) -> int:
        """All of an owner's tokens, or one of them. Returns how many."""
        names = self._aliases().keys("owner", owner)
        ids = [row.id for row in self.all() if fold(row.owner) in names and not row.revoked and only in (None, row.id)]
        if not ids:
            raise NotFound(f"{owner} has no such token; see `teamrecall-server token list`")
        with self.state.write() as connection:
            for token_id in ids:
                tokens.change(connection, token_id, revoked=self.clock.now().timestamp())
        return len(ids)

    def identify(self, token: str | None) -> Caller:
        """Asks state.db every time, so that a revocation holds at once."""
        if not token:
            raise Unauthorized(f"this server needs `Authorization: Bearer TOKEN`; to get a token, {HOW_TO_GET_ONE}")
        with self.state.read() as connection:
            row = tokens.find(connection, _digest(token))
            former_names = Aliases(aliases.load(connection))
        if not row or row.revoked:
            raise Unauthorized(f"this token is unknown or revoked; to get a new one, {HOW_TO_GET_ONE}")
        if row.expires and row.expires < self.clock.now().timestamp():
            raise Unauthorized(f"this token has expired; to get a new one, {HOW_TO_GET_ONE}")
        self.rate.count(row.id)
        projects = None
        if row.projects:
            projects = frozenset(key for name in json.loads(row.projects) for key in former_names.keys("project", name))
        return Caller(row.owner, frozenset(row.scopes.split(",")), projects, row.id, row.notebook, former_names)

"""Creates, checks and revokes tokens. Only a digest of each is stored."""

import hashlib
import ipaddress
import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Row, insert, select, update

from teamrecall.access.aliases import load_aliases
from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.errors import Invalid, NotFound, RateLimited, Unauthorized
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import SCOPES, Caller
from teamrecall.memory.disk import write_durably
from teamrecall.memory.place import tidy
from teamrecall.memory.store import LOCAL_FOLDER, Store
from teamrecall.state import tokens
from teamrecall_notebook.notebook import is_name

HOW_TO_GET_ONE = "run `teamrecall-server token create NAME` on the server"
_MARKER = "tokens-required"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _digest(token: str) -> str:
    """A fast hash will do: a token is 160 random bits, not a password."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@dataclass
class Tokens:
    state: Database
    store: Store
    clock: Clock
    requests_per_minute: int
    _seen_required: bool = False
    _requests: dict[int, tuple[int, int]] = field(default_factory=dict)  # by token: a minute, and its requests

    def required(self) -> bool:
        """True from the first token on. The marker in the store says so even if state.db is lost."""
        if not self._seen_required:
            self._seen_required = (self.store.root / LOCAL_FOLDER / _MARKER).exists()
        if not self._seen_required:
            self._seen_required = bool(self.state.fetch("SELECT 1 FROM tokens LIMIT 1"))
        return self._seen_required

    def mark_store(self) -> None:
        if not (self.store.root / LOCAL_FOLDER / _MARKER).exists():
            note = b"While this file exists, the server answers only to tokens.\n"
            write_durably(self.store.local_folder() / _MARKER, note)

    def create(
        self,
        owner: str,
        scopes: Sequence[str] = ("read", "write"),
        projects: Sequence[str] | None = None,
        expires: datetime | None = None,
        notebook: str | None = None,
    ) -> str:
        owner = tidy("owner", owner)
        if not owner or not owner.isprintable() or len(owner) > 80:
            raise Invalid("a token needs an owner; give a name of up to 80 characters")
        if not scopes or not set(scopes) <= set(SCOPES):
            raise Invalid(f"--scopes: cannot use {','.join(scopes)!r}; choose from {', '.join(SCOPES)}")
        if projects is not None and not projects:
            raise Invalid("--projects is empty; name some, or leave it out for all")
        if notebook is not None and not is_name(notebook):
            raise Invalid(f"--notebook: {notebook!r} cannot name a notebook; give its folder's name")
        if expires and expires <= self.clock.now():
            raise Invalid("--expires is in the past; give a later date")
        if (current := load_aliases(self.state).current("owner", owner)) != owner:
            raise Invalid(f"{owner} is a former name of {current}; use that, or another name for another person")
        token = f"trc_{secrets.token_hex(20)}"
        self.mark_store()
        row = {
            "digest": _digest(token),
            "owner": owner,
            "scopes": ",".join(scopes),
            "projects": projects and json.dumps(list(projects), ensure_ascii=False),
            "notebook": notebook,
            "created": self.clock.now().timestamp(),
            "expires": expires and expires.timestamp(),
        }
        with self.state.write() as connection:
            connection.execute(insert(tokens), row)
        return token

    def all(self) -> Sequence[Row[Any]]:
        with self.state.read() as connection:
            return connection.execute(select(tokens).order_by(tokens.c.id)).all()

    def revoke(self, owner: str, only: int | None = None) -> int:
        """All of an owner's tokens, or one of them. Returns how many."""
        names = load_aliases(self.state).keys("owner", owner)
        ids = [row.id for row in self.all() if fold(row.owner) in names and not row.revoked and only in (None, row.id)]
        if not ids:
            raise NotFound(f"{owner} has no such token; see `teamrecall-server token list`")
        with self.state.write() as connection:
            connection.execute(update(tokens).where(tokens.c.id.in_(ids)).values(revoked=self.clock.now().timestamp()))
        return len(ids)

    def identify(self, token: str | None) -> Caller:
        """Asks state.db every time, so that a revocation holds at once."""
        if not token:
            raise Unauthorized(f"this server needs `Authorization: Bearer TOKEN`; to get a token, {HOW_TO_GET_ONE}")
        with self.state.read() as connection:
            row = connection.exec_driver_sql("SELECT * FROM tokens WHERE digest = ?", (_digest(token),)).first()
        if not row or row.revoked:
            raise Unauthorized(f"this token is unknown or revoked; to get a new one, {HOW_TO_GET_ONE}")
        if row.expires and row.expires < self.clock.now().timestamp():
            raise Unauthorized(f"this token has expired; to get a new one, {HOW_TO_GET_ONE}")
        self._count_request(row.id)
        projects = None
        if row.projects:
            aliases = load_aliases(self.state)
            projects = frozenset(key for name in json.loads(row.projects) for key in aliases.keys("project", name))
        return Caller(row.owner, frozenset(row.scopes.split(",")), projects, row.id, row.notebook)

    def _count_request(self, token_id: int) -> None:
        now = int(time.monotonic())
        began, count = self._requests.get(token_id, (now, 0))
        began, count = (began, count + 1) if now - began < 60 else (now, 1)
        self._requests[token_id] = (began, count)
        if count > self.requests_per_minute:
            raise RateLimited(f"this token made over {self.requests_per_minute:,} requests in a minute; wait a minute")

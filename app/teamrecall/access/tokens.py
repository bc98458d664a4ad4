"""Creates, lists and revokes tokens. Only a digest of each is stored."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from teamrecall.access.gate import Gate
from teamrecall.access.secrets import RANDOM_DIGITS, TOKEN, digest, new_secret
from teamrecall.errors import Conflict, Forbidden, Invalid, NotFound
from teamrecall.language.scripts import fold
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.caller import SCOPES, Caller
from teamrecall.memory.place import tidy
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import aliases, people, sign_ins, tokens
from teamrecall.state.group_rights import Rights
from teamrecall.state.tokens import Token
from teamrecall_notebook.notebook import is_name
from teamrecall_shared.messages import Message

LONGEST_NAME = 80  # of a person, and of a label
_TOKEN = rf"{TOKEN}[0-9a-f]{{{RANDOM_DIGITS}}}"
_OUT_OF_DATE = Message("form_out_of_date", "this form is out of date; reload the page")


def live_tokens(connection: Connection, owner: str) -> list[Token]:
    return [row for row in tokens.list_all(connection) if fold(row.owner) == fold(owner) and not row.revoked]


def revoke_token(connection: Connection, token_id: int, now: float) -> None:
    tokens.change(connection, token_id, revoked=now)
    sign_ins.end(connection, token_id=token_id)


def may_revoke(caller: Caller, token: Token) -> bool:
    """Anybody may revoke their own. But a limited token that leaks must not put an end to its owner's stronger ones."""
    scopes, projects = Rights.stored_as(token.scopes, token.projects)
    is_within = caller.projects is None or (projects is not None and set(map(fold, projects)) <= caller.projects)
    is_no_stronger = all(map(caller.can, scopes)) and is_within and caller.notebook in (None, token.notebook)
    return caller.may_administer or (caller.is_(token.owner) and (caller.is_unlimited or is_no_stronger))


@dataclass
class Tokens:
    state: Database
    gate: Gate
    clock: Clock

    def create(
        self,
        owner: str,
        scopes: Sequence[str] = ("read", "write"),
        projects: Sequence[str] | None = None,
        expires: datetime | None = None,
        notebook: str | None = None,
        issued_by: str | None = None,
        token: str | None = None,
        label: str = "",
    ) -> str:
        """A form brings its `token` along, so that sending it twice makes only one."""
        owner, label = tidy("owner", owner), " ".join(label.split())
        if not owner or not owner.isprintable() or len(owner) > LONGEST_NAME:
            raise Invalid(Message("token_needs_owner", "a token needs an owner; give a name of up to 80 characters"))
        if not label.isprintable() or len(label) > LONGEST_NAME:
            raise Invalid(Message("label_too_long", "a label has up to 80 characters"))
        if not scopes or not set(scopes) <= set(SCOPES):
            raise Invalid(f"--scopes: cannot use {','.join(scopes)!r}; choose from {', '.join(SCOPES)}")
        if projects is not None and not projects:
            raise Invalid("--projects is empty; name some, or leave it out for all")
        if notebook is not None and not is_name(notebook):
            raise Invalid(f"--notebook: {notebook!r} cannot name a notebook; give its folder's name")
        if notebook is not None and set(scopes) == {"read"}:
            raise Invalid("--notebook lets a token write to that notebook, so it cannot be read-only; leave one out")
        if expires and expires <= self.clock.now():
            raise Invalid(Message("expiry_in_past", "--expires is in the past; give a later date"))
        token, now = token or new_secret(TOKEN), self.clock.now().timestamp()
        if not re.fullmatch(_TOKEN, token):
            raise Invalid(_OUT_OF_DATE)
        row = Token(
            digest=digest(token),
            owner=owner,
            scopes=",".join(scopes),
            projects=json.dumps(list(projects), ensure_ascii=False) if projects else None,
            notebook=notebook,
            issued_by=issued_by,
            label=label or None,
            created=now,
            expires=expires.timestamp() if expires else None,
        )
        with self.state.write() as connection:
            self._require_person(connection, owner, now)
            self.gate.mark_store()
            if not (same := tokens.find(connection, digest(token))):
                tokens.add(connection, row)
            elif (same.owner, same.scopes, same.projects) != (owner, row.scopes, row.projects):
                raise Conflict(_OUT_OF_DATE)
        return token

    def create_first(self, owner: str, token: str) -> str:
        """The one that closes an open server is an administrator's, or else nobody could make the second."""
        return self.create(owner, ["admin"], issued_by=owner.strip(), token=token)

    def _require_person(self, connection: Connection, name: str, now: float) -> None:
        if (current := Aliases(aliases.load(connection)).current("owner", name)) != name:
            raise Invalid(
                Message(
                    "former_name",
                    "{name} is a former name of {current}; use that, or another name for another person",
                    name=name,
                    current=current,
                )
            )
        if not (person := people.named(connection, name)):
            people.add(connection, name, now)
        elif person.removed:
            raise Invalid(
                Message(
                    "name_of_removed_person",
                    "{name} belonged to somebody who was removed; restore them, or choose another name",
                    name=name,
                )
            )
        elif self.gate.is_suspended(person):
            raise Invalid(
                Message(
                    "name_of_suspended_person",
                    "{name} belongs to somebody who must sign in again first; else choose another name",
                    name=name,
                )
            )

    def all(self) -> Sequence[Token]:
        with self.state.read() as connection:
            return tokens.list_all(connection)

    def seen_by(self, caller: Caller) -> list[Token]:
        """All for an administrator, and else those in the caller's name. Revoked ones too."""
        return [row for row in self.all() if caller.may_administer or caller.is_(row.owner)]

    def revoke_for(self, caller: Caller, token_id: int | None) -> None:
        row = next((row for row in self.seen_by(caller) if row.id == token_id and not row.revoked), None)
        if not row:
            raise NotFound(Message("no_such_token", "there is no such token, or it is revoked already"))
        if not may_revoke(caller, row):
            raise Forbidden(
                Message(
                    "token_is_stronger",
                    "that token allows more than the one in use; sign in with it, or ask an administrator",
                )
            )
        with self.state.write() as connection:
            revoke_token(connection, row.id, self.clock.now().timestamp())

    def revoke(self, owner: str, only: int | None = None) -> tuple[int, int]:
        """One of an owner's tokens, or all of them and their sign-ins. Returns how many of each."""
        with self.state.write() as connection:
            owner = Aliases(aliases.load(connection)).current("owner", tidy("owner", owner)) or ""
            person = people.named(connection, owner)
            ended = sign_ins.end(connection, person_id=person.id) if person and only is None else 0
            ids = [row.id for row in live_tokens(connection, owner) if only in (None, row.id)]
            if not (ids or ended):
                raise NotFound(f"{owner} has no such token; see `teamrecall-server token list`")
            for token_id in ids:
                revoke_token(connection, token_id, self.clock.now().timestamp())
        return len(ids), ended

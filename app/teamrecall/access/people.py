"""Lists people, makes them administrators, and cuts off or restores their access."""

import json
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection

from teamrecall.access.gate import Gate
from teamrecall.access.tokens import live_tokens, revoke_token
from teamrecall.errors import Conflict, Invalid, NotFound
from teamrecall.language.scripts import fold
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import tidy
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import aliases, people, sign_ins, tokens
from teamrecall.state.people import PersonRow
from teamrecall.state.tokens import Token
from teamrecall_shared.messages import Message


@dataclass(frozen=True)
class Person:
    name: str
    status: str  # active; suspended, while the provider does not vouch for them; or removed
    address: str
    has_account: bool
    is_checked: bool  # whether the provider can be asked about them
    joined_by: str | None
    groups: list[str]
    is_admin: bool
    is_first_admin: bool
    tokens: int
    sign_ins: int
    issued_to_others: list[Token]  # tokens that still work, and of which they may have kept a copy


def find_person(connection: Connection, name: str) -> PersonRow:
    current = Aliases(aliases.load(connection)).current("owner", tidy("owner", name)) or ""
    if not (person := people.named(connection, tidy("owner", name)) or people.named(connection, current)):
        raise NotFound(
            Message("no_such_person", "nobody is named {name}; see `teamrecall-server person list`", name=name)
        )
    return person


def rename_person(connection: Connection, old: str, new: str, *, replaces_account: bool) -> None:
    """Where both names are somebody's, the two become one person. Somebody who was removed stays so, and apart."""
    moving, staying = people.named(connection, old), people.named(connection, new)
    if moving and not staying:
        people.change(connection, moving.id, name=new, key=fold(new))
    if not moving or not staying or moving.removed:
        return
    if staying.removed:
        raise Conflict(
            Message(
                "name_of_removed_person",
                "{name} belonged to somebody who was removed; restore them, or choose another name",
                name=new,
            )
        )
    if moving.issuer and staying.issuer:
        if not replaces_account:
            raise Conflict(f"{old} and {new} sign in with different accounts; remove one of them first")
        people.remove_account(connection, staying.id)
        sign_ins.end(connection, person_id=staying.id, token_id=None)
    if moving.issuer:
        people.change_account(connection, moving.id, person_id=staying.id)
    people.change(connection, staying.id, is_admin=staying.is_admin or moving.is_admin)
    people.hand_over_addresses(connection, moving.id, staying.id)
    sign_ins.hand_over(connection, moving.id, staying.id)
    people.remove(connection, moving.id)


@dataclass
class People:
    state: Database
    gate: Gate
    clock: Clock

    def all(self, caller: Caller) -> list[Person]:
        caller.require_administrator()
        return self._described()

    def named(self, name: str) -> Person | None:
        return next(iter(self._described(only=fold(tidy("owner", name)))), None)

    def _described(self, only: str | None = None) -> list[Person]:
        now, first_admins = self.clock.now().timestamp(), self.gate.admission.admins if self.gate.admission else ()
        with self.state.read() as connection:
            rows = [row for row in people.list_all(connection) if only in (None, row.key)]
            live = [row for row in tokens.list_all(connection) if not row.revoked and (row.expires or now) >= now]
            listed = people.first_holders(connection, first_admins)
            signed_in = Counter(row.person_id for row in sign_ins.list_all(connection) if row.expires > now)
        held, issued = Counter(fold(token.owner) for token in live), dict[str, list[Token]]()
        for token in live:
            if token.issued_by and fold(token.issued_by) != fold(token.owner):
                issued.setdefault(fold(token.issued_by), []).append(token)
        return [
            Person(
                name=row.name,
                status="removed" if row.removed else "suspended" if self.gate.is_suspended(row) else "active",
                address=row.address or "",
                has_account=bool(row.issuer),
                is_checked=bool(row.refresh_token),
                joined_by=row.joined_by,
                groups=json.loads(row.groups or "[]"),
                is_admin=row.is_admin,
                is_first_admin=row.id in listed,
                tokens=held[row.key],
                sign_ins=signed_in[row.id],
                issued_to_others=issued.get(row.key, []),
            )
            for row in rows
        ]

    def remove(self, caller: Caller, name: str) -> None:
        """Ends every token, sign-in and app of theirs in one transaction. Their memories stay, and so does the name."""
        caller.require_administrator()
        if caller.is_(caller.aliases.current("owner", tidy("owner", name)) or ""):
            raise Invalid(Message("cannot_remove_yourself", "you cannot remove yourself; ask another administrator"))
        now = self.clock.now().timestamp()
        with self.state.write() as connection:
            person = find_person(connection, name)
            for token in live_tokens(connection, person.name):
                revoke_token(connection, token.id, now)
            sign_ins.end(connection, person_id=person.id)
            people.change_account(connection, person.id, refresh_token=None)
            people.change(connection, person.id, removed=person.removed or now, removed_by=caller.name, is_admin=False)

    def restore(self, caller: Caller, name: str) -> None:
        """They may sign in, or be given a token, again. What was revoked stays so."""
        caller.require_administrator()
        with self.state.write() as connection:
            person = find_person(connection, name)
            is_stranded = person.issuer not in (None, self.gate.admission and self.gate.admission.issuer)
            if is_stranded:  # its provider is no longer ours, and can never vouch for it again
                people.remove_account(connection, person.id)
            elif not person.removed:
                raise Conflict(Message("person_not_removed", "{name} was not removed", name=person.name))
            people.change(connection, person.id, removed=None, removed_by=None)

    def set_admin(self, caller: Caller, name: str, is_admin: bool) -> None:
        caller.require_administrator()
        with self.state.write() as connection:
            person = find_person(connection, name)
            if person.removed or not person.issuer:
                raise Conflict(
                    Message(
                        "admin_needs_account",
                        "{name} does not sign in with an account; a token has the scopes it was given",
                        name=person.name,
                    )
                )
            people.change(connection, person.id, is_admin=is_admin)

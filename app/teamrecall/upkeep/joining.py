"""Joins somebody's account at the provider to a name that they had before, with its memories and tokens."""

from dataclasses import dataclass

from teamrecall.access.gate import Gate
from teamrecall.access.names import Names
from teamrecall.access.people import find_person
from teamrecall.access.secrets import digest
from teamrecall.errors import Conflict, Forbidden, NotFound, Unauthorized
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import tidy
from teamrecall.runtime.database import Database
from teamrecall.state import people, tokens
from teamrecall.upkeep.moving import Mover
from teamrecall_shared.messages import Message


@dataclass
class Joiner:
    state: Database
    gate: Gate
    mover: Mover
    names: Names

    def by_proof(self, caller: Caller, token: str) -> None:
        """The token must open all that the name does, or else joining would widen it."""
        if (
            not (caller.name and caller.credential and caller.credential.token_id is None)
            or caller.credential.is_machine
        ):
            raise Forbidden(Message("needs_company_account", "sign in with the company's account first"))
        try:
            earlier = self.gate.by_token(token.strip())
        except Unauthorized:
            raise Forbidden(Message("token_unusable", "that token is unknown, expired or revoked")) from None
        if not (earlier.can("read") and earlier.is_unlimited):
            raise Forbidden(
                Message(
                    "proof_too_weak", "that token is limited, so it cannot prove the whole name; ask an administrator"
                )
            )
        assert earlier.name
        with self.state.read() as connection:
            if (row := tokens.find(connection, digest(token.strip()))) and caller.is_(row.issued_by or ""):
                raise Forbidden(Message("proof_self_issued", "you issued that token yourself, so it proves nothing"))
            if (owner := people.named(connection, earlier.name)) and owner.issuer:
                raise Conflict(Message("already_joined", "{name} is joined to an account already", name=earlier.name))
        self._join(caller.name, earlier.name, by=caller.name, replaces_account=False)

    def by_administrator(self, caller: Caller, newcomer: str, name: str) -> None:
        """It also replaces an account that the name has, as after a change of provider."""
        caller.require_administrator()
        name = caller.aliases.current("owner", tidy("owner", name)) or ""
        with self.state.read() as connection:
            person = find_person(connection, newcomer)
        if person.removed or not person.issuer:
            raise Conflict(Message("join_needs_account", "{name} does not sign in with an account", name=person.name))
        if not self.names.is_somebodys(name):
            raise NotFound(
                Message("no_such_person", "nobody is named {name}; see `teamrecall-server person list`", name=name)
            )
        self._join(person.name, name, by=caller.name or "", replaces_account=True)

    def _join(self, newcomer: str, name: str, by: str, replaces_account: bool) -> None:
        for _ in self.mover.move("owner", newcomer, name, dry_run=False, replaces_account=replaces_account):
            pass
        with self.state.write() as connection:
            people.change_account(connection, find_person(connection, name).id, joined_by=by)

"""Joins somebody's account at the provider to a name that they had before, with its memories and tokens."""

from dataclasses import dataclass

from teamrecall.access.gate import Gate
from teamrecall.access.names import Names
from teamrecall.access.people import find_person
from teamrecall.database import Database
from teamrecall.errors import Conflict, Forbidden, NotFound, Unauthorized
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import tidy
from teamrecall.state import people
from teamrecall.upkeep.moving import Mover


@dataclass
class Joiner:
    state: Database
    gate: Gate
    mover: Mover
    names: Names

    def by_proof(self, caller: Caller, token: str) -> None:
        """The token must open all that the name does, or else joining would widen it."""
        if not (caller.name and caller.credential and caller.credential.token_id is None):
            raise Forbidden("sign in with the company's account first")
        try:
            earlier = self.gate.by_token(token.strip())
        except Unauthorized:
            raise Forbidden("that token is unknown, expired or revoked") from None
        if not (earlier.can("read") and earlier.can("write") and earlier.projects is None and not earlier.notebook):
            raise Forbidden("that token is limited, so it cannot prove the whole name; ask an administrator")
        assert earlier.name
        with self.state.read() as connection:
            if (owner := people.named(connection, earlier.name)) and owner.issuer:
                raise Conflict(f"{earlier.name} is joined to an account already")
        self._join(caller.name, earlier.name, by=earlier.name, replaces_account=False)

    def by_administrator(self, caller: Caller, newcomer: str, name: str) -> None:
        """It also replaces an account that the name has, as after a change of provider."""
        caller.require_administrator()
        name = caller.aliases.current("owner", tidy("owner", name)) or ""
        with self.state.read() as connection:
            person = find_person(connection, newcomer)
        if person.removed or not person.issuer:
            raise Conflict(f"{person.name} does not sign in with an account")
        if not self.names.is_somebodys(name):
            raise NotFound(f"nobody is named {name}; see `teamrecall-server person list`")
        self._join(person.name, name, by=caller.name or "", replaces_account=True)

    def _join(self, newcomer: str, name: str, by: str, replaces_account: bool) -> None:
        for _ in self.mover.move("owner", newcomer, name, dry_run=False, replaces_account=replaces_account):
            pass
        with self.state.write() as connection:
            people.change_account(connection, find_person(connection, name).id, joined_by=by)

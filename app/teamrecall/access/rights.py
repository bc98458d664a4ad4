"""What somebody who signs in with the company's account may do. Groups only ever add, so a lost claim opens nothing."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from teamrecall.errors import Invalid, NotFound
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import SCOPES, Caller, allows
from teamrecall.runtime.database import Database
from teamrecall.state import group_rights, people
from teamrecall.state.group_rights import Rights
from teamrecall.state.people import PersonRow
from teamrecall_shared.messages import Message

EVERYONE = "everyone"
_NEWCOMER = Rights(frozenset({"read", "write"}), None)
_ADMINISTRATOR = Rights(frozenset({"admin"}), None)
_LONGEST_GROUP = 200


def _groups(connection: Connection) -> dict[str, Rights]:
    return {EVERYONE: _NEWCOMER} | group_rights.load(connection)


def rights_of(connection: Connection, person: PersonRow, first_admins: Collection[str]) -> Rights:
    if person.is_admin or person.id in people.first_holders(connection, first_admins):
        return _ADMINISTRATOR
    theirs = {EVERYONE, *json.loads(person.groups or "[]")}
    given = [rights for name, rights in _groups(connection).items() if name in theirs]
    scopes = frozenset(scope for rights in given for scope in rights.scopes)
    if any(rights.projects is None for rights in given):
        return Rights(scopes, None)
    return Rights(scopes, tuple(name for rights in given for name in rights.projects or ()))


def rename_project(connection: Connection, old: str, new: str) -> None:
    for group, rights in group_rights.load(connection).items():
        if rights.projects:
            renamed = tuple(new if fold(name) == old else name for name in rights.projects)
            group_rights.put(connection, group, rights._replace(projects=renamed))


@dataclass
class Groups:
    state: Database

    def all(self, caller: Caller) -> dict[str, Rights]:
        caller.require_administrator()
        with self.state.read() as connection:
            return _groups(connection)

    def give(self, caller: Caller, group: str, scopes: Sequence[str], projects: Sequence[str] | None) -> None:
        caller.require_administrator()
        if not group or not group.isprintable() or len(group) > _LONGEST_GROUP:
            raise Invalid(Message("group_name_invalid", "name the group as the provider spells it"))
        if not set(scopes) <= set(SCOPES):
            raise Invalid(f"--scopes: cannot use {','.join(scopes)!r}; choose from {', '.join(SCOPES)}")
        if scopes and projects and group != EVERYONE:
            raise Invalid(
                Message(
                    "group_scopes_and_projects",
                    "a scope holds in every project that a person may use; give a group scopes or named projects",
                )
            )
        with self.state.write() as connection:
            is_weaker = not all(allows(scopes, scope) for scope in _groups(connection)[EVERYONE].scopes)
            if scopes and projects is None and is_weaker and group != EVERYONE:
                raise Invalid(
                    Message(
                        "group_scopes_too_few",
                        "its members would have everyone's scopes in all projects too; give it at least those, or none",
                    )
                )
            group_rights.put(
                connection, group, Rights(frozenset(scopes), None if projects is None else tuple(projects))
            )

    def take_back(self, caller: Caller, group: str) -> None:
        caller.require_administrator()
        if group == EVERYONE:
            raise Invalid("everyone cannot be removed; change what it gives")
        with self.state.write() as connection:
            if not group_rights.remove(connection, group):
                raise NotFound(Message("group_gives_nothing", "the group {group} gives nothing", group=group))

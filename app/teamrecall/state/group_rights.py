"""What each of the provider's groups gives its members."""

import json
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from teamrecall.state.statements import upsert
from teamrecall.state.tables import group_rights

_ALL = select(group_rights).order_by(group_rights.c.name)


class Rights(NamedTuple):
    scopes: frozenset[str]
    projects: tuple[str, ...] | None  # None is all

    @classmethod
    def stored_as(cls, scopes: str, projects: str | None) -> "Rights":
        return cls(frozenset(filter(None, scopes.split(","))), tuple(json.loads(projects)) if projects else None)


def load(connection: Connection) -> dict[str, Rights]:
    return {row.name: Rights.stored_as(row.scopes, row.projects) for row in connection.execute(_ALL)}


def put(connection: Connection, name: str, rights: Rights) -> None:
    projects = None if rights.projects is None else json.dumps(rights.projects, ensure_ascii=False)
    upsert(connection, group_rights, {"name": name}, {"scopes": ",".join(sorted(rights.scopes)), "projects": projects})


def remove(connection: Connection, name: str) -> bool:
    return bool(connection.execute(delete(group_rights).filter_by(name=name)).rowcount)

"""Former names of projects and owners. They keep working wherever a name is given."""

from dataclasses import dataclass

from sqlalchemy import Connection

from teamrecall.database import Database
from teamrecall.language.scripts import fold
from teamrecall.memory.place import axis_key


@dataclass(frozen=True)
class Aliases:
    renamed: dict[tuple[str, str], str]  # an axis and a folded old name give the current name

    def current(self, axis: str, name: str | None) -> str | None:
        return self.renamed.get((axis, fold(name)), name) if name else None

    def keys(self, axis: str, name: str) -> set[str]:
        """Every key under which this name's memories may be filed; a clone may still push the old one."""
        key = axis_key(axis, self.current(axis, name))
        return {key} | {old for (kind, old), new in self.renamed.items() if kind == axis and fold(new) == key}


def load_aliases(state: Database) -> Aliases:
    return Aliases({(axis, old): new for axis, old, new in state.fetch("SELECT axis, old, new FROM aliases")})


def add_alias(connection: Connection, axis: str, old: str, new: str) -> None:
    for former, current in connection.exec_driver_sql("SELECT old, new FROM aliases WHERE axis = ?", (axis,)).all():
        if fold(current) == fold(old):
            connection.exec_driver_sql("UPDATE aliases SET new = ? WHERE axis = ? AND old = ?", (new, axis, former))
    connection.exec_driver_sql("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", (axis, fold(old), new))
    connection.exec_driver_sql("DELETE FROM aliases WHERE axis = ? AND old = ?", (axis, fold(new)))

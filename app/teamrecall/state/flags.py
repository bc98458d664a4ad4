"""Reports that a memory is outdated. Each holds for one version of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from teamrecall.state.statements import upsert
from teamrecall.state.tables import flags

_OF_MEMORIES = select(flags).where(flags.c.memory_id.in_(bindparam("ids", expanding=True)))


class Report(NamedTuple):
    reason: str | None = None
    replaced_by: str | None = None


def put(connection: Connection, memory_id: str, version: str, at: float, report: Report) -> None:
    """A bare report leaves standing what an earlier one said."""
    earlier = standing(connection, {memory_id: version}).get(memory_id, Report())
    said = Report(report.reason or earlier.reason, report.replaced_by or earlier.replaced_by)
    upsert(connection, flags, {"memory_id": memory_id}, {"version": version, "at": at, **said._asdict()})


def standing(connection: Connection, versions: Mapping[str, str]) -> dict[str, Report]:
    """Of these memories, given as versions by id, those that have not changed since they were reported."""
    rows = connection.execute(_OF_MEMORIES, {"ids": list(versions)})
    return {
        row.memory_id: Report(row.reason, row.replaced_by) for row in rows if versions[row.memory_id] == row.version
    }


def latest(connection: Connection, most: int) -> Sequence[str]:
    return connection.scalars(select(flags.c.memory_id).order_by(flags.c.at.desc()).limit(most)).all()


def carry_over(connection: Connection, memory_id: str, old_version: str, new_version: str) -> None:
    connection.execute(update(flags).filter_by(memory_id=memory_id, version=old_version).values(version=new_version))


def remove(connection: Connection, memory_id: str) -> None:
    connection.execute(delete(flags).filter_by(memory_id=memory_id))

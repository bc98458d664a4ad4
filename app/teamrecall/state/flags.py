"""Reports that a memory is outdated. Each holds for one version of its text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from teamrecall.memory.model import Metadata
from teamrecall.state.statements import upsert
from teamrecall.state.tables import Record, flags

_OF_MEMORIES = select(flags).where(flags.c.memory_id.in_(bindparam("ids", expanding=True)))


class Report(NamedTuple):
    reason: str | None = None
    replaced_by: str | None = None


def put(connection: Connection, memory: Metadata, at: float, report: Report) -> None:
    """A bare report leaves standing what an earlier one said."""
    earlier = standing(connection, [memory]).get(memory.id, Report())
    said = Report(report.reason or earlier.reason, report.replaced_by or earlier.replaced_by)
    upsert(connection, flags, {"memory_id": memory.id}, {"version": memory.text_version, "at": at, **said._asdict()})


def standing(connection: Connection, memories: Iterable[Metadata]) -> dict[str, Report]:
    """By id, for those that have not changed since they were reported. Earlier releases kept the file's version."""
    versions = {memory.id: (memory.text_version, memory.version) for memory in memories}
    rows = connection.execute(_OF_MEMORIES, {"ids": list(versions)})
    return {
        row.memory_id: Report(row.reason, row.replaced_by) for row in rows if row.version in versions[row.memory_id]
    }


def latest(connection: Connection, most: int) -> Sequence[str]:
    return connection.scalars(select(flags.c.memory_id).order_by(flags.c.at.desc()).limit(most)).all()


def carry_over(connection: Connection, before: Metadata, after: Metadata) -> None:
    is_standing = flags.c.version.in_([before.text_version, before.version])
    connection.execute(
        update(flags).filter_by(memory_id=before.id).where(is_standing).values(version=after.text_version)
    )


def remove(connection: Connection, memory_id: str) -> None:
    connection.execute(delete(flags).filter_by(memory_id=memory_id))


def with_reasons(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(flags).where(flags.c.reason.is_not(None))).all()


def erase_reasons(connection: Connection, memory_ids: Sequence[str]) -> None:
    connection.execute(update(flags).where(flags.c.memory_id.in_(memory_ids)).values(reason=None))

"""The store's files, where replicas share them. Each change takes the counter's next number."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from teamrecall.errors import Unavailable
from teamrecall.memory.model import digest
from teamrecall.state.tables import Record, counter, documents, meta

UNFINISHED = "unfinished transfer from"  # in `meta`
FORGOTTEN = ".teamrecall/forgotten"  # as a removed path
_AT_ONCE = 200
_UNFINISHED = select(meta.c.value).filter_by(name=UNFINISHED).scalar_subquery()
_LATEST = select(counter.c.number)
_ADVANCE = update(counter).where(counter.c.number == bindparam("seen")).values(number=counter.c.number + 1)
_VERSIONS = select(documents.c.path, documents.c.version)
_AT_PATHS = documents.c.path.in_(bindparam("paths", expanding=True))

Document = tuple[str, bytes | None, float]  # its path, its content unless it is removed, and when it was modified


def latest_number(connection: Connection) -> int:
    return int(connection.execute(_LATEST).scalar_one())


def latest_number_if_complete(connection: Connection) -> int:
    """For a replica. It must neither serve half a store nor take a save that the resumed transfer would remove."""
    number, unfinished = connection.execute(_LATEST.add_columns(_UNFINISHED)).one()
    if unfinished:
        raise Unavailable("a transfer into this database is unfinished; run the same command again")
    return int(number)


def forget_removed(connection: Connection, number: int) -> None:
    """One mark takes the place of all removed paths. A replica that meets it compares everything."""
    connection.execute(delete(documents).where(documents.c.version.is_(None)))
    put(connection, [(FORGOTTEN, None, 0)], number)


def latest_erasure(connection: Connection) -> int | None:
    """The number of the latest `forget_removed`."""
    number: int | None = connection.scalar(select(documents.c.number).filter_by(path=FORGOTTEN))
    return number


def advance(connection: Connection, seen: int) -> bool:
    """False where somebody else has made a change since."""
    return bool(connection.execute(_ADVANCE, {"seen": seen}).rowcount)


def put(connection: Connection, changed: Sequence[Document], number: int) -> None:
    connection.execute(delete(documents).where(_AT_PATHS), {"paths": [path for path, _, _ in changed]})
    rows = [
        {"path": path, "content": content, "version": version_of(content), "modified": modified, "number": number}
        for path, content, modified in changed
    ]
    connection.execute(insert(documents), rows)


def version_of(content: bytes | None) -> str | None:
    return None if content is None else digest(content)


def changed_after(connection: Connection, number: int) -> dict[str, str | None]:
    """Versions by path, with None for what was removed."""
    return dict(connection.execute(_VERSIONS.where(documents.c.number > number)).all())


def versions_under(connection: Connection, folder: str = "") -> dict[str, str]:
    statement = _VERSIONS.where(documents.c.version.is_not(None))
    if folder:
        statement = statement.where(documents.c.path.startswith(f"{folder}/", autoescape=True))
    return dict(connection.execute(statement).all())


def versions_at(connection: Connection, paths: Sequence[str]) -> dict[str, str | None]:
    return dict(connection.execute(_VERSIONS.where(_AT_PATHS), {"paths": paths}).all())


def contents(connection: Connection, paths: Sequence[str]) -> Iterator[Record]:
    """Rows of path, content and modified."""
    statement = select(documents.c.path, documents.c.content, documents.c.modified).where(_AT_PATHS)
    for start in range(0, len(paths), _AT_ONCE):
        yield from connection.execute(statement, {"paths": paths[start : start + _AT_ONCE]}).all()

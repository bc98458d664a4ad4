"""Each embedded text's vector, where replicas share them."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from teamrecall.state.tables import vectors

_OF_DIGESTS = vectors.c.digest.in_(bindparam("digests", expanding=True))
_FIND = select(vectors.c.digest, vectors.c.vector).where(_OF_DIGESTS, vectors.c.model == bindparam("model"))


def find(connection: Connection, model: str, digests: Collection[str]) -> dict[str, bytes]:
    return dict(connection.execute(_FIND, {"model": model, "digests": list(digests)}).all())


def add(connection: Connection, model: str, by_digest: Mapping[str, bytes], at: float) -> dict[str, bytes]:
    """The first vector for a text stays, so that every replica has the same. Returns those that are stored now."""
    known = find(connection, model, by_digest)
    new = {digest: vector for digest, vector in by_digest.items() if digest not in known}
    if new:
        rows = [{"digest": digest, "model": model, "vector": vector, "at": at} for digest, vector in new.items()]
        connection.execute(insert(vectors), rows)
    return known | new


def digests_before(connection: Connection, moment: float) -> Sequence[str]:
    return connection.scalars(select(vectors.c.digest).where(vectors.c.at < moment)).all()


def remove(connection: Connection, digests: Sequence[str]) -> None:
    connection.execute(delete(vectors).where(_OF_DIGESTS), {"digests": digests})

"""How often each memory was returned as a hit, and when last."""

from sqlalchemy import Connection, bindparam, insert, select, update

from teamrecall.state.tables import deliveries

_COUNT_ONE_MORE = (
    update(deliveries)
    .where(deliveries.c.memory_id == bindparam("id"))
    .values(count=deliveries.c["count"] + 1, last=bindparam("at"))
)
_ADD = insert(deliveries)


def add(connection: Connection, memory_id: str, at: float) -> None:
    if not connection.execute(_COUNT_ONE_MORE, {"id": memory_id, "at": at}).rowcount:
        connection.execute(_ADD, {"memory_id": memory_id, "count": 1, "last": at})


def most_frequent(connection: Connection, at_least: int, since: float, most: int) -> dict[str, int]:
    """Counts by memory id, of those that were last returned after `since`."""
    count = deliveries.c["count"]
    statement = select(deliveries.c.memory_id, count).where(count >= at_least, deliveries.c.last > since)
    return dict(connection.execute(statement.order_by(count.desc()).limit(most)).all())

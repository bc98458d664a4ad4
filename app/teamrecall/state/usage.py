"""How many requests a token or a sign-in was granted in its latest minute."""

from sqlalchemy import Connection, select, update

from teamrecall.state.tables import sign_ins, tokens

Holder = int | str  # the id of a token, or of a sign-in


def get(connection: Connection, holder: Holder) -> tuple[float, int]:
    """When that minute began, and the number."""
    table = tokens if isinstance(holder, int) else sign_ins
    row = connection.execute(select(table.c.minute_began, table.c.requests).filter_by(id=holder)).first()
    return (row.minute_began or 0, row.requests or 0) if row else (0, 0)


def put(connection: Connection, holder: Holder, began: float, requests: int) -> None:
    table = tokens if isinstance(holder, int) else sign_ins
    connection.execute(update(table).filter_by(id=holder).values(minute_began=began, requests=requests))

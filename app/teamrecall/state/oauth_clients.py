"""The apps that have registered, or whose metadata document was fetched."""

from sqlalchemy import Connection, delete, func, select, update

from teamrecall.state.statements import upsert
from teamrecall.state.tables import Record, oauth_clients

_UNAPPROVED = oauth_clients.c.is_approved.is_(False)


def get(connection: Connection, client_id: str) -> Record | None:
    return connection.execute(select(oauth_clients).filter_by(id=client_id)).first()


def put(connection: Connection, client_id: str, details: str, now: float) -> None:
    is_approved = bool((earlier := get(connection, client_id)) and earlier.is_approved)
    upsert(connection, oauth_clients, {"id": client_id}, {"details": details, "at": now, "is_approved": is_approved})


def approve(connection: Connection, client_id: str) -> None:
    connection.execute(update(oauth_clients).filter_by(id=client_id).values(is_approved=True))


def count_since(connection: Connection, moment: float) -> int:
    return connection.scalar(select(func.count()).where(oauth_clients.c.at > moment)) or 0


def keep_newest_unapproved(connection: Connection, most: int) -> None:
    newest = select(oauth_clients.c.id).where(_UNAPPROVED).order_by(oauth_clients.c.at.desc()).limit(most)
    connection.execute(delete(oauth_clients).where(_UNAPPROVED, oauth_clients.c.id.not_in(newest)))

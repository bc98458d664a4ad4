"""The sums by day, summed again by week."""

from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from alembic import op
from sqlalchemy import BigInteger, Column, Float, MetaData, Table, Text, delete, func, insert, literal, select

revision = "0013"
down_revision = "0012"

_ACCOUNT = ("project", "private_to", "phase")


def _zone_of_the_days() -> tzinfo:
    """Where it is not known, the server finds no zone at its start, and sums everything anew."""
    connection = op.get_bind()
    meta = Table("meta", MetaData(), autoload_with=connection)
    try:
        return ZoneInfo(connection.scalar(select(meta.c.value).filter_by(name="zone")) or "unknown")
    except (ZoneInfoNotFoundError, ValueError):
        connection.execute(delete(meta).filter_by(name="zone"))
        return UTC


def _week_around(start: float, zone: tzinfo) -> tuple[float, float]:
    day = datetime.fromtimestamp(start, zone).date()
    monday = datetime.combine(day - timedelta(day.weekday()), time(), zone)
    return monday.timestamp(), (monday + timedelta(weeks=1)).timestamp()


def upgrade() -> None:
    connection, zone = op.get_bind(), _zone_of_the_days()
    days = Table("days", MetaData(), autoload_with=connection)
    counters = [column for column in days.c if not column.primary_key]
    weeks = op.create_table(
        "weeks",
        Column("start", Float, primary_key=True),
        *(Column(name, Text, primary_key=True) for name in _ACCOUNT),
        *(Column(each.name, BigInteger, nullable=False, server_default="0") for each in counters),
    )
    account = [days.c[name] for name in _ACCOUNT]
    for start, end in {_week_around(day, zone) for day in connection.scalars(select(days.c.start).distinct())}:
        sums = select(literal(start, Float), *account, *map(func.sum, counters))
        sums = sums.where(days.c.start >= start, days.c.start < end).group_by(*account)
        connection.execute(insert(weeks).from_select(weeks.c.keys(), sums))

"""The sums by day, summed again by four weeks."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, MetaData, Table, Text, func, insert, literal, select

revision = "0013"
down_revision = "0012"

_MONTH = 28 * 86400
_ACCOUNT = ("project", "private_to", "phase")


def upgrade() -> None:
    connection = op.get_bind()
    days = Table("days", MetaData(), autoload_with=connection)
    counters = [column for column in days.c if not column.primary_key]
    months = op.create_table(
        "months",
        Column("start", Float, primary_key=True),
        *(Column(name, Text, primary_key=True) for name in _ACCOUNT),
        *(Column(each.name, BigInteger, nullable=False, server_default="0") for each in counters),
    )
    account = [days.c[name] for name in _ACCOUNT]
    for start in {day - day % _MONTH for day in connection.scalars(select(days.c.start).distinct())}:
        sums = select(literal(start, Float), *account, *map(func.sum, counters))
        sums = sums.where(days.c.start >= start, days.c.start < start + _MONTH).group_by(*account)
        connection.execute(insert(months).from_select(months.c.keys(), sums))

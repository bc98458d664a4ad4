"""What a period in a query means for a recall: its notes are preferred, or listed, or said to be missing."""

from collections.abc import Sequence
from datetime import timedelta

from teamrecall.index.engine.catalog import Scope
from teamrecall.language.dates import Period
from teamrecall.language.terms import terms
from teamrecall.memory.model import Metadata
from teamrecall.recall.candidates import Boost
from teamrecall.recall.weights import Table
from teamrecall.runtime.clock import Clock

_WRITTEN_DOWN_WITHIN = timedelta(days=7)  # of a date on the calendar
_WRITTEN_DOWN_NEXT_DAY = timedelta(days=1)  # for "yesterday" and its like, a week would be another period
_ANY_ACTIVITY = frozenset(
    terms(
        """happen happened work worked done change changed learn learned decide decided save saved write wrote note
        notes new anything everything team us show list tell summarize summary recap
        起きる 起こる 作業 変更 変わる 学ぶ 決める 決まる 保存 書く メモ 記録 出来事 内容 一覧 まとめる 教える チーム"""
    )
)


def within(period: Period, clock: Clock, grace: timedelta = timedelta(0)) -> Scope:
    return Scope(touched=(clock.start_of(period.first), clock.start_of(period.last + timedelta(1)) + grace))


def date_boosts(period: Period, clock: Clock, preferences: Table) -> list[Boost]:
    """One for the period, and one more for it with the time in which its events get written down."""
    amount = preferences["date_relative" if period.relative else "date_named"]
    grace = _WRITTEN_DOWN_NEXT_DAY if period.relative else _WRITTEN_DOWN_WITHIN
    return [Boost("date", amount, within(period, clock, each)) for each in (timedelta(0), grace)]


def asks_only_for_the_period(rest_of_query: str) -> bool:
    """As "what did we do yesterday" does."""
    return _ANY_ACTIVITY.issuperset(terms(rest_of_query))


def is_missed(period: Period | None, hits: Sequence[Metadata], clock: Clock) -> bool:
    """Whether there are hits, and all are of other times."""
    if not period or period.may_mean_at_present or not hits:
        return False
    days = [clock.day(moment) for hit in hits for moment in (hit.created, hit.updated)]
    return not any(period.first <= day <= period.last + _WRITTEN_DOWN_NEXT_DAY for day in days)

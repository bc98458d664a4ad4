"""Finds the period that a query names, such as "in May 2023" or 先週."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CALENDAR = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?<![\w.-]){_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?![\w-])",
        rf"(?:{_YEAR}年)?(?<!\d)(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH},? (?:of )?{_YEAR}",
        rf"\b(?:in|during|last) {_MONTH}",
        rf"\b(?:in|during) {_YEAR}\b",
        rf"(?<!\d){_YEAR}年",
    )
]
_BACK = {
    "day": {"一昨日|おととい": 2, r"\byesterday\b|昨日": 1, r"\btoday\b|今日|本日": 0},
    "week": {"先々週": 2, r"\blast week\b|先週": 1, r"\bthis week\b|今週": 0},
    "month": {"先々月": 2, r"\blast month\b|先月": 1, r"\bthis month\b|今月": 0},
    "year": {"一昨年": 2, r"\blast year\b|去年|昨年": 1, r"\bthis year\b|今年": 0},
}
_AGO = re.compile(r"(\d{1,3}) ?(?:(day|week|month|year)s? ago|(日|週間|[かヶカケ]月|年)前)", re.IGNORECASE)
_UNITS = {"日": "day", "間": "week", "月": "month", "年": "year"}


class Period(NamedTuple):
    first: date
    last: date
    relative: str = ""  # the words that named it, where they say nothing about a memory's text


def _month(months: int) -> Period:
    year, month = divmod(months, 12)
    return Period(date(year, month + 1, 1), date((months + 1) // 12, (months + 1) % 12 + 1, 1) - timedelta(1))


def _week(monday: date) -> Period:
    return Period(monday, monday + timedelta(6))


_GO_BACK: dict[str, Callable[[date, int], Period]] = {
    "day": lambda today, count: Period(today - timedelta(count), today - timedelta(count)),
    "week": lambda today, count: _week(today - timedelta(today.weekday() + 7 * count)),
    "month": lambda today, count: _month(today.year * 12 + today.month - 1 - count),
    "year": lambda today, count: Period(date(today.year - count, 1, 1), date(today.year - count, 12, 31)),
}


def named_period(query: str, today: date) -> Period | None:
    text = unicodedata.normalize("NFKC", query)
    for pattern in _CALENDAR:
        if found := pattern.search(text):
            try:
                return _on_calendar(found.groupdict(), today)
            except ValueError:
                continue
    if found := _AGO.search(text):
        unit = (found[2] or _UNITS[found[3][-1]]).lower()
        return _GO_BACK[unit](today, int(found[1]))._replace(relative=found[0])
    for unit, spellings in _BACK.items():
        for spelling, count in spellings.items():
            if found := re.search(spelling, text, re.IGNORECASE):
                return _GO_BACK[unit](today, count)._replace(relative=found[0])
    return None


def _on_calendar(parts: dict[str, str | None], today: date) -> Period:
    """Without a year, the latest such date that has begun."""
    name, day = parts.get("month"), int(parts.get("day") or 0)
    year = int(parts.get("year") or 0)
    if not name:
        return Period(date(year, 1, 1), date(year, 12, 31))
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
    first = date(year or today.year - ((month, day) > (today.month, today.day)), month, day or 1)
    return Period(first, first) if day else _month(first.year * 12 + month - 1)

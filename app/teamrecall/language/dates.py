"""Finds the period that a query names, such as "in May 2023" or 先週.

The library dateparser does not serve: it finds days and not periods, takes "may" and "sat" for dates, and misses
先週の火曜日.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.IGNORECASE | re.ASCII) for pattern in patterns]


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CALENDAR = _compiled(
    rf"(?<![\w.-]){_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?![\w-])",
    rf"(?:{_YEAR}年)?(?<!\d)(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?:in|during|last) {_MONTH}",
    rf"\b(?:in|during) {_YEAR}\b",
    rf"(?<!\d){_YEAR}年",
)
_BACK = {
    "day": {
        r"\b(?:the )?day before yesterday\b|一昨日|おととい": 2,
        r"\byesterday\b|\blast night\b|昨日|きのう|昨夜|昨晩": 1,
        r"\btoday\b|\bthis morning\b|今日|本日|今朝": 0,
    },
    "week": {"先々週": 2, r"\blast week\b|先週": 1, r"\bthis week\b|今週": 0},
    "month": {"先々月": 2, r"\blast month\b|先月": 1, r"\bthis month\b|今月": 0},
    "year": {"一昨年": 2, r"\blast year\b|去年|昨年": 1, r"\bthis year\b|今年": 0},
}
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()  # noqa: SIM905
_KANJI_DIGITS = "一二三四五六七八九"
_VAGUE_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3, "several": 4, "数": 3}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join([*_NUMBER_WORDS, *_VAGUE_COUNTS])}|[{_KANJI_DIGITS}十]{{1,3}})"
_UNIT = r"(?P<unit>hour|day|week|month|year)s?\b"
_JAPANESE_UNIT = r"(?P<unit>時間|日|週|[かヶヵカケ箇]月|年)間?"
_UNITS = {"時間": "hour", "日": "day", "週": "week", "年": "year"}
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 31, "year": 366}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_JAPANESE_WEEKDAYS = "月火水木金土日"
_WEEKS_BACK = {"this": 0, "今週": 0, "last week": 1, "先週": 1, "先々週": 2}
_UP_TO_TODAY = _compiled(
    rf"\b(?:(?:in|over|during|within|for) )?(?:the )?(?:past|last|previous) {_COUNT} {_UNIT}",
    rf"\b(?:(?:in|over|during|within|for) )?(?:the past|past|(?<=in |er )the last) {_UNIT}",
    rf"(?:直近|過去|最近|ここ|この)の? ?{_COUNT} ?{_JAPANESE_UNIT}",
)
_AGO = _compiled(rf"\b{_COUNT} ?{_UNIT} ago", rf"{_COUNT} ?{_JAPANESE_UNIT}前")
_WEEKDAY = _compiled(
    rf"\b(?P<week>last week|last|this|past)(?: on)? (?P<day>{'|'.join(_WEEKDAYS)})\b",
    rf"\b(?:on )?(?P<day>{'|'.join(_WEEKDAYS)}),? (?:of )?(?P<week>last week)\b",
    rf"(?P<week>先々週|先週|今週|この前|前)の?(?P<day>[{_JAPANESE_WEEKDAYS}])曜日?",
)


class Period(NamedTuple):
    first: date
    last: date
    relative: str = ""  # the words that named it, where they say nothing about a memory's text
    may_mean_at_present: bool = False  # as in "how do we deploy today?"


def _month(months: int) -> Period:
    year, month = divmod(months, 12)
    return Period(date(year, month + 1, 1), date((months + 1) // 12, (months + 1) % 12 + 1, 1) - timedelta(1))


def _week(monday: date) -> Period:
    return Period(monday, monday + timedelta(6))


_GO_BACK: dict[str, Callable[[date, int], Period]] = {
    "hour": lambda today, count: Period(today - timedelta(math.ceil(count / 24)), today - timedelta(count // 24)),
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
    for patterns, period_of in ((_UP_TO_TODAY, _up_to_today), (_AGO, _ago), (_WEEKDAY, _weekday)):
        if found := next(filter(None, (pattern.search(text) for pattern in patterns)), None):
            return period_of(found.groupdict(), today)._replace(relative=found[0])
    for unit, spellings in _BACK.items():
        for spelling, count in spellings.items():
            if found := re.search(spelling, text, re.IGNORECASE):
                return _GO_BACK[unit](today, count)._replace(relative=found[0], may_mean_at_present=count == 0)
    return None


def _count(parts: dict[str, str]) -> int:
    written = parts.get("count", "1").lower()
    if written.isascii() and written.isdigit():
        return int(written)
    if written in _NUMBER_WORDS:
        return _NUMBER_WORDS.index(written) + 1
    tens, ten, ones = written.rpartition("十")
    in_kanji = 10 * bool(ten) * (_KANJI_DIGITS.find(tens[-1:]) + 1) + bool(ones) * (_KANJI_DIGITS.find(ones[-1:]) + 1)
    return _VAGUE_COUNTS.get(written, in_kanji)


def _unit(parts: dict[str, str]) -> str:
    written = parts["unit"].lower()
    return written if written.isascii() else _UNITS.get(written, "month")


def _up_to_today(parts: dict[str, str], today: date) -> Period:
    return Period(today - timedelta(math.ceil(_count(parts) * _DAYS_IN[_unit(parts)])), today)


def _ago(parts: dict[str, str], today: date) -> Period:
    count, go_back = _count(parts), _GO_BACK[_unit(parts)]
    leeway = int(count > 1 and parts["count"].lower() in _VAGUE_COUNTS)
    return Period(go_back(today, count + 2 * leeway).first, go_back(today, count - leeway).last)


def _weekday(parts: dict[str, str], today: date) -> Period:
    """In the week that is named, or else the latest before today."""
    name, week = parts["day"].lower(), parts["week"].lower()
    behind = today.weekday() - (_WEEKDAYS.index(name) if name.isascii() else _JAPANESE_WEEKDAYS.index(name))
    day = today - timedelta(behind + 7 * _WEEKS_BACK[week] if week in _WEEKS_BACK else (behind - 1) % 7 + 1)
    return Period(day, day)


def _on_calendar(parts: dict[str, str | None], today: date) -> Period:
    """Without a year, the latest such date that has begun."""
    name, day = parts.get("month"), int(parts.get("day") or 0)
    year = int(parts.get("year") or 0)
    if not name:
        return Period(date(year, 1, 1), date(year, 12, 31))
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
    first = date(year or today.year - ((month, day) > (today.month, today.day)), month, day or 1)
    return Period(first, first) if day else _month(first.year * 12 + month - 1)

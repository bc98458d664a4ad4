"""Time as the team sees it: stored in UTC, read and shown in their time zone."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from teamrecall_shared.messages import Message

_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)日? ?(?:\(.{1,3}\))?"
    r"(?:[Tt ]*(\d\d?)[:時](\d\d?)分?(?::?(\d\d)(?:[.,]\d+)?秒?)? ?(Z|z|UTC|JST|[+-]\d\d(?::?\d\d)?)?)?"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_WEEKDAY = re.compile(r"(?i)^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? ")
_TIME_AT_THE_END = re.compile(r"(?i),? (?:at )?(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?$")
# In a URL, the unescaped plus sign of `09:00:00+09:00` arrives as a space.
_OFFSET_WITHOUT_SIGN = re.compile(r"(T\d\d:\d\d|:\d\d:\d\d(?:\.\d+)?) (\d\d:?\d\d)$")
_LONGEST_DATE = 80
_SPELLED = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%Y%m%d")


def _real_now() -> datetime:
    return datetime.now(UTC)


def from_seconds(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@dataclass
class Clock:
    zone: tzinfo = UTC
    now: Callable[[], datetime] = _real_now

    def day(self, moment: datetime | None = None) -> date:
        return (moment or self.now()).astimezone(self.zone).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def read(self, written: str, *, end_of_day: bool = False) -> datetime:
        """A date or time as people type it. Raises ValueError, with the fix, where it is unclear."""
        try:
            moment = self._read(" ".join(unicodedata.normalize("NFKC", written[:_LONGEST_DATE]).split()))
            if not 1900 <= moment.year < 9000:
                raise ValueError
        except ValueError:
            raise ValueError(
                Message(
                    "unclear_date", "{written!r} is not a clear date; write it like 2026-10-02", written=written[:40]
                )
            ) from None
        if isinstance(moment, datetime):
            return moment.astimezone(UTC)
        return self.start_of(moment + timedelta(1)) - timedelta(seconds=1) if end_of_day else self.start_of(moment)

    def _read(self, text: str) -> date | datetime:
        if found := _YEAR_FIRST.fullmatch(_OFFSET_WITHOUT_SIGN.sub(r"\1+\2", text)):
            day = date(int(found[1]), int(found[2]), int(found[3]))
            if not found[4]:
                return day
            offset = {"z": "Z", "UTC": "Z", "JST": "+09"}.get(found[7], found[7])
            zone = time.fromisoformat(f"00:00{offset}").tzinfo if offset else self.zone
            return datetime.combine(day, time(int(found[4]), int(found[5]), int(found[6] or 0)), zone)
        text = _WEEKDAY.sub("", text)
        if found := _TIME_AT_THE_END.search(text):
            hour = int(found[1]) % 12 + 12 * (found[4].lower() == "pm") if found[4] else int(found[1])
            return datetime.combine(
                self._read(text[: found.start()]), time(hour, int(found[2]), int(found[3] or 0)), self.zone
            )
        if found := _YEAR_LAST.fullmatch(text):
            month, day_number = sorted((int(found[1]), int(found[3])))
            if day_number > 12 or month == day_number:  # otherwise either could be the month
                return date(int(found[4]), month, day_number)
        plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|,|(?<=[a-z])\.", "", text)
        if plain.isdigit() and len(plain) < len("YYYYMMDD"):  # strptime would read 202611 as the first of January
            raise ValueError
        for spelling in _SPELLED:
            try:
                return datetime.strptime(plain, spelling).replace(tzinfo=UTC).date()
            except ValueError:
                continue
        raise ValueError

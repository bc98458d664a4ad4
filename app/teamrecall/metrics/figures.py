"""The team's figures. Each is counted only from what the caller may see."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from teamrecall.metrics.ledger import Sum, sums, sums_by_week
from teamrecall.runtime.clock import Clock
from teamrecall.state import days, saves
from teamrecall.state.tables import (
    ACTIONS,
    COUNTERS,
    DIRECTIONS,
    LATENCY_BOUNDS,
    MOMENTS,
    OUTCOMES,
    SPEAKING_MOMENTS,
    STYLES,
)

Visible = Callable[[str, str], bool]  # a project and a private owner
_ACTIVITY = (
    *("recalls", "deliberate", "deliberate_silent", "delivered", "reuses"),
    *("wanted_known", "wanted_in_top3", "created", "appended"),
)
_COST_AND_HELP = (
    *(f"{way}_{outcome}" for way in (*STYLES, *MOMENTS) for outcome in ("shown", "reused")),
    *(f"{moment}_chars" for moment in SPEAKING_MOMENTS),
)
_MOST_WEEKS = 520


class Rate(BaseModel):
    value: float | None = Field(description="null where `of` is 0.")
    count: int
    of: int


def rate(count: int, of: int) -> Rate:
    return Rate(value=count / of if of else None, count=count, of=of)


class Activity(BaseModel):
    recalls: int
    zero_hit_rate: Rate = Field(description="Of deliberate recalls, those that returned nothing.")
    top3_rate: Rate = Field(
        description="Of recalls whose wanted memory became known. It flatters; see `own_questions`."
    )
    delivered: int
    reuses: int
    saved: int = Field(description="Saves that created or appended.")


class Latency(BaseModel):
    """Each is the upper end of the range that the percentile falls in."""

    p50: int | None
    p95: int | None
    of: int


class Characters(BaseModel):
    returned: int
    full: int = Field(description="The whole bodies of the memories that were returned.")


class Voice(BaseModel):
    """Each counts notes."""

    told: int
    opened: int
    used: int
    irrelevant: int


class Unasked(BaseModel):
    quotes: Voice
    offers: Voice
    characters: int = Field(description="Of both, without the few fixed words that a hook puts around them.")


class Learning(BaseModel):
    shared: Rate = Field(description="Of the period's drafts that were decided or expired, those that a person shared.")
    automatic: int
    waiting: int
    reused: dict[str, Rate] = Field(
        description="Of the team's memories that were `learned`, `saved` and `imported`, those reused in the period."
    )


class Stats(Activity):
    memories: int
    hook_silence_rate: Rate
    opened: int
    used: int
    own_questions: Rate = Field(description="The top-3 rate on the questions marked on the Search page, asked daily.")
    median_hours_to_first_reuse: float | None
    never_reused_rate: Rate
    reuse_rate_by_style: dict[str, Rate]
    reuse_rate_by_moment: dict[str, Rate] = Field(
        description="Of the times that a hook spoke, those that led to a reuse; for `reminder`, to a save."
    )
    unasked: dict[str, Unasked] = Field(description="By moment: what the hooks said, and what became of it.")
    sharing: dict[str, int]
    disagreements: int
    saves: dict[str, int]
    latency_ms: Latency
    characters: Characters
    by_week: dict[date, Activity] = Field(description="By each week's Monday.")
    by_project: dict[str, Activity]
    by_phase: dict[str, Activity]
    learning: Learning | None = Field(default=None, description="null where nobody has had a draft.")


def _activity(n: Counter[str]) -> Activity:
    return Activity(
        recalls=n["recalls"],
        zero_hit_rate=rate(n["deliberate_silent"], n["deliberate"]),
        top3_rate=rate(n["wanted_in_top3"], n["wanted_known"]),
        delivered=n["delivered"],
        reuses=n["reuses"],
        saved=n["created"] + n["appended"],
    )


def _by_moment(n: Counter[str]) -> dict[str, Rate]:
    prompts = rate(*(sum(n[f"{style}_{outcome}"] for style in STYLES) for outcome in ("reused", "shown")))
    return {"prompt": prompts} | {moment: rate(n[f"{moment}_reused"], n[f"{moment}_shown"]) for moment in MOMENTS}


def _unasked(n: Counter[str], moment: str) -> Unasked:
    def voice(name: str) -> Voice:
        return Voice(**{outcome: n[f"{moment}_{name}_{outcome}"] for outcome in OUTCOMES})

    return Unasked(quotes=voice("quote"), offers=voice("offer"), characters=n[f"{moment}_chars"])


def _percentile(n: Counter[str], share: float) -> int | None:
    reached = 0
    for bound in LATENCY_BOUNDS:
        reached += n[f"within_{bound}_ms"]
        if reached and reached >= share * n["recalls"]:
            return bound
    return None


def _grouped(rows: Iterable[tuple[str, dict[str, int]]]) -> dict[str, Counter[str]]:
    groups: dict[str, Counter[str]] = {}
    for key, counts in rows:
        groups.setdefault(key, Counter()).update(counts)
    return dict(sorted(groups.items()))


def _visible_sums(
    connection: Connection, clock: Clock, visible: Visible, since: datetime, before: datetime
) -> list[Sum]:
    return [row for row in sums(connection, clock, since, before, COUNTERS) if visible(row.project, row.private_to)]


def _total(rows: Iterable[dict[str, int]]) -> Counter[str]:
    return _grouped(("", counts) for counts in rows).get("", Counter())


def totals(connection: Connection, clock: Clock, visible: Visible, since: datetime, before: datetime) -> Counter[str]:
    return _total(row.counts for row in _visible_sums(connection, clock, visible, since, before))


def visible_realms(connection: Connection, visible: Visible) -> set[tuple[str, str]]:
    """The pairs of project and private_to that have events."""
    return {(project, private_to) for project, private_to in days.realms(connection) if visible(project, private_to)}


def _weeks(by_week: list[tuple[date, dict[str, int]]], clock: Clock, before: datetime) -> dict[date, Activity]:
    """From the first week with an event to the end of the period, quiet weeks included."""
    weeks = _grouped((str(monday), counts) for monday, counts in by_week)
    if not weeks:
        return {}
    first = date.fromisoformat(min(weeks))
    last = max(date.fromisoformat(max(weeks)), clock.day(min(before - timedelta(seconds=1), clock.now())))
    mondays = [first + timedelta(weeks=number) for number in range((last - first).days // 7 + 1)][-_MOST_WEEKS:]
    return {monday: _activity(weeks.get(str(monday), Counter())) for monday in mondays}


class Worth(NamedTuple):
    """The few figures that say whether the memory earns its place."""

    activity: Activity
    by_week: dict[date, Activity]
    reuse_rate_by_moment: dict[str, Rate]
    characters_by_moment: dict[str, int]
    learning: Learning | None = None


def worth(connection: Connection, clock: Clock, visible: Visible, since: datetime, before: datetime) -> Worth:
    realms = visible_realms(connection, visible)
    by_week = sums_by_week(connection, clock, since, before, (*_ACTIVITY, *_COST_AND_HELP), realms)
    n = _total(counts for _, counts in by_week)
    characters = {moment: n[f"{moment}_chars"] for moment in SPEAKING_MOMENTS}
    return Worth(_activity(n), _weeks(by_week, clock, before), _by_moment(n), characters)


def figures(
    connection: Connection,
    clock: Clock,
    visible: Visible,
    since: datetime,
    before: datetime,
    memories: int,
    answered: list[bool],
) -> Stats:
    rows = _visible_sums(connection, clock, visible, since, before)
    projects = _grouped((row.project, row.counts) for row in rows)
    n = _total(projects.values())
    realms = visible_realms(connection, visible)
    waits = saves.waits(connection, since.timestamp(), before.timestamp(), realms)
    hours = [round(seconds) / 3600 for seconds in waits if seconds is not None]
    return Stats(
        **dict(_activity(n)),
        memories=memories,
        hook_silence_rate=rate(n["hooks_silent"], n["hooks"]),
        opened=n["opened"],
        used=n["used"],
        own_questions=rate(sum(answered), len(answered)),
        median_hours_to_first_reuse=statistics.median(hours) if hours else None,
        never_reused_rate=rate(len(waits) - len(hours), len(waits)),
        reuse_rate_by_style={style: rate(n[f"{style}_reused"], n[f"{style}_shown"]) for style in STYLES},
        reuse_rate_by_moment=_by_moment(n),
        unasked={moment: _unasked(n, moment) for moment in SPEAKING_MOMENTS},
        sharing={direction: n[direction] for direction in DIRECTIONS},
        disagreements=n["disagreements"],
        saves={action: n[action] for action in ACTIONS},
        latency_ms=Latency(p50=_percentile(n, 0.5), p95=_percentile(n, 0.95), of=n["recalls"]),
        characters=Characters(returned=n["chars"], full=n["full_chars"]),
        by_week=_weeks(sums_by_week(connection, clock, since, before, _ACTIVITY, realms), clock, before),
        by_project={project: _activity(counts) for project, counts in projects.items()},
        by_phase={phase: _activity(counts) for phase, counts in _grouped((r.phase, r.counts) for r in rows).items()},
    )

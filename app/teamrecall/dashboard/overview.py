"""The Overview, the page of all figures, and those as CSV."""

import csv
import io
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.charts import chart
from teamrecall.dashboard.page import render
from teamrecall.fields import Name
from teamrecall.metrics.figures import Activity
from teamrecall.metrics.service import StatsRequest

router = APIRouter()
_LEADING = 5  # memories
Weeks = Annotated[int, Query(ge=0, le=520)]  # 0 is all time


def _period(services: Using, weeks: int, project: str) -> StatsRequest:
    today = services.clock.day()
    return StatsRequest(
        since=str(today - timedelta(today.weekday() + 7 * (weeks - 1))) if weeks else None, project=project
    )


@router.get("")
def overview(request: Request, services: Using, caller: Who, weeks: Weeks = 12, project: Name = "") -> Response:
    worth = services.metrics.worth(_period(services, weeks, project), caller)
    series = {
        "Recalls": [w.recalls for w in worth.by_week.values()],
        "Reuses": [w.reuses for w in worth.by_week.values()],
    }
    return render(
        request,
        "overview",
        worth=worth,
        across=services.metrics.across_people(project, caller, _LEADING),
        has_connected=services.metrics.has_an_agent_connected(caller),
        weeks=weeks,
        project=project,
        projects=services.reader.values_of("project", caller),
        volume=chart(list(worth.by_week), dict(series)),
    )


@router.get("/figures")
def figures(request: Request, services: Using, caller: Who, weeks: Weeks = 12, project: Name = "") -> Response:
    period = _period(services, weeks, project)
    stats = services.metrics.stats(period, caller)
    mondays, by_week = list(stats.by_week), stats.by_week.values()
    volume = {
        "Recalls": [w.recalls for w in by_week],
        "Reuses": [w.reuses for w in by_week],
        "Saves": [w.saved for w in by_week],
    }
    rates = {
        "Top three, live": [w.top3_rate.value for w in by_week],
        "Found nothing": [w.zero_hit_rate.value for w in by_week],
    }
    projects = services.reader.values_of("project", caller)
    return render(
        request,
        "figures",
        stats=stats,
        weeks=weeks,
        project=project,
        projects=projects,
        volume=chart(mondays, dict(volume)),
        rates=chart(mondays, dict(rates), percent=True),
    )


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else cell


@router.get("/export.csv")
def export(services: Using, caller: Who, weeks: Weeks = 12, project: Name = "") -> Response:
    stats = services.metrics.stats(_period(services, weeks, project), caller)
    spellings = services.reader.spellings("project", caller)
    groups: dict[str, dict[str, Activity]] = {
        "total": {"": stats},
        "week": {str(monday): week for monday, week in stats.by_week.items()},
        "project": {spellings.get(key, key): row for key, row in stats.by_project.items()},
        "phase": stats.by_phase,
    }
    table = csv.writer(output := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    counted = ["deliberate_recalls", "found_nothing", "wanted_known", "wanted_in_top3"]
    table.writerow(["group", "name", "recalls", *counted, "delivered", "reuses", "saved"])
    for group, rows in groups.items():
        for name, row in rows.items():
            rates = [row.zero_hit_rate.of, row.zero_hit_rate.count, row.top3_rate.of, row.top3_rate.count]
            table.writerow([group, _as_text(name), row.recalls, *rates, row.delivered, row.reuses, row.saved])
    download = {"Content-Disposition": 'attachment; filename="teamrecall.csv"'}
    return Response(output.getvalue().encode("utf-8-sig"), headers=download, media_type="text/csv")

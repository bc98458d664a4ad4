"""Event histories whose figures are worked out in the comments."""

import csv
import io
from collections import Counter
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from teamrecall.memory.caller import anonymous
from teamrecall.recall.shapes import RecallRequest
from teamrecall.state.opening import migrate
from tests.support import Team


def counted(rate):
    assert rate["value"] == (rate["count"] / rate["of"] if rate["of"] else None)
    return rate["count"], rate["of"]


def use(team, reply, memory_id, verdict="used", **who):
    team.post("/feedback", recall_id=reply["recall_id"], memory_id=memory_id, verdict=verdict, **who)


def test_no_events_is_no_data(plain):
    stats = plain.get("/stats")
    assert stats["top3_rate"] == stats["zero_hit_rate"] == {"value": None, "count": 0, "of": 0}
    assert (stats["median_hours_to_first_reuse"], stats["by_week"], stats["latency_ms"]["p50"]) == (None, {}, None)
    assert "Nothing was recalled or saved" in plain.get("/dashboard/figures")


def test_a_history_worked_out_on_paper(plain):
    a = plain.save("Aardvarks eat 3 ants.", project="zoo", owner="sato", session="saving")["id"]
    b = plain.save("Badgers dig.", project="farm", owner="sato", phase="design")["id"]
    plain.save("Caribou roam.", project="zoo", owner="sato")
    plain.save("Caribou roam.", project="zoo", owner="sato")
    plain.save("Aardvarks eat 5 ants.", project="zoo", owner="kato", dry_run=True)
    use(plain, plain.recall("aardvarks", session="saving"), a)  # 1: a reuse, but in the saving conversation
    plain.wait(hours=2)
    second = plain.recall("aardvarks", origin="hook", style="inject")  # 2: opened twice and used: one reuse
    for _ in range(2):
        plain.get(f"/memories/{a}", recall_id=second["recall_id"])
    use(plain, second, a)
    use(plain, plain.recall("aardvarks", origin="hook", style="hint"), a, "irrelevant")  # 3: no reuse
    plain.recall("ok", origin="hook", style="inject")  # 4: a silent hook
    plain.wait(days=7, hours=2)
    missed = plain.recall("zebras")  # 5: silent, and what was wanted turns out to be b
    plain.get(f"/memories/{b}", recall_id=missed["recall_id"])
    for _ in range(2):
        plain.get(f"/memories/{b}")  # each open without a recall is a reuse
    use(plain, plain.recall("badgers", origin="person"), b)  # tries and browsing count for nothing
    plain.get(f"/dashboard/memory/{b}")

    stats = plain.get("/stats")
    counts = {"recalls": 5, "memories": 3, "delivered": 3, "opened": 4, "used": 2, "reuses": 5, "disagreements": 0}
    assert {name: stats[name] for name in counts} == counts
    rates = {"zero_hit_rate": (1, 2), "hook_silence_rate": (1, 3), "top3_rate": (2, 3), "never_reused_rate": (1, 3)}
    assert {name: counted(stats[name]) for name in rates} == rates
    assert {style: counted(rate) for style, rate in stats["reuse_rate_by_style"].items()} == {
        "hint": (0, 1),
        "instruct": (0, 0),
        "inject": (1, 1),
    }
    assert stats["median_hours_to_first_reuse"] == (2 + 172) / 2
    assert stats["saves"] == {"created": 3, "appended": 0, "duplicate": 1}
    assert stats["characters"]["full"] == 3 * len("Aardvarks eat 3 ants.")
    assert {monday: week["recalls"] for monday, week in stats["by_week"].items()} == {"2026-10-12": 4, "2026-10-19": 1}
    assert stats["by_phase"]["design"]["reuses"] == stats["by_project"]["farm"]["reuses"] == 3

    assert plain.get("/stats", project="ZOO")["reuses"] == 2
    assert plain.get("/stats", until="2026-10-14")["recalls"] == 4
    assert plain.get("/stats", since="2026-10-14T05:00:00Z")["recalls"] == 4
    assert plain.get("/stats", since="2026-10-14T05:00:00Z", until="2026-10-14T06:00:00Z")["recalls"] == 3
    samples = [s for family in text_string_to_metric_families(plain.get("/metrics")) for s in family.samples]
    assert {s.labels["origin"]: s.value for s in samples if s.name == "teamrecall_recalls_total"} == {
        "agent": 2,
        "hook": 3,
    }


def test_an_earlier_similar_recall_of_the_session_that_lacked_it_is_a_miss(plain):
    wanted = plain.save("Invoices are printed on Fridays.", project="shop")["id"]
    plain.recall("when do we print invoices", session="s", project="wrong")  # a miss
    plain.recall("zebras", session="s")  # another question
    plain.recall("invoices printed", session="other", project="wrong")  # another conversation
    plain.recall("invoices", session="s")  # it had the memory
    use(plain, plain.recall("invoices printed", session="s"), wanted)
    assert counted(plain.get("/stats")["top3_rate"]) == (1, 2)


@pytest.mark.parametrize(
    ("reader", "author", "near", "unit", "direction"),
    [
        (None, "sato", "A", "A", "unknown"),
        ("lead", "shared", "A", "A", "unknown"),
        ("Sato", "sato", "A", "B", "own"),
        ("lead", "sato", None, None, "vertical"),
        ("lead", "chief", None, "A", "unknown"),
        ("kato", "sato", "a", "A", "horizontal"),
        ("kato", "sato", "B", "A", "diagonal"),
    ],
)
def test_the_direction_of_sharing(tmp_path, reader, author, near, unit, direction):
    with Team(tmp_path, leads="Lead, chief") as team:
        saved = team.save("Badgers dig.", owner=author, work_unit=unit)
        use(team, team.recall("badgers", caller=reader, near={"work_unit": near}), saved["id"])
        assert [name for name, count in team.get("/stats")["sharing"].items() if count] == [direction]


def test_only_a_disagreement_with_another_owner_counts(plain):
    for owner, phase, seconds in [("sato", "design", 30), ("sato", "test", 60), ("kato", "test", 90)]:
        plain.save(f"The timeout is {seconds} s.", owner=owner, phase=phase)
    assert plain.get("/stats")["disagreements"] == 1


def test_feedback_on_an_unknown_recall_is_refused(plain):
    plain.post("/feedback", status=404, recall_id="nope", memory_id=plain.save("x")["id"], verdict="used")


@pytest.mark.parametrize("days", [90, 0])
def test_query_text_goes_and_counts_stay(tmp_path, days):
    with Team(tmp_path, query_days=days) as team:
        team.recall("zebra crossing")
        assert len(team.services.gaps.listed(anonymous())) == bool(days)
        team.wait(days=91)
        team.services.chores.run()
        with team.services.state.read() as connection:
            assert connection.exec_driver_sql("SELECT query, topic FROM recalls").all() == [(None, None)]
        assert team.get("/stats")["recalls"] == 1


def test_a_hooks_query_is_shown_to_its_asker_alone(plain):
    sato, lead = plain.token("sato"), plain.token("lead", "admin")
    saved = plain.save("Badgers dig.", token=sato)["id"]
    use(plain, plain.recall("badgers, my prompt", token=sato, origin="hook"), saved, token=sato)
    plain.recall("another prompt", token=sato, origin="hook")
    assert "my prompt" in plain.get(f"/dashboard/memory/{saved}", sato)
    assert "prompt" not in plain.get(f"/dashboard/memory/{saved}", lead) + plain.get("/dashboard/gaps", lead)


def test_own_questions_are_asked_again_daily(plain):
    saved = plain.save("Badgers dig.")["id"]
    plain.services.questions.mark(RecallRequest(query="badgers"), saved, anonymous())
    plain.patch(saved, body="Moles tunnel.", tags=[])
    for wait, expected in [(timedelta(hours=1), (1, 1)), (timedelta(days=1), (0, 1))]:
        plain.now += wait
        plain.services.chores.run()
        assert counted(plain.get("/stats")["own_questions"]) == expected
    assert plain.get("/stats")["recalls"] == 0


def test_days_follow_a_change_of_time_zone(tmp_path):
    with Team(tmp_path) as team:  # 03:10 UTC on the 14th
        team.recall("zebras")
        team.note("typed", "text", updated="2026-10-02")
        team.settle()
    with Team(tmp_path, timezone="America/Los_Angeles") as team:
        assert team.get("/memories")["items"][0]["updated"] == "2026-10-02T07:00:00Z"
        team.services.chores.run()
        assert team.get("/stats", since="2026-10-13", until="2026-10-13")["recalls"] == 1


def test_a_broken_event_log_fails_no_recall(plain):
    saved = plain.save("Badgers dig.")["id"]
    plain.services.events.flush()
    with plain.services.state.write() as connection:
        for table in ("recalls", "flags"):
            connection.exec_driver_sql(f"DROP TABLE {table}")
    assert plain.ids("badgers") == [saved]
    plain.services.events.flush()
    assert plain.ids("badgers") == [saved]


def test_the_csv_holds_no_formula(plain):
    plain.save("x", project="=cmd()", phase="+1")
    rows = list(csv.DictReader(io.StringIO(plain.get("/dashboard/export.csv").lstrip("\ufeff"))))
    assert [(row["name"], row["saved"]) for row in rows] == [
        ("", "1"),
        ("2026-10-12", "1"),
        ("'=cmd()", "1"),
        ("'+1", "1"),
    ]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_any_period_adds_up_across_days_and_weeks_also_after_the_upgrade(tmp_path, zone):
    with Team(tmp_path, timezone=zone) as team:
        team.services.chores.run()
        asked = []
        for _ in range(24):
            team.recall("zebras")
            asked.append(team.services.clock.day())
            team.wait(days=9)

        def check():
            for first, last in [(asked[a] + timedelta(a % 2), asked[b]) for a in range(4) for b in (4, 9, 23)]:
                stats = team.get("/stats", since=str(first), until=str(last))
                mondays = Counter(str(day - timedelta(day.weekday())) for day in asked if first <= day <= last)
                assert stats["recalls"] == mondays.total()
                assert Counter({monday: week["recalls"] for monday, week in stats["by_week"].items()}) == mondays

        check()
        with team.services.state.write() as connection:
            connection.exec_driver_sql("DROP TABLE weeks")
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0012'")
        migrate(team.services.state)
        check()

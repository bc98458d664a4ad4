"""Filters, preferences, and what a hit is cut down to."""

from datetime import date

import pytest

from teamrecall.language.dates import named_period
from tests.support import Team

pytestmark = pytest.mark.files_only


@pytest.mark.slow
def test_filters_apply_before_any_cut(tmp_path, models):
    team = Team(tmp_path, models)
    for number in range(5000):  # the same text, so that it is embedded once
        team.write(f"a/{number}.md", "Payments are retried three times.")
    team.note("weak", "Billing has a retry button for operators.", "b")
    with team:
        assert team.ids("how are payments retried", project="Ｂ") == ["weak"]
        assert len(team.ids("how are payments retried", project="a")) == 1


def test_every_filter_narrows(plain):
    axes = {"project": "shop", "role": "qa", "owner": "sato", "work_unit": "PAY-1", "phase": "設計"}
    plain.note("in", "cache warming", tags=["A", "b"], type="decision", updated="2026-10-02 23:30", **axes)
    plain.note("before", "cache eviction", updated="2026-10-01")
    plain.note("after", "cache keys", updated="2026-10-03")
    plain.settle()
    filters = [{"project": "SHOP"}, {"role": "QA"}, {"owner": "Sato"}, {"work_unit": "pay-1"}, {"phase": "design"}]
    for narrow in [*filters, {"tags": ["a", "B"]}, {"type": "decision"}, {"since": "2026-10-02", "until": "2026/10/2"}]:
        assert (
            plain.ids("cache", **narrow) == [item["id"] for item in plain.get("/memories", **narrow)["items"]] == ["in"]
        )


def test_near_prefers_but_does_not_filter(team):
    team.note("shop", "The shop caches product pages for ten minutes.", "shop")
    team.note("blog", "The blog caches article pages at the edge.", "blog")
    team.note("vpn", "The VPN needs a hardware key.", "infra")
    team.settle()
    for project in ("shop", "blog"):
        assert team.ids("how are pages cached", near={"project": project})[0] == project
    assert team.ids("VPN hardware key", near={"project": "shop"})[0] == "vpn"


def test_a_named_date_picks_among_like_memories(team):
    team.note("may", "The search cluster went down after a disk filled up.", created="2023-05-10")
    team.note("recent", "The search cluster went down after a bad deploy.", created="2026-10-07")
    team.note("spring", "The search cluster went down after a network split.", created="2026-03-03")
    team.settle()
    assert team.ids("why did search go down in May 2023")[0] == "may"
    assert team.ids("先週の検索クラスタの障害")[0] == "recent"


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("先週の障害", "2026-10-05", "2026-10-11"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("12月の変更", "2025-12-01", "2025-12-31"),
        ("3 days ago", "2026-10-11", "2026-10-11"),
        ("last month", "2026-09-01", "2026-09-30"),
    ],
)
def test_periods(query, first, last):
    assert tuple(map(str, named_period(query, date(2026, 10, 14))[:2])) == (first, last)


def test_may_and_versions_are_no_dates():
    assert named_period("we may use CVE-2020-11 or v2023.5", date(2026, 10, 14)) is None


def test_near_copies_leave_room_for_other_answers(team):
    for number in range(14):
        team.note(f"copy{number}", "Staging is reset every Monday morning by the nightly cleanup job" + "!" * number)
    team.note("other", "To keep data through a staging reset, add it to the seed file.")
    team.settle()
    found = team.ids("staging reset")
    assert len(found) == 2
    assert "other" in found


def test_a_team_extends_the_glossary_with_a_file(plain):
    plain.note("it", "Kraken is restarted on Sundays.")
    plain.settle()
    assert plain.ids("勘定系") == []
    plain.write("_glossary.txt", "# ours\r\n勘定系、Kraken\r\n".encode("cp932"))
    assert plain.ids("勘定系") == ["it"]


@pytest.mark.parametrize(
    ("filler", "fact", "query"),
    [
        (
            "We talked about the roadmap and agreed to meet again.\n\n" * 750,
            "The vault code word is pelican.",
            "vault code word",
        ),
        ("あれこれ検討した結果をここに書き残しておく" * 400, "金庫の合言葉はペリカン", "金庫の合言葉"),
    ],
    ids=["40 KB", "no spaces"],
)
def test_the_last_line_of_a_long_memory_is_a_key_point(team, filler, fact, query):
    team.save(filler + fact)
    assert any(fact in point for point in team.recall(query)["hits"][0]["key_points"])


def test_large_memories_give_a_small_reply(plain):
    for number in range(20):
        plain.note(
            f"m{number}", "\n\n".join(f"Cache {chr(97 + number) * 5} rule {n} " + "detail " * 60 for n in range(115))
        )
    plain.settle()
    reply = plain.http.post("/recall", json={"query": "cache rule"})
    assert reply.json()["hits"]
    assert len(reply.json()["text"]) <= 1800
    assert len(reply.text) < 8000


def test_key_points_are_own_sentences_with_code_intact_within_any_budget(plain):
    command = "shipit rollback --to previous \\\n  --wait"
    body = "# Releases\n\nWe ship weekly.\n\n## Undoing\n\nTo roll back, run this:\n\n"
    body += f"```sh\n{command}\n```\n\nTell the team."
    plain.note("it", body)
    plain.settle()
    reply = plain.recall("roll back")
    hit = reply["hits"][0]
    assert command in hit["key_points"]
    assert all(point in body for point in hit["key_points"])
    assert hit["headings"][0] == "Undoing"
    assert all(part in reply["text"] for part in (command, "id: it", reply["recall_id"]))
    for budget in range(1, 200, 9):
        text = plain.recall("roll back", budget=budget)["text"]
        assert len(text) <= budget
        assert command in text or "shipit" not in text


def test_without_a_model_recall_works_by_words_and_says_so(plain):
    plain.save("社内APIの認証にはOIDCを使う")
    reply = plain.recall("認証")
    assert reply["hits"][0]["found_by"] == ["words"]
    assert reply["meaning"] == plain.get("/healthz")["meaning"] == "unavailable"
    assert "単語だけ" in reply["text"]

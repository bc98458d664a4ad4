"""What happens when many ask at once. Speed itself is the benchmarks' matter."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.requests import ClientDisconnect, Request

from teamrecall.api.context import unless_abandoned
from teamrecall.memory.caller import anonymous
from teamrecall.recall.scheduler import AT_ONCE
from teamrecall.recall.shapes import RecallRequest
from tests.support import IN_DOUBT, eventually


def submit(team, depth):
    return team.services.recaller.submit(RecallRequest(query=IN_DOUBT, depth=depth, explain=True), anonymous())


def was_reranked(asked):
    return any("reranker" in row.signals for row in asked.result(60).explain)


def gate(monkeypatch, model, method):
    """Holds every call of the method until the semaphore lets it through."""
    real, through, arrived = getattr(model, method), threading.Semaphore(0), []

    def held(*words):
        arrived.append(words)
        assert through.acquire(timeout=60)
        return real(*words)

    monkeypatch.setattr(model, method, held)
    return through, arrived


def test_auto_sheds_the_reranker_while_others_wait(team, monkeypatch):
    team.add_samples()
    through, arrived = gate(monkeypatch, team.models.embedder, "query")
    crowd = [submit(team, "auto") for _ in range(AT_ONCE + 2)]
    eventually(lambda: len(arrived) == AT_ONCE)
    through.release()
    assert not was_reranked(eventually(lambda: next((asked for asked in crowd if asked.done()), None)))
    through.release(len(crowd))
    eventually(lambda: all(asked.done() for asked in crowd))
    assert was_reranked(eventually(lambda: not team.services.recaller.scheduler._open and submit(team, "auto")))


def test_nothing_quick_waits_behind_deep_recalls(team, monkeypatch):
    team.add_samples()
    through, arrived = gate(monkeypatch, team.models.reranker, "logits")
    deep = [submit(team, "deep") for _ in range(AT_ONCE + 1)]
    eventually(lambda: arrived)
    assert submit(team, "fast").result(60).hits
    assert not was_reranked(submit(team, "auto"))
    through.release(len(deep))
    assert all(map(was_reranked, deep))


def test_a_waiting_recall_is_dropped_when_its_client_hangs_up(team, monkeypatch):
    async def hang_up():
        return {"type": "http.disconnect"}

    through, arrived = gate(monkeypatch, team.models.embedder, "query")
    running = [submit(team, "fast") for _ in range(AT_ONCE)]
    with pytest.raises(ClientDisconnect):
        asyncio.run(unless_abandoned(submit(team, "fast"), Request({"type": "http"}, hang_up)))
    through.release(AT_ONCE + 2)
    for asked in [*running, submit(team, "fast")]:
        asked.result(60)
    assert len(arrived) == team.get("/stats")["recalls"] == AT_ONCE + 1


def test_each_of_many_clients_finds_its_own_save(team):
    def save_and_recall(number):
        saved = team.save(f"The flag ROLL-{number} is switched on.", mode="create")
        return team.ids(f"ROLL-{number}", depth="fast") == [saved["id"]]

    with ThreadPoolExecutor(16) as clients:
        assert all(clients.map(save_and_recall, range(100, 132)))

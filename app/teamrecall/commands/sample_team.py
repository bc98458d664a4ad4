"""An invented team's ten weeks. Who asks what is scripted; every save and recall is real, and so are the figures."""

import json
import random
import time
from base64 import b64encode
from datetime import timedelta
from pathlib import Path
from typing import Any

from teamrecall.commands import sample_notes
from teamrecall.drafts.shapes import Proposals
from teamrecall.hooks.shapes import MomentRequest
from teamrecall.index.sync import sync
from teamrecall.main import background_jobs
from teamrecall.memory.caller import Caller, anonymous
from teamrecall.memory.model import digest
from teamrecall.memory.place import USUAL_PHASES
from teamrecall.reading.shapes import Feedback, ReadRequest
from teamrecall.recall.shapes import RecallRequest
from teamrecall.saving.shapes import SaveRequest, SettleRequest
from teamrecall.services import Services
from teamrecall.sources.sync_shapes import Batch, Beginning, Ending
from teamrecall_notebook.notebook import create

LEAD = "sample-lead"
_TEAM = {LEAD: "lead", "sample-api": "backend", "sample-web": "frontend", "sample-ops": "platform"}
_DAYS = 70
_EAGERNESS = {"inject": 0.7, "instruct": 0.55, "hint": 0.1, None: 0.8}
_UNANSWERED = [
    *["Kafkaのパーティション数は？", "Kafka のパーティションはいくつ？", "how many Kafka partitions?"],
    *["how is the GraphQL schema generated?", "how do I generate the GraphQL schema", "経費精算の締め日"],
]
_OF_THE_PROVIDER = "The move to the new provider is finished."
_OF_THE_FLAGS = "Flags now expire by themselves after 90 days."
_SHOP = {"project": "sample-shop"}
_LATE_SAVES: list[dict[str, Any]] = [
    {"title": "決済リトライの実装", "body": "決済APIのリトライは最大5回にした。[[決済APIのリトライ方針]] を参照。"},
    {"title": "Database backups", "body": "Postgres is dumped nightly at 02:00 to a bucket in another region."},
    {"title": "Feature flags", "body": "Every feature flag needs an owner and a removal date.", "phase": "review"},
]


def _rows(name: str) -> list[dict[str, Any]]:
    file = Path(__file__).parents[1] / "sample_set" / f"{name}.jsonl"
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def play_history(services: Services) -> None:
    services.sample_reader = LEAD
    services.monitor.start([job for job in background_jobs(services) if job.name != "chores"])
    while not services.readiness.is_settled:
        time.sleep(0.1)
    real_now, chance = services.clock.now, random.Random(1)
    today, unsaved, queries = real_now(), _rows("corpus"), _rows("queries")
    ids: dict[str, str] = {}
    services.clock.now = lambda: today - timedelta(_DAYS)
    _set_up(services)
    for day in range(_DAYS):
        for turn in range(2 + day // 16):
            moment = today - timedelta(_DAYS - 1 - day, hours=6 - turn)
            services.clock.now = lambda moment=moment: moment  # type: ignore[misc]
            who = chance.choice(list(_TEAM))
            place = {"work_unit": f"SAMPLE-{chance.randint(1, 4)}", "phase": chance.choice(USUAL_PHASES[1:5])}
            place["project"] = "sample-platform" if _TEAM[who] == "platform" else "sample-shop"
            if unsaved and (day < 2 or chance.random() < 0.16):
                row = unsaved.pop(0 if day < 2 else chance.randrange(len(unsaved)))
                saving = {"title": row["title"], "body": row["body"], "role": _TEAM[who]} | place
                saving |= {"type": "decision"} if row["id"] in sample_notes.DECISIONS else {}
                ids[row["id"]] = services.saver.save(SaveRequest.model_validate(saving), anonymous(who)).id
            asked = chance.choice([query for query in queries if query["wanted"] and query["wanted"][0] in ids])
            _ask(services, chance, anonymous(who), place, asked["query"], ids[asked["wanted"][0]])
            _work(services, chance, anonymous(who))
    services.clock.now = real_now
    _leave_things_to_decide(services)
    for row in [{"title": row["title"], "body": row["body"]} for row in unsaved] + _LATE_SAVES:
        latest = services.saver.save(SaveRequest.model_validate(row | _SHOP), anonymous(LEAD)).id
    for asked in [query for query in queries if query["wanted"] and query["wanted"][0] in ids][::2]:
        services.questions.mark(RecallRequest(query=asked["query"]), ids[asked["wanted"][0]], anonymous())
    for memory_id, reason in {ids["oidc"]: _OF_THE_PROVIDER, latest: _OF_THE_FLAGS}.items():
        report = Feedback(memory_id=memory_id, verdict="outdated", reason=reason)
        services.reader.feedback(report, anonymous("sample-api"))
    store = services.settings.memories_dir
    (store / "sample-shop/typed-by-hand.md").write_text("---\ncreated: last spring\n---\nA sample of a bad date.\n")
    create(store, "sample-briefing")
    services.notebooks.run("sample-briefing", "log", anonymous(), log="A sample run.")
    sync(services.index)
    services.monitor.stop()


def _ask(services: Services, chance: random.Random, who: Caller, near: dict[str, str], query: str, wanted: str) -> None:
    style = chance.choice([None, None, "inject", "inject", "instruct", "hint"])
    off_topic = chance.random() < 0.2
    if off_topic:
        query = "ok, go on" if style else chance.choice(_UNANSWERED)
    asked = {"query": query, "near": near, "style": style, "origin": "hook" if style else "agent", "depth": "fast"}
    reply = services.recaller.recall(RecallRequest.model_validate(asked), who)
    if reply.hits and not off_topic and chance.random() < _EAGERNESS[style]:
        if style != "inject":
            services.reader.read(wanted, ReadRequest(recall_id=reply.recall_id), who)
        if style == "inject" or chance.random() < 0.6:
            services.reader.feedback(Feedback(recall_id=reply.recall_id, memory_id=wanted, verdict="used"), who)


def _save(services: Services, note: dict[str, Any], who: str) -> str:
    return services.saver.save(SaveRequest.model_validate(note | _SHOP | {"mode": "create"}), anonymous(who)).id


def _set_up(services: Services) -> None:
    for note in [*sample_notes.RULES, sample_notes.ITS_CAUSE]:
        _save(services, note, "sample-api")
    step, lead = _SHOP | {"name": "sample-shop", "commit": "5a3b1e" + "0" * 34}, anonymous(LEAD)
    versions = {path: digest(text) for path, text in sample_notes.DOCUMENTS.items()}
    facts = {"branch": "main", "committed_at": services.clock.now(), "has_history": True, "versions": versions}
    files = [{"source": path, "content": b64encode(text.encode())} for path, text in sample_notes.DOCUMENTS.items()]
    services.repositories.begin(Beginning.model_validate(step | facts), lead)
    services.repositories.take(Batch.model_validate(step | {"files": files}), lead)
    services.repositories.finish(Ending.model_validate(step | {"versions": versions}), lead)


def _work(services: Services, chance: random.Random, who: Caller) -> None:
    """Now and then a conversation starts, a file is opened or a command fails."""
    moments: list[tuple[dict[str, Any], float, float]] = [  # with how often it happens, and how often it is taken up
        ({"moment": "start"}, 0.3, 0.15),
        ({"moment": "file", "paths": [chance.choice(["src/billing/refund.py", "scripts/deploy.sh"])]}, 0.3, 0.45),
        ({"moment": "failure", "error": sample_notes.ERROR}, 0.06, 0.8),
    ]
    for fields, how_often, eagerness in moments:
        if chance.random() < how_often:
            reply = services.moments.tell(MomentRequest.model_validate(fields | {"near": _SHOP}), who)
            if reply.hits and chance.random() < eagerness:
                used = Feedback(recall_id=reply.recall_id, memory_id=reply.hits[0].id, verdict="used")
                services.reader.feedback(used, who)


def _leave_things_to_decide(services: Services) -> None:
    lead = anonymous(LEAD)
    runbook = services.recaller.recall(RecallRequest(query="Releasing the shop canary"), lead, logged=False).hits[0]
    verdict = {"other_id": runbook.id, "verdict": "corrects", "statement": "for 10 minutes"}
    correcting = _save(services, sample_notes.CORRECTION, "sample-ops")
    services.settler.settle(SettleRequest.model_validate(verdict | {"memory_id": correcting}), lead)
    services.editor.delete(_save(services, sample_notes.MISTAKE, LEAD), None, lead)
    proposals = Proposals.model_validate(_SHOP | {"conversation": "sample", "memories": sample_notes.DRAFTS})
    services.proposer.propose(proposals, lead)

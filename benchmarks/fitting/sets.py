"""A folder of labelled queries, indexed and opened in this process."""

import atexit
import json
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchmarks.conversations import LONGEST_PROMPT, Talk, holds_conversations, read_conversations
from benchmarks.corpus import Row, write_imported, write_memory
from benchmarks.quality import read_set
from teamrecall.config import Settings
from teamrecall.index import embedding, sync
from teamrecall.index.sqlite import queries
from teamrecall.language.glossary import glossary_of
from teamrecall.language.models.interfaces import Embedder, Floats, Reranker
from teamrecall.language.models.loading import Models, fingerprint, load_embedder, load_reranker
from teamrecall.main import wire
from teamrecall.memory.model import digest
from teamrecall.metrics.flags import Flags
from teamrecall.recall.pipeline import Pipeline
from teamrecall.recall.weights import Weights
from teamrecall.services import Services
from teamrecall_client.hooks.typed import typed


class _CachedEmbedder:
    """Every query is asked under many conditions."""

    def __init__(self, embedder: Embedder) -> None:
        self.signature, self.dimensions = embedder.signature, embedder.dimensions
        self._embedder = embedder
        self._query = lru_cache(None)(embedder.query)

    def query(self, text: str) -> Floats:
        return self._query(text)

    def passages(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        return self._embedder.passages(texts, bulk=bulk)


class _CachedReranker:
    """Its logits take most of a fit's time, so they are kept between runs."""

    def __init__(self, reranker: Reranker, file: Path) -> None:
        self._reranker = reranker
        self._known: dict[str, float] = json.loads(file.read_text()) if file.exists() else {}
        atexit.register(lambda: file.write_text(json.dumps(self._known)))

    def logits(self, query: str, passages: Sequence[str]) -> Floats:
        keys = {digest(f"{query}\0{passage}"): passage for passage in passages}
        if new := {key: passage for key, passage in keys.items() if key not in self._known}:
            self._known |= zip(new, self._reranker.logits(query, list(new.values())).tolist(), strict=True)
        return np.array([self._known[digest(f"{query}\0{passage}")] for passage in passages], np.float32)


def cached_models(keep_in: Path) -> Models:
    settings = Settings()
    keep_in.mkdir(parents=True, exist_ok=True)
    logits = keep_in / f"logits-{fingerprint(settings.reranker)}.json"
    return Models(_CachedEmbedder(load_embedder(settings)), _CachedReranker(load_reranker(settings), logits))


def services_in(home: Path, models: Models) -> Services:
    """On the store in that folder, even where the environment names a team's database."""
    return wire(Settings(memories_dir=home / "memories", data_dir=home / "data", database_url=""), models)


def _as_queries(talks: Sequence[Talk]) -> list[Row]:
    """The prompts that a note would have helped. They teach the ranking what other projects' notes are like."""
    return [
        {
            "query": typed(turn.prompt)[:LONGEST_PROMPT],
            "wanted": sorted(turn.wanted),
            "answers": turn.answers,
            "near": talk.project,
        }
        | {"kind": "task"}
        for talk in talks
        for turn in talk.turns
        if turn.wanted and typed(turn.prompt)
    ]


class LabelledSet:
    """Its index is kept under `keep_in`, so only the first run embeds it."""

    def __init__(self, folder: Path, keep_in: Path, models: Models, planted: Sequence[Row] = ()) -> None:
        self.name = folder.name
        self.talks: list[Talk] = []
        if holds_conversations(folder):
            (memories, self.talks), files = read_conversations(folder), sorted(folder.glob("*/*.jsonl.gz"))
            self.queries = _as_queries(self.talks)
        else:
            (memories, self.queries), files = read_set(folder), [folder / "corpus.jsonl", folder / "queries.jsonl"]
        memories += planted
        self.digest = digest(b"".join(file.read_bytes() for file in files))[:12]
        asked_in = [query.get("near") or query.get("project") for query in self.queries]
        self.projects = sorted({talk.project for talk in self.talks}.union(filter(None, asked_in)))
        self.project_of = {str(row["id"]): row.get("project") or "general" for row in memories}
        home = keep_in / (f"{self.name}-planted" if planted else self.name)
        marker = home / (self.digest + (digest(json.dumps(planted))[:12] if planted else ""))
        if not marker.exists():
            shutil.rmtree(home / "memories", ignore_errors=True)
            for row in memories:
                (write_imported if self.talks else write_memory)(home / "memories", row)
            marker.touch()
        self.services = services_in(home, models)
        index = self.services.index
        sync.sync(index)
        assert models.embedder and models.reranker
        self.reranker = models.reranker
        embedding.adopt(index, models.embedder)
        while embedding.embed_pending(index, models.embedder):
            pass
        with index.database.read() as connection:
            self.keys = {memory.id: key for key, memory in queries.all_memories(connection).items()}

    def pipeline(self, weights: Weights, *, by_words: bool = False) -> Pipeline:
        services, models = self.services, self.services.models
        return Pipeline(
            models=models,
            embedder=None if by_words else models.embedder,
            reranking=lambda _: nullcontext(None if by_words else models.reranker),
            glossary=glossary_of(services.settings.memories_dir),
            flags=Flags(services.state),
            clock=services.clock,
            weights=weights,
            links=services.recaller.links,
        )

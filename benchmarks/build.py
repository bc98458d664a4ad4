"""Builds a generated store and its index, once. An interrupted build goes on where it stopped."""

import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import corpus
from teamrecall.config import Settings
from teamrecall.index import embedding, sync
from teamrecall.index.chunks import chunks_of
from teamrecall.index.index import Index
from teamrecall.language.models.interfaces import Embedder, Floats
from teamrecall.language.models.loading import load_embedder
from teamrecall.memory.file_store import FileStore
from teamrecall.runtime.clock import Clock


def embedded_texts(memories: Sequence[corpus.Row]) -> list[str]:
    return [chunk.embedded for row in memories for chunk in chunks_of(row["body"], row.get("title"))]


class StandIn:
    """Real vectors for the planted memories. Filler gets a blend of real filler vectors, with their spread."""

    def __init__(self, real: Embedder) -> None:
        self.signature, self.dimensions, self.query = real.signature, real.dimensions, real.query
        texts = embedded_texts(corpus.planted()[0])
        self._planted = dict(zip(texts, real.passages(texts), strict=True))
        pool = real.passages(embedded_texts([corpus.filler(number) for number in range(300)]))
        self._centre = pool.mean(axis=0)
        self._offsets = pool - self._centre

    def passages(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        return np.stack([self._planted[text] if text in self._planted else self._blend(text) for text in texts])

    def _blend(self, text: str) -> Floats:
        picked = np.random.default_rng(zlib.crc32(text.encode())).integers(len(self._offsets), size=4)
        vector = self._centre + self._offsets[picked].sum(axis=0) / 2
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def open_index(folder: Path) -> Index:
    return Index(folder / "data", FileStore(folder / "memories", folder / "data"), Clock(Settings().zone()))


def build(folder: Path, size: int, stand_in: bool) -> None:
    if not (folder / "written").exists():
        for row in corpus.store_of(size):
            corpus.write_memory(folder / "memories", row)
        (folder / "written").touch()
    index, began = open_index(folder), time.perf_counter()
    if added := sync.sync(index).added:
        print(f"words: {added / (time.perf_counter() - began):.0f} memories a second", flush=True)
    real = load_embedder(Settings())
    embedding.adopt(index, real)  # or else the server would embed a kept store anew, for another model
    if waiting := embedding.pending(index):
        embedder = StandIn(real) if stand_in else real
        print(f"embedding {waiting:,} chunks", flush=True)
        while embedding.embed_pending(index, embedder):
            pass
    index.database.close()

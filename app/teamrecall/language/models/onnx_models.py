"""Converted models, run by ONNX Runtime.

Each text runs alone on one core, and texts run side by side. That wastes nothing on padding, and a text's
vector does not depend on its neighbours, as it would in a dynamically quantised batch.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from cachetools import LRUCache

from teamrecall.language.models.interfaces import PAIR_TOKENS, QUERY_TOKENS, Floats
from teamrecall.language.models.vocabulary import Vocabulary
from teamrecall.runtime.environment import usable_cpus
from teamrecall.runtime.turns import stepping_aside


def _give_way() -> None:
    if sys.platform == "linux":  # only there does a thread have a priority of its own
        os.nice(10)


_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # on a CPU it takes several times as long as the two steps apart
_RECENT_PASSAGES = 1000
_CORES = usable_cpus()
_REQUESTS = ThreadPoolExecutor(_CORES, "model")
_BULK = ThreadPoolExecutor(_CORES, "model-bulk", initializer=_give_way)


def _session(folder: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        folder / "model.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
    )


class _Network:
    def __init__(self, folder: Path) -> None:
        self.session = _session(folder, 1)
        self.inputs = [node.name for node in self.session.get_inputs()]
        self.vocabulary = Vocabulary(folder)

    def tokens(self, text: str, most: int) -> list[int]:
        return self.vocabulary.encode(text)[:most]

    def run(self, *texts: list[int], session: Any = None) -> Floats:
        ids, types = self.vocabulary.frame(*texts)
        columns = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": types}
        feed = {name: np.array([columns[name]], dtype=np.int64) for name in self.inputs}
        return np.asarray((session or self.session).run(None, feed)[0][0], dtype=np.float32)


class OnnxEmbedder:
    def __init__(self, folder: Path, signature: str, cores: int = _CORES) -> None:
        self._facts = json.loads((folder / "facts.json").read_text())
        self._network = _Network(folder)
        self._room: int = self._facts["max_tokens"] - self._network.vocabulary.added
        self._wide_session = _session(folder, min(cores, 4)) if cores > 1 else None
        self._wide_in_use = threading.Lock()
        self._crowded_until = 0.0
        # A save embeds its text to look for neighbours and again to index it, and the same statements come up often.
        self._recent: LRUCache[str, Floats] = LRUCache(_RECENT_PASSAGES)
        self._recent_lock = threading.Lock()
        self.signature = signature
        self.dimensions: int = self._facts["dimensions"]

    @stepping_aside()
    def query(self, text: str) -> Floats:
        return _unit(self._hurry(self._network.tokens(self._facts["query"] + text, min(QUERY_TOKENS, self._room))))

    def passages(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        if bulk:
            return _unit(np.stack(list(_BULK.map(self._passage, texts))))
        with self._recent_lock:
            known = {text: self._recent[text] for text in texts if text in self._recent}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new:
            known.update(zip(new, self._passages_now(new), strict=True))
        with self._recent_lock:
            self._recent.update(known)
        return _unit(np.stack([known[text] for text in texts]))

    @stepping_aside()
    def _passages_now(self, texts: list[str]) -> list[Floats]:
        if len(texts) == 1:
            return [self._hurry(self._passage_tokens(texts[0]))]
        return list(_REQUESTS.map(self._passage, texts))

    def _passage(self, text: str) -> Floats:
        return self._network.run(self._passage_tokens(text))

    def _passage_tokens(self, text: str) -> list[int]:
        return self._network.tokens(self._facts["passage"] + text, self._room)

    def _hurry(self, tokens: list[int]) -> Floats:
        """Spreads a lone text over several cores, unless other requests have lately wanted them too."""
        if not self._wide_in_use.acquire(blocking=False):
            self._crowded_until = time.monotonic() + 1
            return self._network.run(tokens)
        try:
            crowded = time.monotonic() < self._crowded_until
            return self._network.run(tokens, session=None if crowded else self._wide_session)
        finally:
            self._wide_in_use.release()


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12), dtype=np.float32)


class OnnxReranker:
    def __init__(self, folder: Path) -> None:
        self._network = _Network(folder)

    @stepping_aside()
    def logits(self, query: str, passages: Sequence[str]) -> Floats:
        asked = self._network.tokens(query, QUERY_TOKENS // 2)

        def logit(passage: str) -> float:
            return float(self._network.run(asked, self._network.tokens(passage, PAIR_TOKENS - len(asked)))[0])

        return np.array(list(_REQUESTS.map(logit, passages)), dtype=np.float32)

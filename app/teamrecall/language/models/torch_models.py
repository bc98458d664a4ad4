"""Models run in torch: the reference for conversion, the fallback, and the way to a GPU."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from teamrecall.errors import ModelUnavailable
from teamrecall.language.models.interfaces import PAIR_TOKENS, Floats

_LOAD_FAULTS = (OSError, ValueError, RuntimeError, AssertionError)  # torch asserts when it lacks CUDA


def _options(attention: str | None) -> dict[str, Any]:
    return {"torch_dtype": torch.float32} | ({"attn_implementation": attention} if attention else {})


class TorchEmbedder:
    def __init__(self, name: str, device: str, attention: str | None = None, signature: str = "") -> None:
        try:
            self.model = SentenceTransformer(name, device=device, model_kwargs=_options(attention))
        except _LOAD_FAULTS as error:
            raise ModelUnavailable(f"cannot load the model {name}: {' '.join(str(error).split())}") from error
        named = self.model.prompts
        default = named.get(self.model.default_prompt_name) or ""
        self.prompts = {
            "query": named.get("query") or default,
            "passage": named.get("document") or named.get("passage") or named.get("corpus") or default,
        }
        self._lock = threading.Lock()  # its tokenizer cannot be shared between threads
        self.signature = signature or name
        self.dimensions = len(self.query("probe"))

    def query(self, text: str) -> Floats:
        return np.asarray(self._encode([text], "query")[0])

    def passages(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        return self._encode(texts, "passage")

    def _encode(self, texts: Sequence[str], prompt: str) -> Floats:
        with self._lock:
            vectors = self.model.encode(
                list(texts), prompt=self.prompts[prompt], normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, dtype=np.float32)


class TorchReranker:
    def __init__(self, name: str, device: str, attention: str | None = None) -> None:
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            self.model = AutoModelForSequenceClassification.from_pretrained(name, **_options(attention))
            self.model.to(device).eval()
        except _LOAD_FAULTS as error:
            raise ModelUnavailable(f"cannot load the model {name}: {' '.join(str(error).split())}") from error
        self._lock = threading.Lock()

    def logits(self, query: str, passages: Sequence[str]) -> Floats:
        with self._lock, torch.inference_mode():
            pairs = self.tokenizer(
                [query] * len(passages),
                list(passages),
                padding=True,
                truncation=True,
                max_length=PAIR_TOKENS,
                return_tensors="pt",
            )
            return np.asarray(self.model(**pairs.to(self.model.device)).logits[:, 0].cpu(), dtype=np.float32)

"""Models run in torch: the reference for conversion, the fallback, and the way to a GPU."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from teamrecall.errors import ModelUnavailable
from teamrecall.language.models.downloading import locate
from teamrecall.language.models.interfaces import PAIR_TOKENS, Floats

T = TypeVar("T")


def _load(name: str, load: Callable[[str, bool], T]) -> T:
    """`load` takes a name or folder, and whether to use local files only. The hub is asked only where those fail."""
    source = locate(name)
    with suppress(Exception):
        return load(source, True)
    try:
        return load(source, False)
    except Exception as error:  # a proxy's or a dropped connection's error may be of any type
        raise ModelUnavailable(f"cannot load the model {name}: {' '.join(str(error).split())}") from error


def _options(attention: str | None) -> dict[str, Any]:
    return {"torch_dtype": torch.float32} | ({"attn_implementation": attention} if attention else {})


class TorchEmbedder:
    def __init__(self, name: str, device: str, attention: str | None = None, signature: str = "") -> None:
        def load(source: str, offline: bool) -> Any:
            return SentenceTransformer(
                source, device=device, local_files_only=offline, model_kwargs=_options(attention)
            )

        self.model = _load(name, load)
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
        def load(source: str, offline: bool) -> tuple[Any, Any]:
            options = _options(attention) | {"local_files_only": offline}
            model = AutoModelForSequenceClassification.from_pretrained(source, **options)
            return AutoTokenizer.from_pretrained(source, local_files_only=offline), model.to(device).eval()

        self.tokenizer, self.model = _load(name, load)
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

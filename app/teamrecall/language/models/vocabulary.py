"""A converted model's tokenizer: text to token ids.

A Unigram vocabulary is run by SentencePiece, because `tokenizers` needs over a second and 300 MB to load one.
"""

import base64
import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

Encoder = Callable[[str], list[int]]
_UNIGRAM, _GENERAL, _FRAMES = "unigram.model", "tokenizer.json", "frames.json"


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        unigram = folder / _UNIGRAM
        self.encode = _unigram(unigram.read_bytes()) if unigram.exists() else _general((folder / _GENERAL).read_bytes())
        self._frames = json.loads((folder / _FRAMES).read_text())
        self.added = len(self.frame([])[0])  # to a single text

    def frame(self, *texts: list[int]) -> tuple[list[int], list[int]]:
        """The ids of one text or of a pair, among the model's special tokens; and the type of each."""
        ids, types = list[int](), list[int]()
        for text, token, kind in self._frames[len(texts) - 1]:
            part = [token] if text is None else texts[text]
            ids += part
            types += [kind] * len(part)
        return ids, types


@lru_cache(1)  # the two default models share a vocabulary
def _unigram(definition: bytes) -> Encoder:
    from sentencepiece import SentencePieceProcessor

    encode: Encoder = SentencePieceProcessor(model_proto=definition).encode
    return encode


def _general(definition: bytes) -> Encoder:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(definition)
    tokenizer.encode_special_tokens = True  # "</s>" in a memory is text
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids


def save(tokenizer: Any, folder: Path, probes: Sequence[str]) -> None:
    """Writes what Vocabulary reads, from one of `tokenizers`. SentencePiece is used only where it cuts alike."""
    tokenizer = tokenizer.from_str(tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    (folder / _FRAMES).write_text(json.dumps([_frame(tokenizer, count) for count in (1, 2)]))
    general = tokenizer.to_str().encode()
    unigram = _as_unigram(json.loads(general))
    if unigram and list(map(_unigram(unigram), probes)) == list(map(_general(general), probes)):
        (folder / _UNIGRAM).write_bytes(unigram)
    else:
        (folder / _GENERAL).write_bytes(general)


def _frame(tokenizer: Any, count: int) -> list[tuple[int | None, int, int]]:
    """For each position: which text stands there or else which token, and its type."""
    texts = [tokenizer.encode("a", add_special_tokens=False) for _ in range(count)]
    for text in texts:
        text.truncate(1)
    whole, numbers = tokenizer.post_process(*texts), iter(range(count))
    columns = zip(whole.special_tokens_mask, whole.ids, whole.type_ids, strict=True)
    return [(None if special else next(numbers), token, kind) for special, token, kind in columns]


def _as_unigram(definition: dict[str, Any]) -> bytes | None:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model, normalizer = definition["model"], definition["normalizer"] or {}
    if model["type"] != "Unigram" or model["unk_id"] is None or normalizer.get("type") != "Precompiled":
        return None
    special = {token["id"] for token in definition["added_tokens"] if token["special"]}
    kinds, converted = ModelProto.SentencePiece, ModelProto()
    for number, (piece, score) in enumerate(model["vocab"]):
        kind = kinds.UNKNOWN if number == model["unk_id"] else kinds.CONTROL if number in special else kinds.NORMAL
        converted.pieces.add(piece=piece, score=score, type=kind)
    converted.normalizer_spec.precompiled_charsmap = base64.b64decode(normalizer["precompiled_charsmap"])
    return bytes(converted.SerializeToString())

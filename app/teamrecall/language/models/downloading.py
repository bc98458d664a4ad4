"""Finds a model's files, and downloads them if this machine has none."""

import logging
from pathlib import Path
from typing import NamedTuple

from teamrecall.config import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from teamrecall.errors import ModelUnavailable
from teamrecall_shared.redaction import redact

log = logging.getLogger(__name__)


class _Pin(NamedTuple):
    revision: str
    files: tuple[str, ...]


_TRANSFORMER = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "sentencepiece.bpe.model",
    "tokenizer.json",
    "model.safetensors",
)
_POOLING = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
PINNED = {
    DEFAULT_EMBEDDER: _Pin("d6cffd338414d6a1c1f5decfad5fec62eebc90d5", _POOLING + _TRANSFORMER),
    DEFAULT_RERANKER: _Pin("1427fd652930e4ba29e8149678df786c240d8825", _TRANSFORMER),
}


def locate(name: str) -> str:
    """What torch should load. For a default model that is a folder of its pinned files, and nothing else is asked for.

    Any other name is left to the libraries, which know which files it needs.
    """
    if name not in PINNED:
        return name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import, and needed once

    revision, files = PINNED[name]
    for number, file in enumerate(files, 1):
        path = try_to_load_from_cache(name, file, revision=revision)
        if not isinstance(path, str):
            log.info("downloading %s, file %d of %d: %s", name, number, len(files), file)
            try:
                path = hf_hub_download(name, file, revision=revision)
            except Exception as error:  # the hub client passes on whatever its HTTP library raises
                cause = redact(" ".join(str(error).split()))[0][:300]
                raise ModelUnavailable(f"cannot download {name} ({type(error).__name__}: {cause})") from error
    return str(Path(path).parent)

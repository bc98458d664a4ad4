"""The seen list, and sifting new items by it and by the topics' weights."""

from __future__ import annotations

import json
import re
import unicodedata
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from teamrecall_notebook.notebook import (
    LARGEST_FILE,
    Notebook,
    NotebookError,
    fold,
    moment_of,
    non_negative_number,
    short_id,
)
from teamrecall_shared.text import iso

_BYTES_BESIDE_A_KEY = 27  # its time, and JSON's punctuation
_TRACKING = re.compile(
    r"utm_\w+|(?:fb|g|d|ms|y|tw|tt)clid|[gw]braid|mc_[ce]id|igshid|_hs(?:enc|mi)|mkt_tok|ref_(?:src|url)|_g[al]",
    re.IGNORECASE,
)


def same_key(key: str) -> str:
    """One spelling for a URL, whatever tracking parameters and fragment it came with."""
    key = unicodedata.normalize("NFKC", key).strip()
    try:
        url = urlsplit(key)
    except ValueError:
        return key
    if url.scheme not in ("http", "https") or not url.netloc:
        return key
    pairs = parse_qsl(url.query, keep_blank_values=True, errors="surrogateescape")
    query = urlencode(sorted(pair for pair in pairs if not _TRACKING.fullmatch(pair[0])), errors="surrogateescape")
    return f"https://{url.netloc.lower()}{url.path.rstrip('/')}{query and f'?{query}'}"


def _key(notebook: Notebook, key: object) -> str:
    if not isinstance(key, str) or not key.strip():
        raise NotebookError("key: is missing or empty; give each item its URL or another text that names it")
    key = same_key(key)
    return key if notebook.clean(key) == key else short_id(key)  # it holds a secret, yet must stay distinct


def _recent(notebook: Notebook) -> dict[str, str]:
    oldest = notebook.now() - timedelta(days=notebook.settings.seen_days)
    return {
        key: when
        for key, when in notebook.read_json("work/seen.json").items()
        if moment_of(when, "work/seen.json") >= oldest
    }


def _weights(notebook: Notebook) -> dict[str, float]:
    written = notebook.read_json("topics.json")
    topics = written.get("topics", written)
    if not isinstance(topics, dict):
        raise NotebookError('topics.json: write it like {"topics": {"frontend": {"weight": 1.0}}}')
    return {
        fold(name): non_negative_number(
            value.get("weight", 1) if isinstance(value, dict) else value, f"topics.json: the weight of {name}"
        )
        for name, value in topics.items()
    }


def sift(notebook: Notebook, items: list[dict[str, Any]]) -> dict[str, object]:
    """Those not seen, each once, the weightiest topic first. It marks nothing, so a crashed run loses none."""
    weights, seen = _weights(notebook), set(_recent(notebook))
    fresh = []
    for item in items:
        key, weight = _key(notebook, item.get("key")), weights.get(fold(str(item.get("topic") or "")), 1)
        if weight and key not in seen:
            fresh.append((weight, item))
            seen.add(key)
    return {"items": [item for _, item in sorted(fresh, key=lambda pair: -pair[0])]}


def mark_seen(notebook: Notebook, keys: list[str]) -> None:
    """Also prunes the keys that have expired, and the oldest ones where the file would grow too large."""
    marked = {_key(notebook, key): iso(notebook.now()) for key in keys}
    older = [item for item in _recent(notebook).items() if item[0] not in marked]
    room = LARGEST_FILE // 2 - sum(map(_size_of, marked))
    kept = []
    older.sort(key=lambda item: str(item[1]))
    for key, when in reversed(older):
        room -= _size_of(key)
        if room < 0:
            break
        kept.append((key, when))
    notebook.write_work_json("seen.json", {**dict(reversed(kept)), **marked})


def _size_of(key: str) -> int:
    return len(json.dumps(key, ensure_ascii=False).encode(errors="replace")) + _BYTES_BESIDE_A_KEY

"""Finds the memories that hold an error message. Being on a like subject is not enough to interrupt an agent."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from teamrecall.index.chunks import Chunk
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.glossary import Concept
from teamrecall.language.terms import terms
from teamrecall.memory.model import Metadata

_MOST_LINES, _MOST_TERMS = 5, 24
_CHUNKS_COMPARED = 20
_FEWEST_PAIRS, _SHARE_OF_PAIRS = 2, 0.6  # of a line's neighbouring terms
_ENOUGH_PAIRS = 6  # whatever else the line says
_MOST_HOLDERS = 5  # an error that more memories hold tells none of them apart
# What changes from one run to the next: paths, and whatever holds a digit.
_VARYING = re.compile(r"(?<!\S)(?=\S{0,200}[\d/\\])\S++")
_CODE = re.compile(r"\b(?:[A-Z]{2,}+(?:_[A-Z]{2,}+){2,}+|[A-Z]{1,6}-?\d{4,5})\b")  # ERR_PNPM_NO_LOCKFILE, ORA-00060
_ANY_FAILURE = frozenset(
    terms(
        """error errors fatal failed failure exception traceback exit code status command found file directory test
        tests passed assertion assert warning recent call last line process returned zero non npm err make build
        type name value key attribute object module named defined cannot find permission denied"""
    )
)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(terms(_VARYING.sub(" ", text))))


def _held(line: str, chunk: Chunk) -> float:
    """How much of the line it holds, or 0 where that is too little."""
    ours = _pairs(line)
    shared = ours & _pairs(chunk.embedded)
    is_telling = any(term not in _ANY_FAILURE for pair in shared for term in pair)
    if is_telling and len(shared) >= min(max(_FEWEST_PAIRS, _SHARE_OF_PAIRS * len(ours)), _ENOUGH_PAIRS):
        return len(shared) / len(ours)
    return _SHARE_OF_PAIRS if set(_CODE.findall(line)) & set(_CODE.findall(chunk.embedded)) else 0


def holding(view: View, error: str, scope: Scope, preferred: Sequence[Scope]) -> list[tuple[Metadata, Chunk]]:
    """Each with the chunk that holds it. Those of a preferred scope come first, and then the most exact."""
    found: dict[int, tuple[tuple[bool, float], Chunk]] = {}
    for line in error.splitlines()[:_MOST_LINES]:
        wanted = list(dict.fromkeys(terms(" ".join([*_CODE.findall(line), _VARYING.sub(" ", line)]))))[:_MOST_TERMS]
        if not wanted:
            continue
        evidence = view.search(scope, [Concept(term, ()) for term in wanted], None, preferred)
        best = np.argsort(-(evidence.chunk_idf @ (evidence.counts > 0)))[:_CHUNKS_COMPARED]
        chunks = view.chunks(evidence.chunks[best].tolist())
        holders = {}
        for at in reversed(best):
            chunk, owner = chunks.get(int(evidence.chunks[at])), evidence.owner[at]
            if chunk and (share := _held(line, chunk)):
                holders[int(evidence.keys[owner])] = ((any(mask[owner] for mask in evidence.boosted), share), chunk)
        found = holders | found if len(holders) <= _MOST_HOLDERS else found
    memories = view.with_keys(found)
    return [(memories[key], found[key][1]) for key in sorted(memories, key=lambda key: found[key][0], reverse=True)]

"""The features by which a memory's blocks are judged: how likely each is to hold the answer.

The sentences that resemble a question mostly restate it. The answer stands next to them, or under "Decision".
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from teamrecall.index.chunks import Chunk, IndexedBlock
from teamrecall.language.markdown.blocks import Block, is_bold_label
from teamrecall.language.scripts import weight
from teamrecall.language.terms import terms
from teamrecall.recall.query import SubQuery

_EVERYDAY = 0.5  # of the IDF of a query's rarest word; a commoner word names no rejected option
_CHOOSING = frozenset(terms("use choose pick adopt prefer 使う 使用 採用 選ぶ 選択"))  # nor does a word for choosing
_OUTCOME = re.compile(
    r"(?i)decision|solution|\bfix|resol|conclusion|root cause|\bcause|statement|\brule|lesson|prevention|recommend"
    r"|workaround|outcome|決定|結論|方針|解決|対策|対応|原因|理由|ルール|採用"
)
_BACKGROUND = re.compile(
    r"(?i)context|background|problem|issue|symptom|overview|purpose|コンテキスト|背景|概要|目的|現状|事象|症状"
)
_APPENDIX = re.compile(
    r"(?i)reference|related|see also|links|history|changelog|contents|metrics|tests?\b|testing|files|checklist|status"
    r"|参考|参照|関連|履歴|目次|テスト|完了条件|ステータス|ファイル"
)
NORMATIVE = re.compile(
    r"(?i)\b(?:must|never|always|should|do not|don't|only|instead|require[sd]?)\b|禁止|必ず|しない|こと[。\n]|採用|べき"
)
_REASON = re.compile(r"(?i)\b(?:because|since|so that|due to|reason|otherwise)\b|ため|ので|から[。、]|理由")
_FIGURE = re.compile(r"\d")
_UNFINISHED = re.compile(r"(?i)to.?do|remaining|open|next|残|未|次")


@dataclass(frozen=True, eq=False)
class Passage:
    """A block that can be quoted."""

    block: Block
    section: int
    number: int  # within the section
    chunk: Chunk
    features: dict[str, float]
    is_asked_for: bool  # False for an option that was turned down, unless the query is about it

    @property
    def position(self) -> tuple[int, int]:
        return self.section, self.number


@dataclass(frozen=True)
class ChunkMatch:
    chunk: Chunk
    cosine: float = 0
    logit: float | None = None


def passages_of(
    matched: Sequence[ChunkMatch], subquery: SubQuery, idfs: Sequence[float], title_terms: set[str]
) -> list[Passage]:
    """In the order of the text. Headings and bold labels come as the context of what stands under them."""
    blocks = sorted(
        ((each, indexed) for each in matched for indexed in each.chunk.blocks),
        key=lambda pair: (pair[0].chunk.section, pair[1].number),
    )
    held = [_concepts_in(indexed, subquery) for _, indexed in blocks]
    in_title = {row for row, concept in enumerate(subquery.concepts) if concept.term in title_terms}
    worth = _worth_within(held, idfs, in_title)
    coverage = [sum(worth[row] for row in rows) for rows in held]
    under_heading = {
        indexed.block.headings: value
        for (_, indexed), value in zip(blocks, coverage, strict=True)
        if indexed.block.kind == "heading"
    }
    everyday = {row for row, idf in enumerate(idfs) if idf < _EVERYDAY * max(idfs)}
    everyday |= {row for row, concept in enumerate(subquery.concepts) if concept.term in _CHOOSING}
    outside_options = in_title.union(
        everyday, *(rows for (_, indexed), rows in zip(blocks, held, strict=True) if not indexed.block.option)
    )
    by_chunk = _chunk_features(matched)
    passages: list[Passage] = []
    for at, (each, (number, block, _)) in enumerate(blocks):
        if block.kind in ("heading", "diagram") or (
            block.kind == "paragraph" and is_bold_label(block.text) and at + 1 < len(blocks)
        ):
            continue
        is_first_under = at == 0 or blocks[at - 1][1].block.kind == "heading"
        features = by_chunk[id(each)] | _own_features(block, subquery)
        features |= {
            "words": coverage[at],
            "restates_the_problem": coverage[at] * features["under_background"],
            "words_before": max(coverage[max(at - 2, 0) : at], default=0),
            "words_in_heading": under_heading.get(block.headings, 0),
            "first_under_heading": is_first_under,
            "position": math.log1p(number),
        }
        names_the_option = bool(held[at] - outside_options) or under_heading.get(block.headings, 0) > 0
        is_asked_for = block.option != "rejected" or subquery.asks_for_options or names_the_option
        passages.append(Passage(block, each.chunk.section, number, each.chunk, features, is_asked_for))
    return passages


def _concepts_in(indexed: IndexedBlock, subquery: SubQuery) -> set[int]:
    terms = set(indexed.terms.split())
    rows = set()
    for term in terms.intersection(subquery.phrases_by_first_term):
        rows |= {row for row, phrase in subquery.phrases_by_first_term[term] if terms.issuperset(phrase)}
    return rows


def _worth_within(held: Sequence[set[int]], idfs: Sequence[float], in_title: set[int]) -> list[float]:
    """Each concept's share of the query. A word that the whole note is about points to no part of it."""
    spread = [0] * len(idfs)
    for rows in held:
        for row in rows:
            spread[row] += 1
    total = sum(idfs) or 1
    return [value / total / math.sqrt(max(spread[row], 1) + (row in in_title)) for row, value in enumerate(idfs)]


def _chunk_features(matched: Sequence[ChunkMatch]) -> dict[int, dict[str, float]]:
    ranked = sorted(matched, key=lambda each: -each.cosine)
    logits = [each.logit for each in matched if each.logit is not None]
    return {
        id(each): {
            "chunk_cosine": each.cosine - ranked[0].cosine,
            "chunk_rank": math.log1p(rank),
            "chunk_logit": (min(logits) if each.logit is None else each.logit) if logits else 0,
        }
        for rank, each in enumerate(ranked)
    }


def _own_features(block: Block, subquery: SubQuery) -> dict[str, float]:
    is_open = subquery.asks_what_is_left and (
        block.task == "open" or (not block.task and any(map(_UNFINISHED.search, block.headings[-1:] + block.lead_in)))
    )
    return _features_for_any_query(block) | {
        "reason_asked_for": subquery.asks_why and bool(_REASON.search(block.text)),
        "figure_asked_for": subquery.asks_how_much and bool(_FIGURE.search(block.text)),
        "option": bool(block.option) and not subquery.asks_for_options,
        "open_task_asked_for": is_open,
    }


@lru_cache(2000)
def _features_for_any_query(block: Block) -> dict[str, float]:
    text = block.text
    is_outcome, is_background, is_appendix = _kind_of_heading(block.headings[-2:], block.lead_in[:1])
    return {
        "length": math.log(weight(text)),
        "code": block.kind == "code",
        "row": block.kind == "row",
        "item": block.kind == "item",
        "aside": block.is_aside,
        "bold": "**" in text and block.is_prose,
        "labelled_outcome": text.startswith("**") and bool(_OUTCOME.search(text[:30].partition(":")[0])),
        "introduces": text.endswith((":", "：")),
        "under_outcome": is_outcome,
        "under_background": is_background,
        "under_appendix": is_appendix,
        "normative": block.is_prose and bool(NORMATIVE.search(text)),
    }


@lru_cache(4096)
def _kind_of_heading(headings: tuple[str, ...], label: tuple[str, ...]) -> tuple[bool, bool, bool]:
    context = " ".join([*headings, *(line for line in label if is_bold_label(line))])
    return bool(_OUTCOME.search(context)), bool(_BACKGROUND.search(context)), bool(_APPENDIX.search(context))

"""Chooses what to quote: the passages with the best chance of holding the answer for the room that they take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from teamrecall.index.chunks import ASIDE, QUESTION
from teamrecall.index.view import View
from teamrecall.language.disagreement import differences
from teamrecall.language.models.interfaces import Reranker
from teamrecall.language.sentences import sentence_spans, sentences
from teamrecall.language.terms import terms
from teamrecall.recall.passage_features import ChunkMatch, Passage, passages_of
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import Table, Weights, weighted_sum

SET_BY_HAND = ("open_task_asked_for", "option")  # features of which the labelled sets have too few examples
SHORT_NOTE = 700  # characters; the first hit comes whole up to this
_CHUNKS_READ = (20, 6)  # of the first hit, and of each other
_CHUNKS_RERANKED = (8, 2)
_LATEST_CHUNKS = 6  # are read too, where a memory was appended to
_SHORT_HISTORY = 2  # later sections
_SAME_MATTER = 0.5  # of the best passage's words
_CONTEXT_LINE = 4  # characters around a heading or other line of context
_FOR_A_LATER_HIT = 220  # characters of the room that is left, for a hit that has no passage yet
_WORTH_CUTTING = 60  # characters; with less room than this, a passage is left out


@dataclass(frozen=True)
class Quote:
    passage: Passage
    chance: float  # that it holds the answer, if its memory does
    why: str = ""
    is_corrected: bool = False  # by a later section


def is_read_whole(entry: Entry, is_first: bool) -> bool:
    return len(entry.candidate.best_chunks) <= _CHUNKS_READ[not is_first]


def read_passages(view: View, entry: Entry, is_first: bool, reranker: Reranker | None = None) -> list[Passage]:
    """From the index alone: no note is parsed or tokenised."""
    candidate, matches = entry.candidate, entry.candidate.matches
    most = _CHUNKS_READ[not is_first]
    if entry.is_heir:
        matched = [ChunkMatch(chunk) for chunk in view.last_chunks(entry.memory, _CHUNKS_READ[0])]
    else:
        own = candidate.own_chunks
        cosines = dict(zip(matches.evidence.chunks[own].tolist(), matches.chunk_cosine[own].tolist(), strict=True))
        chunks = view.chunks(candidate.best_chunks[:most])
        matched = [ChunkMatch(chunks[each], cosines[each]) for each in candidate.best_chunks[:most] if each in chunks]
        matched = [each for each in matched if each.chunk.section != QUESTION]
        if entry.memory.appends or not matched:
            worst = min((each.cosine for each in matched), default=0)
            latest = view.last_chunks(entry.memory, _LATEST_CHUNKS)
            matched += [ChunkMatch(chunk, worst) for chunk in latest if chunk not in chunks.values()]
    if reranker and len(matched) > 1:
        read = matched[: _CHUNKS_RERANKED[not is_first]]
        logits = reranker.logits(matches.subquery.text, [each.chunk.embedded for each in read]).tolist()
        matched[: len(read)] = [replace(each, logit=logit) for each, logit in zip(read, logits, strict=True)]
    return passages_of(matched, matches.subquery, matches.evidence.chunk_idf.tolist(), set(terms(entry.memory.title)))


def weigh(passages: Sequence[Passage], table: Table, weights: Weights) -> list[Quote]:
    """A softmax over one memory's passages. The likeliest comes first."""
    table = {**table, **{name: weights.preferences[name] for name in SET_BY_HAND}}
    eligible = [passage for passage in passages if passage.is_asked_for] or passages
    logits = [weighted_sum(passage.features, table) / weights.thresholds["passage_temperature"] for passage in eligible]
    highest = max(logits, default=0)
    odds = [math.exp(logit - highest) for logit in logits]
    total = sum(odds)
    quotes = [Quote(passage, each / total) for passage, each in zip(eligible, odds, strict=True)]
    return sorted(quotes, key=lambda quote: -quote.chance)


class _Choice:
    """What is chosen so far, and the room that is left."""

    def __init__(self, hits: int, room: int) -> None:
        self.quotes: list[dict[tuple[int, int], Quote]] = [{} for _ in range(hits)]
        self.room = room
        self._context: set[tuple[int, str]] = set()

    def cost(self, hit: int, quote: Quote) -> int:
        block = quote.passage.block
        new = [line for line in _context_lines(quote) if (hit, line) not in self._context]
        return (
            len(block.marker + block.text)
            + sum(map(len, new))
            + _CONTEXT_LINE * (len(new) + 1 + (block.kind == "code"))
        )

    def take(self, hit: int, quote: Quote, why: str) -> bool:
        if quote.passage.position in self.quotes[hit]:
            return True
        if (cost := self.cost(hit, quote)) > self.room:
            return False
        self.room -= cost
        self.quotes[hit][quote.passage.position] = replace(quote, why=why)
        block = quote.passage.block
        own_lines = [block.marker + block.text, *sentences(block.text)[-1:]] if block.is_prose else []
        self._context |= {(hit, line) for line in _context_lines(quote) + own_lines}
        return True


def _context_lines(quote: Quote) -> list[str]:
    block, chunk = quote.passage.block, quote.passage.chunk
    dated = f"{chunk.day} {chunk.author}" if chunk.day else ""
    return list(filter(None, [dated, " ".join(block.headings[-2:]), *block.lead_in, block.table_header]))


def choose(
    weighed: Sequence[list[Quote]], shares: Sequence[float], sizes: Sequence[int], room: int, worth_quoting: float
) -> list[list[Quote]]:
    """For each hit its quotes, the most needed first. `shares` are the hits' chances, and `sizes` their lengths."""
    choice = _Choice(len(weighed), room)
    by_position = [{quote.passage.position: quote for quote in quotes} for quotes in weighed]

    def take(hit: int, quote: Quote, why: str) -> bool:
        """Nothing comes without what corrects it, or without the list or command that it introduces."""
        if update := _update(quote, weighed[hit]):
            if not choice.take(hit, update, "a later section speaks of the same"):
                return False
            quote = replace(quote, is_corrected=_contradicts(update, quote))
        if not choice.take(hit, quote, why):
            return False
        section, number = quote.passage.position
        following = by_position[hit].get((section, number + 1))
        if following and following.passage.block.lead_in and quote.passage.features["introduces"]:
            take(hit, following, "the passage before introduces it")
        return True

    if weighed and weighed[0]:
        best = weighed[0][0]
        if not take(0, best, "the likeliest in the best memory") and (
            cut := _cut_to_fit(best, choice.cost(0, best), choice.room)
        ):
            take(0, cut, "the likeliest in the best memory, cut to fit")
        for quote in weighed[0] if sizes[0] <= SHORT_NOTE else ():
            take(0, quote, "a short note comes whole")
    by_worth = [
        (shares[hit] * quote.chance / choice.cost(hit, quote), hit, quote)
        for hit, quotes in enumerate(weighed)
        for quote in quotes
        if shares[hit] * quote.chance >= worth_quoting * len(quote.passage.block.text)
    ]
    for _, hit, quote in sorted(by_worth, key=lambda each: -each[0]):
        if shares[hit] * quote.chance >= worth_quoting * choice.cost(hit, quote):
            take(hit, quote, "likely enough for its length")
    bare = [hit for hit, quotes in enumerate(weighed) if quotes and not choice.quotes[hit]]
    for number, hit in enumerate(bare):
        most = min(_FOR_A_LATER_HIT, choice.room // (len(bare) - number))
        for quote in weighed[hit]:
            if (cut := _cut_to_fit(quote, choice.cost(hit, quote), most)) and take(hit, cut, "a hit says something"):
                break
    return [list(quotes.values()) for quotes in choice.quotes]


def _update(quote: Quote, others: Sequence[Quote]) -> Quote | None:
    """What the latest section says on the same matter."""
    section = quote.passage.section
    later = [other for other in others if other.passage.section > section != ASIDE]
    later.sort(key=lambda other: -other.passage.section)
    for other in later:
        if other.passage.features["words"] >= _SAME_MATTER * quote.passage.features["words"] > 0 or _contradicts(
            other, quote
        ):
            return other
    # "Moved to Thursday" shares no word with what it corrects, so a short history always shows its end.
    return later[0] if later and later[0].passage.section - section <= _SHORT_HISTORY else None


def _contradicts(later: Quote, earlier: Quote) -> bool:
    return bool(differences(sentences(earlier.passage.block.text), sentences(later.passage.block.text)))


def _cut_to_fit(quote: Quote, cost: int, most: int) -> Quote | None:
    """Its first sentences. Code and table rows are left out rather than cut."""
    block = quote.passage.block
    if cost <= most:
        return quote
    room = len(block.text) - (cost - most) - 1
    if not block.is_prose or room < _WORTH_CUTTING:
        return None
    text = block.text[: max((end for _, end in sentence_spans(block.text) if end <= room), default=room)]
    if text.count("`") % 2:  # end before an inline command rather than inside it
        text = text.rpartition("`")[0]
    return replace(quote, passage=replace(quote.passage, block=block._replace(text=text.rstrip() + "…")))

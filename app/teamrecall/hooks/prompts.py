"""What is said to a prompt: its notes are found, given their chances, and then quoted, offered or passed over."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from teamrecall.hooks.offers import marks_to_open_with, offer_of
from teamrecall.hooks.prompt_chances import answer_elsewhere, chances_of
from teamrecall.hooks.prompt_search import Found, search_for_prompt
from teamrecall.hooks.voices import Bars, Prospect, choose_voices
from teamrecall.index.updater import Meaning
from teamrecall.memory.model import Metadata
from teamrecall.recall.confidence import Assessment
from teamrecall.recall.marks import is_told_whole, mark_of, naming_of
from teamrecall.recall.passages import SHORT_NOTE, Quote, read_passages, weigh
from teamrecall.recall.periods import is_missed
from teamrecall.recall.pipeline import Pipeline, Ranked
from teamrecall.recall.reply import Replier
from teamrecall.recall.selection import Selection, opponent_of
from teamrecall.recall.service import Answer
from teamrecall.recall.shapes import RecallRequest
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import log_odds

_SUREST = 0.999  # a chance has log-odds only below 1


def answer_prompt(pipeline: Pipeline, replier: Replier, meaning: Meaning) -> Answer:
    view, request = replier.view, replier.request
    found = search_for_prompt(pipeline, view, request, pipeline.scope_of(view, request))
    return answer_found(found, pipeline, replier, meaning)


def answer_found(found: Found, pipeline: Pipeline, replier: Replier, meaning: Meaning) -> Answer:
    view, request, weights = replier.view, replier.request, replier.weights
    bars = Bars.of("prompt", weights.voices)
    entries = pipeline.shortlist(view, request, found.at_home)
    chances = chances_of(found, entries, weights)
    if found.anywhere and max(chances.values(), default=0) < bars.quote:
        elsewhere = answer_elsewhere(pipeline.shortlist(view, request, found.anywhere), weights)
        ids = {entry.memory.id for entry in elsewhere}
        entries = [*elsewhere, *(entry for entry in entries if entry.memory.id not in ids)]
        chances = elsewhere | {entry: chance for entry, chance in chances.items() if entry.memory.id not in ids}

    @cache
    def passages(entry: Entry) -> list[Quote]:
        return weigh(read_passages(view, entry, is_first=chances[entry] >= bars.quote), weights.passages, weights)

    likely = {entry.memory.id: entry for entry, chance in chances.items() if chance >= bars.line}
    prospects = [_prospect_of(entry, chances[entry], found, replier, passages) for entry in likely.values()]
    voices = choose_voices(prospects, bars)
    untold = [likely[each.id] for each in prospects if not each.is_told]
    selection = _with_opponents([likely[each] for each in voices.quoted], untold, replier)
    offered = [likely[each] for each in voices.offered if likely[each] not in selection.hits and request.conversation]

    reply = replier.reply(found.at_home, _ranked(entries, chances, selection, offered), meaning, None)
    reply.offers = [offer_of(entry.memory, passages(entry), replier.corrections_of(entry.memory)) for entry in offered]
    reply.told += [naming_of(entry.memory) for entry in offered]
    reply.silence = None if offered else reply.silence
    named = selection.hits + offered
    only_named = named if request.style in ("hint", "instruct") else offered
    marks = {entry.memory.id: marks_to_open_with(passages(entry)) for entry in only_named}
    return Answer(reply, [entry.memory for entry in named], bool(prospects), marks)


def _prospect_of(
    entry: Entry, chance: float, found: Found, replier: Replier, passages: Callable[[Entry], list[Quote]]
) -> Prospect:
    memory, request = entry.memory, replier.request
    is_named = naming_of(memory) in request.shown
    is_told = is_told_whole(memory, request.shown) or agent_has(memory, request)
    if is_named and not is_told and memory.size > SHORT_NOTE:
        is_told = any(mark_of(quote.passage.block) in request.shown for quote in passages(entry)[:1])
    is_beside_the_point = entry.other_version or is_missed(found.at_home.period, [memory], replier.clock)
    return Prospect(memory.id, chance, is_told=is_told, is_named=is_named, may_be_quoted=not is_beside_the_point)


def agent_has(memory: Metadata, request: RecallRequest) -> bool:
    """Whether it is a document that the agent has read or written, or that the person attached, perhaps by its name."""
    documents = request.conversation.documents if request.conversation else []
    return memory.is_imported and any(
        memory.file == path or (path.startswith("*/") and memory.origin.endswith(path[1:])) for path in documents
    )


def _with_opponents(quoted: list[Entry], others: list[Entry], replier: Replier) -> Selection:
    """The agent must see both sides of a disagreement, the newer first."""
    opponent = opponent_of(quoted[0], others, replier.weights) if quoted else None
    if not opponent:
        return Selection(quoted[: replier.request.limit], False, {}, [])
    both = sorted([quoted[0], opponent], key=lambda entry: entry.recency, reverse=True)
    return Selection(both[: replier.request.limit], False, {}, [(quoted[0], opponent)])


def _ranked(entries: list[Entry], chances: dict[Entry, float], selection: Selection, offered: list[Entry]) -> Ranked:
    """As a recall's last stage takes it, with the chances for confidence."""
    answers = {
        entry.memory.id: log_odds(min(chances[entry], _SUREST)) if chances.get(entry) else -math.inf
        for entry in entries
    }
    dropped = {
        entry.memory.id: entry.dropped or ("offered" if entry in offered else "unlikely to help, or told already")
        for entry in entries
        if entry not in selection.hits
    }
    silence = "no note is likely enough to help, or those that are have been told"
    assessment = Assessment(max(answers.values(), default=-math.inf), answers)
    return Ranked(entries, assessment, replace(selection, dropped=dropped, silence=silence))

"""What is said to a prompt: its notes are found, given their chances, and then quoted, offered or passed over."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from teamrecall.hooks.offers import marks_to_open_with, offer_of
from teamrecall.hooks.prompt_chances import answer_elsewhere, chances_of, plain_lesson
from teamrecall.hooks.prompt_history import judged_by_history, leads_among, with_history
from teamrecall.hooks.prompt_search import Found, search_for_prompt
from teamrecall.hooks.voices import MOST_OFFERED, Bars, Prospect, choose_voices
from teamrecall.index.readiness import Meaning
from teamrecall.memory.model import Metadata
from teamrecall.memory.rule_formats import agents_that_load
from teamrecall.recall.confidence import Assessment
from teamrecall.recall.links import Links
from teamrecall.recall.marks import is_told_whole, mark_of, naming_of
from teamrecall.recall.passages import SHORT_NOTE, Quote, read_passages, weigh
from teamrecall.recall.periods import is_missed
from teamrecall.recall.pipeline import Pipeline, Ranked
from teamrecall.recall.reply import Replier
from teamrecall.recall.selection import Selection, opponent_of
from teamrecall.recall.service import Answer
from teamrecall.recall.shapes import Conversation, RecallRequest
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import SUREST, log_odds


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

    if found.lessons and max(chances.values(), default=0) < bars.quote:
        lesson = plain_lesson(pipeline.shortlist(view, request, found.lessons), weights)
        entries, chances = [*lesson, *entries], lesson | chances
    project = request.project or (request.near.project if request.near else None)
    links = pipeline.links.of(view, project) if project and request.conversation else Links()
    judged = judged_by_history(found, pipeline, view, links)
    by_history = {each.memory.id: each.chance(weights.history_prompt) for each in judged}

    @cache
    def passages(entry: Entry) -> list[Quote]:
        is_first = chances.get(entry, 0) >= bars.quote
        return weigh(read_passages(view, entry, is_first=is_first), weights.passages, weights)

    likely = {entry.memory.id: entry for entry, chance in chances.items() if chance >= bars.line}
    prospects = [_prospect_of(entry, chances[entry], found, replier, passages) for entry in likely.values()]
    voices = choose_voices(prospects, bars)
    untold = [likely[each.id] for each in prospects if not each.is_told]
    selection = _with_opponents([likely[each] for each in voices.quoted], untold, replier)
    memories = {each.memory.id: each.memory for each in judged} | {name: its.memory for name, its in likely.items()}
    by_text = {name: chances[likely[name]] for name in voices.offered}
    to_offer = with_history(by_text, by_history, judged, found, weights) if judged else voices.offered
    quoted = {entry.memory.id for entry in selection.hits}
    offered = [memories[name] for name in to_offer if name not in quoted and _is_news(memories[name], request)]
    offered = offered[:MOST_OFFERED] if request.conversation else []
    matched = {entry.memory.id: entry for entry in entries if not entry.dropped} | likely
    passages_of = {each.id: passages(matched[each.id]) if each.id in matched else [] for each in offered}

    reply = replier.reply(found.at_home, _ranked(entries, chances, selection, set(passages_of)), meaning, None)
    # A correction that was quoted whole needs no offer.
    said = {(each.id, each.text) for hit in reply.hits for each in hit.corrections if each.text in reply.text}
    offered = [each for each in offered if not any(name == each.id and len(text) >= each.size for name, text in said)]
    passages_of = {each.id: passages_of[each.id] for each in offered}
    reply.offers = [
        offer_of(each, next((its.passage.block for its in passages_of[each.id]), None), replier.corrections_of(each))
        for each in offered
    ]
    reply.told += map(naming_of, offered)
    reply.leads = leads_among(by_history)
    reply.silence = None if offered else reply.silence
    if request.style in ("hint", "instruct"):
        passages_of |= {entry.memory.id: passages(entry) for entry in selection.hits}
    marks = {memory_id: marks_to_open_with(quotes) for memory_id, quotes in passages_of.items()}
    return Answer(reply, [entry.memory for entry in selection.hits] + offered, bool(prospects or offered), marks)


def _is_news(memory: Metadata, request: RecallRequest) -> bool:
    is_named = naming_of(memory) in request.shown or is_told_whole(memory, request.shown)
    return not is_named and not agent_has(memory, request)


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
    """Whether it is a document that the agent has loaded, read or written, or that the person attached."""
    conversation = request.conversation or Conversation()
    documents = conversation.documents
    if memory.ties.pinned and conversation.agent in agents_that_load(memory):
        return True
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


def _ranked(entries: list[Entry], chances: dict[Entry, float], selection: Selection, offered: set[str]) -> Ranked:
    """As a recall's last stage takes it, with the chances for confidence."""
    answers = {
        entry.memory.id: log_odds(min(chances[entry], SUREST)) if chances.get(entry) else -math.inf for entry in entries
    }
    dropped = {
        entry.memory.id: entry.dropped
        or ("offered" if entry.memory.id in offered else "unlikely to help, or told already")
        for entry in entries
        if entry not in selection.hits
    }
    silence = "no note is likely enough to help, or those that are have been told"
    assessment = Assessment(max(answers.values(), default=-math.inf), answers)
    return Ranked(entries, assessment, replace(selection, dropped=dropped, silence=silence))

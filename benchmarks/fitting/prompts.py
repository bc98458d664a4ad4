"""Fits a note's chance of helping with a prompt, and the thresholds ("bars") for quoting and offering it.

Every choice is made on predictions for projects that the weights had not seen.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.conversations import LONGEST_PROMPT, Heard, Talk, Turn, conversation_figures
from benchmarks.fitting.examples import FOLDS, fold_of
from benchmarks.fitting.regression import fit_logistic
from benchmarks.fitting.sets import LabelledSet
from benchmarks.quality import is_prompt
from teamrecall.hooks.prompt_chances import features_of, in_context, plain_answers
from teamrecall.hooks.prompt_search import Found, search_for_prompt
from teamrecall.hooks.prompts import agent_has, answer_found
from teamrecall.hooks.voices import Bars, Prospect, choose_voices
from teamrecall.memory.caller import anonymous
from teamrecall.recall.reply import Replier
from teamrecall.recall.shapes import RecallRequest
from teamrecall.recall.weights import Table, Weights, probability, shipped, weighted_sum
from teamrecall_client.context import for_prompt
from teamrecall_client.hooks.hearing import conversation_of
from teamrecall_client.hooks.transcript import Transcript
from teamrecall_client.hooks.typed import typed

_RIDGE, _RIDGE_OF_NEED = 0.003, 1.0
_UP, _DOWN = 1, -1
_SIGNS = {
    **dict.fromkeys(("confidence", "score_in_context", "cosine_over_background", "rare_words", "new_words"), _UP),
    **dict.fromkeys(("prompt_merely_assents", "turn", "plan_pitch_or_archive"), _DOWN),
    "need": _UP,
}
# The bars are the lowest that keep to these.
_LEAST_PRECISION, _MOST_DISTRACTED = 0.65, 0.035
_MOST_OFFERED, _MOST_CHARACTERS, _LEAST_ROUTINE_SILENT = 0.9, 230, 0.85
_QUOTE_BARS = np.arange(0.25, 0.8, 0.01).round(2).tolist()
_OFFER_BARS = np.arange(0.1, 0.5, 0.01).round(2).tolist()
_LINE_BAR = 0.02  # once an offer is made, one more line costs little
_A_QUOTE, _AN_OFFER, _A_LINE = 850, 140, 105  # characters, about


@dataclass(frozen=True, eq=False)
class Prompt:
    turn: Turn
    request: RecallRequest | None  # None where the person typed nothing
    found: Found | None


@dataclass(frozen=True, eq=False)
class Replay:
    """A conversation, with each prompt's searches."""

    set: LabelledSet
    project: str
    prompts: list[Prompt]
    by_words: bool

    @property
    def is_real(self) -> bool:
        return bool(self.set.talks)

    @property
    def fold(self) -> int:
        return fold_of(self.project, self.set.projects)


class Judged(NamedTuple):
    id: str
    features: dict[str, float]
    at_least: float  # where it is plainly the answer


def _talks_of(labelled: LabelledSet) -> list[Talk]:
    """A set without conversations may have prompts that each open one."""
    return labelled.talks or [
        Talk(
            query["near"], [Turn(query["query"], "", frozenset(query["wanted"]), query.get("answers", []), frozenset())]
        )
        for query in labelled.queries
        if is_prompt(query) and query.get("near")
    ]


def replays_of(labelled: LabelledSet) -> Iterator[Replay]:
    for by_words, talk in product((False, True), _talks_of(labelled)):
        pipeline, transcript, prompts = labelled.pipeline(shipped(), by_words=by_words), Transcript(), []
        for turn in talk.turns:
            request = found = None
            if text := typed(turn.prompt):
                conversation = conversation_of(text, transcript, 0, lambda path: path)
                fields = {"query": text[:LONGEST_PROMPT], "near": {"project": talk.project}, "origin": "hook"}
                request = RecallRequest.model_validate(fields | {"conversation": conversation})
                with labelled.services.index.view(anonymous()) as view:
                    found = search_for_prompt(pipeline, view, request, pipeline.scope_of(view, request))
                    found.in_context()  # while the view is open
            prompts.append(Prompt(turn, request, found))
            transcript.add_prompt(turn.prompt)
            transcript.add_reply(turn.reply)
        yield Replay(labelled, talk.project, prompts, by_words)


def fit_need(replays: Sequence[Replay]) -> dict[str, list[float]]:
    """The direction, among prompts' vectors, in which a note is more often wanted."""
    rows = [
        (prompt.found.vector, bool(prompt.turn.wanted))
        for replay in replays
        for prompt in replay.prompts
        if prompt.found and prompt.found.vector is not None
    ]
    if not rows:
        return {"direction": []}
    vectors, is_wanted = (np.array(column, float) for column in zip(*rows, strict=True))
    penalty = _RIDGE_OF_NEED * np.eye(vectors.shape[1])
    direction = np.linalg.solve(vectors.T @ vectors + penalty, vectors.T @ (is_wanted - is_wanted.mean()))
    return {"direction": direction.round(3).tolist()}


def judged_notes(replays: Sequence[Replay], fitted: Weights) -> dict[Prompt, list[Judged]]:
    """A prompt's `need` is from the other projects, or the table would trust it more than it deserves."""
    notes: dict[Prompt, list[Judged]] = {}
    needs = {fold: fit_need([each for each in replays if each.fold != fold]) for fold in range(FOLDS)}
    for replay in replays:
        weights = replace(fitted, need=needs[replay.fold])
        with replay.set.services.index.view(anonymous()) as view:
            for prompt in replay.prompts:
                notes[prompt] = []
                if prompt.request and prompt.found:
                    entries = replay.set.pipeline(weights).shortlist(view, prompt.request, prompt.found.at_home)
                    plain = plain_answers(prompt.found, entries, weights)
                    judged = in_context(features_of(prompt.found, entries, weights), prompt.found, weights)
                    notes[prompt] = [
                        Judged(entry.memory.id, features, plain.get(entry, 0))
                        for entry, features in judged.items()
                        if not agent_has(entry.memory, prompt.request)
                    ]
    return notes


def fit_table(replays: Sequence[Replay], notes: dict[Prompt, list[Judged]], without: str = "") -> dict[str, float]:
    """A harmless note is neither a help nor a distraction, so it teaches nothing."""
    rows, labels = [], []
    for replay in replays:
        for prompt in replay.prompts:
            for note in notes[prompt]:
                has_all = replay.by_words or "cosine_over_background" in note.features
                if has_all and (note.id in prompt.turn.wanted or note.id not in prompt.turn.fine):
                    rows.append({name: value for name, value in note.features.items() if name != without})
                    labels.append(note.id in prompt.turn.wanted)
    return fit_logistic(rows, labels, [1] * len(rows), _RIDGE, _SIGNS)


def held_out_chances(
    replays: Sequence[Replay], notes: dict[Prompt, list[Judged]], without: str = ""
) -> dict[Prompt, dict[str, float]]:
    """Each by weights that were fitted without its project."""
    chances = {}
    for fold in {replay.fold for replay in replays}:
        table = fit_table([replay for replay in replays if replay.fold != fold] or replays, notes, without)
        for prompt in (prompt for replay in replays if replay.fold == fold for prompt in replay.prompts):
            chances[prompt] = {note.id: _chance(note, table) for note in notes[prompt]}
    return chances


def _chance(note: Judged, table: Table) -> float:
    return max(probability(weighted_sum(note.features, table)), note.at_least)


def _estimate(replays: Sequence[Replay], chances: dict[Prompt, dict[str, float]], bars: Bars) -> dict[str, float]:
    """Without reading passages, so it is quick enough to try every bar."""
    heard: list[list[Heard]] = []
    for replay in replays:
        named: set[str] = set()
        heard.append([])
        for prompt in replay.prompts:
            prospects = [Prospect(name, chance, is_named=name in named) for name, chance in chances[prompt].items()]
            quoted, offered = choose_voices(prospects, bars)
            named.update(quoted, offered)
            length = _A_QUOTE * bool(quoted) + _AN_OFFER * bool(offered) + _A_LINE * len(offered)
            heard[-1].append(Heard(prompt.turn, quoted, offered, " " * length))
    return conversation_figures(heard)


def choose_bars(replays: Sequence[Replay], chances: dict[Prompt, dict[str, float]]) -> Bars:
    real, written = ([replay for replay in replays if replay.is_real == kind] for kind in (True, False))

    def is_precise(bar: float) -> bool:
        found = _estimate(real, chances, Bars(bar, 1, 1))
        return found["precision"] >= _LEAST_PRECISION and found["distracted"] <= _MOST_DISTRACTED

    def is_sparing(bars: Bars) -> bool:
        found = _estimate(real, chances, bars)
        is_brief = found["notes_offered"] <= _MOST_OFFERED and found["chars"] <= _MOST_CHARACTERS
        is_quiet = not written or _estimate(written, chances, bars)["silent_where_unneeded"] >= _LEAST_ROUTINE_SILENT
        return is_brief and is_quiet

    quote = next(filter(is_precise, _QUOTE_BARS), _QUOTE_BARS[-1])
    tried = [Bars(quote, offer, _LINE_BAR) for offer in _OFFER_BARS]
    return next(filter(is_sparing, tried), tried[-1])


def fit_prompts(replays: Sequence[Replay], weights: Weights) -> Weights:
    """`weights` are fitted already for all that comes before."""
    notes = judged_notes(replays, weights)
    by_meaning, by_words = ([replay for replay in replays if replay.by_words == kind] for kind in (False, True))
    bars = choose_bars(by_meaning, held_out_chances(by_meaning, notes))
    voices = {**weights.voices, **{f"prompt_{name}": bar for name, bar in bars._asdict().items()}}
    tables = fit_table(by_meaning, notes), fit_table(by_words, notes)
    return replace(weights, prompt=tables[0], prompt_by_words=tables[1], need=fit_need(by_meaning), voices=voices)


def what_features_earn(replays: Sequence[Replay], weights: Weights) -> dict[str, float]:
    """By how much the log loss on held-out projects rises without each. One that earns nothing should go."""
    replays = [replay for replay in replays if not replay.by_words]
    notes = judged_notes(replays, weights)

    def loss(without: str) -> float:
        chances = held_out_chances(replays, notes, without)
        return -sum(
            float(np.log(chance if name in prompt.turn.wanted else 1 - chance + 1e-6))
            for replay in replays
            for prompt in replay.prompts
            for name, chance in chances[prompt].items()
            if replay.is_real and (name in prompt.turn.wanted or name not in prompt.turn.fine)
        )

    with_all = loss("")
    return {name: loss(name) - with_all for name in weights.prompt if name != "bias"}


def replayed(replay: Replay, weights: Weights) -> list[Heard]:
    """Through the server's own stages, and in the hook's own words."""
    services, pipeline = replay.set.services, replay.set.pipeline(weights, by_words=replay.by_words)
    heard, shown = [], list[str]()
    for prompt in replay.prompts:
        if not (prompt.request and prompt.found):
            heard.append(Heard(prompt.turn, [], [], ""))
            continue
        with services.index.view(anonymous()) as view:
            request = prompt.request.model_copy(update={"shown": list(shown)})
            replier = Replier(view, request, weights, services.clock, services.settings.stale_days)
            reply = answer_found(prompt.found, pipeline, replier, "ready").reply
        shown += reply.told
        text = for_prompt(reply.model_dump(), "inject")  # type: ignore[arg-type]
        heard.append(Heard(prompt.turn, [hit.id for hit in reply.hits], [offer.id for offer in reply.offers], text))
    return heard

"""Judges a new text's neighbours: one to append to, and a few for the writer to settle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.disagreement import Difference, differences, is_plain, may_be_two_subjects
from teamrecall.language.glossary import Glossary
from teamrecall.language.markdown.statements import Statement
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import tickets
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import Place
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.weights import Weights, log_odds, probability, weighted_sum
from teamrecall.runtime.clock import Clock
from teamrecall.saving.neighbours import Neighbour, Probe, neighbours
from teamrecall.saving.pair_features import append_features, related_features, statements_of
from teamrecall.saving.stakes import Stake, Stakes, claims_of, is_document

_MOST_DIFFERENCES = 5
_WORTH_COMPARING = 0.7  # log-odds; a neighbour this far short is still shown if a statement differs
_MOST_ELSEWHERE = 2  # neighbours in other projects
_MOST_CANDIDATES = 4  # one more than are shown, as the save may be appended to one
_MOST_OF_A_DOCUMENT, _LONGEST_STATEMENT = 2, 300  # statements, and the weight of each
_LATEST_CHUNKS = 4
_FITTED_AMONG = 8  # neighbours
_UNCROWDED = 10  # memories in a place; more hold look-alikes by chance
_ALL_THE_WORDS = 0.8


class Candidate(NamedTuple):
    """A memory that the new text may replace or repeat."""

    metadata: Metadata
    why: str
    statements: list[str]  # those at stake, the likeliest first
    differs: list[Difference]


class _Judged(NamedTuple):
    neighbour: Neighbour
    margin: float  # log-odds over what it takes to be shown
    why: str
    differs: list[Difference]


@dataclass(frozen=True)
class Relater:
    view: View
    models: Models
    glossary: Glossary
    weights: Weights
    embedder: Embedder | None
    clock: Clock

    def to_append_to(self, probe: Probe, place: Place, *, insist: bool) -> Iterator[tuple[Metadata, str]]:
        """The nearest first, each with the reason."""
        scope = Scope.at(place, self.clock.now())
        among = self.view.count(scope)
        by_text = Probe(probe.passages, [], probe.vectors[: len(probe.passages)], probe.sentences, probe.tickets, [])
        for neighbour in (
            neighbours(self.view, by_text, scope, self.models, self.glossary, self.clock.now()) if among else ()
        ):
            if insist:
                yield neighbour.metadata, "mode=append, and this is the nearest memory"
            elif reason := why_append(by_text, neighbour, among, self.weights):
                yield neighbour.metadata, reason

    def nearest(self, probe: Probe, place: Place) -> list[Neighbour]:
        """In its project."""
        preferred = [Scope({"work_unit": {place.keys.work_unit}})] if place.work_unit else []
        if same_files := self.view.about_paths(probe.paths):
            preferred.append(Scope(keys=same_files))
        at_home = replace(self._all_for(place), axes={"project": self._project_of(place)})
        return neighbours(self.view, probe, at_home, self.models, self.glossary, self.clock.now(), preferred)

    def _project_of(self, place: Place) -> set[str]:
        return self.view.caller.aliases.keys("project", place.project)

    def _all_for(self, place: Place) -> Scope:
        """What is told of a team memory shows in the team's figures, so it is never a private one."""
        return Scope(private=None if place.private else False, unexpired_at=self.clock.now(), commits=False)

    def related(self, probe: Probe, place: Place) -> list[Candidate]:
        """The likeliest first, after those that disagree."""
        at_home = self.nearest(probe, place)
        anywhere = neighbours(self.view, probe, self._all_for(place), self.models, self.glossary, self.clock.now())
        elsewhere = [each for each in anywhere if each.metadata.place.keys.project not in self._project_of(place)]
        found = at_home + elsewhere[:_MOST_ELSEWHERE]
        stakes = Stakes(probe, found, self.embedder, self.models)
        of_documents = stakes.of_documents()
        judged = []
        for neighbour in found:
            is_home = any(neighbour is each for each in at_home)
            if is_document(neighbour):
                its = [self._margin_of(each) for each in of_documents if each.neighbour is neighbour]
                by_text, by_question = max(its, default=-math.inf), list[float]()
            else:
                features = related_features(probe, neighbour, at_home if is_home else anywhere)
                by_text, *by_question = margins(features, self.weights)
                # The fewer notes a project has, the likelier it is each that a question or a ticket points to.
                among_few = max(0, math.log(_FITTED_AMONG / len(at_home))) if is_home else 0
                by_text += among_few * _in_ticket(neighbour, place)
                by_question = [margin + among_few for margin in by_question]
            if judgement := self._judge(probe, place, neighbour, by_text, by_question, is_home):
                judged.append(judgement)
        judged.sort(key=lambda each: (not each.differs, -each.margin))
        candidates: dict[str, Candidate] = {}
        for each in judged[:_MOST_CANDIDATES]:
            if candidate := self._candidate(each, self._likely(each, stakes, of_documents)):
                candidates.setdefault(candidate.metadata.id, candidate)
        return list(candidates.values())

    def _margin_of(self, stake: Stake) -> float:
        bar = self.weights.thresholds["related_statement_from"]
        return weighted_sum(stake.features, self.weights.related_statement) - log_odds(bar)

    def _judge(
        self, probe: Probe, place: Place, neighbour: Neighbour, by_text: float, by_question: list[float], is_home: bool
    ) -> _Judged | None:
        memory = neighbour.metadata
        in_ticket = is_home and _in_ticket(neighbour, place)
        # A document cites many files, and is about none of them in particular.
        files = [path for path in memory.ties.paths if path in probe.paths] * (is_home and not is_document(neighbour))
        context = {"related_in_ticket": in_ticket, "related_by_file": bool(files), "related_elsewhere": not is_home}
        odds = max([by_text, *by_question])
        margin = odds + weighted_sum(context, self.weights.preferences)
        differs = self._differs(probe, neighbour) if margin >= -_WORTH_COMPARING else []
        if margin < 0 and not differs:
            return None
        reasons = {
            "a statement differs": differs,
            "it may answer the same question": odds > by_text,
            "it is on a like subject": odds == by_text,
            "it is on the same ticket": in_ticket,
            f"both are about {''.join(files[:1])}": files,
        }
        return _Judged(neighbour, margin, "; ".join(reason for reason, holds in reasons.items() if holds), differs)

    def _likely(self, judged: _Judged, stakes: Stakes, known: list[Stake]) -> list[Statement]:
        """The statements at stake, the likeliest first. The embedder is spared where there is nothing to choose."""
        if len(claims := claims_of(judged.neighbour)) == 1:
            return claims
        ranked = sorted(stakes.of(judged.neighbour, known), key=lambda each: -self._margin_of(each))
        return [each.statement for at, each in enumerate(ranked) if at == 0 or self._margin_of(each) >= 0]

    def _candidate(self, judged: _Judged, likely: list[Statement]) -> Candidate | None:
        memory = judged.neighbour.metadata
        texts = [*(each.theirs for each in judged.differs[:1]), *(each.text for each in likely)] or [memory.summary]
        corrections = corrections_of(self.view, memory, self.clock)
        if overruled := corrections.due(corrections.marked(texts[0])):  # then the question is about its correction
            by, text = overruled[0].by, shorten(overruled[0].text, _LONGEST_STATEMENT)
            return Candidate(by, judged.why, [text], []) if by else None
        standing = [shorten(text, _LONGEST_STATEMENT) for text in texts if corrections.marked(text) == text]
        most = _MOST_OF_A_DOCUMENT if is_document(judged.neighbour) else 1
        return Candidate(memory, judged.why, list(dict.fromkeys(standing))[:most], judged.differs)

    def _differs(self, probe: Probe, neighbour: Neighbour) -> list[Difference]:
        """A statement that the memory has itself corrected since does not count."""
        memory = neighbour.metadata
        differs = differences(probe.sentences, statements_of(neighbour))
        if differs and memory.appends:
            last = [each for each in self.view.last_chunks(memory, _LATEST_CHUNKS) if each.section == memory.appends]
            latest = [said for passage in last for said in passage.statements]
            corrected = {each.ours for each in differences([each.theirs for each in differs], latest)}
            differs = [each for each in differs if each.theirs not in corrected] + differences(probe.sentences, latest)
        return list(filter(is_plain, dict.fromkeys(differs)))[:_MOST_DIFFERENCES]


def _in_ticket(neighbour: Neighbour, place: Place) -> bool:
    return bool(place.work_unit) and neighbour.metadata.place.keys.work_unit == place.keys.work_unit


def margins(features: dict[str, float], weights: Weights) -> list[float]:
    """By how much a neighbour clears the bar for being shown: by the text, and then by its questions if it has any."""
    tables = {"related_from": weights.related}
    if "question_cosine" in features:
        tables["related_by_question_from"] = weights.related_by_question
    return [weighted_sum(features, table) - log_odds(weights.thresholds[bar]) for bar, table in tables.items()]


def why_append(probe: Probe, neighbour: Neighbour, among: int, weights: Weights) -> str | None:
    """A wrong append is worse than a second file, so in doubt the text is created, and the neighbour told of."""
    theirs = tickets(" ".join([neighbour.metadata.title, *(passage.text for passage in neighbour.passages)]))
    if probe.tickets and theirs and not probe.tickets & theirs:
        return None
    opening = statements_of(neighbour)[:1]
    if probe.sentences and opening and may_be_two_subjects(probe.sentences[0], opening[0]):
        return None
    features, match, thresholds = append_features(probe, neighbour), neighbour.by_text, weights.thresholds
    crowding = math.log(max(among / _UNCROWDED, 1))
    least_cosine = thresholds["append_cosine"] + thresholds["append_cosine_in_a_crowd"] * crowding
    is_near = match.cosine >= least_cosine or not match.has_vector
    if features["changes_a_statement"] and match.shared_words >= thresholds["append_correction_words"]:
        return "it changes a statement of this memory" if is_near else None
    if match.shared_words >= _ALL_THE_WORDS and len(probe.passages) == 1 and not features["names_swapped"]:
        return f"it shares {match.shared_words:.0%} of its words with this memory" if is_near else None
    if (
        match.has_vector
        and is_near
        and probability(weighted_sum(features, weights.append)) >= thresholds["append_from"]
    ):
        return f"it is about the same thing as this memory (similarity {match.cosine:.2f})"
    return None

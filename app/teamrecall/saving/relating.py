"""Judges a new text's neighbours: one to append to, and a few for the writer to settle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.disagreement import Difference, differences, is_plain, may_be_two_subjects
from teamrecall.language.glossary import Glossary
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import tickets
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import Place
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.weights import Weights, log_odds, probability, weighted_sum
from teamrecall.saving.neighbours import Neighbour, Probe, neighbours
from teamrecall.saving.pair_features import append_features, related_features, statements_of
from teamrecall.saving.stakes import statement_at_stake, with_nearest_statements

_MOST_DIFFERENCES = 5
_WORTH_COMPARING = 0.7  # log-odds; a neighbour this far short is still shown if a statement differs
_LONGEST_EXCERPT = 300  # its weight
_LATEST_CHUNKS = 4
_UNCROWDED = 10  # memories in a place; more hold look-alikes by chance
_ALL_THE_WORDS = 0.8


class Candidate(NamedTuple):
    """A memory that the new text may replace or repeat."""

    metadata: Metadata
    margin: float  # log-odds over what it takes to be shown
    why: str
    excerpt: str  # the statement at stake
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

    def related(self, probe: Probe, place: Place) -> list[Candidate]:
        """The likeliest first, after those that disagree."""
        # What is told of a team memory shows in the team's figures, so it is never a private one.
        everywhere = Scope(private=None if place.private else False, unexpired_at=self.clock.now())
        project = Scope({"project": self.view.caller.aliases.keys("project", place.project)})
        preferred = [project]
        if place.work_unit:
            preferred.append(Scope(project.axes | {"work_unit": {place.keys.work_unit}}))
        if same_files := self.view.about_paths(probe.paths):
            preferred.append(Scope(project.axes, keys=same_files))
        found = neighbours(self.view, probe, everywhere, self.models, self.glossary, self.clock.now(), preferred)
        found = with_nearest_statements(probe, found, self.embedder, self.models)
        at_home = [each for each in found if each.metadata.place.keys.project in project.axes["project"]]
        sizes = self.view.count(project), self.view.count(everywhere)
        candidates = []
        for neighbour in found:
            is_home = any(neighbour is each for each in at_home)
            features = related_features(probe, neighbour, at_home if is_home else found, sizes[not is_home])
            if candidate := self._judge(probe, place, neighbour, features, is_home):
                candidates.append(candidate)
        candidates.sort(key=lambda each: (not each.differs, -each.margin))
        return [
            each
            for at, each in enumerate(candidates)
            if all(each.metadata.id != other.metadata.id for other in candidates[:at])
        ]

    def _judge(
        self, probe: Probe, place: Place, neighbour: Neighbour, features: dict[str, float], is_home: bool
    ) -> Candidate | None:
        memory, weights = neighbour.metadata, self.weights
        in_ticket = is_home and bool(place.work_unit) and memory.place.keys.work_unit == place.keys.work_unit
        files = [path for path in memory.ties.paths if path in probe.paths] if is_home else []
        by_text, *by_question = margins(features, weights)
        context = {"related_in_ticket": in_ticket, "related_by_file": bool(files), "related_elsewhere": not is_home}
        odds = max([by_text, *by_question])
        margin = odds + weighted_sum(context, weights.preferences)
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
        why = "; ".join(reason for reason, holds in reasons.items() if holds)
        at_stake = statement_at_stake(probe, neighbour, self.embedder, self.models)
        excerpt = differs[0].theirs if differs else at_stake.text if at_stake else memory.summary
        corrections = corrections_of(self.view, memory, self.clock)
        if overruled := corrections.due(corrections.marked(excerpt)):  # then the question is about its correction
            by = overruled[0].by
            return Candidate(by, margin, why, shorten(overruled[0].text, _LONGEST_EXCERPT), []) if by else None
        return Candidate(memory, margin, why, shorten(excerpt, _LONGEST_EXCERPT), differs)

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

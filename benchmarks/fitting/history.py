"""`scripts/benchmark fit-history`: fits which notes a change bears on, from real changes whose authors cited one.

Each project is a folder with `notes.jsonl.gz` (`path`, `body`), `commits.jsonl.gz` (`author`, `at`, `message`, and
`files` as pairs of status and path) and the later `changes.jsonl.gz` (`prompt`, `files`, `wanted`).
"""

import random
import statistics
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.conversations import LONGEST_PROMPT, gzipped_rows, read_conversations
from benchmarks.fitting.command import store_tables
from benchmarks.fitting.regression import fit_logistic
from benchmarks.fitting.sets import cached_models, services_in
from benchmarks.repositories import Commit, make_repository
from benchmarks.running import Server
from teamrecall.fields import Axes
from teamrecall.hooks.prompt_history import judged_by_history, leads_among
from teamrecall.hooks.prompt_search import Found, search_for_prompt
from teamrecall.hooks.prompts import answer_found
from teamrecall.hooks.shapes import MomentRequest, SincePrompt
from teamrecall.index import sync
from teamrecall.language.glossary import glossary_of
from teamrecall.language.models.loading import Models
from teamrecall.memory.caller import anonymous
from teamrecall.metrics.flags import Flags
from teamrecall.recall.link_features import Judged, judged_by_files
from teamrecall.recall.pipeline import Pipeline
from teamrecall.recall.reply import Replier
from teamrecall.recall.shapes import Conversation, RecallRequest
from teamrecall.recall.weights import Table, Weights, shipped
from teamrecall_client import context
from teamrecall_client.hooks.typed import typed

_RIDGE = 0.0003
_SIGNS = dict.fromkeys(("subjects", "text", "files", "folders", "prompt", "need"), 1)
_FOREIGN, _WEIGHT_OF_A_FOREIGN = 100, 0.5  # other projects' prompts, for each project
_HEARD = 5  # notes of one change that count
_TABLES = ("history_prompt", "history_file", "history_paths")


def _commits(folder: Path) -> Iterator[Commit]:
    """The set has the text of the notes alone, and that only as it was last."""
    notes = {note["path"]: note["body"] for note in gzipped_rows(folder / "notes.jsonl.gz")}
    for number, row in enumerate(gzipped_rows(folder / "commits.jsonl.gz")):
        texts = {path: f"{notes.get(path, '')}\n<!-- {path} {number} -->\n" for _, path in row["files"]}
        files = {path: None if status == "D" else texts[path] for status, path in row["files"]}
        yield Commit(row["author"], row["at"], row["message"], files)


class _Change(NamedTuple):
    request: RecallRequest
    found: Found
    files: list[str]  # those that a hook would ask about
    wanted: set[str]  # paths
    is_foreign: bool


@dataclass
class _Figures:
    told: list[bool]
    named: list[int]
    chars: list[int]
    spoke_to_foreign: list[bool]

    def means(self) -> dict[str, float]:
        return {name: statistics.fmean(values) for name, values in vars(self).items() if values}


class _Project:
    """It is synced by the real command into a store that is kept, so only the first run embeds it."""

    def __init__(self, folder: Path, keep_in: Path, models: Models, foreign: Sequence[str]) -> None:
        self.name, home = folder.name, keep_in / f"history-{folder.name}"
        if not (home / folder.name).exists():
            make_repository(home / folder.name, _commits(folder))
            with (server := Server(home)).running():
                server.command("teamrecall", "sync", within=home / folder.name)
        self.services = services = services_in(home, models)
        sync.sync(services.index)
        self._near = Axes(project=self.name)
        watched = services.moments.watch_list(self.name, anonymous())
        self._watched = {*watched.paths, *watched.folders}
        self.changes = [self._change(**row) for row in gzipped_rows(folder / "changes.jsonl.gz")]
        self.changes += [self._change(prompt, is_foreign=True) for prompt in foreign]

    def _pipeline(self, weights: Weights) -> Pipeline:
        services, models = self.services, self.services.models
        glossary, flags = glossary_of(services.settings.memories_dir), Flags(services.state)
        return Pipeline(
            models,
            models.embedder,
            lambda _: nullcontext(),
            glossary,
            flags,
            services.clock,
            weights,
            services.recaller.links,
        )

    def _change(
        self, prompt: str, files: Sequence[str] = (), wanted: Sequence[str] = (), is_foreign: bool = False, **_: str
    ) -> _Change:
        request = RecallRequest(query=prompt, near=self._near, origin="hook", depth="fast", conversation=Conversation())
        pipeline = self._pipeline(shipped())
        with self.services.index.view(anonymous()) as view:
            found = search_for_prompt(pipeline, view, request, pipeline.scope_of(view, request))
            context_found = found.in_context()
        asked = [path for path in files if {path, path[: path.rfind("/") + 1]} & self._watched]
        return _Change(request, replace(found, in_context=lambda: context_found), asked, set(wanted), is_foreign)

    def at_prompt(self, change: _Change) -> list[Judged]:
        with self.services.index.view(anonymous()) as view:
            links = self.services.recaller.links.of(view, self.name)
            return judged_by_history(change.found, self._pipeline(shipped()), view, links)

    def at_files(self, change: _Change, leads: dict[str, float]) -> Iterator[list[Judged]]:
        with self.services.index.view(anonymous()) as view:
            links = self.services.recaller.links.of(view, self.name)
            near = list(filter(links.is_near, change.files))
            for count in range(1, len(near) + 1):
                yield judged_by_files(view, links, near[:count], leads, self.services.clock.now())

    def replay(self, change: _Change, weights: Weights, figures: _Figures) -> None:
        """Through the server's own stages, and in the hook's own words."""
        services = self.services
        with services.index.view(anonymous()) as view:
            replier = Replier(view, change.request, weights, services.clock, services.settings.stale_days)
            reply = answer_found(change.found, self._pipeline(weights), replier, "ready").reply
            ids, shown = [hit.id for hit in reply.hits] + [offer.id for offer in reply.offers], list(reply.told)
            chars = len(context.for_prompt(reply.model_dump(), "inject"))  # type: ignore[arg-type]
            for at, path in enumerate(change.files):
                task = SincePrompt(leads=reply.leads, files=change.files[:at], marks=len(shown))
                request = MomentRequest(moment="file", near=self._near, paths=[path], shown=shown, task=task)
                said = replace(services.moments, weights=weights).tell(request, anonymous(), logged=False)
                ids += [hit.id for hit in said.hits] + [offer.id for offer in said.offers]
                chars += len(context.for_file(said.text, [offer.line for offer in said.offers], said.recall_id))
                shown += said.told
            ids = list(dict.fromkeys(ids))
            heard = {memory.file for memory in view.with_ids(ids[:_HEARD]).values()}
        if change.is_foreign:
            figures.spoke_to_foreign.append(bool(ids))
            return
        figures.told += [bool(heard & change.wanted)] if change.wanted else []
        figures.named.append(len(ids))
        figures.chars.append(chars)


def _table(examples: Sequence[tuple[_Change, list[Judged], float]]) -> dict[str, float]:
    rows = [(note, note.memory.file in change.wanted, weight) for change, notes, weight in examples for note in notes]
    features, labels, weights = ([row[0].features for row in rows], [row[1] for row in rows], [row[2] for row in rows])
    return fit_logistic(features, labels, weights, _RIDGE, _SIGNS)


def _fit(projects: Sequence[_Project]) -> Weights:
    """A change weighs the same however many files it has."""
    at_prompt = [(project, change, project.at_prompt(change)) for project in projects for change in project.changes]
    prompt = _table(
        [(change, notes, _WEIGHT_OF_A_FOREIGN if change.is_foreign else 1) for _, change, notes in at_prompt]
    )

    def of_files(table: Table | None) -> dict[str, float]:
        examples = []
        for project, change, notes in at_prompt:
            leads = leads_among({note.memory.id: note.chance(table) for note in notes}) if table else {}
            steps = list(project.at_files(change, leads))
            examples += [(change, step, 1 / len(steps)) for step in steps]
        return _table(examples)

    return replace(shipped(), history_prompt=prompt, history_file=of_files(prompt), history_paths=of_files(None))


def held_out(folds: Sequence[tuple[_Project, Weights]], bars: Table) -> dict[str, float]:
    figures = _Figures([], [], [], [])
    for project, weights in folds:
        for change in project.changes:
            project.replay(change, replace(weights, history_voices=bars), figures)
    return figures.means()


def projects_in(folder: Path, conversations: Path, keep_in: Path) -> list[_Project]:
    models, talks = cached_models(keep_in), read_conversations(conversations)[1]
    projects = []
    for each in sorted(folder.iterdir()):
        turns = [turn for talk in talks if talk.project != each.name for turn in talk.turns]
        prompts = [typed(turn.prompt)[:LONGEST_PROMPT] for turn in turns]
        foreign = random.Random(each.name).sample(list(filter(None, prompts)), _FOREIGN)
        projects.append(_Project(each, keep_in, models, foreign))
    return projects


def run(folder: Path, conversations: Path, keep_in: Path, write: bool) -> None:
    projects = projects_in(folder, conversations, keep_in)
    folds = [(project, _fit([other for other in projects if other != project])) for project in projects]
    figures = held_out(folds, shipped().history_voices)
    print("With whole projects held out:", *(f"{name}={value:.2f}" for name, value in figures.items()))
    if write:
        changes = sum(not change.is_foreign for project in projects for change in project.changes)
        record = {"on": f"{changes} changes in {', '.join(project.name for project in projects)}"}
        fitted = _fit(projects)
        store_tables("fitted_on_history", record, {name: getattr(fitted, name) for name in _TABLES})

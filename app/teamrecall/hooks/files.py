"""What is said about a file: its rules, the notes and lessons that name it, and the notes that history ties to it."""

from collections.abc import Sequence

from teamrecall.hooks.offers import offer_of
from teamrecall.hooks.shapes import SincePrompt
from teamrecall.hooks.telling import SHORT, Note, Teller
from teamrecall.hooks.voices import Bars, Prospect, choose_voices
from teamrecall.index.engine.catalog import Scope
from teamrecall.memory.model import Metadata
from teamrecall.reading.excerpts import Blocks, blocks_of
from teamrecall.reading.rules import rules_of
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.feedback import penalties
from teamrecall.recall.freshness import current
from teamrecall.recall.link_features import chance_by_files, judged_by_files
from teamrecall.recall.links import Links
from teamrecall.recall.marks import ids_in, is_told_whole, mark_of, naming_of
from teamrecall.recall.weights import SUREST, Weights, log_odds, probability

MOST_FOR_A_TASK = 5  # notes from one prompt to the next; an agent that is told of more reads none
_MOST_FOR_A_FILE = 2  # offers; the next file may tell more
_MOST_NAMING, _LOOKED_AT = 3, 50  # notes that name the file
_FEW_FILES = 5  # a long note that cites more is about none of them in particular
_FEW_FILES_OF_A_LESSON = 4
_FEW_LESSONS = 2  # of a file; where it has more, only the prompt can tell which of them matters


def tell_of_files(teller: Teller, links: Links, weights: Weights) -> None:
    view, request, now = teller.view, teller.request, teller.clock.now()
    in_force = rules_of(view, request.project, now)
    specificity = {rule.memory.id: max(map(rule.globs.specificity, request.paths), default=0) for rule in in_force}
    due = [rule for rule in in_force if specificity[rule.memory.id]]
    teller.rules(sorted(due, key=lambda rule: -specificity[rule.memory.id]), in_force)

    rules = {rule.memory.id for rule in in_force if rule in due or rule.memory.is_imported}
    scope = Scope(
        {"project": view.caller.aliases.keys("project", request.project)}, keys=view.about_paths(request.paths)
    )
    naming = [each for each in current(view, view.page(scope, _LOOKED_AT)[0], now) if not each.lineage.status]
    naming = sorted((each for each in naming if each.id not in rules), key=lambda each: len(each.ties.paths))
    task = request.task or SincePrompt()
    chances = _chances_by_history(teller, links, task, weights) if request.task else {}
    memories = view.with_ids(chances) | {memory.id: memory for memory in naming}
    dismissed = penalties(
        teller.flags.said_of(list(memories.values()))[1], " ".join(request.paths), view.caller, weights.preferences
    )

    def chance(memory_id: str, before: float) -> float:
        penalty = weights.sharpness * dismissed.get(memory_id, 0)
        return probability(log_odds(min(before, SUREST)) + penalty) if penalty else before

    bars = Bars.of("file", weights.history_voices)
    stated = {name: chance(name, its) for name, its in _chances_of_naming(naming, weights).items()}
    untold = [memories[name] for name in stated if not is_told_whole(memories[name], request.shown)]
    sure = [each for each in untold if stated[each.id] >= bars.quote and each.kind != "commit"][:_MOST_NAMING]
    teller.notes([Note(memory, _from_its_citation(teller, memory)) for memory in sure])

    since_prompt = request.shown[max(0, len(request.shown) - task.marks) :] if task.marks else []
    room = MOST_FOR_A_TASK - len(
        (ids_in(since_prompt) - {rule.memory.id for rule in in_force}) | {each.id for each in sure}
    )
    chances = {name: chance(name, its) for name, its in chances.items() if its}
    prospects = [
        Prospect(
            memory.id,
            max(stated.get(memory.id, 0), chances.get(memory.id, 0)),
            is_told=is_told_whole(memory, request.shown) or memory.file in [*request.paths, *task.files],
            is_named=naming_of(memory) in request.shown,
            may_be_quoted=memory.size <= SHORT or memory.kind == "commit",
        )
        for memory in memories.values()
        if memory.id not in rules and memory not in sure
    ]
    voices = choose_voices(prospects, bars)
    quoted = voices.quoted[: max(room, 0)]
    teller.notes([Note(memories[name], blocks_of(view, memories[name])) for name in quoted])
    for name in voices.offered[: min(max(room - len(quoted), 0), _MOST_FOR_A_FILE)] if request.task else ():
        _offer(teller, memories[name])


def _chances_by_history(teller: Teller, links: Links, task: SincePrompt, weights: Weights) -> dict[str, float]:
    if not any(map(links.is_near, teller.request.paths)):
        return {}
    paths = [path for path in dict.fromkeys([*teller.request.paths, *task.files]) if links.is_near(path)]
    judged = judged_by_files(teller.view, links, paths, task.leads, teller.clock.now())
    table = weights.history_file if task.leads else weights.history_paths
    return {each.memory.id: chance_by_files(each, table, weights) for each in judged}


def _chances_of_naming(naming: Sequence[Metadata], weights: Weights) -> dict[str, float]:
    """These are not fitted. A short note that names a file is about it, and a long document mostly just mentions it."""
    thresholds, chances = weights.thresholds, {}
    lessons = [each for each in naming if each.kind == "commit"]
    for memory in naming:
        is_focused = len(memory.ties.paths) <= (_FEW_FILES_OF_A_LESSON if memory in lessons else _FEW_FILES)
        if memory in lessons:
            is_revert = "revert" in memory.tags
            if is_focused and (is_revert or len(lessons) <= _FEW_LESSONS):
                chances[memory.id] = thresholds["lesson_of_a_file"]
            elif is_revert or memory == max(lessons, key=lambda each: each.updated):
                chances[memory.id] = thresholds["mentions_a_file"] / len(memory.ties.paths)
        elif memory.size <= SHORT or (is_focused and not memory.is_imported):
            chances[memory.id] = thresholds["note_on_a_file"]
        elif is_focused and memory.kind not in ("plan", "finished", "archive"):
            chances[memory.id] = thresholds["mentions_a_file"]
    return chances


def _from_its_citation(teller: Teller, memory: Metadata) -> Blocks:
    blocks = blocks_of(teller.view, memory)
    citing = [at for at, (_, block) in enumerate(blocks) if any(path in block.text for path in teller.request.paths)]
    return blocks if memory.size <= SHORT or not citing else blocks[citing[0] :]


def _offer(teller: Teller, memory: Metadata) -> None:
    blocks = [block for _, block in blocks_of(teller.view, memory)]
    citing = [block for block in blocks if any(path in block.text for path in teller.request.paths)][:3]
    corrections = corrections_of(teller.view, memory, teller.clock)
    teller.said.offers.append(offer_of(memory, citing[0] if citing else None, corrections))
    teller.said.passages[memory.id] = list(map(mark_of, citing))
    teller.said.told.append(naming_of(memory))

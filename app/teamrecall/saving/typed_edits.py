"""Saves an edit that a person typed on some version of a memory, merged with what others have changed since."""

from contextlib import suppress
from typing import Literal, NamedTuple

from teamrecall.errors import Changed, EditedMeanwhile
from teamrecall.fields import listed_in
from teamrecall.language.markdown.about import summary_of
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory, digest
from teamrecall.memory.sections import sections
from teamrecall.memory.three_way import Clash, merge_bodies, merge_lists
from teamrecall.saving.editing import Editor
from teamrecall.saving.shapes import Changes
from teamrecall_shared.redaction import redact

Texts = dict[str, str]  # by the name of their field
EditResult = Literal["saved", "combined", "unchanged", "redacted", "summary"]
UNKNOWN = "\0"  # as a field of the base
_TRIES = 5  # where others keep writing between the merge and the save


class Question(NamedTuple):
    name: str  # of its answer; it changes with their text, so that no answer is taken for another text
    field: str
    clash: Clash


def as_typed(memory: Memory) -> Texts:
    place = {axis: memory.place.axes()[axis] or "" for axis in ("project", "work_unit", "phase")}
    place["visibility"] = "private" if memory.place.private else "team"
    return {
        **place,
        "title": memory.title,
        "summary": memory.summary,
        "tags": ", ".join(memory.tags),
        "body": memory.body,
    }


def _merged_tags(base: str, mine: str, theirs: str) -> str:
    return theirs if mine == base else ", ".join(merge_lists(*map(listed_in, (base, mine, theirs))))


def _merged_line(base: str, mine: str, theirs: str) -> list[str | Clash]:
    return [theirs] if mine in (base, theirs) else [mine] if theirs == base else [Clash(mine, theirs)]


def _merge(base: Texts, mine: Texts, theirs: Texts, answers: Texts) -> tuple[Texts, list[Question]]:
    merged = {"tags": _merged_tags(base["tags"], mine["tags"], theirs["tags"])}
    questions: list[Question] = []
    for field in [field for field in theirs if field != "tags"]:
        lines: list[str] = []
        by_lines = field == "body" and base[field] != UNKNOWN
        for part in (merge_bodies if by_lines else _merged_line)(base[field], mine[field], theirs[field]):
            if isinstance(part, Clash):
                questions.append(Question(f"choice-{len(questions)}-{digest(part.theirs)}", field, part))
                sides = {"theirs": [part.theirs], "both": [part.theirs, part.mine]}
                lines += filter(None, sides.get(answers.get(questions[-1].name, ""), [part.mine]))
            else:
                lines.append(part)
        merged[field] = "\n".join(lines)
    return merged, questions


def _has_stale_summary(summary: str, body: str, changed: set[str]) -> bool:
    """A summary that somebody wrote stays as it is while the text under it changes."""
    is_derived = summary in (summary_of(section.text) for section in sections(body))
    return "body" in changed and "summary" not in changed and bool(summary) and not is_derived and summary not in body


def save_typed(
    editor: Editor, memory_id: str, base: Texts, given: Texts, caller: Caller
) -> EditResult | list[Question]:
    """What came of it, or else what to ask. `given` holds the typed fields, and the answers to earlier questions."""
    for _ in range(_TRIES - 1):
        with suppress(Changed, EditedMeanwhile):
            return _merge_and_save(editor, memory_id, base, given, caller)
    return _merge_and_save(editor, memory_id, base, given, caller)


def _merge_and_save(
    editor: Editor, memory_id: str, base: Texts, given: Texts, caller: Caller
) -> EditResult | list[Question]:
    memory = editor.reader.open(memory_id, caller)
    theirs = as_typed(memory)
    base = theirs | base | {field: text for field, text in theirs.items() if field not in given}
    typed = {field: given.get(field, base[field]).rstrip() for field in theirs}
    mine = {field: base[field] if text == base[field].rstrip() else redact(text)[0] for field, text in typed.items()}
    merged, questions = _merge(base, mine, theirs, given)
    if not all(given.get(question.name) for question in questions):
        return questions
    changes: dict[str, object] = {field: text or None for field, text in merged.items() if text != theirs[field]}
    if "tags" in changes:
        changes["tags"] = listed_in(merged["tags"])
    edited = editor.edit(memory_id, Changes.model_validate(changes), memory.version, caller) if changes else memory
    if any(mine[field].rstrip() != text for field, text in typed.items()) or getattr(edited, "redacted", None):
        return "redacted"
    if not changes and base == theirs:
        return "unchanged"
    if _has_stale_summary(edited.summary, edited.body, set(changes)):
        return "summary"
    return "saved" if base == theirs or merged == mine else "combined"

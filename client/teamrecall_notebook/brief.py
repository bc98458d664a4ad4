"""All that a fresh run needs. What never changes comes first, so that prompt caches hit."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

from teamrecall_notebook.followups import open_followups
from teamrecall_notebook.health import last_run
from teamrecall_notebook.notebook import Notebook, fold
from teamrecall_notebook.tasks import Progress
from teamrecall_shared.text import iso

Ranker = Callable[[str, Sequence[str]], Sequence[int]]  # a query and texts give positions, the best first
_PART = 800  # characters
_RESULTS_SHOWN = 3


def rough_words(text: str) -> set[str]:
    """For where there is no server: Latin words by their first five letters, and Japanese in pairs of characters."""
    text = fold(text)
    pairs = {run[i : i + 2] for run in re.findall(r"[^\W\x00-\x7f]+", text) for i in range(max(1, len(run) - 1))}
    return pairs | {word[:5] for word in re.findall(r"[a-z0-9]+", text)}


def rank_by_words(query: str, texts: Sequence[str]) -> list[int]:
    asked = rough_words(query)
    held = [rough_words(text) & asked for text in texts]
    holders = Counter(word for found in held for word in found)
    return sorted(
        range(len(texts)), key=lambda i: -sum(math.log((len(texts) + 1) / holders[word]) for word in sorted(held[i]))
    )


def _without_comments(text: str) -> str:
    return re.sub(r"(?ms)^<!--(?:(?!^<!--).)*?-->\n?", "", text).strip()


def _parts(knowledge: str, most: int) -> list[str]:
    """Paragraphs, packed under their headings. Code stays whole."""
    parts, heading = list[str](), ""
    for block in re.findall(r"(?ms)^```.*?^```[^\n]*|^#{1,6} [^\n]*|^(?:(?!```|#{1,6} )[^\n]+\n?)+|^[^\n]+", knowledge):
        if re.match(r"#{1,6} ", block):
            heading = block
            parts.append(heading)
            continue
        for piece in (
            [block]
            if len(block) <= most or block.startswith("```")
            else re.findall(rf"(?s).{{1,{most}}}(?:\n|。|\. |$)|.{{1,{most}}}", block)
        ):
            if parts and (parts[-1] == heading or len(parts[-1]) + len(piece) <= most):
                parts[-1] += f"\n\n{piece.strip()}"
            else:
                parts.append(f"{heading}\n\n{piece}".strip())
    return parts


def _relevant(knowledge: str, query: str, budget: int, rank: Ranker) -> str:
    parts = _parts(knowledge, max(50, min(_PART, budget // 2)))
    chosen = []
    for position in rank(query, parts) if query else range(len(parts)):
        if len(parts[position]) + 2 <= budget:
            chosen.append(position)
            budget -= len(parts[position]) + 2
    return "\n\n".join(parts[position] for position in sorted(chosen))


def brief(notebook: Notebook, rank: Ranker = rank_by_words) -> dict[str, object]:
    progress, followups, run = Progress(notebook), open_followups(notebook), last_run(notebook)
    task = progress.open[0] if progress.open else None
    rules, knowledge = (_without_comments(notebook.read(name)) for name in ("rule.md", "knowledge.md"))
    if len(knowledge) > (budget := int(notebook.settings.brief_budget)):
        chosen = _relevant(knowledge, task.title if task else rules[:400], budget, rank)
        knowledge = f"(Only the parts of knowledge.md that bear on what comes next.)\n\n{chosen}"
    done = [f"{len(progress.tasks) - len(progress.open)} of {len(progress.tasks)} tasks are done."]
    for item in sorted(progress.done, key=lambda item: item.field(1))[-_RESULTS_SHOWN:]:
        done += [f"- {item.field(0)}: {item.field(3)} (done {item.field(1)})"]
        done += [f"  > {line}" for line in item.note[:1000].splitlines()]
    done += (
        [f"The last run was at {iso(run[0])}:", *(f"> {line}" for line in run[1][:1000].splitlines())] if run else []
    )
    holder = task and progress.holder(task)
    sections = {
        "Rules": rules,
        "Knowledge": knowledge,
        "Progress": "\n".join(done),
        "Next task": f"{task.id}: {task.title}{f' (claimed by {holder})' if holder else ''}" if task else "",
        "Open follow-ups": "\n".join(
            f"- {each['id']}{f' (due {due})' if (due := each['due']) else ''}: {each['text']}" for each in followups
        ),
    }
    text = "\n\n".join(f"# {title}\n\n{body or 'None.'}" for title, body in sections.items())
    return {"text": text, "next_task": task._asdict() if task else None, "followups": followups}

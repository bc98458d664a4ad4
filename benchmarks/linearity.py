"""Whether each place that takes in text does so in linear time, on worst-case text too."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from benchmarks.running import report
from teamrecall.dashboard.markdown import to_html
from teamrecall.dashboard.marking import differing
from teamrecall.errors import TeamrecallError
from teamrecall.fields import LARGEST_BODY, LONGEST_QUERY
from teamrecall.hooks.hearing import hear
from teamrecall.index.chunks import ParsedFile
from teamrecall.language import error_messages
from teamrecall.language.dates import named_period
from teamrecall.language.decoding import decode
from teamrecall.language.disagreement import differences
from teamrecall.language.globs import Globs
from teamrecall.language.markdown.blocks import blocks, statements
from teamrecall.language.markdown.statements import holding, statements_in
from teamrecall.language.paths import cited_paths
from teamrecall.memory.format import parse, rewrite
from teamrecall.memory.header import LARGEST_HEADER
from teamrecall.memory.sections import as_one_section, comparable
from teamrecall.memory.three_way import merge_bodies
from teamrecall.recall.query import subqueries
from teamrecall.recall.shapes import Conversation
from teamrecall.runtime.clock import Clock
from teamrecall.saving.describe import tags_of
from teamrecall.saving.withholding import without_private_blocks
from teamrecall.sources.notes import read_note
from teamrecall_client.context import quoted
from teamrecall_client.errors import ClientError
from teamrecall_client.hooks.failures import telling_lines
from teamrecall_client.hooks.shell import files_in, only_shows, patched_files
from teamrecall_client.hooks.typed import attached, typed
from teamrecall_client.learning.evidence import proposals_in
from teamrecall_client.repository.citations import Citations
from teamrecall_client.repository.commits import LONGEST_MESSAGE, Commit
from teamrecall_client.repository.lessons import lesson_in
from teamrecall_notebook.brief import rough_words
from teamrecall_notebook.notebook import NotebookError
from teamrecall_notebook.seen import same_key
from teamrecall_notebook.task_list import read_tasks
from teamrecall_shared.redaction import redact

MOST_GROWTH = 15  # times as long, for ten times the text
_TOO_QUICK_TO_JUDGE = 0.05  # seconds, at the limit
_CLOCK = Clock()

# Each is a start, a part that is repeated to fill the size, and an end that makes a near-match fail.
SHAPES = [
    *(
        ("x", unit, "y")
        for unit in [".", " ", "\r", "\n", "-", "1", "a", "aB", "あ", "。", "`", "*a", "[", "[a](", "<", "<a "]
    ),
    *(
        ("x", unit, "y")
        for unit in ["\\", '"', ",", "|", "#", "~~a", "<!--", "%%\n\n", "a.", "a/", "1,", " \n", "「", "[[", "_a"]
    ),
    *(
        ("", unit, "")
        for unit in ["> ", "- a\n", "# a\n", "[a]: b\n", "[a\n", "```\n", "> a\nb\n", "password: ", "a: b\n"]
    ),
    ("Downloading", ".", "done"),
    ("Bearer 1", "-", "!"),
    ("date: a", " ", "b"),
    ("Status: superseded by ", "ADR-1, ", "!"),
    ("| a | b |\n|---|---|\n", "| c | d |\n", ""),
    ("-----BEGIN PRIVATE KEY-----", " ", "!"),
    ("", "<private>", "!"),
    ("", "<ide_selection>", "!"),
    ("", '{"memories": [', "!"),
    ("curl ", "-u ", "!"),
    ("## 2026-01-01 · ", "a · ", "\n"),
    ("", "## 2026-01-01 · a\n", ""),
]


def _save(text: str) -> None:
    body = as_one_section(redact(decode(text.encode()).text)[0])
    comparable(body)
    tags_of(body)
    cited_paths(body)
    Globs((text[:200],)).specificity(text[-200:])
    differences(statements(body[:6000]), ["The timeout is 30 seconds."])


def _file(text: str) -> None:
    ParsedFile.of(parse(text.encode(), "a.md", _CLOCK, _CLOCK.now), "")


def _frontmatter(text: str) -> None:
    for key in ("title", "tags", "created", "status"):
        content = f"---\n{key}: {text}\n---\nText."
        _file(content)
        read_note(content, "a.md", _CLOCK.now(), _CLOCK).why_to_skip()
        rewrite(content.encode(), {key: "new"})


def _query(text: str) -> None:
    redact(text)
    named_period(text[:400], _CLOCK.day())
    subqueries(text, {}, lambda _: {})


def _client(text: str) -> None:
    for read in (same_key, rough_words, quoted, telling_lines, read_tasks):
        read(text)


def _prompt(text: str) -> None:
    attached(typed(text))
    hear(text[:LONGEST_QUERY], "shop", Conversation(last_words=text[-240:]))


def _tool_call(text: str) -> None:
    files_in(text, "/")
    only_shows(text)
    patched_files(text)
    error_messages.ErrorMessage(text[:300]).held_by(text[:LONGEST_QUERY])


def _commit(text: str) -> None:
    lesson_in(Commit("0" * 40, False, "sample", 0, 0, f"fix: {text}", {"a.py": "a.py"}, 1, {}))
    Citations(["docs/adr/0001-a.md"]).cited_in(text)


def _correction(text: str) -> None:
    holding(text[:200], list(statements_in(blocks(text))))
    without_private_blocks(text)


def _merge(text: str) -> None:
    merge_bodies(text, f"Ours.\n{text}", f"{text}\nTheirs.")
    differing(text, text[::-1])


ENTRY_POINTS: dict[str, tuple[Callable[[str], object], int]] = {
    "save": (_save, LARGEST_BODY),
    "file": (_file, LARGEST_BODY),
    "page": (lambda text: to_html(text, {}), LARGEST_BODY),
    "frontmatter": (_frontmatter, LARGEST_HEADER - 100),
    "query": (_query, LONGEST_QUERY),
    "client": (_client, LARGEST_BODY),
    "prompt": (_prompt, LARGEST_BODY),
    "tool": (_tool_call, LARGEST_BODY),
    "commit": (_commit, LONGEST_MESSAGE),
    "draft": (proposals_in, LARGEST_BODY),
    "correction": (_correction, LARGEST_BODY),
    "merge": (_merge, LARGEST_BODY),
}


def _seconds(read: Callable[[str], object], shape: tuple[str, str, str], size: int, turn: int) -> float:
    start, unit, end = shape
    text = start + unit * (size // len(unit.encode()) - turn - 30) + end  # another text each turn, so no cache answers
    gc.collect()
    began = time.process_time()
    with suppress(TeamrecallError, NotebookError, ClientError):  # a refusal counts as an answer
        read(text)
    return time.process_time() - began


def measure(name: str, scale: float = 1) -> Iterator[tuple[tuple[str, str, str], float, float]]:
    """Each shape, with its seconds at the limit and its growth. A growth over the bound is measured twice more."""
    read, limit = ENTRY_POINTS[name]
    size = int(limit * scale)
    for shape in SHAPES:
        small = large = float("inf")
        for turn in range(3):
            small = min(small, _seconds(read, shape, size // 10, turn))
            large = min(large, _seconds(read, shape, size, turn))
            growth = large / max(small, _TOO_QUICK_TO_JUDGE / MOST_GROWTH)
            if growth <= MOST_GROWTH:
                break
        yield shape, large, growth


def linearity(names: list[str], scale: float) -> bool:
    """Whether every entry point stays within the bound."""
    gc.freeze()  # as the server does, or else collections of our own imports would be measured
    is_linear = True
    for name in names:
        results = []
        for shape, seconds, growth in measure(name, scale):
            results.append((seconds, growth))
            if growth > MOST_GROWTH:
                print(f"{name}: {shape!r} takes {growth:.0f} times as long, {seconds:.2f} s", flush=True)
                is_linear = False
        slowest, steepest = (max(column) for column in zip(*results, strict=True))
        report(f"{name}: the slowest text / the steepest growth", f"{slowest:.2f} s / {steepest:.1f} times")
    return is_linear

"""`reindex`: indexes the words of the files, and embeds their chunks meanwhile."""

import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated, Any

import typer

from teamrecall.commands.common import read_settings, require_store
from teamrecall.config import Settings
from teamrecall.errors import ModelUnavailable, Unavailable
from teamrecall.memory.file_store import FileStore
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.jobs import leave_if_set

if TYPE_CHECKING:
    from rich.progress import Progress

    from teamrecall.index.embedding import SharedVectors
    from teamrecall.index.index import Index


def reindex(full: Annotated[bool, typer.Option("--full", help="Read and embed every file anew.")] = False) -> None:
    """Bring the index into step with the files. Safe beside a running server; run it again to resume."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from teamrecall.index import sync
    from teamrecall.index.index import Index
    from teamrecall.index.problems import all_problems

    settings = read_settings()
    require_store(settings)
    store, shared = FileStore(settings.store_dir, settings.index_dir), None
    if settings.database_url:
        from teamrecall.replicas.opening import open_shared

        storage = open_shared(settings.database_url, settings.store_dir, settings.index_dir)
        store, shared = storage.store, storage.vectors
    index = Index(settings.index_dir, store, Clock(settings.zone()))
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bars:
        reading = bars.add_task("words", total=0)

        def run() -> sync.Tally:
            if full:
                index.database.check()
                sync.mark_all_stale(index)
            has_begun, stopping = threading.Event(), threading.Event()

            def report(done: int, of: int) -> None:
                leave_if_set(stopping)
                bars.update(reading, completed=done, total=of)
                has_begun.set()

            with ThreadPoolExecutor(1) as pool:
                words = pool.submit(sync.sync, index, progress=report)
                words.add_done_callback(lambda _: has_begun.set())
                try:
                    has_begun.wait()
                    _embed(words, index, settings, bars, shared)
                    return words.result()
                finally:
                    stopping.set()

        try:
            tally = run()
        except Unavailable:
            if not index.heal():
                raise
            tally = run()
    problems = len({finding.path for finding in all_problems(index)})
    print(f"{tally.added} added, {tally.changed} changed, {tally.removed} removed, {problems} problem files")
    if problems:
        print("`teamrecall-server doctor` explains the problems.")


def _embed(
    words: Future[Any], index: "Index", settings: Settings, bars: "Progress", shared: "SharedVectors | None"
) -> None:
    from teamrecall.index import embedding
    from teamrecall.language.models.loading import fingerprint, load_embedder

    if not embedding.pending(index, 1):
        words.result()
    if not embedding.pending(index, 1) and embedding.model_of(index).startswith(fingerprint(settings.embedder)):
        return
    try:
        embedder = load_embedder(settings)
    except ModelUnavailable as error:
        print(f"Indexed by words only, until the model can be had: {error}", file=sys.stderr)
        return
    embedding.adopt(index, embedder)
    bar = bars.add_task("meaning", total=None)
    embedded, is_counted = 0, False
    for done in embedding.embed_beside(words, index, embedder, shared):
        embedded += done
        bars.update(bar, completed=embedded)
        if not is_counted and words.done():  # counting them is not free
            bars.update(bar, total=embedded + embedding.pending(index))
            is_counted = True

"""The command behind `scripts/benchmark`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import everyday, quality, replicas, syncing
from benchmarks.against import compare, compare_on_set
from benchmarks.build import build
from benchmarks.fitting import command as fitting
from benchmarks.fitting import history as history_fitting
from benchmarks.fitting import pairs as pair_fitting
from benchmarks.fitting import statements as statement_fitting
from benchmarks.linearity import ENTRY_POINTS, linearity
from benchmarks.scale import measure

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
Folder = Annotated[Path, typer.Argument(help="It holds corpus.jsonl and queries.jsonl.")]
_KEPT = Path(__file__).parent.parent / ".benchmark"
_EVERYDAY = {name: getattr(everyday, name) for name in ("overview", "indexing", "rebuilding", "client", "transcript")}
_EVERYDAY["sync"] = syncing.sync


@app.command()
def score(
    folder: Folder,
    without_answers: Annotated[
        bool, typer.Option("--without-answers", help="Take the answers out, to measure silence.")
    ] = False,
    depth: Annotated[str, typer.Option(help="fast, auto or deep, for the questions.")] = "auto",
    misses: Annotated[bool, typer.Option("--misses", help="Print each query that fell short, with its reply.")] = False,
) -> None:
    """Recall quality on your own questions."""
    quality.score(folder, without_answers, depth, misses)


@app.command()
def fit(
    folders: Annotated[list[Path], typer.Argument(help="Each holds labelled queries, or conversations.")],
    write: Annotated[bool, typer.Option(help="Replace the fitted tables in weights.toml.")] = True,
    keep_in: Path = _KEPT,
) -> None:
    """Fits the weights of ranking, confidence, passages and prompts, and prints cross-validated figures."""
    fitting.run(folders, keep_in.resolve() / "sets", write)


@app.command()
def fit_pairs(
    pairs: Annotated[Path, typer.Argument(help="JSON lines with id, old, new, label and perhaps query.")],
    notes: Annotated[Path, typer.Argument(help="A folder whose corpus.jsonl holds real notes to plant them among.")],
    write: Annotated[bool, typer.Option(help="Replace the fitted tables in weights.toml.")] = True,
    keep_in: Path = _KEPT,
) -> None:
    """Fits which notes a save is shown or appended to, and prints cross-validated figures."""
    pair_fitting.run(pairs, notes, keep_in.resolve() / "sets", write)


@app.command()
def fit_statements(
    conversations: Annotated[Path, typer.Argument(help="The folder of the projects that saves.jsonl is about.")],
    write: Annotated[bool, typer.Option(help="Replace the fitted table in weights.toml.")] = True,
    keep_in: Path = _KEPT,
) -> None:
    """Fits which statement of a document a save is shown, and prints cross-validated figures."""
    statement_fitting.run(conversations, keep_in.resolve() / "sets", write)


@app.command()
def fit_history(
    repositories: Annotated[Path, typer.Argument(help="It holds a folder of commits and changes for each project.")],
    conversations: Annotated[
        Path, typer.Argument(help="Other projects' prompts, to which history has nothing to say.")
    ],
    write: Annotated[bool, typer.Option(help="Replace the fitted tables in weights.toml.")] = True,
    keep_in: Path = _KEPT,
) -> None:
    """Fits which notes the commits suggest for a prompt or a file, and prints cross-validated figures."""
    history_fitting.run(repositories, conversations, keep_in.resolve() / "sets", write)


@app.command()
def appends(folder: Folder, neighbours: int = 19) -> None:
    """Both error rates of the append rule, for queries that have a `body`."""
    quality.appends(folder, neighbours)


@app.command()
def scale(
    size: Annotated[int, typer.Argument(min=200, help="Memories, such as 7000, 100000 or 1000000.")],
    stand_in: Annotated[bool, typer.Option("--stand-in", help="Derive the filler's vectors, to save hours.")] = False,
    compare: Annotated[bool, typer.Option(help="Also run the baseline and, on real vectors, an exact search.")] = True,
    keep_in: Path = _KEPT,
) -> None:
    """Speed, memory and quality on a generated store, which is built once and kept."""
    folder = keep_in.resolve() / f"{size}{'-stand-in' * stand_in}"
    build(folder, size, stand_in)
    print(f"{size:,} memories, with {'derived vectors for the filler' if stand_in else 'real vectors'}")
    measure(folder, size, compare, exact=compare and not stand_in)


@app.command()
def against(
    checkout: Annotated[Path, typer.Argument(help="Of another version, such as the last release.")],
    size: int = 7000,
    stand_in: Annotated[bool, typer.Option("--stand-in", help="Derive the filler's vectors.")] = False,
    questions: Annotated[Path | None, typer.Option(help="Time this folder's queries instead.")] = None,
    keep_in: Path = _KEPT,
) -> None:
    """Speed and memory beside another version and the plain baseline, and with two workers."""
    if questions:
        with tempfile.TemporaryDirectory() as scratch:
            compare_on_set(checkout.resolve(), questions, Path(scratch).resolve())
    else:
        name, kept = f"{size}{'-stand-in' * stand_in}", keep_in.resolve()
        compare(checkout.resolve(), kept / name, kept / "other" / name, size, stand_in)


@app.command("replicas")
def run_replicas(
    url: Annotated[str, typer.Argument(help="Of an empty database on this machine.")],
    size: int = 7000,
    keep_in: Path = _KEPT,
) -> None:
    """One and two replicas beside the file store, and the database's work."""
    build(folder := keep_in.resolve() / str(size), size, stand_in=False)
    with tempfile.TemporaryDirectory() as scratch:
        replicas.measure(folder, url, Path(scratch).resolve())


@app.command("everyday")
def run_everyday(
    only: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(_EVERYDAY)}.")] = None,
) -> None:
    """The dashboard, indexing, rebuilding, the client, the decision digest and syncing a repository."""
    for name in only or _EVERYDAY:
        if name not in _EVERYDAY:
            raise typer.BadParameter(f"{name} is none of {', '.join(_EVERYDAY)}")
        with tempfile.TemporaryDirectory() as scratch:
            _EVERYDAY[name](Path(scratch).resolve())


@app.command("linearity")
def run_linearity(
    only: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(ENTRY_POINTS)}.")] = None,
    scale: Annotated[float, typer.Option(help="A share of each size limit, for a quicker run.")] = 1,
) -> None:
    """Times awkward texts at each size limit and at a tenth of it. Fails where one grows faster than the text."""
    if unknown := set(only or ()) - set(ENTRY_POINTS):
        raise typer.BadParameter(f"{', '.join(unknown)} is none of {', '.join(ENTRY_POINTS)}")
    raise typer.Exit(0 if linearity(only or list(ENTRY_POINTS), scale) else 1)


app(prog_name="scripts/benchmark")

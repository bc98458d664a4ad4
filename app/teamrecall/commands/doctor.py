"""`doctor`."""

from typing import Annotated

import typer

from teamrecall.commands.common import existing_store, read_settings


def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Give copies their own ids, and replace secrets.")] = False,
) -> None:
    """Explain what is wrong with files, by file and line. Exits with 1 while anything is."""
    from teamrecall.errors import Unavailable
    from teamrecall.index.index import Index
    from teamrecall.index.sync import sync
    from teamrecall.saving.repair import examine, repair
    from teamrecall.state import open_state

    settings = read_settings()
    index = Index(settings.data_dir, existing_store(settings))
    try:
        index.database.check()
    except Unavailable as error:
        print(f"{error}; rebuilding it")
        index.heal()
    sync(index)
    if fix:
        for done in repair(index):
            print(done)
        sync(index)
    lines = [f"{finding.path}:{finding.line}: {finding.message}" for finding in examine(index)]
    try:
        if (settings.data_dir / "state.db").exists():
            open_state(settings.data_dir).check()
    except Unavailable as error:
        lines.append(str(error))
    print(*lines, f"{len(lines)} problem(s)." if lines else "No problems.", sep="\n")
    raise typer.Exit(bool(lines))

"""`doctor`: finds what is wrong with the files, the databases and the background jobs."""

from typing import Annotated

import typer

from teamrecall.commands.common import read_settings, require_store
from teamrecall.errors import Unavailable


def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Give copies their own ids, and replace secrets.")] = False,
) -> None:
    """Explain what is wrong with files, by file and line, and with background jobs. Exits with 1 while anything is."""
    from teamrecall.index.sync import sync
    from teamrecall.main import wire
    from teamrecall.upkeep.health import FULL_DISK, is_full, recorded_failures
    from teamrecall.upkeep.repair import examine, repair

    settings = read_settings()
    require_store(settings)
    if is_full(settings.data_dir):
        raise Unavailable(FULL_DISK)
    services = wire(settings)
    index = services.index
    try:
        index.database.check()
    except Unavailable as error:
        print(f"{error}; rebuilding it")
        index.heal()
    sync(index)
    if fix:
        for done in repair(services.eraser, services.store):
            print(done)
    findings = examine(index, services.store, settings.store_dir)
    lines = [f"{finding.path}:{finding.line}: {finding.message}" for finding in findings]
    try:
        services.state.check()
        lines += recorded_failures(services.state)
    except Unavailable as error:
        lines.append(str(error))
    print(*lines, f"{len(lines)} problem(s)." if lines else "No problems.", sep="\n")
    raise typer.Exit(bool(lines))

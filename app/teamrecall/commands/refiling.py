"""`move` and `undelete`."""

from typing import Annotated

import typer

from teamrecall.commands.common import synced_services
from teamrecall.errors import Invalid
from teamrecall.memory.caller import OPERATOR

Renaming = Annotated[tuple[str, str] | None, typer.Option(metavar="OLD NEW")]


def move(
    project: Renaming = None,
    owner: Renaming = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would move.")] = False,
) -> None:
    """Rename a project or an owner. Ids, links, figures and token limits are kept."""
    names = project or owner
    if not names or (project and owner):
        raise Invalid("give either --project OLD NEW or --owner OLD NEW")
    services = synced_services()
    for line in services.mover.move("project" if project else "owner", *names, dry_run):
        print(line)


def undelete(memory_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None) -> None:
    """Bring back a deleted memory. Without an id, list them."""
    restorer = synced_services().restorer
    if memory_id:
        print(f"Restored {restorer.undelete(memory_id, OPERATOR).path}")
    else:
        lines = [f"{each.memory.id}  {each.memory.path}" for each in restorer.deleted(OPERATOR)]
        print("\n".join(lines) or "Nothing was deleted.")

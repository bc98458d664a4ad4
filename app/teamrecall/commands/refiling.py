"""`move` and `undelete`."""

from typing import Annotated

import typer

from teamrecall.commands.common import synced_services
from teamrecall.errors import Invalid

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
    editor = synced_services().editor
    if memory_id:
        print(f"Restored {editor.undelete(memory_id).path}")
    else:
        print("\n".join(f"{memory.id}  {memory.path}" for memory in editor.deleted()) or "Nothing was deleted.")

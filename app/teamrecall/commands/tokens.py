"""`token create`, `list` and `revoke`."""

import json
import re
import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from teamrecall.commands.common import open_gate, print_table, read_settings
from teamrecall.errors import Invalid
from teamrecall.runtime.clock import from_seconds
from teamrecall_shared.text import comma_list

if TYPE_CHECKING:
    from teamrecall.access.tokens import Tokens

app = typer.Typer(help="Manage access tokens.", no_args_is_help=True)


def _tokens() -> "Tokens":
    from teamrecall.access.tokens import Tokens

    gate = open_gate()
    return Tokens(gate.state, gate, gate.clock)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The token's owner.")],
    scopes: Annotated[
        str | None, typer.Option(help="Any of read, create, write and admin.", show_default="read,write")
    ] = None,
    projects: Annotated[str | None, typer.Option(help="Limit it to these projects.")] = None,
    expires: Annotated[str | None, typer.Option(help="A date, or days from now such as 90d.")] = None,
    notebook: Annotated[str | None, typer.Option(help="For a job: this notebook only, and read,create.")] = None,
    label: Annotated[str, typer.Option(help="What it is for, to tell it from the owner's others.")] = "",
) -> None:
    """Print a new token. From the first one on, every request needs a token."""
    tokens, until = _tokens(), None
    if expires and (days := re.fullmatch(r"(\d{1,5})d?", expires)):
        until = tokens.clock.now() + timedelta(int(days[1]))
    elif expires:
        try:
            until = tokens.clock.read(expires, end_of_day=True)
        except ValueError as error:
            raise Invalid(f"--expires: {error}, or like 90d") from None
    granted = comma_list(("read,create" if notebook else "read,write") if scopes is None else scopes)
    was_known = _was_known(tokens, name)
    print(
        tokens.create(name, granted, None if projects is None else comma_list(projects), until, notebook, label=label)
    )
    if was_known:
        warning = "If it is for somebody else, revoke it and choose another name."
        print(f"{name} was here before, and this token reads their private memories. {warning}", file=sys.stderr)


def _was_known(tokens: "Tokens", name: str) -> bool:
    """Without the index, which may take long to build. Private memories lie in folders that bear their owner's name."""
    from teamrecall.access.people import People
    from teamrecall.memory.place import PRIVATE_FOLDER, Place, axis_key

    store = read_settings().store_dir
    places = (Place.of_path(file.relative_to(store).as_posix()) for file in (store / PRIVATE_FOLDER).rglob("*.md"))
    is_a_person = People(tokens.state, tokens.gate, tokens.clock).named(name) is not None
    return is_a_person or any(place.keys.owner == axis_key("owner", name) for place in places)


@app.command("list")
def list_tokens() -> None:
    """List the tokens that are not revoked. The tokens themselves are not stored."""
    tokens, rows = _tokens(), []
    for row in tokens.all():
        if not row.revoked:
            days = [tokens.clock.day(from_seconds(at)) if at else "never" for at in (row.created, row.expires)]
            limits = json.loads(row.projects or "[]")
            if row.notebook:
                limits.append(f"notebook {row.notebook}")
            rows.append((row.id, row.owner, row.scopes, ", ".join(limits), *days, row.label or ""))
    print_table(("id", "owner", "scopes", "limited to", "created", "expires", "label"), rows)


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The owner.")],
    only: Annotated[int | None, typer.Option("--id", help="Only this token, from `token list`.")] = None,
) -> None:
    """Revoke all of an owner's tokens and end their sign-ins, at once. For somebody who leaves, use `person remove`."""
    revoked, ended = _tokens().revoke(name, only)
    print(f"Revoked {revoked} token(s) of {name}.")
    if ended:
        print(f"Ended {ended} sign-in(s). To keep them from signing in again, run `teamrecall-server person remove`.")

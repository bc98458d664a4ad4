"""`token create`, `list` and `revoke`."""

import json
import re
import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from teamrecall.clock import Clock, from_seconds
from teamrecall.commands.common import read_settings
from teamrecall.errors import Invalid
from teamrecall_shared.text import comma_list

if TYPE_CHECKING:
    from teamrecall.access.tokens import Tokens

app = typer.Typer(help="Manage access tokens.", no_args_is_help=True)


def _tokens() -> "Tokens":
    from teamrecall.access.rate import RateLimit
    from teamrecall.access.tokens import Tokens
    from teamrecall.storage import open_state_alone

    settings = read_settings()
    clock = Clock(settings.zone())
    state = open_state_alone(settings)
    return Tokens(state, settings.store_dir, clock, RateLimit(state, clock, settings.requests_per_minute))


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The token's owner.")],
    scopes: Annotated[
        str | None, typer.Option(help="Any of read, create, write and admin.", show_default="read,write")
    ] = None,
    projects: Annotated[str | None, typer.Option(help="Limit it to these projects.")] = None,
    expires: Annotated[str | None, typer.Option(help="A date, or days from now such as 90d.")] = None,
    notebook: Annotated[str | None, typer.Option(help="For a job: this notebook only, and read,create.")] = None,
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
    print(tokens.create(name, granted, None if projects is None else comma_list(projects), until, notebook))


@app.command("list")
def list_tokens() -> None:
    """List the tokens that are not revoked. The tokens themselves are not stored."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    tokens = _tokens()
    table = Table("id", "owner", "scopes", "limited to", "created", "expires", box=None)
    for row in tokens.all():
        if not row.revoked:
            days = [tokens.clock.day(from_seconds(at)) if at else "never" for at in (row.created, row.expires)]
            limits = json.loads(row.projects or "[]")
            if row.notebook:
                limits.append(f"notebook {row.notebook}")
            table.add_row(*(Text(str(cell)) for cell in (row.id, row.owner, row.scopes, ", ".join(limits), *days)))
    Console(width=None if sys.stdout.isatty() else 400).print(table)


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The owner.")],
    only: Annotated[int | None, typer.Option("--id", help="Only this token, from `token list`.")] = None,
) -> None:
    """Revoke all of an owner's tokens, at once. Their memories stay."""
    print(f"Revoked {_tokens().revoke(name, only)} token(s) of {name}.")

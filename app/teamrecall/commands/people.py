"""`person` and `group`."""

from typing import TYPE_CHECKING, Annotated

import typer

from teamrecall.commands.common import open_gate, print_table, synced_services
from teamrecall.errors import Invalid
from teamrecall.memory.caller import OPERATOR
from teamrecall_shared.text import comma_list

if TYPE_CHECKING:
    from teamrecall.access.people import People
    from teamrecall.access.rights import Groups

person = typer.Typer(help="Manage people.", no_args_is_help=True)
group = typer.Typer(help="Say what the groups at the company's provider give.", no_args_is_help=True)


def _people() -> "People":
    from teamrecall.access.people import People

    gate = open_gate()
    return People(gate.state, gate, gate.clock)


def _groups() -> "Groups":
    from teamrecall.access.rights import Groups

    return Groups(open_gate().state)


@person.command("list")
def list_people() -> None:
    """List everybody who has had a token, or has signed in."""
    rows = [
        (
            each.name,
            each.status,
            each.address,
            "yes" * (each.is_admin or each.is_first_admin),
            each.tokens,
            each.sign_ins,
        )
        for each in _people().all(OPERATOR)
    ]
    print_table(("name", "status", "address", "admin", "tokens", "sign-ins"), rows)


@person.command()
def remove(name: str) -> None:
    """End all of somebody's access at once. Their memories stay, and nobody else gets their name."""
    (people := _people()).remove(OPERATOR, name)
    print(f"Removed {name}. Their tokens, sign-ins and apps have ended.")
    if (namesake := people.named(name.rpartition("-")[0])) and namesake.tokens and not namesake.has_account:
        print(f"{namesake.name} still has tokens. If that is the same person, remove that name too.")
    if (removed := people.named(name)) and removed.issued_to_others:
        print("They issued these tokens, and may have kept a copy. Use `token revoke OWNER --id ID` on each:")
        rows = [(row.id, row.owner, row.scopes, row.label or "") for row in removed.issued_to_others]
        print_table(("id", "owner", "scopes", "label"), rows)


@person.command()
def restore(name: str) -> None:
    """Let the same person come back. What was revoked stays so."""
    _people().restore(OPERATOR, name)
    print(f"{name} is restored. Somebody with an account signs in again; anybody else needs a new token.")


@person.command()
def admin(name: str, off: Annotated[bool, typer.Option("--off", help="Take it back.")] = False) -> None:
    """Make somebody who signs in with the company's account an administrator."""
    _people().set_admin(OPERATOR, name, not off)
    print(
        f"{name} now has what their groups and TEAMRECALL_OIDC_ADMINS give." if off else f"{name} is an administrator."
    )


@person.command()
def join(
    newcomer: Annotated[str, typer.Argument(help="The name that they got when they signed in.")],
    name: Annotated[str, typer.Argument(help="The name that they had before.")],
) -> None:
    """Join somebody's account to their earlier name, with its private memories."""
    synced_services().joiner.by_administrator(OPERATOR, newcomer, name)
    print(f"{newcomer} now signs in as {name}.")


@group.command("list")
def list_groups() -> None:
    """List what each group gives. Everybody is in `everyone`."""
    rows = [
        (name, ",".join(sorted(rights.scopes)), "all" if rights.projects is None else ", ".join(rights.projects))
        for name, rights in _groups().all(OPERATOR).items()
    ]
    print_table(("group", "scopes", "projects"), rows)


@group.command("set")
def set_group(
    name: Annotated[str, typer.Argument(help="As the provider spells it, or `everyone`.")],
    scopes: Annotated[str | None, typer.Option(help="Any of read, create, write and admin.")] = None,
    projects: Annotated[str | None, typer.Option(help="These projects.")] = None,
    all_projects: Annotated[bool, typer.Option("--all-projects")] = False,
) -> None:
    """Say what a group gives. What is left out stays as it is. It holds from the next request on."""
    if projects and all_projects:
        raise Invalid("give either --all-projects or --projects")
    groups = _groups()
    held, reached = groups.all(OPERATOR).get(name, ((), ()))
    chosen = None if all_projects else reached if projects is None else comma_list(projects)
    groups.give(OPERATOR, name, list(held) if scopes is None else comma_list(scopes), chosen)
    list_groups()


@group.command("remove")
def remove_group(name: str) -> None:
    """Let a group give nothing."""
    _groups().take_back(OPERATOR, name)
    list_groups()

"""The command `teamrecall-server`."""

import gc
import sys

import typer

from teamrecall.commands import people, tokens, transfer
from teamrecall.commands.backup import backup, restore
from teamrecall.commands.common import read_settings
from teamrecall.commands.demo import demo
from teamrecall.commands.doctor import doctor
from teamrecall.commands.refiling import move, undelete
from teamrecall.commands.reindex import reindex
from teamrecall.errors import TeamrecallError
from teamrecall.runtime import logs

app = typer.Typer(
    help="A team's shared memory for AI agents. Settings come from TEAMRECALL_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def serve() -> None:
    """Run the server."""
    gc.disable()  # importing makes no garbage, and a tenth of its time would go on looking for some
    from teamrecall import main, serving

    gc.freeze()  # what it has built lives for good, and need not slow every collection
    gc.enable()
    serving.serve(main.wire(read_settings()))


for command in (demo, reindex, doctor, move, undelete, backup, restore):
    app.command()(command)
app.add_typer(tokens.app, name="token")
app.add_typer(people.person, name="person")
app.add_typer(people.group, name="group")
app.add_typer(transfer.app, name="transfer")


def main() -> None:
    logs.configure()
    try:
        app()
    except (TeamrecallError, OSError) as error:
        sys.exit(f"teamrecall-server: {error}")

"""`transfer to-database` and `to-folder`."""

import typer

from teamrecall.commands.common import read_settings, require_store
from teamrecall.config import Settings
from teamrecall.errors import Invalid

app = typer.Typer(help="Move a whole installation between its folders and PostgreSQL.", no_args_is_help=True)


def _both() -> tuple[Settings, str]:
    """The folders' settings, and the database's URL."""
    settings = read_settings()
    if not settings.database_url:
        raise Invalid("set TEAMRECALL_DATABASE_URL to the database, like postgresql://user:password@host/database")
    return settings.model_copy(update={"database_url": ""}), settings.database_url


@app.command()
def to_database() -> None:
    """Copy the store and the data folder into an empty database. Run it again to resume."""
    folders, url = _both()
    require_store(folders)
    from teamrecall.transfer.to_database import to_database

    count = to_database(folders, url, origin=str(folders.memories_dir))
    print(
        f"Copied and verified {count:,} files, with tokens, figures, versions and the trash. The folders are unchanged."
    )


@app.command()
def to_folder() -> None:
    """Copy the database into an empty store and data folder. Run it again to resume."""
    folders, url = _both()
    from teamrecall.transfer.to_folder import to_folder

    count = to_folder(url, folders.memories_dir, folders.data_dir)
    print(f"Copied and verified {count:,} files, with tokens, figures, versions and the trash.")
    print("Unset TEAMRECALL_DATABASE_URL to serve them. The database is unchanged.")

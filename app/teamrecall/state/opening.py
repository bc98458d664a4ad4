"""Opens state.db, and brings either kind of database up to date."""

from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, column, select, table

from teamrecall.errors import Unavailable
from teamrecall.runtime.database import Database, SqliteFile

REVISION = "0013"


def open_state(data_dir: Path) -> SqliteFile:
    """Refuses a damaged file, and one from a newer release. Neither is ever replaced."""
    data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    state = SqliteFile(data_dir / "state.db", durable=True)
    with FileLock(data_dir / "state.lock"):
        try:
            existed = state.file.exists()
            if existed and state.file.stat().st_size == 0:
                raise Unavailable("state.db is empty")
            if not existed:
                _create(state.file)
            state.check_if_small()
            with state.read() as connection:
                revision = revision_of(connection)
        except Unavailable as error:
            raise Unavailable(
                f"cannot use {state.file} ({str(error).partition(';')[0]}). It holds the tokens and figures, so it"
                " is left as it is: restore it from a backup, or move it away to start without them"
            ) from error
        if revision != REVISION:
            migrate(state)
    return state


def _create(file: Path) -> None:
    """Under another name, so that a crash cannot leave what looks like a damaged file."""
    draft = SqliteFile(file.with_suffix(".draft"), durable=True)
    for leftover in (draft.file, Path(f"{file}-wal"), Path(f"{file}-shm")):
        leftover.unlink(missing_ok=True)
    migrate(draft)
    draft.close()
    draft.file.rename(file)


def revision_of(connection: Connection) -> str | None:
    revision: str | None = connection.scalar(select(table("alembic_version", column("version_num"))))
    return revision


def migrate(state: Database) -> None:
    from alembic import command, config, util  # slow to import, and rarely needed

    package = Path(__file__).parents[1]
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    settings = config.Config()
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    with state.write() as settings.attributes["connection"]:
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise Unavailable(f"the database is from a newer teamrecall ({error}); upgrade this one") from error

"""Opens and migrates state.db: tokens and events, which cannot be rebuilt from the files."""

from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import Boolean, Column, Float, Index, Integer, MetaData, Table, Text, text

from teamrecall.database import Database
from teamrecall.errors import Unavailable

REVISION = "0001"
LATENCY_BOUNDS = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)  # ms
STYLES = ("hint", "instruct", "inject")
DIRECTIONS = ("own", "horizontal", "vertical", "diagonal", "unknown")
ACTIONS = ("created", "appended", "duplicate")
COUNTERS = (
    *("recalls", "deliberate", "deliberate_silent", "hooks", "hooks_silent", "chars", "full_chars"),
    *("delivered", "opened", "used", "reuses", "wanted_known", "wanted_in_top3", "disagreements"),
    *ACTIONS,
    *(f"{style}_{outcome}" for style in STYLES for outcome in ("shown", "reused")),
    *DIRECTIONS,
    *(f"within_{bound}_ms" for bound in LATENCY_BOUNDS),
)

metadata = MetaData()


def _table(name: str, *columns: Any) -> Table:
    return Table(name, metadata, *columns)


def _required(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _key(name: str = "id", kind: Any = Integer) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _realm(**options: Any) -> list[Column[Any]]:
    """Who may see the row, as Caller.may_see takes it. Both are folded, and may be empty."""
    return [_required("project", **options), _required("private_to", **options)]


def _counters() -> list[Column[Any]]:
    return [_required(name, Integer, server_default="0") for name in COUNTERS]


# Times are seconds since 1970; lists are JSON.
meta = _table("meta", _key("name", Text), _required("value"))
tokens = _table(
    "tokens",
    *(_key(), _required("digest", unique=True), _required("owner"), _required("scopes"), Column("projects", Text)),
    *(Column("notebook", Text), _required("created", Float), Column("expires", Float), Column("revoked", Float)),
)
aliases = _table("aliases", _key("axis", Text), _key("old", Text), _required("new"))
recalls = _table(
    "recalls",
    *(_key("id", Text), _required("at", Float), *_realm(), _required("phase"), _required("work_unit")),
    *(_required("caller"), _required("session"), _required("origin"), _required("style")),
    *(Column("query", Text), Column("topic", Text), _required("hits"), _required("is_gap", Boolean)),
    Column("verdict", Text),  # what was counted towards the top-3 rate, once the wanted memory became known
    Index("recalls_by_session", "session", "at"),
    Index("recalls_by_gap", "is_gap", "at"),
    Index("recalls_with_text", "at", sqlite_where=text("topic IS NOT NULL")),
)
deliveries = _table("deliveries", _key("memory_id", Text), _required("count", Integer), _required("last", Float))
uses = _table(
    "uses",
    *(_key(), _required("at", Float), *_realm(), _required("memory_id"), _required("kind")),
    *(_required("recall_id"), _required("caller"), _required("is_reuse", Boolean)),
    Index("uses_by_recall", "recall_id"),
    Index("uses_by_memory", "is_reuse", "memory_id", "at", "project", "private_to"),
)
saves = _table(
    "saves",
    *(_key("memory_id", Text), _required("at", Float), *_realm(), _required("session")),
    Column("first_reuse", Float),
    Index("saves_by_realm", "project", "private_to", "at", "first_reuse"),
)
flags = _table("flags", _key("memory_id", Text), _required("version"), _required("at", Float))
disagreements = _table(
    "disagreements", _key("ours", Text), _key("theirs", Text), _required("at", Float), _required("sentences")
)
questions = _table(
    "questions",
    *(_key(), *_realm(), _required("query"), _required("filters"), _required("memory_id")),
    *(_required("asked", Float), _required("in_top3", Boolean)),
)
ledger = _table(
    "ledger", _key(), _required("at", Float, index=True), *_realm(), _required("phase"), _required("counts")
)
days = _table(
    "days",
    _key("start", Float),
    *_realm(primary_key=True),
    _key("phase", Text),
    *_counters(),
    Index("days_by_account", "project", "private_to", "phase"),
)


def open_state(data_dir: Path) -> Database:
    """Refuses a damaged file, and one from a newer release. Neither is ever replaced."""
    data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    state = Database(data_dir / "state.db", durable=True)
    with FileLock(data_dir / "state.lock"):
        try:
            existed = state.file.exists()
            if existed and state.file.stat().st_size == 0:
                raise Unavailable("state.db is empty")
            if not existed:
                _create(state.file)
            if state.file.stat().st_size < 32_000_000:  # `doctor` checks a larger one
                state.check()
            with state.read() as connection:
                revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        except Unavailable as error:
            raise Unavailable(
                f"cannot use {state.file} ({str(error).partition(';')[0]}). It holds the tokens and figures, so it"
                " is left as it is: restore it from a backup, or move it away to start without them"
            ) from error
        if revision != REVISION:
            _migrate(state)
    return state


def _create(file: Path) -> None:
    """Under another name, so that a crash cannot leave what looks like a damaged file."""
    draft = Database(file.with_suffix(".draft"), durable=True)
    for leftover in (draft.file, Path(f"{file}-wal"), Path(f"{file}-shm")):
        leftover.unlink(missing_ok=True)
    _migrate(draft)
    draft.close()
    draft.file.rename(file)


def _migrate(state: Database) -> None:
    from alembic import command, config, util  # slow to import, and rarely needed

    package = Path(__file__).parent
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    settings = config.Config()
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    with state.write() as settings.attributes["connection"]:
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise Unavailable(f"{state.file} is from a newer teamrecall ({error}); upgrade this one") from error

"""Whether a name is somebody's already, and a free one for a newcomer. A name opens its owner's private memories."""

from dataclasses import dataclass
from itertools import chain, count

from sqlalchemy import Connection

from teamrecall.access.admission import Account
from teamrecall.access.sign_ins import as_label
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.place import SHARED, axis_key, tidy
from teamrecall.memory.trash import Trash
from teamrecall.runtime.database import Database
from teamrecall.state import aliases, people, tokens

_LONGEST = 50  # characters, which leaves room for a number and fits a folder's name in any script
_ALL = 1_000_000


def wanted_name(account: Account) -> str:
    stated = (account.address if account.is_verified else "") or account.username or account.address
    return as_label(tidy("owner", stated.partition("@")[0]))[:_LONGEST].strip() or "person"


@dataclass
class Names:
    state: Database
    index: Index
    trash: Trash
    loader: MemoryLoader

    def of_memories(self) -> set[str]:
        """Folded. Somebody who only ever used git, or an open server, is known by nothing else."""
        with self.index.view(OPERATOR) as view:
            owners = list(view.axis_counts(Scope(), "owner", _ALL))
        owners += [self.loader.parse(entry.path, entry.content).place.owner for entry in self.trash.entries()]
        return set(map(fold, owners))

    def is_somebodys(self, name: str) -> bool:
        with self.state.read() as connection:
            return bool(people.named(connection, tidy("owner", name))) or axis_key("owner", name) in self.of_memories()


def free_name(connection: Connection, wanted: str, of_memories: set[str]) -> str:
    taken = {SHARED, *of_memories, *(fold(token.owner) for token in tokens.list_all(connection))}
    taken |= {old for axis, old in aliases.load(connection) if axis == "owner"}
    candidates = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in candidates if fold(name) not in taken and not people.named(connection, name))

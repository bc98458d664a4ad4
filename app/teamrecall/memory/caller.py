"""Who is asking, and what they may see and do. Every access rule is here."""

from dataclasses import dataclass, field, replace

from teamrecall.errors import Forbidden
from teamrecall.language.scripts import fold
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.place import SHARED, Place
from teamrecall_shared.redaction import redact

SCOPES = ("read", "create", "write", "admin")
_GRANTS = {"write": {"create"}, "admin": {"read", "create", "write"}}


@dataclass(frozen=True)
class Caller:
    """Without a token a caller may do everything, and `name` is whatever they said it was."""

    name: str | None = None
    scopes: frozenset[str] = frozenset({"admin"})
    projects: frozenset[str] | None = None  # folded; None is all
    token_id: int | None = None
    notebook: str | None = None  # the only one that it may use
    aliases: Aliases = field(default_factory=Aliases)  # as of this request
    is_operator: bool = False

    def named(self, claimed: str | None) -> "Caller":
        """Each door calls this once, with the name in its request. A token's owner always wins over that."""
        if self.token_id is not None or not claimed:
            return self
        return replace(self, name=self.aliases.current("owner", redact(claimed)[0]))

    def is_(self, owner: str) -> bool:
        return self.name is not None and fold(self.name) == fold(owner)

    def may_see(self, project: str, private_to: str | None) -> bool:
        """The one rule of visibility, for memories and for everything counted about them."""
        in_reach = self.projects is None or fold(project) in self.projects
        return in_reach and (not private_to or self.is_(private_to) or self.is_operator)

    def sees(self, place: Place) -> bool:
        return self.may_see(place.project, place.private_to)

    def sees_notebook(self, name: str) -> bool:
        """A notebook belongs to no project, so a token limited to projects sees only one that it names."""
        return name == self.notebook if self.notebook else self.projects is None

    def can(self, scope: str) -> bool:
        return any(scope == held or scope in _GRANTS.get(held, ()) for held in self.scopes)

    def require(self, scope: str) -> None:
        if not self.can(scope):
            raise Forbidden(f"this token lacks the `{scope}` scope; ask for one that has it")

    def may_change(self, place: Place) -> bool:
        return self.can("admin") or (self.can("write") and (self.is_(place.owner) or fold(place.owner) == SHARED))

    def require_change(self, place: Place) -> None:
        self.require("write")
        if not self.may_change(place):
            raise Forbidden(f"this memory is {place.owner}'s; append to it or supersede it, or use an `admin` token")

    def require_filing(self, place: Place) -> None:
        """Refuses a place where this caller may not put a memory."""
        if not self.may_see(place.project, None):
            raise Forbidden(f"this token may not use the project {place.project!r}; name one that it may")
        if not self.sees(place):
            raise Forbidden("a private memory can be filed only under your own name")
        self.require_acting_as(place.owner)

    def require_acting_as(self, owner: str) -> None:
        if not (self.can("admin") or self.is_(owner) or fold(owner) == SHARED):
            raise Forbidden(f"this token is {self.name}'s; leave `owner` out, or use an `admin` token")

    @property
    def may_rule_everywhere(self) -> bool:
        return self.can("admin") and self.projects is None

    def require_operator(self) -> None:
        if not self.is_operator:
            raise Forbidden("only a command on the server can do this")


OPERATOR = Caller(is_operator=True)  # a command on the server, or git sync; it sees private memories too

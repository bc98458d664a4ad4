"""Who is asking, and what they may see and do. Every access rule is here."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from teamrecall.errors import Forbidden, Invalid
from teamrecall.language.scripts import fold
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.place import SHARED, Place
from teamrecall_shared.messages import Message
from teamrecall_shared.redaction import redact

SCOPES = ("read", "create", "write", "admin")
_GRANTS = {"write": {"create"}, "admin": {"read", "create", "write"}}


def allows(held: Collection[str], scope: str) -> bool:
    return any(scope == each or scope in _GRANTS.get(each, ()) for each in held)


def within(held: Collection[str], most: Collection[str]) -> frozenset[str]:
    """The scopes that both allow, without those that another of them implies."""
    both = {scope for scope in SCOPES if allows(held, scope) and allows(most, scope)}
    return frozenset(scope for scope in both if not allows(both - {scope}, scope))


@dataclass(frozen=True)
class Credential:
    """What a caller proved their name with: a token, a sign-in, or a sign-in that stems from a token."""

    token_id: int | None
    sign_in_id: str | None = None
    is_machine: bool = False
    is_kept_from_writing: bool = False  # an app whose person may write, and did not let it


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Nothing here has a default, so that no right is had by omission."""

    name: str | None  # without a credential, whatever they said it was
    credential: Credential | None
    scopes: frozenset[str]
    projects: frozenset[str] | None  # folded; None is all
    notebook: str | None  # the only one that it may use
    aliases: Aliases  # as of this request
    is_operator: bool

    @property
    def is_authenticated(self) -> bool:
        return self.credential is not None

    def named(self, claimed: str | None) -> "Caller":
        """Each door calls this once, with the name in its request. A proven name always wins over that."""
        if self.is_authenticated or not claimed:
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
        return allows(self.scopes, scope)

    def require(self, scope: str) -> None:
        if not self.can(scope) and self.credential and self.credential.sign_in_id:
            raise Forbidden(
                Message(
                    "sign_in_lacks_scope",
                    "this sign-in lacks the `{scope}` scope; ask an administrator for it",
                    scope=scope,
                )
            )
        if not self.can(scope):
            raise Forbidden(
                Message(
                    "token_lacks_scope", "this token lacks the `{scope}` scope; ask for one that has it", scope=scope
                )
            )

    def may_change(self, place: Place) -> bool:
        return self.can("admin") or (self.can("write") and (self.is_(place.owner) or fold(place.owner) == SHARED))

    def require_change(self, place: Place) -> None:
        self.require("write")
        if not self.may_change(place):
            raise Forbidden(
                Message(
                    "memory_of_another",
                    "this memory is {owner}'s; append to it or supersede it, or use an `admin` token",
                    owner=place.owner,
                )
            )

    def place_for(self, axes: dict[str, str | None], private: bool) -> Place:
        """The owner defaults to the caller, and the project to the only one that their token may use."""
        axes = axes | {"owner": axes.get("owner") or self.name}
        projects = {self.aliases.current("project", project) for project in self.projects or ()}
        if not axes.get("project") and self.projects and len(projects) == 1:
            axes["project"] = min(self.projects)
        if private and not axes["owner"]:
            raise Invalid(Message("private_memory_needs_owner", "a private memory needs an owner; give `owner`"))
        return Place.of({axis: self.aliases.current(axis, value) for axis, value in axes.items()}, private)

    def require_filing(self, place: Place) -> None:
        """Refuses a place where this caller may not put a memory."""
        if not self.may_see(place.project, None):
            raise Forbidden(
                Message(
                    "project_not_allowed",
                    "this token may not use the project {project!r}; name one that it may",
                    project=place.project,
                )
            )
        if not self.sees(place):
            raise Forbidden(Message("private_under_own_name", "a private memory can be filed only under your own name"))
        self.require_acting_as(place.owner)

    def require_acting_as(self, owner: str) -> None:
        if not (self.can("admin") or self.is_(owner) or fold(owner) == SHARED):
            raise Forbidden(
                Message(
                    "acting_as_another",
                    "this token is {name}'s; leave `owner` out, or use an `admin` token",
                    name=self.name,
                )
            )

    @property
    def may_rule_everywhere(self) -> bool:
        return self.can("admin") and self.projects is None

    @property
    def is_unlimited(self) -> bool:
        return self.can("write") and self.projects is None and not self.notebook

    @property
    def may_administer(self) -> bool:
        """A limited administrator could otherwise make a token without that limit."""
        return self.can("admin") and self.is_unlimited

    def require_administrator(self) -> None:
        if not self.may_administer:
            raise Forbidden(Message("needs_administrator", "only an administrator without limits can do this"))

    def require_operator(self) -> None:
        if not self.is_operator:
            raise Forbidden("only a command on the server can do this")


def anonymous(name: str | None = None, aliases: Aliases | None = None) -> Caller:
    """Anybody on a server without tokens, where everything is allowed."""
    return Caller(
        name=name,
        credential=None,
        scopes=frozenset({"admin"}),
        projects=None,
        notebook=None,
        aliases=aliases or Aliases(),
        is_operator=False,
    )


def reading_as(name: str | None, aliases: Aliases | None = None) -> Caller:
    """For the server's own look at what this person, or the whole team, would see."""
    return replace(anonymous(name, aliases), scopes=frozenset({"read"}))


OPERATOR = replace(anonymous(), is_operator=True)  # a command on the server, or git sync; it sees private memories too

"""Who may come in, judged by what the company's provider says of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from teamrecall.config import Settings
from teamrecall.errors import Forbidden, Invalid
from teamrecall.state.people import PersonRow
from teamrecall_shared.messages import Message
from teamrecall_shared.text import comma_list

GOOGLE = "https://accounts.google.com"
UNCHECKED_SECONDS = 24 * 3600  # that a sign-in counts for, where the provider gives no way to ask again
_GROUP_CLAIMS = ("groups", "roles")


@dataclass(frozen=True)
class Account:
    subject: str
    address: str  # in lower case; may be empty
    is_verified: bool  # the address
    username: str
    workspace: str  # Google's `hd`
    groups: tuple[str, ...]
    has_too_many_groups: bool  # for the provider to list

    @classmethod
    def of(cls, claims: Mapping[str, Any]) -> "Account":
        stated = [claims.get(name) or [] for name in _GROUP_CLAIMS]
        groups = [group for each in stated for group in (each if isinstance(each, list) else [each])]
        verified = claims.get("email_verified")
        return cls(
            subject=str(claims["sub"]),
            address=str(claims.get("email") or "").strip().lower(),
            is_verified=verified is True or verified == "true",
            username=str(claims.get("preferred_username") or claims.get("name") or ""),
            workspace=str(claims.get("hd") or "").lower(),
            groups=tuple(group for group in groups if isinstance(group, str)),
            has_too_many_groups="groups" in (claims.get("_claim_names") or ()),
        )


@dataclass(frozen=True)
class Admission:
    issuer: str
    domains: frozenset[str]
    groups: frozenset[str]
    admins: frozenset[str]  # addresses

    @classmethod
    def of(cls, settings: Settings) -> "Admission | None":
        """None without a provider. Refuses half a configuration, which might leave the server open."""
        needed = {name: getattr(settings, name) for name in ("oidc_issuer", "oidc_client_id", "oidc_client_secret")}
        if not any([*needed.values(), settings.oidc_domains, settings.oidc_groups, settings.oidc_admins]):
            return None
        needed["public_url"] = settings.public_url
        if missing := [f"TEAMRECALL_{name.upper()}" for name, value in needed.items() if not value]:
            raise Invalid(f"signing in with the company's account also needs {' and '.join(missing)}")
        domains = frozenset(domain.lstrip("@") for domain in comma_list(settings.oidc_domains.lower()))
        groups, admins = (
            frozenset(comma_list(settings.oidc_groups)),
            frozenset(comma_list(settings.oidc_admins.lower())),
        )
        if not (domains or groups):
            raise Invalid("say who may come in, with TEAMRECALL_OIDC_DOMAINS or TEAMRECALL_OIDC_GROUPS")
        if any("@" not in admin for admin in admins):
            raise Invalid("TEAMRECALL_OIDC_ADMINS takes e-mail addresses; or run `teamrecall-server person admin NAME`")
        return cls(settings.oidc_issuer, domains, groups, admins)

    def require(self, account: Account) -> None:
        _, at, domain = account.address.rpartition("@")
        # Anybody can open a private Google account with a company's address, so there the workspace decides.
        is_in_workspace = account.workspace in self.domains or not (account.workspace or self.issuer == GOOGLE)
        has_domain = bool(at) and domain in self.domains and is_in_workspace
        if (has_domain and account.is_verified) or self.groups.intersection(account.groups):
            return
        if has_domain:
            raise Forbidden(
                Message(
                    "address_unverified", "the provider has not verified this account's address; ask an administrator"
                )
            )
        if self.groups and account.has_too_many_groups:
            raise Forbidden(
                Message(
                    "account_too_many_groups",
                    "this account is in too many groups for the provider to list; ask an administrator",
                )
            )
        if self.groups and not account.groups:
            raise Forbidden(
                Message(
                    "provider_named_no_groups", "the provider named no groups for this account; ask an administrator"
                )
            )
        raise Forbidden(
            Message("account_not_admitted", "this account is not among those that may come in; ask an administrator")
        )


def is_vouched_for(person: PersonRow, now: float) -> bool:
    is_recent = person.confirmed is not None and now - person.confirmed < UNCHECKED_SECONDS
    return not person.has_lapsed and bool(person.refresh_token or is_recent)

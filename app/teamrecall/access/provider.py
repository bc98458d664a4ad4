"""Talks OpenID Connect to the company's provider. Authlib does the protocol, and checks the ID token."""

import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from cachetools import TTLCache

from teamrecall.access.admission import GOOGLE, Account
from teamrecall.config import Settings, is_safe_url
from teamrecall.errors import Forbidden, Unavailable
from teamrecall_shared.messages import Message

CALLBACK = "/login/callback"
_SECONDS = 8  # for one request
_MOST_AT_ONCE = 16  # so that a provider that hangs cannot take every thread
_DISCOVERY_SECONDS = 3600
_ENTRA = "https://login.microsoftonline."
_SCOPES = ("openid", "email", "profile", "groups", "offline_access")
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_ABOUT_THE_PERSON = (  # OAuth errors that are about one account, and not about our client
    "invalid_grant",
    "access_denied",
    "interaction_required",
    "consent_required",
    "login_required",
    "admin_policy_enforced",
)


class ProviderDown(Unavailable):
    """It gave no answer, about anybody."""


class Vouched(NamedTuple):
    account: Account | None  # a renewal may say nothing new
    refresh_token: str | None


class _Client(OAuth2Mixin, OpenIDMixin, BaseApp):  # type: ignore[misc]
    client_cls = OAuth2Client
    jwks_refresh_interval = 0  # ID tokens come from the provider alone, so an unknown key is always worth a look


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._issuer, self._callback = settings.oidc_issuer, settings.public_url + CALLBACK
        self._turns = threading.BoundedSemaphore(_MOST_AT_ONCE)
        self._discovered: TTLCache[str, _Client] = TTLCache(1, _DISCOVERY_SECONDS)
        self._lock = threading.Lock()

    def address_to_sign_in(self, state: str, nonce: str, verifier: str) -> str:
        with self._talking() as client:
            offered = client.server_metadata.get("scopes_supported") or _SCOPES[:3]
            scopes = [scope for scope in _SCOPES if scope in offered or scope == "openid"]
            # These ask for a refresh token. Entra ID gives one anyway, and would want an administrator's consent.
            asks = {"access_type": "offline"} if self._issuer == GOOGLE else {}
            if (asks or "offline_access" in scopes) and not self._issuer.startswith(_ENTRA):
                asks["prompt"] = "consent"
            given = {"scope": " ".join(scopes), "state": state, "nonce": nonce, "code_verifier": verifier}
            return str(client.create_authorization_url(self._callback, **given, **asks)["url"])

    def redeem(self, code: str, nonce: str, verifier: str) -> Vouched:
        """Raises Forbidden where the provider refuses the code, or its answer fails a check."""
        with self._talking() as client:
            try:
                token = client.fetch_access_token(self._callback, code=code, code_verifier=verifier)
                if not (claims := client.parse_id_token(token, nonce)):
                    raise answer_refused("no ID token")
            except AuthlibBaseError as error:
                raise answer_refused(_cause(error)) from None
            return Vouched(_account(client, token, claims), token.get("refresh_token"))

    def renew(self, subject: str, refresh_token: str, keep: Callable[[str], None]) -> Vouched | None:
        """None where it no longer vouches for them. `keep` gets a new refresh token before anything can fail."""
        with self._talking() as client:
            try:
                token = client.fetch_access_token(grant_type="refresh_token", refresh_token=refresh_token)
            except AuthlibBaseError as error:
                if error.error in _ABOUT_THE_PERSON:
                    return None
                raise
            keep(latest := token.get("refresh_token") or refresh_token)
            claims = client.parse_id_token(token, None) or {"sub": subject}
            if claims["sub"] != subject:
                return None
            says_something = "id_token" in token or "userinfo_endpoint" in client.server_metadata
            return Vouched(_account(client, token, claims) if says_something else None, latest)

    @contextmanager
    def _talking(self) -> Iterator[_Client]:
        if not self._turns.acquire(blocking=False):
            raise ProviderDown(
                Message("provider_slow", "the company's provider is slow to answer; try again in a moment")
            )
        try:
            yield self._client()
        except (httpx2.HTTPError, ValueError) as error:  # its message may hold an address with a secret
            cause = error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else type(error).__name__
            kind = ProviderDown if isinstance(error, httpx2.TransportError) else Unavailable
            raise kind(
                Message(
                    "provider_unreachable",
                    "the company's provider cannot be reached ({cause}); try again later",
                    cause=cause,
                )
            ) from None
        except AuthlibBaseError as error:
            raise _misconfigured(_cause(error)) from None
        finally:
            self._turns.release()

    def _client(self) -> _Client:
        with self._lock:
            client = self._discovered.get(self._issuer)
        if not client:
            client = self._discover()
            with self._lock:
                self._discovered[self._issuer] = client
        return client

    def _discover(self) -> _Client:
        client = _Client(
            FrameworkIntegration("company"),
            client_id=self._settings.oidc_client_id,
            client_secret=self._settings.oidc_client_secret,
            server_metadata_url=f"{self._issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "code_challenge_method": "S256",
                "timeout": _SECONDS,
                "verify": ssl.create_default_context(),
            },
            issuer=self._issuer,
        )
        metadata = client.load_server_metadata()
        addresses = [metadata.get(name) for name in _ENDPOINTS] + [metadata.get("userinfo_endpoint", self._issuer)]
        if not all(isinstance(address, str) and is_safe_url(address) for address in addresses):
            raise _misconfigured("an endpoint without HTTPS")
        if "client_secret_basic" not in metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"]):
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        return client


def _account(client: _Client, token: Mapping[str, Any], claims: Mapping[str, Any]) -> Account:
    """Some providers keep the address or the groups out of the ID token, and give them only when asked."""
    covers_address = "email_verified" in claims or str(claims.get("iss")).startswith(_ENTRA)
    covers_groups = bool(claims.keys() & {"groups", "roles", "_claim_names"})
    if (covers_address and covers_groups) or "userinfo_endpoint" not in client.server_metadata:
        return Account.of(claims)
    more = client.userinfo(token={**token, "userinfo": claims})
    if "email" in claims and more.get("email") != claims["email"]:
        more.pop("email_verified", None)
    return Account.of({**more, **claims})


def answer_refused(cause: str) -> Forbidden:
    return Forbidden(
        Message("provider_answer_refused", "the provider's answer was refused ({cause}); sign in again", cause=cause)
    )


def _misconfigured(cause: str) -> Unavailable:
    return Unavailable(
        Message("provider_refused", "the company's provider refused ({cause}); check its settings", cause=cause)
    )


def _cause(error: AuthlibBaseError) -> str:
    """Without the provider's own description, which may quote a code."""
    is_authlibs = error.error in ("invalid_claim", "missing_claim", "mismatching_issuer")
    return f"{error.error}: {error.description}" if is_authlibs else str(error.error)[:60]

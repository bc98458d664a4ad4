"""The apps that may ask for a grant: those that registered, and those that a metadata document describes."""

import logging
from dataclasses import dataclass
from typing import Any

from anyio.to_thread import run_sync
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl, ValidationError

from teamrecall.access.client_documents import ClientDocuments, checked_url
from teamrecall.access.sign_ins import as_label
from teamrecall.config import is_loopback
from teamrecall.errors import Invalid, RateLimited
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import oauth_clients
from teamrecall.state.tables import Record

log = logging.getLogger(__name__)

MOST_A_MINUTE = 60
MOST_UNAPPROVED = 1000  # the oldest make room
_MOST_REDIRECTS, _LONGEST_REDIRECT = 10, 500
_DOCUMENT_SECONDS = 3600
_FORBIDDEN_SCHEMES = ("javascript", "data", "vbscript", "file", "blob", "about", "ftp", "ws", "wss")
_KEPT = {"client_id", "client_secret", "client_name", "redirect_uris", "token_endpoint_auth_method"}


def _is_local(uri: AnyUrl) -> bool:
    return uri.scheme == "http" and is_loopback(uri.host or "")


def _may_receive_codes(uri: AnyUrl) -> bool:
    """HTTPS, loopback, or an installed app's own scheme."""
    is_plain = uri.fragment is None and not (uri.username or uri.password) and len(str(uri)) <= _LONGEST_REDIRECT
    wraps_another = "://" in (uri.path or "")  # as in microsoft-edge:https://example.com
    return (
        is_plain
        and not wraps_another
        and uri.scheme not in _FORBIDDEN_SCHEMES
        and (uri.scheme != "http" or _is_local(uri))
    )


def wants_only_to_read(scope: str) -> bool:
    """Apps also ask for scopes that mean nothing here. None gets `admin`."""
    return "read" in scope.split() and "write" not in scope.split()


class App(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """On loopback any port will do, since a program takes one that is free."""
        if redirect_uri and _is_local(redirect_uri) and _may_receive_codes(redirect_uri):
            asked = (redirect_uri.host, redirect_uri.path, redirect_uri.query)
            if any(_is_local(uri) and (uri.host, uri.path, uri.query) == asked for uri in self.redirect_uris or ()):
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)

    def validate_scope(self, requested_scope: str | None) -> list[str]:
        return ["read"] if wants_only_to_read(requested_scope or "") else ["read", "write"]


def _described_by(document: dict[str, Any]) -> App:
    """A public document can hold no secret, so its app proves itself by PKCE alone."""
    methods = [
        document.get("token_endpoint_auth_method", "none"),
        document.get("token_endpoint_auth_methods_supported"),
    ]
    if not any(each == "none" or (isinstance(each, list) and "none" in each) for each in methods):
        raise Invalid("its document does not allow the token method `none`")
    stated = {name: document.get(name) for name in ("client_id", "client_name", "redirect_uris")}
    try:
        return App.model_validate(stated | {"token_endpoint_auth_method": "none"})
    except ValidationError:
        raise Invalid("its document has a wrong name or redirect") from None


@dataclass
class Apps:
    state: Database
    documents: ClientDocuments
    clock: Clock

    def register(self, app: OAuthClientInformationFull) -> None:
        """Anybody may, so little is kept, and only for a while unless somebody consents."""
        redirects = app.redirect_uris or []
        if not 0 < len(redirects) <= _MOST_REDIRECTS or not all(map(_may_receive_codes, redirects)):
            raise Invalid(f"give 1 to {_MOST_REDIRECTS} redirects: HTTPS, loopback, or the app's own scheme")
        details = app.model_copy(update={"client_name": as_label(app.client_name or "")}).model_dump_json(include=_KEPT)
        now = self.clock.now().timestamp()
        with self.state.write() as connection:
            is_new = not oauth_clients.get(connection, app.client_id)
            if is_new and oauth_clients.count_since(connection, now - 60) >= MOST_A_MINUTE:
                raise RateLimited("too many apps registered just now; wait a minute")
            oauth_clients.put(connection, app.client_id, details, now)
            oauth_clients.keep_newest_unapproved(connection, MOST_UNAPPROVED)

    async def get(self, client_id: str) -> App | None:
        """A document that cannot be fetched again stays as it was, so that its host's outage signs nobody out."""
        stored = await run_sync(self._stored, client_id)
        is_fresh = stored and self.clock.now().timestamp() - stored.at < _DOCUMENT_SECONDS
        if "://" in client_id:
            try:
                checked_url(client_id, self.documents.hosts)
            except Invalid as error:
                log.warning("an app was refused: %s", error)
                return None
            try:
                if not is_fresh:
                    await run_sync(self.register, _described_by(await self.documents.fetch(client_id)))
                    stored = await run_sync(self._stored, client_id)
            except (Invalid, RateLimited) as error:
                log.warning("an app's document was not taken: %s", error)
        return App.model_validate_json(stored.details) if stored else None

    def _stored(self, client_id: str) -> Record | None:
        with self.state.read() as connection:
            return oauth_clients.get(connection, client_id)

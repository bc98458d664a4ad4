"""OAuth for /mcp. The SDK's handlers speak the protocol, and this is the provider behind them."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from anyio.to_thread import run_sync
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.server.auth.routes import build_metadata, cors_middleware, create_auth_routes
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyHttpUrl, AnyUrl
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from teamrecall.access.apps import Apps, wants_only_to_read
from teamrecall.access.client_documents import ClientDocuments
from teamrecall.access.consent import CONSENT_PAGE, CONSENT_SECONDS, AppRequest
from teamrecall.access.gate import APP
from teamrecall.access.grants import ACCESS_SECONDS
from teamrecall.access.secrets import ACCESS, CODE, REFRESH
from teamrecall.api.guard import replaying
from teamrecall.api.public_paths import RESOURCE_METADATA, SERVER_METADATA
from teamrecall.errors import BadRequest, Invalid, Unauthorized
from teamrecall.services import Services
from teamrecall.state.sign_ins import SignIn
from teamrecall_shared.messages import Message
from teamrecall_shared.text import comma_list

Client = OAuthClientInformationFull
_SCOPES = ["read", "write"]
_LONGEST_REQUEST = 2400  # characters, sealed; it must fit a cookie while its person signs in


@dataclass
class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    services: Services
    apps: Apps

    async def get_client(self, client_id: str) -> Client | None:
        return await self.apps.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        try:
            await run_sync(self.apps.register, client_info)
        except Invalid as error:
            raise RegistrationError("invalid_redirect_uri", str(error)) from None

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        public_url = self.services.settings.public_url
        if (params.resource or public_url).rstrip("/") not in (public_url, f"{public_url}/mcp"):
            raise AuthorizeError("invalid_target", f"the only resource here is {public_url}/mcp")
        request = AppRequest(
            client_id=client.client_id,
            client_name=client.client_name or "",
            redirect_uri=str(params.redirect_uri),
            names_its_redirect=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
            scopes=params.scopes or _SCOPES,
            state=params.state,
            expires=self.services.clock.now().timestamp() + CONSENT_SECONDS,
        )
        if len(sealed := await run_sync(request.sealed, self.services.signer)) > _LONGEST_REQUEST:
            raise AuthorizeError("invalid_request", "its state is too long")
        return f"{public_url}{CONSENT_PAGE}?request={sealed}"

    async def _grant(self, secret: str, prefix: str) -> SignIn | None:
        grant = await run_sync(self.services.grants.find, secret) if secret.startswith(prefix) else None
        return grant if grant and grant.kind == APP else None

    async def load_authorization_code(self, client: Client, authorization_code: str) -> AuthorizationCode | None:
        if not (grant := await self._grant(authorization_code, CODE)):
            return None
        assert grant.request  # every app's grant has one
        request = AppRequest.model_validate_json(grant.request)
        return AuthorizationCode(
            code=authorization_code,
            scopes=comma_list(grant.scopes),
            expires_at=math.inf,  # the exchange sees to that
            client_id=grant.client_id or "",
            code_challenge=request.code_challenge,
            redirect_uri=AnyUrl(request.redirect_uri),
            redirect_uri_provided_explicitly=request.names_its_redirect,
        )

    async def exchange_authorization_code(self, client: Client, authorization_code: AuthorizationCode) -> OAuthToken:
        return await run_sync(self._exchange, authorization_code.code, [])

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        if not (grant := await self._grant(refresh_token, REFRESH)):
            return None
        return RefreshToken(token=refresh_token, client_id=grant.client_id or "", scopes=comma_list(grant.scopes))

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await run_sync(self._exchange, refresh_token.token, scopes)

    def _exchange(self, secret: str, scopes: list[str]) -> OAuthToken:
        try:
            access, refresh, granted = self.services.grants.exchange(secret, APP, scopes=scopes)
        except Unauthorized:
            raise TokenError("invalid_grant", "this grant has ended; connect the app again") from None
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=ACCESS_SECONDS, scope=" ".join(granted)
        )

    async def load_access_token(self, token: str) -> AccessToken | None:
        """Only for revoking it. Requests are admitted by the guard."""
        if not (grant := await self._grant(token, ACCESS)):
            return None
        return AccessToken(token=token, client_id=grant.client_id or "", scopes=comma_list(grant.scopes))

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        if grant := await run_sync(self.services.grants.find, token.token):
            await run_sync(self.services.grants.end, grant.id)


def routes(services: Services, error_page: Callable[[Request, Exception], Response]) -> list[Route]:
    public_url, hosts = services.settings.public_url, comma_list(services.settings.oauth_document_hosts.lower())
    provider = Provider(services, Apps(services.state, ClientDocuments(hosts), services.clock))
    options = (ClientRegistrationOptions(enabled=True), RevocationOptions(enabled=True))

    async def authorize(request: Request) -> Response:
        """A refusal is shown, not sent back to the app. Anybody can register one, and so redirect people through us."""
        reply = await AuthorizationHandler(provider).handle(request)
        location = reply.headers.get("location", "")
        if location.startswith(f"{public_url}{CONSENT_PAGE}?request="):
            return reply
        said = dict(parse_qsl(urlsplit(location).query)) if location else json.loads(bytes(reply.body))
        cause = f"{said.get('error')}: {said.get('error_description', '')[:200]}"
        return await run_sync(
            error_page,
            request,
            BadRequest(Message("app_cannot_connect", "this app cannot connect ({cause})", cause=cause)),
        )

    async def token(request: Request) -> Response:
        """An app may repeat the scopes that it first asked for. The SDK would refuse those that it did not get."""
        sent = parse_qsl((await request.body()).decode(errors="replace"))
        kept = [(name, value) for name, value in sent if name != "scope"]
        kept += [("scope", "read")] if wants_only_to_read(dict(sent).get("scope", "")) else []
        narrowed = Request(request.scope, replaying(urlencode(kept).encode(), request))
        reply: Response = await TokenHandler(provider, ClientAuthenticator(provider)).handle(narrowed)
        return reply

    server = build_metadata(AnyHttpUrl(public_url), None, *options).model_dump(mode="json", exclude_none=True) | {
        "issuer": public_url,
        "scopes_supported": _SCOPES,
        "client_id_metadata_document_supported": bool(hosts),
        "authorization_response_iss_parameter_supported": True,
    }
    resource = {
        "resource": f"{public_url}/mcp",
        "resource_name": "teamrecall",
        "authorization_servers": [public_url],
        "scopes_supported": _SCOPES,
        "bearer_methods_supported": ["header"],
    }
    ours = [
        _document(SERVER_METADATA, server),
        *(_document(path, resource) for path in (RESOURCE_METADATA, RESOURCE_METADATA.removesuffix("/mcp"))),
        Route("/authorize", authorize, methods=["GET", "POST"]),
        Route("/token", cors_middleware(token, ["POST", "OPTIONS"]), methods=["POST", "OPTIONS"]),
    ]
    # The SDK takes only three spellings of loopback for an issuer without HTTPS, and uses it only in what is replaced.
    theirs = create_auth_routes(provider, AnyHttpUrl("http://localhost"), None, *options)
    return ours + [route for route in theirs if route.path not in {each.path for each in ours}]


def _document(path: str, content: Mapping[str, object]) -> Route:
    methods = ["GET", "OPTIONS"]
    return Route(path, cors_middleware(lambda _: JSONResponse(content), methods), methods=methods)

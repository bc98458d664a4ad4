"""What an app asks for, on its way through the page where a person consents."""

from urllib.parse import urlencode, urlsplit

from pydantic import BaseModel

from teamrecall.access.secrets import Signer
from teamrecall.errors import Invalid
from teamrecall_shared.messages import Message

CONSENT_PAGE = "/dashboard/consent"
CONSENT_SECONDS = 1800


class AppRequest(BaseModel):
    """Checked by /authorize, and signed, so that nothing is stored before somebody has signed in."""

    client_id: str
    client_name: str
    redirect_uri: str
    names_its_redirect: bool
    code_challenge: str
    scopes: list[str]
    state: str | None
    expires: float

    def sealed(self, signer: Signer) -> str:
        return signer.seal("consent", self.model_dump_json())

    @classmethod
    def unsealed(cls, signer: Signer, sealed: str, now: float) -> "AppRequest":
        text = signer.unseal("consent", sealed)
        if not text or (request := cls.model_validate_json(text)).expires < now:
            raise Invalid(Message("request_expired", "this request has expired; connect again from the app"))
        return request

    @property
    def destination(self) -> str:
        """Where the code goes. It is the one thing about an app that the app cannot make up."""
        parts = urlsplit(self.redirect_uri)
        return parts.hostname or "" if parts.scheme in ("http", "https") else self.redirect_uri

    def answer(self, issuer: str, **said: str) -> str:
        query = urlencode(said | {"iss": issuer} | ({} if self.state is None else {"state": self.state}))
        return f"{self.redirect_uri}{'&' if '?' in self.redirect_uri else '?'}{query}"

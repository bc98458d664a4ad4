"""Makes the secrets that callers hold, and signs what a browser carries from one page to the next."""

import hashlib
import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from functools import cached_property
from secrets import token_hex

from teamrecall.runtime.database import Database
from teamrecall.state import meta

# All begin alike, so that one rule finds any of them in a saved text. The letters are no hexadecimal digits.
TOKEN, COOKIE, ACCESS, REFRESH, CODE = "trc_", "trc_s", "trc_x", "trc_r", "trc_k"
RANDOM_DIGITS = 40


def new_secret(prefix: str) -> str:
    return prefix + token_hex(RANDOM_DIGITS // 2)


def digest(secret: str) -> str:
    """A fast hash will do: a secret is 160 random bits, not a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def is_same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))


@dataclass
class Signer:
    """Every worker and replica signs alike, also after a restart. What is signed for one purpose serves no other."""

    state: Database

    def sign(self, purpose: str, text: str = "") -> str:
        return hmac.new(self._key, f"{purpose}\n{text}".encode(errors="replace"), "sha256").hexdigest()

    def seal(self, purpose: str, text: str) -> str:
        """The text with its signature, fit for an address or a cookie. It is not hidden."""
        encoded = urlsafe_b64encode(text.encode(errors="replace")).decode().rstrip("=")
        return f"{encoded}.{self.sign(purpose, encoded)}"

    def unseal(self, purpose: str, sealed: str) -> str | None:
        encoded, _, signature = sealed.partition(".")
        return urlsafe_b64decode(f"{encoded}==").decode() if is_same(signature, self.sign(purpose, encoded)) else None

    @cached_property
    def _key(self) -> bytes:
        with self.state.read() as connection:
            return str(meta.get(connection, "form secret")).encode()

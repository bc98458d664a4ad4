"""`teamrecall login`: a machine shows a short code, and a signed-in person approves it in any browser."""

from dataclasses import dataclass
from secrets import choice

from teamrecall.access.gate import MACHINE, Gate
from teamrecall.access.grants import CODE_SECONDS, Grants, Issued, grant_digest, new_code
from teamrecall.access.secrets import CODE, digest
from teamrecall.access.sign_ins import add_sign_in, as_label, new_sign_in_id, origin_of
from teamrecall.errors import Conflict, NotFound, RateLimited, Unauthorized
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import SCOPES, Caller
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import waiting_logins
from teamrecall.state.sign_ins import SignIn
from teamrecall.state.waiting_logins import WaitingLogin
from teamrecall_shared.messages import Message

WAITING_SECONDS = 600
MOST_WAITING = 1000
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # without vowels, so that no code is a word
_HALF = 4  # letters
_UNKNOWN = Message(
    "no_such_login_code", "no machine is waiting with this code; check it, or run `teamrecall login` again"
)


def _as_code(typed: str) -> str:
    letters = "".join(letter for letter in fold(typed).upper() if letter.isascii() and letter.isalnum())
    return f"{letters[:_HALF]}-{letters[_HALF:]}"


@dataclass
class Machines:
    state: Database
    gate: Gate
    grants: Grants
    clock: Clock

    def begin(self, label: str) -> tuple[str, str]:
        """The code that the person sees, and the secret that the machine keeps."""
        if not self.gate.is_closed():
            raise Conflict(Message("server_is_open", "this server is open, so there is nothing to sign in to"))
        user_code, secret = _as_code("".join(choice(_LETTERS) for _ in range(2 * _HALF))), new_code()
        now = self.clock.now().timestamp()
        with self.state.write() as connection:
            waiting_logins.remove_expired(connection, now)
            if waiting_logins.count(connection) >= MOST_WAITING:
                raise RateLimited("too many logins are waiting; try again in a few minutes")
            login = WaitingLogin(
                user_code=user_code,
                digest=grant_digest(secret),
                next_secret=digest(secret),
                label=as_label(label),
                expires=now + WAITING_SECONDS,
            )
            waiting_logins.add(connection, login)
        return user_code, secret

    def waiting(self, typed: str) -> WaitingLogin:
        with self.state.read() as connection:
            if not (row := waiting_logins.find(connection, self.clock.now().timestamp(), user_code=_as_code(typed))):
                raise NotFound(_UNKNOWN)
            return row

    def answer(self, caller: Caller, typed: str, *, approves: bool) -> None:
        caller.require("read")
        now = self.clock.now().timestamp()
        with self.state.write() as connection:
            if not (waiting := waiting_logins.find(connection, now, user_code=_as_code(typed))):
                raise NotFound(_UNKNOWN)
            waiting_logins.remove(connection, waiting.user_code)
            if approves:
                person_id, token_id = origin_of(connection, caller, now)
                grant = SignIn(
                    id=new_sign_in_id(),
                    digest=waiting.digest,
                    kind=MACHINE,
                    person_id=person_id,
                    token_id=token_id,
                    label=waiting.label,
                    scopes=",".join(SCOPES),
                    created=now,
                    expires=now + CODE_SECONDS,
                    next_secret=waiting.next_secret,
                )
                add_sign_in(connection, grant)

    def exchange(self, secret: str, attempt: str) -> Issued | None:
        """For the machine's first secret, and for each refresh token. None while nobody has answered."""
        with self.state.read() as connection:
            if waiting_logins.find(connection, self.clock.now().timestamp(), digest=grant_digest(secret)):
                return None
        if secret.startswith(CODE) and not self.grants.find(secret):
            raise Unauthorized("the login was refused, or its code has expired; run `teamrecall login` again")
        return self.grants.exchange(secret, MACHINE, attempt=attempt)

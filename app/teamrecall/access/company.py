"""Signs people in with the company's account, and goes on asking the provider whether they still have one."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import Connection

from teamrecall.access.admission import Account, Admission
from teamrecall.access.names import Names, free_name, wanted_name
from teamrecall.access.provider import Provider, ProviderDown, answer_refused
from teamrecall.access.secrets import Signer, is_same
from teamrecall.access.sign_ins import SignIns
from teamrecall.errors import Forbidden, Unavailable
from teamrecall.index.readiness import Readiness
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.runtime.jobs import Job
from teamrecall.state import people, sign_ins
from teamrecall.state.people import PersonRow
from teamrecall_shared.messages import Message

LOGIN_SECONDS = 900  # to get through the provider's pages
CHECK_SECONDS = 600  # between two questions about one person
_MOST_SILENCES = 3  # in a row, after which a round is given up
_BETWEEN_ROUNDS = 30  # seconds
_STALE = Message("sign_in_stale", "this sign-in was not begun in this browser, or took too long; sign in again")


class Departure(NamedTuple):
    address: str  # at the provider
    state: str
    ticket: str  # for the browser to keep until it is back


class Arrival(NamedTuple):
    cookie: str
    target: str
    name_was_taken: bool


@dataclass
class Company:
    state: Database
    provider: Provider
    admission: Admission
    signer: Signer
    names: Names
    readiness: Readiness
    sign_ins: SignIns
    clock: Clock

    def begin(self, target: str) -> Departure:
        """Stores nothing, since anybody may call it. The nonce and the verifier derive from the browser's ticket."""
        seed = token_hex(20)
        state, nonce, verifier = self._derived_from(seed)
        ticket = self.signer.seal("login", json.dumps([seed, self._now() + LOGIN_SECONDS, target]))
        return Departure(self.provider.address_to_sign_in(state, nonce, verifier), state, ticket)

    def _derived_from(self, seed: str) -> list[str]:
        return [self.signer.sign(purpose, seed) for purpose in ("state", "nonce", "verifier")]

    def target_of(self, ticket: str) -> str:
        """For another attempt, after this one has failed."""
        opened = self.signer.unseal("login", ticket)
        return str(json.loads(opened)[-1]) if opened else ""

    def finish(self, ticket: str, answer: Mapping[str, str], browser: str) -> Arrival:
        """`answer` is what the provider sent the browser back with."""
        if not (opened := self.signer.unseal("login", ticket)):
            raise Forbidden(_STALE)
        seed, until, target = json.loads(opened)
        state, nonce, verifier = self._derived_from(seed)
        if until < self._now() or not is_same(state, answer.get("state", "")):
            raise Forbidden(_STALE)
        if answer.get("iss", self.admission.issuer) != self.admission.issuer:
            raise answer_refused("another issuer")
        if not answer.get("code"):
            raise Forbidden(
                Message(
                    "sign_in_declined",
                    "the provider did not sign you in ({cause}); sign in again",
                    cause=answer.get("error", "")[:60],
                )
            )
        account, refresh_token = self.provider.redeem(answer["code"], nonce, verifier)
        assert account
        with self.state.read() as connection:
            known = people.with_account(connection, self.admission.issuer, account.subject)
        try:
            self.admission.require(account)
        except Forbidden:
            if known:
                with self.state.write() as connection:
                    _lapse(connection, known)
            raise
        if not (known or self.readiness.words_ready):
            raise Unavailable(Message("still_indexing", "the store is still being indexed; try again shortly"))
        owners = set() if known else self.names.of_memories()
        with self.state.write() as connection:
            person = people.with_account(connection, self.admission.issuer, account.subject)
            person = person or self._add(connection, account, owners)
            if person.removed:
                raise Forbidden(
                    Message("access_removed", "your access to this server was removed; ask an administrator")
                )
            self._confirm(connection, person, account, refresh_token or person.refresh_token)
            cookie = self.sign_ins.start(connection, person.id, browser)
        return Arrival(cookie, target, not known and person.name != wanted_name(account))

    def _add(self, connection: Connection, account: Account, owners: set[str]) -> PersonRow:
        person_id = people.add(connection, free_name(connection, wanted_name(account), owners), self._now())
        people.add_account(connection, person_id, self.admission.issuer, account.subject)
        return people.get(connection, person_id)

    def _confirm(self, connection: Connection, person: PersonRow, account: Account | None, token: str | None) -> None:
        now = self._now()
        people.change_account(connection, person.id, refresh_token=token, confirmed=now, checked=now, has_lapsed=False)
        if account:
            people.change_account(connection, person.id, groups=json.dumps(account.groups), address=account.address)
            if account.is_verified:
                people.claim_address(connection, account.address, person.id)

    def job(self, only_if: Callable[[], bool] | None) -> Job:
        return Job("accounts", self.check_due, retry_seconds=(5, 60), wait_on_stop=False, only_if=only_if)

    def check_due(self) -> float:
        """Without an answer, people keep their access. A fault about one person holds up nobody else's check."""
        with self.state.read() as connection:
            due = people.due_for_a_check(connection, self.admission.issuer, self._now() - CHECK_SECONDS)
        fault, silences = None, 0
        for person in due:
            try:
                self._check(person)
                silences = 0
            except Unavailable as error:
                with self.state.write() as connection:  # still due, but after the others
                    people.change_account(connection, person.id, checked=self._now() - CHECK_SECONDS)
                fault, silences = error, silences + isinstance(error, ProviderDown)
                if silences == _MOST_SILENCES:
                    break
        if fault:
            raise fault
        return _BETWEEN_ROUNDS

    def _check(self, person: PersonRow) -> None:
        assert person.subject and person.refresh_token  # or else they would not be due
        subject, held = person.subject, person.refresh_token

        def is_unchanged(connection: Connection) -> bool:
            """They may have signed in, or been removed, while the provider was being asked."""
            current = people.with_account(connection, self.admission.issuer, subject)
            return bool(current and current.id == person.id and current.refresh_token == held)

        def keep(latest: str) -> None:
            nonlocal held
            with self.state.write() as connection:
                if is_unchanged(connection):
                    people.change_account(connection, person.id, refresh_token=(held := latest))

        vouched = self.provider.renew(subject, held, keep)
        with self.state.write() as connection:
            if not is_unchanged(connection):
                return
            if vouched and self._is_admitted(vouched.account):
                self._confirm(connection, person, *vouched)
            else:
                _lapse(connection, person)

    def _is_admitted(self, account: Account | None) -> bool:
        try:
            if account:
                self.admission.require(account)
        except Forbidden:
            return False
        return True

    def _now(self) -> float:
        return self.clock.now().timestamp()


def _lapse(connection: Connection, person: PersonRow) -> None:
    """A changed password looks the same as a dismissal. So their tokens are suspended, not revoked."""
    people.change_account(connection, person.id, has_lapsed=True, refresh_token=None)
    sign_ins.end(connection, person_id=person.id)

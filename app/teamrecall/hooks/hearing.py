"""Reads a prompt in its conversation: what it is about, and which of its words are new there."""

import re
from dataclasses import dataclass

from teamrecall.language.terms import terms, tickets
from teamrecall.recall.query import COMPLAINT, LONGEST_SHORT_QUERY, has_a_subject
from teamrecall.recall.shapes import Conversation

_OF_EACH = 200  # characters of the prompt's start, and of the reply's end, that are read together
_URL = re.compile(r"\b[a-z]{2,10}://[!-~]+|\bwww\.[!-~]+|\bgit@[!-~]+")
_QUESTION = re.compile(
    r"(?i)(?:[?？]|ですか|ますか|教えて(?:ください)?)\W*$|^\W*(?:what|how|which|where|when|why|who)\b"
)
_REQUEST = re.compile(r"(?i)\b(?:can|could|would|will) (?:you|we)\b|くれ|もらえ|いただけ")
_A_MESSAGE = re.compile(r"[:：`\"「\n]|[A-Z]\w*[A-Z\d_]")  # "fix the errors" has no quotation, label or code
_LONGEST_QUESTION = 200  # characters


@dataclass(frozen=True)
class Heard:
    subject: str  # what to search for; empty where there is nothing
    in_context: str  # the prompt with the agent's last words; empty where there are none, or they are the subject
    merely_assents: bool  # as "implement it" does; the agent's last words are then the subject
    known_terms: frozenset[str]  # that the conversation had before the subject
    turn: int
    is_a_question: bool  # one short question, and no request for work
    quotes_an_error: bool  # and says little else


def _without_own_name(text: str, project: str) -> str:
    """A URL's parts and the project's own name say where the work is, not what it is about."""
    text = _URL.sub(lambda url: f" {' '.join(sorted(tickets(url[0]))).upper()} ", text)
    if parts := re.findall(r"[^\W_]+", project):
        name = r"[ _.-]?".join(map(re.escape, parts))
        text = re.sub(rf"(?i)(?<![A-Za-z0-9_/.-]){name}(?:'s)?(?![A-Za-z0-9_/-]|\.\w)", " ", text)
    return text.strip()


def hear(prompt: str, project: str, conversation: Conversation) -> Heard:
    own = _without_own_name(prompt, project)
    last_words = _without_own_name(conversation.last_words, project)
    in_context = f"{own[:_OF_EACH]} {last_words[-_OF_EACH:]}" if last_words else ""
    earlier = frozenset(terms(" ".join(conversation.said_before)))
    stands_alone = has_a_subject(own)
    is_a_question = len(prompt) <= _LONGEST_QUESTION and _QUESTION.search(prompt) and not _REQUEST.search(prompt)
    quotes_an_error = len(prompt) <= LONGEST_SHORT_QUERY and COMPLAINT.search(prompt) and _A_MESSAGE.search(own)
    return Heard(
        subject=own if stands_alone else in_context,
        in_context=in_context if stands_alone else "",
        merely_assents=not stands_alone,
        known_terms=earlier.union(terms(last_words)) if stands_alone else earlier,
        turn=conversation.turn,
        is_a_question=stands_alone and bool(is_a_question),
        quotes_an_error=stands_alone and bool(quotes_an_error),
    )

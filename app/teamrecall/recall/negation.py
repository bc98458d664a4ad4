"""Reads "which service does not use Redis". Its words find the notes that do, so one that does not is sought too."""

import re

from teamrecall.language.terms import terms
from teamrecall.recall.query import SubQuery

_IN_ENGLISH = re.compile(
    r"(?i)\b(?:which|what|who|any|list)\b.*?(?:\bnot\b|n['’]t\b|\b(?:without|except|besides|other than)\b)(.+)"
)
_IN_JAPANESE = re.compile(
    r"(.+?)(?:以外|なしで|(?:を|に|で|が|は)[^\sをにでがは]{1,12}?ない)(?![とかで]|のは(?:なぜ|何故))\w"
)
_WORD = re.compile(r"[A-Za-z][\w.+#-]*+(?<![.-])|[ァ-ヺー]{2,}|[一-鿿]{2,}", re.ASCII)


def ruled_out(subquery: SubQuery) -> str | None:
    """The word for what the answer should lack: a name within the negation, or else the word nearest its end."""
    negated = None if subquery.asks_why else (_IN_JAPANESE if subquery.japanese else _IN_ENGLISH).search(subquery.text)
    words: list[str] = [word for word in _WORD.findall(negated[1]) if terms(word)] if negated else []
    names = [word for word in words if subquery.names.intersection(terms(word))]
    return (names or words)[-1] if words else None

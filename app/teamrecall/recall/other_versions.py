"""Notices that a memory is about another version than the query: Rails 7.2 is no answer about Rails 8.0."""

import re

from teamrecall.language.terms import terms
from teamrecall.recall.score import Candidate

_VERSIONED = re.compile(r"(?a)(?<![\w.-])([A-Za-z][A-Za-z.+#]{1,30}) ?v?(\d{1,3}(?:\.\d{1,3}){0,3})(?![\w%]|\.\d)")


def _agree(one: str, other: str) -> bool:
    """8 agrees with 8.0 and with 8.1, but those two do not."""
    return all(ours == theirs for ours, theirs in zip(one.split("."), other.split("."), strict=False))


def other_version(candidate: Candidate, text: str) -> str | None:
    """As `text`, which is the memory's title and best chunk, names it. None if the memory has the one asked for."""
    subquery, held = candidate.matches.subquery, candidate.matches.held[:, candidate.position]
    holds = {concept.term for concept, is_held in zip(subquery.concepts, held.tolist(), strict=True) if is_held}
    for name, asked in _VERSIONED.findall(subquery.text):
        is_version = terms(name) and ("." in asked or name[0].isupper())
        if not is_version or asked in holds:
            continue
        theirs = [(its, number) for its, number in _VERSIONED.findall(text) if its.casefold() == name.casefold()]
        if theirs and not any(_agree(asked, number) for _, number in theirs):
            return " ".join(theirs[0])
    return None

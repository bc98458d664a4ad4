"""What a memory's frontmatter still holds of wording that was taken out of its text."""

import re
from collections.abc import Iterable

from teamrecall.index.view import View
from teamrecall.language.scripts import WIDE, fold
from teamrecall.language.terms import terms
from teamrecall.memory.header import flatten
from teamrecall.memory.model import EARLIER_WORDING, FINGERPRINTS, Memory
from teamrecall.saving.guards import Keys

_WORD = re.compile(rf"[{WIDE}]{{2,}}|[^\W_{WIDE}]{{4,}}")


def words_of(text: str) -> set[str]:
    """Those that could tell something. Japanese has no spaces, so its words come from the dictionary."""
    found = set[str]()
    for word in set(_WORD.findall(fold(text))):
        its_terms = terms(word)
        is_wide = re.match(f"[{WIDE}]", word)
        found |= {term for term in its_terms if len(term) > 1} if is_wide else {word} if its_terms else set()
    return found


def wording_of(memory: Memory) -> str:
    """All that people wrote in it."""
    in_keys = flatten([memory.other_keys.get(key) for key in ("questions", "aliases", "paths", EARLIER_WORDING)])
    return "\n".join([memory.slug, memory.title, memory.summary, *memory.tags, *in_keys, memory.body])


def words_taken_out(earlier: Iterable[Memory], said_now: str) -> set[str]:
    said_before = {text for each in earlier for text in (each.title, each.summary, each.body)}
    return set().union(*map(words_of, said_before)) - words_of(said_now)


def keys_without(view: View, memory: Memory, taken_out: set[str]) -> Keys:
    """A former title stays an alias while a link uses it."""
    lists = {"tags": memory.tags} | {key: flatten(memory.other_keys.get(key)) for key in ("questions", "aliases")}
    keys: Keys = {EARLIER_WORDING: None} if EARLIER_WORDING in memory.other_keys else {}
    for key, values in lists.items():
        kept = [
            value
            for value in values
            if taken_out.isdisjoint(words_of(value)) or (key == "aliases" and view.labelled("link", fold(value)))
        ]
        keys |= {key: kept} if kept != values else {}
    paths = flatten(memory.other_keys.get("paths"))
    if (kept := [path for path in paths if taken_out.isdisjoint(words_of(path))]) != paths:
        keys |= {
            "paths": kept,
            FINGERPRINTS: {path: its for path, its in memory.ties.fingerprints.items() if path in kept},
        }
    return keys

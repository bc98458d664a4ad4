"""Turns text into the terms that the word index holds. Changing the result means raising `VERSION`."""

import re
import threading
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

import Stemmer
from sudachipy import Dictionary, SplitMode

from teamrecall.language.scripts import HAN, HANGUL_AND_THAI, KANA, WIDE

VERSION = f"2 sudachi-{version('sudachidict-small')}"
JOINERS = "._-/:+#'@"  # may stand inside a term
_LONGEST_TERM = 120

_LETTERS = rf"[^\W{WIDE}]+"
_RUN = re.compile(
    rf"(?P<japanese>[{KANA}{HAN}]{{1,4000}})|(?P<unspaced>[{HANGUL_AND_THAI}]+)"
    rf"|{_LETTERS}(?:(?:[./'@-]|::){_LETTERS})*(?:\+\+|#(?![0-9A-Za-z]))?"
)
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W_]+")
_LATIN_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_STROKED = str.maketrans(dict(zip("øØłŁđĐı", "oOlLdDi", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"})
_VERSION_NUMBER = re.compile(r"\d+(?:\.\d+)+")
_TICKET = re.compile(r"(?<![0-9A-Za-z_.-])([A-Za-z]{2,12})-(\d{1,7})(?![0-9A-Za-z_]|[.-]\d)")
_NOT_TICKETS = frozenset({"utf", "sha", "iso", "aes", "rsa", "ipv", "gpt", "top", "md", "covid", "base", "latin"})
_SILENT_PARTS_OF_SPEECH = {"助詞", "助動詞", "補助記号", "空白", "代名詞", "連体詞", "接続詞", "感動詞"}

STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """
        a about after again all also am an and any are as at be because been before being both but by can could did
        do does doing each for from had has have having he her here hers him his how i if in into is it its just me
        more most my no nor not of on only or other our ours own same she should so some such than that the their
        them then there these they this those through to too until very was we were what when where whether which
        while who whom whose why will with would you your yours don doesn didn isn aren wasn weren won couldn shouldn
        為る する 有る 居る 成る 言う 事 物 為 様 どう 何 なぜ 何故 遣る やる 出来る 御 下さる 無い 因る つく 於く
        """,
    )
)

_local = threading.local()  # neither library's objects may be shared between threads


@cache
def _dictionary() -> Any:
    return Dictionary(dict="small")


def terms(text: str) -> list[str]:
    """Japanese in dictionary forms, English stemmed, and identifiers both whole and in parts."""
    found: list[str] = []
    for run in _RUN.finditer(unicodedata.normalize("NFKC", text).replace("’", "'")):
        if run["japanese"]:
            found += _japanese(run[0])
        elif run["unspaced"]:
            found += _bigrams(run[0])
        else:
            found += _word(run[0][:2000])
    return found


def places_of(wanted: Collection[str], text: str) -> Iterator[tuple[int, int]]:
    """Where each word of the text begins and ends that gives one of these terms."""
    for run in _RUN.finditer(text):
        if not run["japanese"]:
            if any(term in wanted for term in terms(run[0])):
                yield run.span()
            continue
        for morpheme in _tokenizer().tokenize(run[0]):
            if not _local.is_silent(morpheme) and morpheme.normalized_form().lower() in wanted:
                yield run.start() + morpheme.begin(), run.start() + morpheme.end()


def tickets(text: str) -> set[str]:
    """Ticket numbers such as POL-358, as terms. Two that look alike name different things."""
    found = _TICKET.finditer(unicodedata.normalize("NFKC", text))
    return {ticket[0].lower() for ticket in found if ticket[1].lower() not in _NOT_TICKETS}


def _bigrams(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(max(1, len(run) - 1))]


def _tokenizer() -> Any:
    if not hasattr(_local, "sudachi"):
        _local.sudachi = _dictionary().tokenizer(SplitMode.A)
        _local.is_silent = _dictionary().pos_matcher(lambda part: part[0] in _SILENT_PARTS_OF_SPEECH)
    return _local.sudachi


def _japanese(run: str) -> list[str]:
    found: list[str] = []
    for morpheme in _tokenizer().tokenize(run):
        form = morpheme.normalized_form()
        if _local.is_silent(morpheme) or form in STOP_WORDS:
            continue
        # Unknown Han words are mostly Chinese, which needs no dictionary when cut into pairs.
        unknown_han = morpheme.is_oov() and form[0] >= "\u3400"
        found += _bigrams(form) if unknown_han else form.lower()[:_LONGEST_TERM].split()
    return found


@lru_cache(50_000)
def _word(word: str) -> tuple[str, ...]:
    word = word if word.isascii() else _without_accents(word)
    word = re.sub(r"'(?:s|t|re|ve|ll|d|m)$", "", word, flags=re.IGNORECASE)
    whole = word.lower()
    parts = _PART.findall(word) if word.isascii() else re.findall(r"[^\W_]+", word)
    if len(parts) == 1 and parts[0] == word:
        return () if whole in STOP_WORDS else (_stem(whole),)
    numbers = _VERSION_NUMBER.findall(whole)
    if numbers:  # 2.10.1 is one thing, and has nothing to do with 2, 10 or 1
        parts = [part for part in _PART.findall(_VERSION_NUMBER.sub(" ", word)) if part != "v"]
    if whole.endswith(("++", "#")):
        parts = parts[:-1]
    found = [whole, *re.split("/|::", whole), *re.split("[./:]", whole if not numbers else ""), *numbers]
    found = [_stem(term) for term in found + [part.lower() for part in parts] if term and term not in STOP_WORDS]
    return tuple(dict.fromkeys(found))


def _without_accents(word: str) -> str:
    """People type Nunez for Núñez. Only Latin letters lose their marks: elsewhere, a mark makes another letter."""
    return unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", word))).translate(_STROKED)


def _stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    return str(_local.stemmer.stemWord(word) if word.isalpha() else word)[:_LONGEST_TERM]

"""Finds sentences that look alike but disagree in a number, a name or a negation.

Similarity of meaning cannot do this: a correction is as close to a statement as a repeat is.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from teamrecall.language.glossary import topic_of
from teamrecall.language.paths import without_paths
from teamrecall.language.scripts import is_japanese
from teamrecall.language.terms import terms, tickets

_MOST_SENTENCES = 60
_NAMES_A_SUBJECT = 3  # terms; with fewer, one more may name another: "timeout" and "upload timeout"
_FEWEST_AROUND_A_NAME = 2  # terms; "Run `a`" and "Run `b`" may be about anything
_NUMBER_WORDS = {
    **{word: str(n) for n, word in enumerate(["two", "three", "four", "five", "six", "seven", "eight", "nine"], 2)},
    "ten": "10",
    "once": "1",
    "twice": "2",
    **{word: str(n) for n, word in enumerate("一二三四五六七八九十", 1)},
}
_NUMBER = re.compile(
    r"(?<![A-Za-z_\d.])v?(\d+(?:[.,:]\d+)*)[a-z]{0,3}(?![A-Za-z_])"
    r"|\b(two|three|four|five|six|seven|eight|nine|ten|once|twice)\b|([一二三四五六七八九十])(?=[回件日秒分個台枚週年])",
    re.IGNORECASE,
)
_UNITS = {
    "time": r"(?:ms|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?|months?|years?)\b"
    r"|ミリ秒|秒間?|分間?|時間|日間?|週間?|か月|年間?",
    "count": r"times\b|回|(?=retries|attempts)",
    "size": r"(?:[kmgt]i?b|bytes?)\b",
}
_UNIT = re.compile(
    "|".join(f"(?P<{kind}> ?(?:{pattern}))" for kind, pattern in _UNITS.items()), re.IGNORECASE | re.ASCII
)
_WEEKDAYS = {
    "monday": "月",
    "tuesday": "火",
    "wednesday": "水",
    "thursday": "木",
    "friday": "金",
    "saturday": "土",
    "sunday": "日",
}
_WEEKDAY = re.compile(rf"\b({'|'.join(_WEEKDAYS)})s?\b|([月火水木金土日])曜日?", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|disabled|forbidden|off)\b|n['’]t\b|(?<!少)ない|ません|なかった|禁止|不要|不可|無効",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"(?i)\b(?:no longer|any ?more|from (?:now|here) on|as of|moved|switched|migrated|replaced|dropped|retired|is now"
    r"|are now|turned out|actually)\b|廃止|一本化|やめ[たる]|移行|に変更|ことにした|になった|今後は|実は"
)
_LATIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[._/:+-][A-Za-z0-9]+)*")
_CHOSEN = re.compile(r"(?i:\b(?:use[sd]?|using|with|via|is|chose|prefer) )([a-z][\w.:-]*\w)|`([^`]+)`", re.ASCII)
_SUBJECT = re.compile(  # what stands before the topic particle, before a copula, or in a leading clause
    r"[^は]{1,60}は|[^を]{1,30}を[^、。]{1,12}(?:と|たら|場合)"
    r"|(?i:(?:to|for|when|on|in) [^,]{1,80},|.{1,60}? (?:is|are) )"
)
_FILLER = frozenset(
    terms("up times time now at most will must should always never no enabled disabled 回 禁止 有効 無効 まで")
)
# Words that tell one subject from its sibling. Each group lists its sides, and each side its spellings.
_SIDES = [
    ("production", "staging", "development dev 開発", "local ローカル"),
    ("free 無料", "paid 有料"),
    ("frontend フロントエンド", "backend バックエンド"),
    ("upload アップロード", "download ダウンロード"),
    ("minimum 最小 下限", "maximum 最大 上限"),
    ("import インポート", "export エクスポート"),
    ("request リクエスト", "response レスポンス"),
    ("input 入力", "output 出力"),
    ("weekday 平日", "weekend 週末 休日"),
]


class Difference(NamedTuple):
    ours: str
    theirs: str
    kind: str  # number, name or negation


class _Claim(NamedTuple):
    topic: frozenset[str]
    in_order: list[str]  # the same terms
    numbers: dict[str, str | None]  # each with what it measures, where that is known
    names: dict[str, frozenset[str]]  # each with the terms that it puts into the topic
    subjects: frozenset[str]  # the names that it is about, as against those that it gives as a value
    negated: bool
    tickets: frozenset[str]


@lru_cache(8192)
def _topic_of_name(word: str) -> frozenset[str]:
    return frozenset(topic_of(word)) - _FILLER


@lru_cache(8192)
def _claim(sentence: str) -> _Claim:
    text = unicodedata.normalize("NFKC", sentence)
    if _NUMBER.search(bare := without_paths(text)):  # then a path says where the number is, and is not the value
        text = bare
    cited = tickets(text)
    for ticket in cited:
        text = re.sub(re.escape(ticket), " ", text, flags=re.IGNORECASE)
    numbers = {}
    for found in reversed(list(_NUMBER.finditer(text))):
        unit = _UNIT.match(text, found.end(found.lastindex or 0))
        numbers[(found[1] or _NUMBER_WORDS[found[0].lower()]).replace(",", "")] = unit.lastgroup if unit else None
        text = f"{text[: found.start()]} {text[max(found.end(), unit.end() if unit else 0) :]}"
    days = {found[2] or _WEEKDAYS[found[1].lower()] for found in _WEEKDAY.finditer(text)}
    text = _WEEKDAY.sub(" ", text)
    in_japanese = is_japanese(text)
    words = [
        w[0] for w in _LATIN.finditer(text) if in_japanese or not w[0][w.start() == 0 :].islower() or not w[0].isalpha()
    ]
    words += [
        chosen[1] or chosen[2] for chosen in _CHOSEN.finditer(text) if not (chosen[1] or "").endswith(("ed", "ing"))
    ]
    subject = _SUBJECT.match(text)
    names = {word.lower(): topic for word in words if len(word) > 1 and (topic := _topic_of_name(word))}
    said = [term for term in topic_of(text) if term not in _FILLER]
    return _Claim(
        topic=frozenset(said),
        in_order=said,
        numbers=numbers,
        names=names | {day: frozenset() for day in days},
        subjects=frozenset(name for name in names if subject and name in subject[0].lower()),
        negated=len(_NEGATION.findall(text)) % 2 == 1,
        tickets=frozenset(cited),
    )


def _unmatched(claim: _Claim, other: _Claim) -> list[frozenset[str]]:
    return [its for name, its in claim.names.items() if name not in other.names and not (its and its <= other.topic)]


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


@cache
def _sides() -> list[list[set[str]]]:
    return [[{topic_of(word)[0] for word in side.split()} for side in group] for group in _SIDES]


def _on_other_sides(ours: _Claim, theirs: _Claim) -> bool:
    """A side that a sentence chooses, as in "the default is staging", is its value and not its subject."""
    subjects = [claim.topic.difference(*claim.names.values()) for claim in (ours, theirs)]
    for group in _sides():
        one, other = ({number for number, side in enumerate(group) if side & subject} for subject in subjects)
        if one and other and not one & other:
            return True
    return False


def _other_subject(ours: _Claim, theirs: _Claim) -> bool:
    """One is about a name that the other does not mention, and the other has a name of its own."""
    for one, other in ((ours, theirs), (theirs, ours)):
        if any(not one.names[name] <= other.topic for name in one.subjects) and _unmatched(other, one):
            return True
        if any(name.startswith("non-") and name not in other.names for name in one.names):
            return True
    return False


def _other_number(ours: _Claim, theirs: _Claim) -> bool:
    return any(
        None in (ours.numbers[one], theirs.numbers[other]) or ours.numbers[one] == theirs.numbers[other]
        for one in ours.numbers.keys() - theirs.numbers.keys()
        for other in theirs.numbers.keys() - ours.numbers.keys()
    )


def is_denial(sentence: str) -> bool:
    return _claim(sentence).negated


def speaks_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text))


def names_swapped(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """Whether each side opens with a name that the other lacks, as look-alikes about two subjects do."""
    return any(
        _unmatched(_claim(one), _claim(other)) and _unmatched(_claim(other), _claim(one))
        for one in islice(ours, 1)
        for other in islice(theirs, 1)
    )


def may_be_two_subjects(one: str, other: str) -> bool:
    """As "Access tokens last 5 days" and "Refresh tokens last 30 days" are. It errs toward yes."""
    ours, theirs = _claim(one), _claim(other)
    if _on_other_sides(ours, theirs) or _other_subject(ours, theirs):
        return True
    if len(ours.in_order) < 2 or ours.in_order[1:2] != theirs.in_order[1:2]:
        return False
    return ours.in_order[0] not in theirs.topic and theirs.in_order[0] not in ours.topic and _other_number(ours, theirs)


def _kind(ours: _Claim, theirs: _Claim) -> str | None:
    if not ours.topic & theirs.topic or (ours.tickets and theirs.tickets and not ours.tickets & theirs.tickets):
        return None
    if _on_other_sides(ours, theirs):
        return None
    our_names, their_names = _unmatched(ours, theirs), _unmatched(theirs, ours)
    other_number = _other_number(ours, theirs)
    if our_names and their_names:
        # Where the number differs as well, these are two subjects: "Redis waits 5 s", "Postgres waits 30 s".
        rest = _likeness(ours.topic.difference(*our_names), theirs.topic.difference(*their_names))
        return "name" if rest >= 0.66 and not other_number and ours.negated == theirs.negated else None
    likeness = _likeness(ours.topic, theirs.topic)
    shared = len(ours.topic & theirs.topic)
    contained = shared >= 2 and shared >= 0.75 * min(len(ours.topic), len(theirs.topic))
    if other_number and (likeness > 0.5 or contained):
        return "number"
    return "negation" if ours.negated != theirs.negated and likeness >= 0.75 else None


def is_plain(difference: Difference) -> bool:
    """Whether ours says theirs again with another value, so that a reader can be told that the two differ.

    One may say more than the other. But where each has a word of its own, those may name two subjects.
    """
    if may_be_two_subjects(difference.ours, difference.theirs):
        return False
    ours, theirs = _claim(difference.ours), _claim(difference.theirs)
    is_of_names = difference.kind == "name"
    our_rest = ours.topic.difference(*_unmatched(ours, theirs) if is_of_names else ())
    their_rest = theirs.topic.difference(*_unmatched(theirs, ours) if is_of_names else ())
    if difference.kind == "number" and len(our_rest & their_rest) >= _NAMES_A_SUBJECT:
        return our_rest <= their_rest or their_rest <= our_rest
    opening = [term for term in ours.in_order if term in our_rest][: len(their_rest)]
    return set(opening) == their_rest and len(their_rest) >= (_FEWEST_AROUND_A_NAME if is_of_names else 1)


def differences(ours: Iterable[str], theirs: Iterable[str]) -> list[Difference]:
    """A sentence that both sides have is agreed on, whatever else either says."""
    our_list, their_list = list(ours)[:_MOST_SENTENCES], list(theirs)[:_MOST_SENTENCES]
    common = set(our_list) & set(their_list)
    return [
        Difference(one, other, kind)
        for one in our_list
        for other in their_list
        if one not in common and other not in common and (kind := _kind(_claim(one), _claim(other)))
    ]

"""Reads a query: what it is about, once pasted code, logs and small talk are set aside."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from teamrecall.language.glossary import Concept, Glossary, concepts
from teamrecall.language.markdown.parser import fenced_parts
from teamrecall.language.scripts import is_japanese, weight
from teamrecall.language.sentences import sentences
from teamrecall.language.terms import terms, tickets

LONGEST_SHORT_QUERY = 400  # up to this weight, a query is taken whole
_MOST_TERMS = 32
_FEW_WORDS = 1
_AN_OPTION = re.compile(r"[a-z]|\d\d?")
_SMALL_TALK = frozenset(
    terms(
        """ok okay yes yeah yep sure please thanks thank go ahead continue proceed keep going carry right good great
        nice fine perfect cool looks sounds works lgtm hi hello hey morning bye sorry done got let us try again now next
        続ける 続き 進める お願い 願う 致す よろしく いい 良い 了解 承知 大丈夫 オーケー ありがとう ございます 有難う
        おはよう お疲れ様 疲れ 助かる 分かる すみません そう もう 一度 次 どうぞ どうも"""
    )
)
_REQUEST_WORDS = frozenset(terms("please thanks 教える お願い 願う 欲しい 知る"))
_NAME = re.compile(r"(?<![.!?:] )(?<!^)(?<!\n)\b[A-Z][A-Za-z0-9]+")  # capitalised within a sentence
_CALENDAR = frozenset(
    terms(
        """January February March April May June July August September October November December
        Monday Tuesday Wednesday Thursday Friday Saturday Sunday"""
    )
)
_NAME_IN_JAPANESE = re.compile(r"[A-Za-z][A-Za-z0-9]+|[ァ-ヺー]{3,}")
_POINTS_BACK = re.compile(
    r"(?i)\b(?:this|that|these|those|it|them|here|above|you|your|again|now|ok|okay|yes|no)\b(?! (?:is|are|was)\b)"
    r"|さっき|先ほど|今の|いまの|これ|それ|この|その|ここ|そこ|もう一|上の"
)
_ASKS_WHY = re.compile(r"(?i)\bwhy\b|reason|なぜ|なんで|どうして|理由|原因")
_ASKS_HOW_MUCH = re.compile(
    r"(?i)how (?:many|much|long|often|big)|limit|いくつ|いくら|どのくらい|どれくらい|何[回件日秒分個台]|上限"
)
_ASKS_FOR_OPTIONS = re.compile(
    r"(?i)why (?:\w+n't|not|no)\b|consider|reject|alternative|instead|rather"
    r"|検討|却下|見送|なかった|ない理由|他の案|ではなく"
)
_ASKS_WHAT_IS_LEFT = re.compile(
    r"(?i)\b(?:left|remain\w*|to.?dos?|open (?:items?|tasks?)|outstanding|unfinished)\b|残|未完|未対応|やること"
)
_IDENTIFIER = re.compile(r"[A-Za-z0-9]+(?:(?:[_./]|::)[A-Za-z0-9]+)+|[A-Za-z]*[a-z][A-Z][A-Za-z0-9]+|[A-Za-z]+\+\+")
_MACHINE_LINE = re.compile(
    r"^\s*(?:\[?\d[\d:/.T -]{7,}|at \S+\(|File \"|Traceback|[$>#] |//|\[?(?:TRACE|DEBUG|INFO|WARN|ERROR)"
    r"|(?:def|class|import|from|return|const|let|var|func|fn) |[\w.]+(?:Error|Exception)\b)"
    r"|^(?:\t| {2,})[^-*\s]|[{};]\s*$| = |=>"
)
_LEADING_TIME = re.compile(r"^(?:[\[\d:/.,\] +-]|(?<=\d)[TZ])+")
COMPLAINT = re.compile(r"(?i)error|exception|fail|fatal|panic|denied|refused|timed? ?out|エラー|失敗")


@dataclass(frozen=True)
class SubQuery:
    """One thing that a query is about. A short query has one."""

    text: str
    concepts: list[Concept]
    japanese: bool
    tickets: set[str]
    identifiers: set[str]  # terms that name exactly one thing, tickets included
    pasted: bool = False

    @cached_property
    def names(self) -> set[str]:
        """Terms of products, people and the like. They read the same in either language."""
        found = (_NAME_IN_JAPANESE if self.japanese else _NAME).findall(self.text)
        return set(terms(" ".join(found))) - _CALENDAR | self.identifiers

    @cached_property
    def phrases_by_first_term(self) -> dict[str, list[tuple[int, tuple[str, ...]]]]:
        """Each concept's term and synonyms, with the concept's position."""
        found: dict[str, list[tuple[int, tuple[str, ...]]]] = {}
        for row, concept in enumerate(self.concepts):
            for phrase in ((concept.term,), *concept.synonyms):
                found.setdefault(phrase[0], []).append((row, phrase))
        return found

    @cached_property
    def points_back(self) -> bool:
        """At something earlier in the conversation, as "rename this" does."""
        return bool(_POINTS_BACK.search(self.text))

    @cached_property
    def asks_why(self) -> bool:
        return bool(_ASKS_WHY.search(self.text))

    @cached_property
    def asks_how_much(self) -> bool:
        return bool(_ASKS_HOW_MUCH.search(self.text))

    @cached_property
    def asks_for_options(self) -> bool:
        return bool(_ASKS_FOR_OPTIONS.search(self.text))

    @cached_property
    def asks_what_is_left(self) -> bool:
        return bool(_ASKS_WHAT_IS_LEFT.search(self.text))


def has_a_subject(prompt: str) -> bool:
    """A lone letter or number picks an option. "Implement it" has its subject in what came before."""
    own = {term for term in terms(prompt) if term not in _SMALL_TALK and not _AN_OPTION.fullmatch(term)}
    return len(own) > (_FEW_WORDS if _POINTS_BACK.search(prompt) else 0)


def subqueries(query: str, glossary: Glossary, idfs: Callable[[Iterable[str]], dict[str, float]]) -> list[SubQuery]:
    """None for small talk."""
    if weight(query) <= LONGEST_SHORT_QUERY:
        texts = [(query, False)]
    else:
        prose, pasted = _separate(query)
        texts = [(text, False) for text in _groups(prose)] + [(_telling_lines(pasted, idfs), True)]
    found = [_subquery(text, pasted, glossary, idfs) for text, pasted in texts]
    return [subquery for subquery in found if any(concept.term not in _SMALL_TALK for concept in subquery.concepts)]


def _subquery(
    text: str, pasted: bool, glossary: Glossary, idfs: Callable[[Iterable[str]], dict[str, float]]
) -> SubQuery:
    text = text.replace("\0", " ").strip()
    cited = tickets(text)
    fragments = {part for ticket in cited for part in terms(ticket) if part != ticket}  # POL is no clue to POL-358
    found = concepts([term for term in terms(text) if term not in fragments and term not in _REQUEST_WORDS], glossary)
    found = [Concept(c.term, ((c.term.replace("-", ""),),)) if c.term in cited else c for c in found]
    if len(found) > _MOST_TERMS:
        known = idfs(concept.term for concept in found[: _MOST_TERMS * 8])
        found = sorted(found, key=lambda concept: -known.get(concept.term, 0))[:_MOST_TERMS]
    names = {whole[0] for name in _IDENTIFIER.findall(text) if not name[0].isdigit() and (whole := terms(name))}
    return SubQuery(text, found, is_japanese(text), cited, cited | names, pasted)


def _separate(query: str) -> tuple[list[str], list[str]]:
    """The person's own sentences, and the lines that they pasted."""
    prose, pasted = list[str](), list[str]()
    for fence, text in fenced_parts(query):
        for line in filter(str.strip, text.split("\n")):
            symbols = len(re.findall(r"[\d_=/\\|<>{}\[\]():;\"]", line))
            if fence or _MACHINE_LINE.search(line) or symbols * 4 > weight(line):
                pasted.append(line.strip())
            else:
                prose += sentences(line.lstrip("#-*> "))
    return list(dict.fromkeys(prose)), pasted


def _groups(prose: list[str]) -> list[str]:
    """People put the request first or last, so a long text is read at both ends."""
    groups = [""]
    for sentence in prose:
        if groups[-1] and weight(groups[-1] + sentence) > LONGEST_SHORT_QUERY:
            groups.append("")
        groups[-1] += f"{sentence[: LONGEST_SHORT_QUERY * 2]} "
    return groups if len(groups) == 1 else list(dict.fromkeys([groups[0], groups[-1], prose[0], prose[-1]]))


def _telling_lines(pasted: list[str], idfs: Callable[[Iterable[str]], dict[str, float]]) -> str:
    """The complaints, or else the lines with the rarest words that the store knows; without times and repeats."""
    shapes = {re.sub(r"\d+", "", line): _LEADING_TIME.sub("", line)[:300] for line in pasted if line}
    lines = [line for line in shapes.values() if COMPLAINT.search(line)] or list(shapes.values())
    words = {line: set(terms(line)) for line in lines[:20] + lines[-20:]}
    known = idfs(set().union(*words.values())) if words else {}
    return "\n".join(sorted(words, key=lambda line: -sum(known.get(term, 0) for term in words[line]))[:2])

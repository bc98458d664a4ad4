"""Whether a text holds an error message, apart from what changes from one run to the next."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from teamrecall.language.scripts import fold
from teamrecall.language.terms import terms
from teamrecall_shared.complaints import complains

_FEWEST_PAIRS, _SHARE_OF_PAIRS = 2, 0.6  # of a line's neighbouring terms
_ENOUGH_PAIRS = 6  # whatever else the line says
_WORDS_OF_A_CLAUSE = 4  # that is telling by itself, where the text lacks the rest of the line
_TERMS_AROUND_A_NAME = 2  # that must be telling, for the same error with another name to be the same error
_VARYING = re.compile(r"(?<!\S)(?=\S{0,200}[\d/\\])\S++")  # paths, and whatever holds a digit
_CODE = re.compile(r"\b(?:[A-Z]{2,}+(?:_[A-Z]{2,}+){2,}+|[A-Z]{1,6}-?\d{4,5})\b")  # ERR_PNPM_NO_LOCKFILE, ORA-00060
_NAME = re.compile(r"""(?<![A-Za-z0-9])(?:['"‘“「<`]([\w@.][\w@./:$ -]{0,80}?)['"’”」>`])(?![A-Za-z0-9])""")
_BETWEEN_CLAUSES = re.compile(r"[:.!;,]\s|[。：、]| - |[\[\]()]")
_WORD = re.compile(r"[a-z0-9_]+(?:[.'-][a-z0-9_]+)*|[^\W\d_a-z]")
_LABEL = re.compile(r"^\W*(?:[\w.]*(?:Error|Exception)|(?i:error|fatal|err))\b\W+")
_ANY_FAILURE = frozenset(
    terms(
        """error errors fatal failed failure exception traceback exit code status command found file directory test
        tests passed assertion assert warning recent call last line process returned zero non npm err make build
        type name value key attribute object module named defined cannot find permission denied import resolve
        property properties read reading undefined null function エラー 失敗 発生 見つかる"""
    )
)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(terms(_VARYING.sub(" ", text))))


def _wording(text: str) -> str:
    """Its words in order, with a space at each end."""
    return f" {' '.join(_WORD.findall(fold(_VARYING.sub(' ', text))))} "


def _telling(text: str) -> set[str]:
    return set(terms(_VARYING.sub(" ", _LABEL.sub("", text)))) - _ANY_FAILURE


def _without_names(text: str) -> str:
    """A whole message in quotation marks is no name."""
    return _NAME.sub(lambda name: name[0] if name[1].count(" ") > 1 else " ", text)


@dataclass
class ErrorMessage:
    line: str

    @cached_property
    def search_terms(self) -> list[str]:
        return list(
            dict.fromkeys(terms(" ".join([*_CODE.findall(self.line), *self._names, _VARYING.sub(" ", self.line)])))
        )

    @cached_property
    def _names(self) -> list[str]:
        return [name for name in _NAME.findall(self.line) if name.count(" ") <= 1 and not name.startswith(".")]

    def held_by(self, text: str) -> float:
        """From 0 to 1, and 0 where the text holds too little of it."""
        lacks_a_name = any(
            not re.search(rf"(?<![\w.@/-]){re.escape(name)}(?![\w/-]|\.\w)", text, re.ASCII) for name in self._names
        )
        if not lacks_a_name:
            share = max(_by_pairs(self.line, text), _by_clauses(self.line, text))
        elif len(_telling(rest := _without_names(self.line))) >= _TERMS_AROUND_A_NAME:
            others = _without_names(text)
            share = _SHARE_OF_PAIRS * max(_by_pairs(rest, others), _by_clauses(rest, others))
        else:  # as in "No module named 'x'", the name is the whole error
            return 0
        has_its_code = set(_CODE.findall(self.line)) & set(_CODE.findall(text))
        return share or (_SHARE_OF_PAIRS / 2 if has_its_code else 0)


def _by_pairs(line: str, text: str) -> float:
    ours = _pairs(line)
    shared = ours & _pairs(text)
    is_telling = _telling(line).intersection(term for pair in shared for term in pair)
    is_enough = len(shared) >= min(max(_FEWEST_PAIRS, _SHARE_OF_PAIRS * len(ours)), _ENOUGH_PAIRS)
    return len(shared) / len(ours) if is_telling and is_enough else 0


def _by_clauses(line: str, text: str) -> float:
    """Word for word. A note often quotes only a message's first sentence, and a message may have just two words."""
    held, whole = _wording(text), _wording(_LABEL.sub("", line))
    if _telling(line) and len(whole.split()) > 1 and whole in held:
        return 1
    quoted = {_wording(each) for each in re.findall(r"[`\"“「]([^`\"“”「」\n]{6,200})[`\"”」]", text)}
    for clause in _BETWEEN_CLAUSES.split(_LABEL.sub("", line)):
        words = _wording(clause)
        is_long = len(terms(clause)) >= _WORDS_OF_A_CLAUSE and len(_telling(clause)) > 1
        is_quoted = words in quoted and len(words.split()) > 1 and _telling(clause)
        if words in held and (is_long or is_quoted):
            return len(words) / len(whole)
    within = [each for each in quoted if each in whole and len(each.split()) > 2 and complains(each) and _telling(each)]
    return max(map(len, within), default=0) / len(whole)

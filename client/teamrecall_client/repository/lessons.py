"""Tells the few commits that teach something from the thousands that do not: a revert with its reason, and a fix
that names its cause."""

from __future__ import annotations

import re

from teamrecall_client.repository.commits import Commit, fit_to_send
from teamrecall_shared.text import truncate

_MOST_FILES = 20  # a larger commit's message is about none of them in particular
_FEW_ITEMS = 3  # a longer list says what was changed, and a "because" in it is an aside
_ROOM = 700  # characters
_SHORTEST_REASON = 25  # bytes of UTF-8, so about four words in either language
_PREFIX = r"^\W*(?:(?:#\d+|[A-Z]{2,10}-\d+)\W+)*"
_REVERT = re.compile(rf"{_PREFIX}(?i:revert|roll(?:ed)? ?back|back(?:ed)? out|undo)|差し戻|切り戻|元に戻|リバート|を戻")
_FIX = re.compile(
    r"(?i)(?<![a-z])(?:(?:hot|bug)?fix(?:e[sd])?|bug|repair|resolves?|work ?around"
    r"|regression|crash|leak|deadlock|race)(?![a-z])"
    rf"|{_PREFIX}(?:[\w/()-]+: )?(?:avoid|prevent|stop|guard|pin|disable|downgrade|handle|never|don't|do not)\b"
    r"|修正|不具合|バグ|回避|防[ぐ止]|直[すし]|解消|対策"
)
_TRIVIAL = re.compile(
    rf"(?i){_PREFIX}(?:docs?|style|fixup|squash|wip|bump|merge)\b"
    r"|\b(?:typos?|spelling|lint(?:er|ing)?|formatting|whitespace|review (?:comments?|feedback))\b|誤字|タイポ|指摘"
)
_NAMED_CAUSE = re.compile(r"(?i)root.?cause|^[^\w\n]*cause\b|\bcaused by\b|原因", re.MULTILINE)
_LABELLED_CAUSE = re.compile(
    r"(?im)^[^\w\n]*(?:(?:the )?(?:root )?cause(?: was| is|\W*:|\W*$)|(?:根本)?原因(?:\W*[:：]|は|\W*$))"
)
_CAUSE = re.compile(
    r"(?i)\b(?:because|due to|caus(?:e[sd]?|ing)|turn(?:ed|s) out|otherwise|culprit|led to|leads to"
    r"|result(?:ed|ing) in"
    r"|the (?:real )?(?:problem|bug|issue|reason) (?:was|is)|which (?:made|broke|meant|left)|happened when"
    r"|occurred when)\b"
    r"|, (?:so|since) (?!that)|ため[、。にで]|ので[、。]|せいで|ことで|により|から[、。]"
)
_ERROR = re.compile(
    r"\w(?:Error|Exception)\b|\b(?:ERROR|FATAL|E[A-Z]{5,})\b|(?i:\b(?:error|fatal|panic)(?:\[\w+\])?: )"
)
_CURE = re.compile(r"(?i)^\W*(?:fix|solution|resolution|対策|対応|修正)|\b(?:instead|now)\b")
_BOILERPLATE = re.compile(
    r"(?i)^\W*(?:(?:closes?|fixes|resolves?|refs?|see|issue|ticket)\b:? *\S*\d\W*$|generated (?:with|by) "
    r"|reverts \S+#\d+|cherry.picked from|\[[ x]\] |[-=_]{4,}\s*$)"
)
_REVERTED = re.compile(r"(?i)this reverts commit [0-9a-f]{7,64}(?:, reversing\s+changes made to [0-9a-f]{7,64})?\.?")
_TRAILER = re.compile(r"(?i)^(?:[a-z-]+-(?:by|id|on|to|session)|cc|refs?|pr-url): ")
_UPDATERS = re.compile(r"(?i)dependabot|renovate")  # their messages quote other projects' fixes
_PAPERWORK = re.compile(  # a pull request's sections that say what was checked
    r"(?i)\W*(?:test(?:s|ing| plan)?|(?:self.)?review|verification|validation|checklist|related.*|screenshots?"
    r"|テスト.{0,4}|動作確認|確認事項|関連.*)\W*"
)
_ITEM = re.compile(r"(?m)^ *[-*] ")
_HEADING = re.compile(r"#{1,6} .*")


def is_revert(commit: Commit) -> bool:
    return bool(_REVERT.search(commit.subject) or _REVERTED.search(commit.message))


def _paragraphs(body: str) -> list[str]:
    """Each heading is joined to the paragraph under it."""
    lines = [line.rstrip() for line in _REVERTED.sub("", body).split("\n")]
    kept = "\n".join(line for line in lines if not (_TRAILER.match(line) or _BOILERPLATE.match(line)))
    paragraphs, heading, is_paperwork = [], "", False
    for paragraph in filter(None, (each.strip("\n") for each in re.split(r"\n{2,}|\n(?=#{1,6} )", kept))):
        if found := _HEADING.match(paragraph):
            heading, paragraph = f"{found[0].lstrip('# ').rstrip(':')}:\n", paragraph[found.end() :].strip("\n")
            is_paperwork = bool(_PAPERWORK.fullmatch(heading))
        if paragraph and (not is_paperwork or _LABELLED_CAUSE.search(paragraph)):
            paragraphs.append(heading + paragraph)
            heading = ""
    return list(dict.fromkeys(paragraphs))


def _telling(paragraphs: list[str]) -> str:
    """The paragraphs that fit, in their own order. The cause has priority, then the error, the fix and the opening."""
    kinds = (_NAMED_CAUSE, _CAUSE, _ERROR, _CURE)
    ranks = [next((rank for rank, kind in enumerate(kinds) if kind.search(each)), len(kinds)) for each in paragraphs]
    is_short = sum(map(len, paragraphs)) <= _ROOM
    chosen, room = dict[int, str](), _ROOM
    for at in sorted(range(len(paragraphs)), key=lambda at: ranks[at]):
        if not chosen or (len(paragraphs[at]) <= room and (is_short or ranks[at] < len(kinds) or at == 0)):
            chosen[at] = truncate(paragraphs[at], _ROOM)
            room -= len(chosen[at])
    return "\n\n".join(chosen[at] for at in sorted(chosen))


def lesson_in(commit: Commit) -> str | None:
    """What it teaches, which is empty where its subject says it all. None for a commit that teaches nothing."""
    subject, body = commit.subject, commit.message.strip().partition("\n")[2]
    if commit.is_merge or commit.size > _MOST_FILES or _UPDATERS.search(commit.author):
        return None
    reverts = is_revert(commit)
    if not (reverts or _FIX.search(subject) or _LABELLED_CAUSE.search(body)) or (
        not reverts and _TRIVIAL.search(subject)
    ):
        return None
    paragraphs = _paragraphs(body)
    prose = [each for each in paragraphs if len(_ITEM.findall(each)) <= _FEW_ITEMS or _NAMED_CAUSE.search(each)]
    said, own_subject = (
        "\n".join(paragraphs if reverts else prose),
        re.sub(r'".*"', "", subject) if reverts else subject,
    )
    names_a_cause = any(kind.search(f"{own_subject}\n{said}") for kind in (_NAMED_CAUSE, _CAUSE))
    has_a_reason = len(said.encode()) >= _SHORTEST_REASON and (reverts or _ERROR.search(said))
    if not (names_a_cause or has_a_reason):
        return None
    return _telling(_paragraphs(fit_to_send(body)))

"""Whether a note says that it still holds, and which other notes it names as replacing it or being replaced.

A reference is kept as a key: `folder/name` for a link, `*/name` for a wiki link, `folder/#20` for an ADR's number.
Each note answers to its own keys, so the index can match them whichever of two notes arrives first.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from teamrecall.language.markdown.about import STATUS, Fact, file_title, heading_key
from teamrecall.language.markdown.blocks import Block
from teamrecall.language.markdown.inline import read_inline
from teamrecall.language.scripts import fold

SUPERSEDED = "superseded"
_BANNER_BLOCKS, _TOP_BLOCKS = 3, 12
_LONGEST_LINE = 400
_MOST_REFERENCES = 20

_OUT_OF_FORCE = re.compile(
    r"(?i)\W{0,6}(?:(?:accepted|approved|承認済?み?)\W{1,6})?"
    r"(?:(super[sc]eded|replaced(?! (?!by|on)[a-z])|置き?換え?(?:済み?|られ|(?!\w)))"
    r"|(?:(rejected|deprecated|withdrawn|obsolete|abandoned|declined|retired)"
    r"(?= *(?:$|[^\w ]|\d|(?:by|on|in|as|see)\b))"
    r"|(却下|棄却|不採用|廃止|非推奨|取り下げ)(?![しすさをが予])))"
)
_SENTENCE_START = r"(?:^\W{0,6}|[.:;,|(（—–。：-] ?)(?:this (?:\w+ ){0,2}(?:is|was|has been) )?(?:now )?"
_IN_PART = r"(?:partially|partly|in part) "
_ENGLISH = re.compile(
    rf"(?i){_SENTENCE_START}(?:this (?:\w+ )?)?(?P<part>{_IN_PART})?"
    rf"(?:(?P<backward>super[sc]eded|replaced|obsoleted)[ _-](?P<part_too>in part )?by|super[sc]edes|replaces)[ :：]*"
)
_NUMBER = r"(?:ADR|RFC)[- ]?#?(\d{1,5})"
_JAPANESE = re.compile(
    rf"(?i){_NUMBER}[^。、\n]{{0,60}}?"
    r"(?:(?:に|により|によって|で) ?(?:一部)?(?:置き換え(?:られ|済|[）)。]|$)|置換|廃止)"
    r"|(?P<forward>を(?:一部)?(?:置き換え|置換)(?:る|た|ます|する|[）)。]|$)))"
)
_JAPANESE_LINKED = re.compile(
    r"(?:に|により|によって|で)(?:置き換え(?:られ|済|[）)。]|$)|置換|廃止)"
    r"|(?P<forward>を置き換え(?:る|た|[）)。]|$))"
)
_JAPANESE_LABEL = re.compile(r"\W{0,4}(?:置き?換え?(?:(?P<forward>対象|元)|先)|後継) ?[:：] ?")
_PARTIAL = re.compile(r"(?i)\bin part\b|\bpartial|\bpartly\b|\bonly\b|\bparts? of\b|一部|部分的|のみ")
_REFERENCE = re.compile(rf"(?i){_NUMBER}(?!\d)|([\w./-]{{1,200}})\.md\b|#?(\d{{1,5}})(?![\d.]\d|-\d|\w| [a-z]{{4}})")
_SEE = re.compile(r"(?i)\bsee\b")
_BETWEEN = re.compile(r"(?:\s*(?:,|、|&|and\b))+\s*")
_OWN_NUMBER = re.compile(r"(?i)(?:(?:adr|rfc)[-_ ]?|(?=0|\d{3}))(\d{1,5})(?!\d|[-_./]\d\d[-_./]\d)")


class Lineage(NamedTuple):
    status: str = ""  # SUPERSEDED, or the note's own word for being out of force; empty while it holds
    keys: Sequence[str] = ()  # by which other notes may refer to it
    replaced_by: Sequence[str] = ()
    replaces: Sequence[str] = ()
    amended_by: Sequence[str] = ()  # these two replace only a part
    amends: Sequence[str] = ()


def reference_name(key: str) -> str:
    """For people: `0020-use-sqs`, or `20`."""
    return key.rpartition("/")[2].removeprefix("#")


def lineage(opening: Sequence[Block], found: Sequence[Fact], stated: dict[str, str], path: str) -> Lineage:
    """`stated` holds the frontmatter's status and the like, and `path` is the file's own, or its source."""
    folder = fold(posixpath.dirname(path))
    lines = [(fact.value, fact.block.links, True) for fact in found if fact.name in STATUS]
    lines += [(f"{fact.name} {fact.value}", fact.block.links, False) for fact in found if fact.name.startswith("super")]
    for name, value in stated.items():
        inline = read_inline(value[:_LONGEST_LINE], {})
        lines.append(
            (inline.plain if name in STATUS else f"{name} {inline.plain}", tuple(inline.links), name in STATUS)
        )
    lines += [(block.plain, block.links, True) for block in opening[:_BANNER_BLOCKS] if _is_banner(block)]
    lines += [(line, block.links, False) for block in _top(opening) for line in block.plain.split("\n")[:_TOP_BLOCKS]]

    status = ""
    named: dict[tuple[bool, bool], list[str]] = {}  # by whether it is backward, and whether it is partial
    for text, links, is_status in lines:
        text = text[:_LONGEST_LINE]
        relations = list(_relations(text, links, folder, is_status))
        out_of_force = _OUT_OF_FORCE.match(text) if is_status and not _PARTIAL.search(text) else None
        if out_of_force and not status:
            status = SUPERSEDED if out_of_force[1] else (out_of_force[2] or out_of_force[3]).lower()
        if out_of_force and (out_of_force[1] or "→" in text) and not any(keys for _, _, keys in relations):
            relations = [(True, False, _first_reference(text, links, folder))]  # as in 置き換え済み（→ ADR-0020）
        for backward, partial, keys in relations:
            named.setdefault((backward, partial), []).extend(keys)
            if backward and not partial and (keys or is_status):
                status = SUPERSEDED

    def references(backward: bool, partial: bool) -> list[str]:
        return list(dict.fromkeys(named.get((backward, partial), ())))[:_MOST_REFERENCES]

    return Lineage(
        status=status,
        keys=_own_keys(path, folder),
        replaced_by=references(backward=True, partial=False),
        replaces=references(backward=False, partial=False),
        amended_by=references(backward=True, partial=True),
        amends=references(backward=False, partial=True),
    )


def _is_banner(block: Block) -> bool:
    """As in `> **DEPRECATED**: use the new runbook`, above everything else."""
    return block.kind == "paragraph" and len(block.headings) <= 1 and (block.is_aside or block.plain[:6].isupper())


def _top(opening: Sequence[Block]) -> Iterator[Block]:
    """The prose before the first section, and under a Status or Links heading."""
    headings_passed = 0
    for number, block in enumerate(opening):
        headings_passed += block.kind == "heading"
        under = heading_key(block.headings[-1]) if block.headings else ""
        if block.is_prose and ((headings_passed <= 1 and number < _TOP_BLOCKS) or under in (*STATUS, "links")):
            yield block


def _relations(text: str, links: Sequence[str], folder: str, is_status: bool) -> Iterator[tuple[bool, bool, list[str]]]:
    english = list(_ENGLISH.finditer(text))
    for number, found in enumerate(english):
        rest = text[found.end() : english[number + 1].start() if number + 1 < len(english) else None]
        is_partial = bool(found["part"] or found["part_too"] or _PARTIAL.search(rest.partition(". ")[0]))
        # "Replaces the cron job, see [the guide]" is no claim about the guide.
        may_name_a_thing = "replaces" in found[0].lower() and (not is_status or _SEE.search(rest))
        trusts_links = len(english) == 1 and (not may_name_a_thing or _REFERENCE.match(rest))
        yield bool(found["backward"]), is_partial, _references(rest, links if trusts_links else (), folder)
    is_partial = bool(_PARTIAL.search(text))
    if labelled := _JAPANESE_LABEL.match(text):
        yield not labelled["forward"], is_partial, _references(text[labelled.end() :], links, folder)
    elif japanese := _JAPANESE.search(text):
        yield not japanese["forward"], is_partial, _references(japanese[0], links, folder)
    elif links and (japanese := _JAPANESE_LINKED.search(text)):
        yield not japanese["forward"], is_partial, [_link_key(links[0], folder)]


def _references(text: str, links: Sequence[str], folder: str) -> list[str]:
    """Those that the text starts with; a number further on is a date or a count. A link is surer than its label."""
    keys = []
    position = 0
    while found := _REFERENCE.match(text, position):
        number, file = found[1] or found[3], found[2]
        key = _link_key(f"{file}.md", folder) if file else f"{folder}/#{int(number)}"
        linked = (link for link in links if number and _number_of(link) == int(number))
        keys.append(next((_link_key(link, folder) for link in linked), key))
        between = _BETWEEN.match(text, found.end())
        if not between:
            break
        position = between.end()
    if not keys and links and text.strip() and not re.match(r"(?i)\W*(?:none|n/a|nothing|なし)\b", text):
        return [_link_key(links[0], folder)]
    return keys


def _first_reference(text: str, links: Sequence[str], folder: str) -> list[str]:
    if links:
        return [_link_key(links[0], folder)]
    return [f"{folder}/#{int(number)}" for number in re.findall(_NUMBER, text, re.IGNORECASE)[:1]]


def _link_key(link: str, folder: str) -> str:
    if not posixpath.splitext(link)[1].lower().startswith((".md", ".markdown")):
        return f"*/{fold(posixpath.basename(link))}"
    target = posixpath.normpath(posixpath.join(folder, fold(link)))
    return f"{posixpath.dirname(target)}/{fold(file_title(target))}"


def _number_of(path: str) -> int | None:
    found = _OWN_NUMBER.match(file_title(path))
    return int(found[1]) if found else None


def _own_keys(path: str, folder: str) -> list[str]:
    name, number = fold(file_title(path)), _number_of(path)
    return [f"{folder}/{name}", f"*/{name}", *([] if number is None else [f"{folder}/#{number}"])]

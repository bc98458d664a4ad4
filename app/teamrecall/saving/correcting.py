"""The verdict `corrects`: finds the statement that some words mean. Also says when `replaces` takes much more."""

from collections.abc import Sequence

from teamrecall.errors import Invalid
from teamrecall.index.view import View
from teamrecall.language.markdown.statements import Statement, bare, holding
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.memory.model import Memory, Metadata
from teamrecall.recall.corrections import statements_of, title_of
from teamrecall_shared.messages import Message

_MOST_STATEMENTS = 30  # in one verdict
_MOST_NAMED, _LONGEST_NAMED = 3, 120
_MOST_HEADINGS, _LONGEST_HEADING = 6, 40
_MUCH_MORE, _SEVERAL = 2, 4  # times as many statements, and at least so many


def statements_meant(view: View, words: str, other: Memory, by: Memory) -> tuple[list[Statement], list[str]]:
    """With their marks."""
    statements = statements_of(view, other)
    # A title or a summary may say the same again, and then is corrected too.
    again = [title_of(other), *(each for each in statements if each.block.text == other.summary not in other.body)]
    statements = [each for each in statements if each not in again]
    in_again = [each for said in again for place in holding(words, [said]) for each in place]
    places = holding(words, statements) or ([in_again] if in_again else [])
    if not places:
        raise Invalid(
            Message(
                "statement_not_found",
                "statement: {id} does not have these words; copy them from its text, as they are",
                id=other.id,
            )
        )
    places = [[each for each in place if each.block.kind != "heading"] or place for place in places]
    wordings = {"".join(bare(each.text) for each in place): place for place in places}
    if len(wordings) > 1:
        named = "; ".join(_quoted(place) for place in list(wordings.values())[:_MOST_NAMED])
        raise Invalid(
            Message(
                "statement_ambiguous",
                "statement: several statements have these words, so give more of the one that you mean: {named}",
                named=named,
            )
        )
    meant = [each for place in _on_the_subject(places, by) for each in place]
    if len({each.mark for each in meant}) > _MOST_STATEMENTS:
        raise Invalid(
            Message(
                "too_many_statements",
                "statement: these are over {limit} statements; give fewer, or use `replaces`",
                limit=_MOST_STATEMENTS,
            )
        )
    # "Timeout: 30 s" may stand under "Staging" and under "Production", and be untrue of only one.
    spared = {each.mark for each in statements if each not in meant}
    marks = [each.mark_in_context if each.mark in spared else each.mark for each in meant]
    written_apart = [each for each in in_again if each.text.rstrip("…") not in other.body and each.mark not in spared]
    return meant, list(dict.fromkeys([*marks, *(each.mark for each in written_apart)]))


def _on_the_subject(places: list[list[Statement]], by: Memory) -> list[list[Statement]]:
    """Of places that read the same, those whose heading the correction names; or else all."""
    contexts = [set(terms(place[0].context)) for place in places]
    said = set(terms(f"{by.title} {by.body[-6000:]}")) - set.intersection(*contexts)
    return [place for place, context in zip(places, contexts, strict=True) if context & said] or places


def _quoted(statements: Sequence[Statement]) -> str:
    return f"“{shorten(' '.join(each.text for each in statements), _LONGEST_NAMED)}”"


def correction_notice(meant: Sequence[Statement], other: Metadata) -> str:
    distinct = list({each.mark: each for each in meant}.values())
    which = _quoted(distinct) if len(distinct) == 1 else f"one of the {len(distinct)} statements {_quoted(distinct)}"
    notice = f"Recall now leads with this correction wherever it quotes {which}; the rest still answers."
    if other.file:
        notice += f" That statement is in the file {other.file}: mend it there too, if you can."
    return notice


def says_much_more(view: View, older: Metadata, newer: Metadata) -> str | None:
    """What is leaving recall, where the newer memory can hardly replace all of it."""
    if older.size < _MUCH_MORE * newer.size:
        return None
    theirs, ours = (
        [each for each in statements_of(view, memory) if each.block.kind != "heading"] for memory in (older, newer)
    )
    if len(theirs) < max(_MUCH_MORE * len(ours), _SEVERAL):
        return None
    headings = dict.fromkeys(each.block.headings[-1] for each in theirs if each.block.headings)
    named = [shorten(each, _LONGEST_HEADING) for each in headings if each != older.title][:_MOST_HEADINGS]
    on = f", on {', '.join(named)}" if named else ""
    return f"All of “{shorten(older.title, _LONGEST_NAMED)}” leaves recall: {len(theirs)} statements{on}."

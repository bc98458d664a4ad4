"""One person's queue: their drafts, reports on their memories, pairs to settle, gaps, and the rest of the review."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from teamrecall.drafts.service import Drafts
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import DRAFT_MARK, digest
from teamrecall.review.gaps import Gaps
from teamrecall.review.reviewer import Pair, Reviewer

# In the order in which they come: what misleads agents, before what is merely missing or untidy.
SECTIONS = {
    "drafts": ("draft",),
    "reports": ("flagged",),
    "pairs": ("disagreeing", "unsettled", "revised", "duplicates"),
    "gaps": ("gap",),
    "upkeep": ("corrected", "old", "unreadable"),
}
_SECTION_OF = {kind: section for section, kinds in SECTIONS.items() for kind in kinds}


class Item(NamedTuple):
    kind: str
    key: str  # stays the same while the item is open
    title: str
    subject: Any  # as its own service gives it

    @property
    def section(self) -> str:
        return _SECTION_OF[self.kind]


class Queue(NamedTuple):
    items: list[Item]
    is_cut: bool  # at a limit, so that there are more
    is_comparing: bool
    automatic: int  # the caller's memories that were shared without being asked about


def _pairs(kind: str, pairs: list[Pair]) -> list[Item]:
    return [Item(kind, f"{pair.newer.id} {pair.older.id}", pair.newer.title, pair) for pair in pairs]


@dataclass
class Inbox:
    drafts: Drafts
    reviewer: Reviewer
    gaps: Gaps

    def queue(self, caller: Caller, only_own: bool) -> Queue:
        """Drafts are always the caller's own, and gaps everybody's."""
        review = self.reviewer.review(caller, only_own)
        drafts, automatic = self.drafts.waiting(caller) if caller.name and caller.can("write") else ([], 0)
        items = [
            *(Item("draft", draft.id, draft.title.removeprefix(DRAFT_MARK), draft) for draft in drafts),
            *(Item("flagged", each[0].id, each[0].title, each) for each in review.flagged),
            *_pairs("disagreeing", review.disagreeing),
            *_pairs("unsettled", review.unsettled),
            *_pairs("revised", review.revised),
            *_pairs("duplicates", review.duplicates),
            *(Item("gap", gap.recall_ids[-1], gap.question, gap) for gap in self.gaps.listed(caller)),
            *(
                Item("corrected", f"mend {each[0].id}", each[0].file or each[0].title, each)
                for each in review.corrected
            ),
            *(Item("old", f"old {each[0].id}", each[0].title, each) for each in review.old),
            *(Item("unreadable", digest(each.path), each.path, each) for each in review.unreadable),
        ]
        return Queue(items, review.is_cut, review.is_comparing, automatic)

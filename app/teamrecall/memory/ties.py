"""What ties a memory to others, to the code and to an agent's work, as its frontmatter says."""

from typing import NamedTuple

MAY_CHANGE = "may_change"  # the ids that its saves were shown as related
SETTLEMENTS = "settlements"
FINGERPRINTS = "fingerprints"
FINGERPRINT = r"t[0-9a-f-]{1,300}"
MOST_QUESTIONS = 5
COMMIT = r"[0-9a-fA-F]{7,64}"


class Settlement(NamedTuple):
    """One line of `settlements`: these fields with spaces between them."""

    id: str
    verdict: str
    created_before: str  # this and the next two are what undoing `repeats` restores
    tags_before: str  # how many
    expires_before: str
    other_id: str  # last, because an id may hold spaces

    def __str__(self) -> str:
        return " ".join(self)


class Ties(NamedTuple):
    questions: list[str]
    commit: str | None
    paths: list[str]  # those given, and those cited in the text
    fingerprints: dict[str, str]  # by path; only clients read them
    may_change: list[str]
    settlement_lines: list[str]
    pinned: bool
    applies_to: list[str]

    @property
    def is_rule(self) -> bool:
        return self.pinned or bool(self.applies_to)

    @property
    def settlements(self) -> list[Settlement]:
        size = len(Settlement._fields)
        return [Settlement(*words) for line in self.settlement_lines if len(words := line.split(" ", size - 1)) == size]

    def holds_beside(self, other_id: str) -> bool:
        return any(each.verdict == "both_hold" and each.other_id == other_id for each in self.settlements)

"""What ties a memory to others, to the code and to an agent's work, as its frontmatter says."""

from typing import Any, NamedTuple

from teamrecall.memory.settlements import Settlement, read_settlements

MAY_CHANGE = "may_change"  # the ids that its saves were shown as related
FINGERPRINTS = "fingerprints"
FINGERPRINT = r"t[0-9a-f-]{1,300}"
RULE_ORDER = "rule_order"  # counts up as rules are made, whatever dates they claim
LOADED_BY = "loaded_by"  # agents that load its file through another, which includes it
MOST_QUESTIONS = 5
COMMIT = r"[0-9a-fA-F]{7,64}"


class Ties(NamedTuple):
    questions: list[str]
    commit: str | None
    paths: list[str]  # those given, and those cited in the text
    fingerprints: dict[str, str]  # by path; only clients read them
    may_change: list[str]
    settlement_lines: list[str]
    verdict_records: list[dict[str, Any]]
    pinned: bool
    applies_to: list[str]
    states_rule: bool  # if only that it is none; otherwise it inherits from the memories that it supersedes
    everywhere: bool | None  # None inherits
    rule_order: int
    loaded_by: list[str]
    learned: str = ""  # see `learned.py`

    @property
    def is_rule(self) -> bool:
        return self.pinned or bool(self.applies_to)

    @property
    def settlements(self) -> list[Settlement]:
        return read_settlements(self.settlement_lines, self.verdict_records)

    def has_verdict(self, verdict: str, other_id: str) -> bool:
        return any((each.verdict, each.other_id) == (verdict, other_id) for each in self.settlements)

"""The frontmatter of a memory that was learned from a conversation."""

LEARNED = "learned"  # one of the next three
DRAFT, SHARED_BY_HAND, AUTOMATIC = "draft", "shared", "automatic"
EVIDENCE = "evidence"  # quotes from its owner's conversations; these keys never leave a draft
SAID_BY = "evidence_by"
PROPOSED_RULE = "proposed_rule"
REPEATS = "proposed_successor_of"  # the owner's own memory that says the same, and is no rule
DRAFT_KEYS = (EVIDENCE, SAID_BY, PROPOSED_RULE, REPEATS)
DRAFT_MARK = "[Draft] "  # its title begins so, and is thus marked in every list

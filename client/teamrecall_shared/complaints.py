"""The words by which a line of output says that something went wrong. Hooks look for them after every command."""

_COMPLAINTS = (
    *("error", "err!", "err_", "exception", "fail", "fatal", "panic", "segmentation fault", "abort", "killed"),
    *("denied", "refused", "reject", "unauthorized", "forbidden", "expired", "timed out", "i/o timeout", "unreachable"),
    *("cannot", "can't", "could not", "couldn't", "unable", " is not ", " was not ", " does not ", "not found"),
    *("not allowed", "not permitted", "no such", "no space", "no module", "no matching", "out of memory"),
    *("invalid", "illegal", "unexpected", "unknown", "undefined", "unsupported", "missing", "mismatch", "conflict"),
    *("exceeded", "too many", "too large", "too long", "already in use", "already exists", "deadlock"),
    *("broken pipe", "reset by", "bad gateway"),
    *("エラー", "失敗", "できません", "ありません", "見つかりません"),
)


def complains(text: str) -> bool:
    small = text.lower()
    return any(word in small for word in _COMPLAINTS)

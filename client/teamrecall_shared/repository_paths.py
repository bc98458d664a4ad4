"""How a sync and the server both name the places of a repository."""

COMMITS = ".git/commit/"  # in the source of a commit's lesson, where no tracked file can be
LONGEST_PATH = 200  # bytes


def is_short_enough(path: str) -> bool:
    """For the server to take it."""
    return len(path.encode(errors="replace")) <= LONGEST_PATH


def folders_of(path: str) -> list[str]:
    """The outermost first, each with its last slash."""
    return [path[: at + 1] for at, character in enumerate(path) if character == "/"]

"""How a sync and the server both name the places of a repository."""

COMMITS = ".git/commit/"  # in the source of a commit's lesson, where no tracked file can be


def folders_of(path: str) -> list[str]:
    """The outermost first, each with its last slash."""
    return [path[: at + 1] for at, character in enumerate(path) if character == "/"]

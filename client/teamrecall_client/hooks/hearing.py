"""What the server is told of a conversation, beside the prompt. docs/unasked.md lists it for people."""

from __future__ import annotations

import re

from teamrecall_client.hooks.typed import attached
from teamrecall_shared.repository_paths import is_short_enough

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from teamrecall_client.hooks.transcript import Transcript

_LAST_WORDS = 240  # characters that are sent
_READ_FOR_SECRETS = 8000  # characters; a secret that began before the cut must be recognised too
_COMPARED = 100_000  # characters of the earlier conversation, the latest
_MOST_WORDS, _MOST_DOCUMENTS = 300, 100
_DOCUMENTS = (".md", ".mdc", ".mdx", ".markdown")
_WORD = re.compile(r"[a-z][a-z0-9_]{1,39}|[\u30a1-\u30fc]{2,20}|[\u4e00-\u9fff]{1,20}")


def _last_words(reply: str) -> str:
    from teamrecall_shared.redaction import redact  # an opening prompt has no need of it

    return redact(reply[-_READ_FOR_SECRETS:])[0][-_LAST_WORDS:]


def _said_before(now: str, earlier: str) -> list[str]:
    """Only words of `now` are sent, so they tell the server nothing more of the conversation."""
    earlier = earlier[-_COMPARED:].lower()
    known = set(_WORD.findall(earlier))
    words = list(dict.fromkeys(_WORD.findall(now.lower())))[:_MOST_WORDS]
    return [word for word in words if word in known or (not word.isascii() and word in earlier)]


def _document(path: str, in_repository: Callable[[str], str | None]) -> str | None:
    if not path.lower().endswith(_DOCUMENTS) or not is_short_enough(path):
        return None
    return path if path.startswith("*/") else in_repository(path)


def conversation_of(
    prompt: str, transcript: Transcript, turn: int, in_repository: Callable[[str], str | None]
) -> dict[str, Any]:
    """`in_repository` gives a file's path from the repository's root, or None for one outside it."""
    prompts, replies = transcript.prompts, transcript.replies
    if transcript.ends_with_prompt and prompts[-1] == prompt:  # some programs write it down before the hook runs
        prompts = prompts[:-1]
    last_words = _last_words(replies[-1]) if replies else ""
    # The last reply's own words are new in it, but not in the prompt that answers it.
    said_before = _said_before(f"{last_words} {prompt}", "\n".join([*replies[:-1], *prompts]))
    in_last_words = set(_WORD.findall(last_words.lower()))
    said_before += [word for word in _said_before(prompt, "".join(replies[-1:])) if word not in in_last_words]
    paths = dict.fromkeys([*transcript.files, *attached(prompt)])
    documents = [document for path in paths if (document := _document(path, in_repository))]
    return {
        "turn": max(turn, len(prompts)),
        "last_words": last_words,
        "said_before": list(dict.fromkeys(said_before))[:_MOST_WORDS],
        "documents": documents[-_MOST_DOCUMENTS:],
    }

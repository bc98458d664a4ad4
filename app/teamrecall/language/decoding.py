"""Turns a file's bytes into text."""

import base64
import re
from functools import lru_cache
from typing import NamedTuple

import chardet

from teamrecall.errors import Invalid, TooLarge
from teamrecall.fields import LARGEST_BODY
from teamrecall_shared.messages import Message
from teamrecall_shared.text import with_plain_line_ends

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "euc_jis_2004", "cp1252")
_MOST_NULS = 2  # a text file may hold a stray one
_NOT_LATIN = re.compile(rb"[\x80-\xff]{3}")  # accented letters stand alone or in pairs


class Decoded(NamedTuple):
    text: str
    is_doubtful: bool  # it may be misread, so it must never be written back


@lru_cache(4)  # a write reads the same file several times
def decode(content: bytes) -> Decoded:
    """Raises Invalid for what is not text."""
    guess = chardet.detect(
        content.replace(b"\x1b", b" "),  # a coloured log would pass for binary
        max_bytes=len(content) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    encoding = guess["encoding"] or "utf-8"
    text = content.decode(encoding, errors="replace")
    if not guess["encoding"] and text.count("\0") > _MOST_NULS:
        raise Invalid(
            Message("not_text_file", "this is not a text file; save it as UTF-8, or move it out of the store")
        )
    lost_bytes = text.count("\ufffd") > content.count("\ufffd".encode())
    # One short line of Japanese can pass for Windows-1252.
    is_doubtful = lost_bytes or (encoding == "cp1252" and bool(_NOT_LATIN.search(content)))
    return Decoded(with_plain_line_ends(text), is_doubtful)


def decode_upload(in_base64: str) -> str:
    """For a file that a client sent as it is. Nothing is stored of one that may be misread."""
    try:
        content = base64.b64decode(in_base64, validate=True)
    except ValueError:
        raise Invalid("`content` is not base64") from None
    if len(content) > LARGEST_BODY:
        raise TooLarge(Message("import_too_large", "it is over 1 MB; split it"))
    text, is_doubtful = decode(content)
    if is_doubtful:
        raise Invalid(
            Message(
                "import_encoding_unclear",
                "its encoding is unclear, so some characters would be misread; save it as UTF-8",
            )
        )
    return text

"""A few characters that stand for a file's content, so that a later version can be compared with it anywhere.

No git object is needed, since a squash or a rebase leaves none, and an uncommitted file never had one.
"""

from __future__ import annotations

import re
from typing import NamedTuple
from zlib import crc32

_SAMPLED = 16  # lines
_MUCH = 0.5  # of a file's lines
_FORM = re.compile(r"t(\d{1,12})-(\d{1,9})-([0-9a-f]{8})-((?:[0-9a-f]{4}){0,64})")


def _line_digests(content: bytes) -> list[int]:
    """Line ends, indentation and empty lines do not count."""
    return [crc32(line) for line in map(bytes.strip, content.splitlines()) if line]


def _short(digest: int) -> str:
    return f"{digest & 0xFFFF:04x}"


class Fingerprint(NamedTuple):
    taken: int  # seconds since 1970
    lines: int
    digest: str  # of the whole
    sample: list[str]  # short digests of some lines

    @classmethod
    def of(cls, content: bytes, taken: float) -> Fingerprint:
        digests = _line_digests(content)
        sample = [_short(each) for each in sorted(set(digests))[:_SAMPLED]]
        return cls(int(taken), len(digests), f"{crc32(str(digests).encode()):08x}", sample)

    @classmethod
    def parse(cls, text: str) -> Fingerprint | None:
        found = _FORM.fullmatch(text)
        return cls(int(found[1]), int(found[2]), found[3], re.findall("....", found[4])) if found else None

    def __str__(self) -> str:
        return f"t{self.taken}-{self.lines}-{self.digest}-{''.join(self.sample)}"

    def is_of(self, content: bytes) -> bool:
        return self.digest == Fingerprint.of(content, 0).digest

    def differs_much_from(self, content: bytes) -> bool:
        """Whether half of its lines are gone, or the file has doubled."""
        digests = _line_digests(content)
        kept = set(map(_short, digests))
        gone = sum(line not in kept for line in self.sample)
        return gone >= _MUCH * len(self.sample) > 0 or _MUCH * len(digests) > self.lines

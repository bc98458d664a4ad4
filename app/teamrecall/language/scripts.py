"""Which writing system a text uses, and the form in which two texts are compared."""

import re
import unicodedata

KANA = "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff"
HAN = "\u3005\u3006\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
HANGUL_AND_THAI = "\uac00-\ud7af\u0e00-\u0e7f"
WIDE = KANA + HAN + HANGUL_AND_THAI

_WIDE_RUN = re.compile(f"[{WIDE}]+")
_JAPANESE_RUN = re.compile(f"[{KANA}{HAN}]+")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")


def fold(text: str) -> str:
    """The text without regard to case or width."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def weight(text: str) -> int:
    """Length in Latin characters; a Japanese character says about as much as three."""
    return len(text) if text.isascii() else len(text) + 2 * sum(map(len, _WIDE_RUN.findall(text)))


def is_japanese(text: str) -> bool:
    """True for Japanese prose even where identifiers and code make up most of it."""
    if text.isascii():
        return False
    japanese = sum(map(len, _JAPANESE_RUN.findall(text)))
    return japanese > 0 and japanese * 3 >= len(_LATIN_WORD.findall(text))

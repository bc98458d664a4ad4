"""An Excalidraw drawing that is saved as Markdown. Only its labels and the notes beside it are text."""

import re

_BANNER = re.compile(r"(?m)^==⚠.{0,40}EXCALIDRAW VIEW.*\n?")
_LABELS = re.compile(r"(?m)^(?:%%\n)?(?:# Excalidraw Data\n+)?#{1,2} Text Elements *\n")
_DATA = re.compile(r"(?m)^(?:%% *\n+)?#{1,2} (?:Drawing|Element Links|Embedded [Ff]iles) *$")
_ELEMENT_ID = re.compile(r"(?m) ?\^[\w!-]{6,30} *$")


def without_drawing_data(text: str) -> str:
    """Any other text comes back as it is. Every line keeps its number."""
    labels = _LABELS.search(text) if "Text Elements" in text else None
    data = _DATA.search(text, labels.end()) if labels else None
    if not labels or not (data or _BANNER.search(text)):
        return text
    own = _BANNER.sub("\n", text[: labels.start()]) + "\n" * labels[0].count("\n")
    return own + _ELEMENT_ID.sub("", text[labels.end() : data.start() if data else None])

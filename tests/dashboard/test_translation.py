"""The catalogues and the code agree. After changing a text, run scripts/translations."""

from string import Formatter

from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po

from teamrecall.dashboard.translation import LOCALES
from tests.support import ROOT

METHODS = [("**.py", "python"), ("**/templates/*.html", "jinja2")]
KEYWORDS = DEFAULT_KEYWORDS | {"Message": ((1, "c"), 2)}


def names_in(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_text_has_its_japanese_and_no_entry_is_left_over():
    folders = (ROOT / "app", ROOT / "client/teamrecall_notebook", ROOT / "client/teamrecall_shared")
    said = {
        (found[4], found[2]) for folder in folders for found in extract_from_dir(folder, METHODS, keywords=KEYWORDS)
    }
    for language in ("ja", "en"):
        with (LOCALES / f"{language}.po").open("rb") as file:
            entries = [entry for entry in read_po(file) if entry.id]
        kept = {(entry.context, entry.id) for entry in entries}
        assert kept - said == set() and (language == "en" or said - kept == set())
        for entry in entries:
            english, translated = (entry.id[1], entry.string[0]) if entry.pluralizable else (entry.id, entry.string)
            assert translated and names_in(translated) <= names_in(english), english

"""The dashboard's two languages, from the gettext catalogues in `locales/`.

A page's text is looked up by its English wording, and a service's Message by its code. The English catalogue holds only
the messages that an API's caller should read in other words than a person at a form.
"""

from collections.abc import Mapping
from functools import cache
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from fastapi import Request

from teamrecall_shared.messages import Message

LOCALES = Path(__file__).with_name("locales")
_FIELD = "field"  # the context of a field's label


@cache
def _catalogue(language: str) -> GNUTranslations:
    with (LOCALES / f"{language}.po").open("rb") as file:
        write_mo(compiled := BytesIO(), read_po(file))
    return GNUTranslations(BytesIO(compiled.getvalue()))


def language_of(request: Request) -> str:
    """Browsers list languages in order of preference."""
    wanted = (entry.strip()[:2].lower() for entry in request.headers.get("accept-language", "").split(","))
    return next((language for language in wanted if language in ("en", "ja")), "en")


def translate(language: str, text: str, /, **values: object) -> str:
    text = text and _catalogue(language).gettext(text)
    return text.format(**values) if values else text


def translate_plural(language: str, one: str, many: str, n: int, /, **values: object) -> str:
    return _catalogue(language).ngettext(one, many, n).format(n=f"{n:,}", **values)


def translate_message(language: str, message: Any) -> Any:
    """One without a code stays as it is."""
    if not isinstance(message, Message):
        return message
    values = {name: translate_message(language, value) for name, value in message.values.items()}
    if message.code == "in_field":
        values["field"] = _catalogue(language).pgettext(_FIELD, values["field"])
    text = _catalogue(language).pgettext(message.code, message.template)
    return text.format(**values) if values else text


def fault_in_plain_words(fault: Mapping[str, Any]) -> Message:
    """One of pydantic's findings about a form."""
    names, limits = [part for part in fault["loc"] if isinstance(part, str)], fault.get("ctx", {})
    if isinstance(error := limits.get("error"), ValueError) and error.args and isinstance(error.args[0], Message):
        said = error.args[0]
    elif fault["type"] in ("missing", "string_too_short", "too_short"):
        said = Message("field_empty", "is empty; give some text")
    elif fault["type"] == "string_too_long":
        said = Message("too_many_characters", "use at most {limit:,} characters", limit=limits["max_length"])
    elif fault["type"] == "too_long":
        said = Message("too_many_items", "give at most {limit:,} at a time", limit=limits["max_length"])
    else:
        said = Message("value_unusable", "this value cannot be used")
    return Message("in_field", "{field}: {fault}", field=names[-1], fault=said) if names else said

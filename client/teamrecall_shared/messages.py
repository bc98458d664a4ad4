"""A sentence for a person, with a code that stays the same when its wording changes, and by which it is translated."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Message(str):
    """It is its English text wherever a string will do. A value may be a Message too."""

    code: str
    template: str
    values: dict[str, Any]

    def __new__(cls, code: str, template: str, /, **values: Any) -> Message:
        message = super().__new__(cls, template.format(**values) if values else template)
        message.code, message.template, message.values = code, template, values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, (stored(self),)


def message_of(error: BaseException) -> str:
    """Its Message, where it was raised with one."""
    return error.args[0] if error.args and isinstance(error.args[0], Message) else str(error)


def stored(text: Any) -> Any:
    """As JSON can hold it."""
    if not isinstance(text, Message):
        return text if isinstance(text, (int, float)) else str(text)
    values = {name: stored(value) for name, value in text.values.items()}
    return {"code": text.code, "template": text.template, "values": values}


def restored(kept: Any) -> Any:
    if not isinstance(kept, dict):
        return kept
    return Message(kept["code"], kept["template"], **{name: restored(value) for name, value in kept["values"].items()})


def in_field(field: str, error: BaseException) -> Message:
    return Message("in_field", "{field}: {fault}", field=field, fault=message_of(error))

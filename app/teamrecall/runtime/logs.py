"""The server's log: a JSON object a line, or plain lines on a terminal. It holds no memory text and no tokens."""

import json
import logging
import sys
import traceback

from teamrecall.runtime.clock import from_seconds
from teamrecall_shared.text import iso


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        facts = dict(getattr(record, "facts", {}))
        if record.exc_info and (error := record.exc_info[1]):
            # Without the exception's message, which may quote what was being saved.
            frames = traceback.extract_tb(error.__traceback__)[-8:]
            facts |= {"error": type(error).__name__, "at": [f"{frame.filename}:{frame.lineno}" for frame in frames]}
        if sys.stderr.isatty():
            return " ".join([record.getMessage(), *(f"{name}={value}" for name, value in facts.items() if value)])
        head = {"time": iso(from_seconds(record.created)), "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(head | {"message": record.getMessage()} | facts)


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("teamrecall").setLevel(logging.INFO)

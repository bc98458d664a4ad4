"""Reads the event, and leaves at once where a tool call has nothing to be told. Only then is the rest imported."""

from __future__ import annotations

import json
import os
import sys

from teamrecall_client.hooks import watching


def run(words: list[str]) -> None:
    try:
        event = json.loads(sys.stdin.buffer.read())
        if not watching.has_nothing_to_say(event):
            from teamrecall_client.hooks import answering

            answering.print_answer(event, words)
    except Exception as error:  # nothing may stand between a person and their prompt, or an agent and its tool
        print(f"teamrecall: {error}", file=sys.stderr, flush=True)
    os._exit(0)

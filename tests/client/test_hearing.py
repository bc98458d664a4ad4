"""What the prompt hook takes from a prompt and a transcript, and what it sends."""

import json
import os

import pytest

from teamrecall_client.hooks.hearing import conversation_of
from teamrecall_client.hooks.transcript import TAIL_BYTES, read_transcript
from teamrecall_client.hooks.typed import typed


@pytest.mark.parametrize(
    ("prompt", "own"),
    [
        ("<ide_opened_file>The user opened billing.py</ide_opened_file> thanks", "thanks"),
        ("<ide_selection>a\nb</ide_selection>\n<system-reminder>c</system-reminder>why?", "why?"),
        ('<teammate-message teammate_id="a">Refunds are done</teammate-message>', ""),
        ("<task-notification>cut off before its end", ""),
        ("<command-message>review</command-message>\n<command-name>/review</command-name>\nReview the diff.", ""),
        (
            "<command-name>/fix</command-name>\n<command-args>the refund bug</command-args>\nFix it well.",
            "the refund bug",
        ),
        ("/fix the refund bug", "the refund bug"),
        ("/usr/bin/env fails", "/usr/bin/env fails"),
        ('why? <pasted_content id="1">KeyError: 3</pasted_content>', "why? KeyError: 3"),
        ("<hook_context>our own words</hook_context>\n\nherons", "herons"),
        ("[Request interrupted by user]", ""),
        ("[Image #1] the button is off", "the button is off"),
        ("This session is being continued from a previous conversation. Summary: refunds", ""),
        ("why does <b>this</b> and <date-picker> break?", "why does <b>this</b> and <date-picker> break?"),
    ],
)
def test_only_what_the_person_typed_is_a_prompt(prompt, own):
    assert typed(prompt) == own


def claude(role, content, **flags):
    return {"type": role, "message": {"role": role, "content": content}, **flags}


def codex(kind, text):
    item = {"type": kind, "content": [{"type": "text", "text": text}]}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


TRANSCRIPTS = {
    "claude": [
        claude("user", "plan the refunds"),
        claude("user", "Expanded skill", isMeta=True),
        claude("assistant", [{"type": "tool_use", "name": "Read", "input": {"file_path": "docs/refunds.md"}}]),
        claude("assistant", [{"type": "tool_use", "name": "Read", "input": {"file_path": "long.md", "limit": 5}}]),
        claude("user", [{"type": "tool_result", "content": "a file's text"}]),
        claude("assistant", [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Use the ledger."}]),
        claude("assistant", "A subagent's words", isSidechain=True),
    ],
    "codex": [
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "<environment_context>"}},
        codex("UserMessage", "plan the refunds"),
        {"type": "response_item", "payload": {"type": "function_call", "arguments": '{"cmd": "cat docs/refunds.md"}'}},
        codex("AgentMessage", "Use the ledger."),
    ],
    "gemini": [
        {"sessionId": "a", "kind": "main"},
        {"id": "0", "type": "user", "content": [{"text": "<session_context>the folder</session_context>"}]},
        {"id": "1", "type": "user", "content": [{"text": "plan the refunds"}]},
        {"$set": {"lastUpdated": "now"}},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [{"args": {"file_path": "docs/refunds.md"}}]},
        {"id": "3", "type": "gemini", "content": "Use the ledger."},
    ],
    "copilot": [
        {"type": "user.message", "data": {"content": "plan the refunds", "transformedContent": "and ours"}},
        {"type": "tool.execution_start", "data": {"arguments": "*** Begin Patch\n*** Update File: docs/refunds.md\n"}},
        {"type": "assistant.message", "data": {"content": "Use the ledger."}},
    ],
}


def sent(tmp_path, lines, prompt="refunds need a ledger and receipts"):
    file = tmp_path / "transcript.jsonl"
    file.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\r\n" for line in lines))
    return conversation_of(prompt, read_transcript(str(file)), 0, lambda path: path)


@pytest.mark.parametrize("program", TRANSCRIPTS)
def test_each_programs_transcript_gives_the_same(tmp_path, program):
    assert sent(tmp_path, ['{"cut', "[]", "null", *TRANSCRIPTS[program], '{"type": "assi']) == {
        "turn": 1,
        "last_words": "Use the ledger.",
        "said_before": ["the", "refunds"],
        "documents": ["docs/refunds.md"],
    }


def test_a_compaction_takes_the_documents_and_an_attachment_adds_one(tmp_path):
    lines = [*TRANSCRIPTS["claude"], claude("user", "A summary", isCompactSummary=True)]
    assert sent(tmp_path, lines, "see @docs/a.md and @b.mdc, not me@c.md")["documents"] == ["docs/a.md", "*/b.mdc"]


def test_a_secret_is_replaced_even_where_the_cut_falls_inside_it(tmp_path):
    secret = "ghp_" + "Zx81Kq" * 6
    for filler in range(200, 240, 10):
        said = sent(tmp_path, [claude("assistant", f"The token is {secret} {'o' * filler}")])
        assert "zx81kq" not in json.dumps(said).lower()


def test_only_the_tail_is_read(tmp_path):
    output = claude("user", [{"type": "tool_result", "content": "x" * TAIL_BYTES}])
    said = sent(tmp_path, [*TRANSCRIPTS["claude"], output, claude("assistant", "Done.")])
    assert (said["last_words"], said["documents"]) == ("Done.", [])


def test_what_is_no_transcript_is_passed_over(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (None, 3, "", "a\0b", str(tmp_path), str(tmp_path / "pipe"), str(tmp_path / "missing")):
        assert read_transcript(path).replies == []

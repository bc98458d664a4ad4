"""Reads one line of a transcript of Claude Code, Codex, Gemini CLI or Copilot CLI.

No program promises its format, so a line of an unknown shape is passed over.
"""

from __future__ import annotations

import contextlib
import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Listener:
    """Is told what a line holds. Gemini CLI writes a line again as its tools progress, so things may come twice."""

    def note(self, agent: str, **facts: object) -> None:
        """Which program wrote it, and perhaps `folder`, `branch`, `session`, `line`, `provider` and `model`."""

    def add_prompt(self, prompt: str) -> None:
        """With whatever the program added to it."""

    def add_reply(self, reply: str) -> None:
        pass

    def add_choice(self, question: str, answer: str) -> None:
        """The person's answer to the agent's question."""

    def add_tool_call(self, arguments: Any, call_id: str) -> None:
        pass

    def add_result(self, output: str, call_id: str, has_failed: bool) -> None:
        pass

    def compact(self) -> None:
        pass


def read_line(line: bytes, listener: Listener, seen: set[str]) -> bool:
    """False where it is no JSON. `seen` gathers the ids of Gemini's prompts."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return False
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if "payload" in entry:
            _read_codex(entry, listener)
        elif "message" in entry:
            _read_claude_code(entry, listener)
        elif "data" in entry:
            _read_copilot(entry, listener)
        else:
            _read_gemini(entry, listener, seen)
    return True


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str) and not part.get("thought"))


def _read_claude_code(line: Any, listener: Listener) -> None:
    content = line["message"]["content"]
    parts = content if isinstance(content, list) else []
    where = {"folder": line.get("cwd"), "branch": line.get("gitBranch")}
    listener.note("claude", **where, session=line.get("sessionId"), line=line.get("uuid"))
    if line.get("isCompactSummary"):
        listener.compact()
    elif line.get("isSidechain") or line.get("isMeta"):
        return
    elif line["type"] == "user":
        listener.add_prompt(_text_of(content))
        result = line.get("toolUseResult")
        if isinstance(result, dict) and result.get("answers") and result.get("afkTimeoutMs") is None:
            for question, answer in result["answers"].items():
                listener.add_choice(question, str(answer))
            return
        for part in (part for part in parts if part.get("type") == "tool_result"):
            output = _text_of(part.get("content") or "")
            listener.add_result(output, str(part.get("tool_use_id")), bool(part.get("is_error")))
    elif line["type"] == "assistant" and not line.get("isApiErrorMessage"):
        listener.add_reply(_text_of(content))
        for part in (part for part in parts if "input" in part):
            listener.add_tool_call(part["input"], str(part.get("id")))


def _read_codex(line: Any, listener: Listener) -> None:
    payload, item = line["payload"], line["payload"].get("item") or {"type": None}
    if line["type"] == "session_meta":
        where = {"folder": payload.get("cwd"), "branch": (payload.get("git") or {}).get("branch")}
        listener.note("codex", **where, session=payload.get("id"), provider=payload.get("model_provider"))
    elif line["type"] == "turn_context":
        listener.note("codex", model=payload.get("model"))
    elif line["type"] == "compacted":
        listener.compact()
    elif payload["type"] == "function_call":
        listener.add_tool_call(json.loads(payload["arguments"]), str(payload.get("call_id")))
    elif payload["type"] == "custom_tool_call":
        listener.add_tool_call(payload["input"], str(payload.get("call_id")))
    elif payload["type"] in ("function_call_output", "custom_tool_call_output"):
        listener.add_result(_text_of(payload["output"]), "", has_failed=False)  # a command's item has its status
    elif payload["type"] != "item_completed":
        return
    elif item["type"] == "UserMessage":
        listener.add_prompt(_text_of(item["content"]))
    elif item["type"] == "AgentMessage":
        listener.add_reply(_text_of(item["content"]))
    elif item["type"] == "CommandExecution":
        listener.add_tool_call({"command": item["command"]}, str(item.get("id")))
        listener.add_result(item.get("aggregated_output") or "", str(item.get("id")), bool(item.get("exit_code")))


def _read_gemini(line: Any, listener: Listener, seen: set[str]) -> None:
    if "projectHash" in line:
        listener.note("gemini", session=line.get("sessionId"))
    elif line["type"] == "user" and line["id"] not in seen:
        seen.add(line["id"])
        listener.add_prompt(_text_of(line["content"]))
    elif line["type"] == "gemini":
        listener.note("gemini", model=line.get("model"))
        listener.add_reply(_text_of(line["content"]))
        for call in line.get("toolCalls", []):
            listener.add_tool_call(call.get("args"), str(call.get("id")))
            for result in call.get("result") or ():
                output = "\n".join(map(str, result["functionResponse"]["response"].values()))
                listener.add_result(output, str(call.get("id")), call.get("status") == "error")


def _read_copilot(line: Any, listener: Listener) -> None:
    data = line["data"]
    if line["type"] == "session.start":
        where = {"folder": data["context"].get("cwd"), "branch": data["context"].get("branch")}
        listener.note("copilot", **where, session=data.get("sessionId"))
    elif line["type"] == "session.usage_record":
        listener.note("copilot", provider="own" if data["usage"].get("isByok") else None, model=data["usage"]["model"])
    elif line["type"] == "session.compaction_complete":
        listener.compact()
    elif line["type"] == "user.message":
        listener.note("copilot")
        listener.add_prompt(data["content"])
    elif line["type"] == "assistant.message":
        listener.add_reply(data["content"])
    elif line["type"] == "tool.execution_start":
        listener.add_tool_call(data["arguments"], str(data.get("toolCallId")))
    elif line["type"] == "tool.execution_complete":
        output = (data.get("result") or {}).get("content") or (data.get("error") or {}).get("message") or ""
        listener.add_result(output, str(data.get("toolCallId")), data.get("success") is False)

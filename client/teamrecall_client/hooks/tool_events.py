"""What any agent's tool event says: the files that are touched, and the output that may hold an error."""

from __future__ import annotations

import os

from teamrecall_shared.complaints import complains

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "AfterTool")
_MOST_FILES = 200
_READ_AT_EACH_END = 6000  # characters
_SHELLS = ("Bash", "PowerShell", "bash", "powershell", "run_shell_command")
_FILE_TOOLS = (
    *("Read", "Edit", "Write", "MultiEdit", "NotebookEdit"),  # Claude Code
    *("read_file", "replace", "write_file"),  # Gemini CLI
    *("view", "edit", "create", "apply_patch"),  # Copilot CLI and Codex
)
_ALL_WELL = ("0 error", "no error", "0 fail", "no fail", "fail 0", "failures: 0", "errors: 0", "failed: 0", "failed=0")
_PASSED = ("✓", "✔", "ok ", "pass ", "pass:", "passed", "warn", "--- pass", "=== run")


def _text_given(event: Event) -> str:
    """A command or a patch. Copilot gives a patch as the whole input."""
    given = event.get("tool_input")
    text = (given.get("command") or given.get("patch") or given.get("input")) if isinstance(given, dict) else given
    return str(text[-1] if isinstance(text, list) and text else text or "")


def files_of(event: Event) -> list[str]:
    if event["hook_event_name"] not in TOOL_EVENTS or event.get("tool_name") not in _SHELLS + _FILE_TOOLS:
        return []
    given, folder = event.get("tool_input"), event.get("cwd") or "."
    fields = given if isinstance(given, dict) else {}
    if name := fields.get("file_path") or fields.get("notebook_path") or fields.get("path"):
        return [os.path.normpath(os.path.join(folder, name))]
    from teamrecall_client.hooks import shell

    if event["tool_name"] in _SHELLS:
        files = shell.files_in(
            _text_given(event), os.path.join(folder, fields.get("dir_path") or fields.get("workdir") or "")
        )
    else:
        files = [os.path.join(folder, path) for path in shell.patched_files(_text_given(event))]
    return list(dict.fromkeys(map(os.path.normpath, files)))[:_MOST_FILES]


def _complains(line: str) -> bool:
    is_well = line.lstrip().startswith(_PASSED) or " passed" in line[-20:] or line.endswith(" ok")
    return not is_well and complains(line) and not any(f" {each}" in f" {line}" for each in _ALL_WELL)


def both_ends(output: str) -> str:
    """Of a long output, by whole lines, so that no secret is cut off from its label."""
    if len(output) <= 2 * _READ_AT_EACH_END:
        return output
    return output[:_READ_AT_EACH_END].rpartition("\n")[0] + "\n" + output[-_READ_AT_EACH_END:].partition("\n")[2]


def failure_of(event: Event) -> str:
    """A failed command's output. Where a pipe hides the exit status or the agent gives none, its complaints."""
    if event.get("tool_name") not in _SHELLS or event.get("is_interrupt"):
        return ""
    if event["hook_event_name"] == "PostToolUseFailure":
        return str(event.get("error") or "")
    result = event.get("tool_response") or event.get("tool_result") or ""
    parts = ("stdout", "stderr", "llmContent", "text_result_for_llm")
    text = "\n".join(str(result.get(name) or "") for name in parts) if isinstance(result, dict) else str(result)
    text = both_ends(text)
    small = text.lower()
    status = small.rpartition("exit code")[2].lstrip(": ")[:1] if "exit code" in small else ""
    names_a_failure = status.isdecimal() and status != "0"
    # Other agents write the exit status into the output. Claude Code's `stdout` is only what the command printed.
    if names_a_failure and not (isinstance(result, dict) and "stdout" in result):
        return text
    if not (names_a_failure or (complains(small) and any(map(_complains, small.splitlines())))):
        return ""
    from teamrecall_client.hooks import shell

    return "" if shell.only_shows(_text_given(event)) else text

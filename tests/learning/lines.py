"""Lines of a made-up transcript, in Claude Code's format."""


def said(role, content, **fields):
    return {"type": role, "message": {"role": role, "content": content}, **fields}


def ran(command, output, *, failed=False, tool="Bash"):
    call_id = f"call{hash((command, output))}"
    given = {"command": command} if tool == "Bash" else {"url": command}
    return [
        said("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": given}]),
        said("user", [{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}]),
    ]

"""What each MCP tool does. `teamrecall_shared.tools` describes them; a route's other fields work too."""

import json
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, Tool
from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool

from teamrecall.errors import Invalid, TeamrecallError
from teamrecall.fields import Name, Request, describe_faults
from teamrecall.memory.caller import Caller, reading_as
from teamrecall.notebooks import shapes
from teamrecall.reading.changes import ChangesRequest
from teamrecall.reading.shapes import Feedback, ReadRequest
from teamrecall.recall.shapes import RecallRequest
from teamrecall.saving.shapes import Changes, SaveRequest, SettleRequest
from teamrecall.services import Services
from teamrecall_shared.text import on_plain_lines
from teamrecall_shared.tools import DATA, INSTRUCTIONS, TOOLS, passages_first, recalled_text, saved_text, settled_text

Arguments = dict[str, Any]
_PAGE = 12_000  # characters of a body in one result
_PAGE_AFTER_PASSAGES = 3000  # an offered note must be cheap to open
_NOTEBOOK_FIELDS: dict[str, type[Request]] = {
    "brief": Request,
    "claim": shapes.Claim,
    "done": shapes.Done,
    "sift": shapes.Items,
    "seen": shapes.Keys,
    "followup": shapes.NewFollowup,
    "close": Request,
    "outbox": shapes.Message,
    "log": shapes.Run,
}


class _Read(ReadRequest):
    id: str
    offset: int = Field(default=0, ge=0)


class _Undo(Request):
    settlement_id: Name
    caller: Name | None = None


class _NotebookCall(Request):
    name: str
    action: str
    fields: Arguments = Field(default={})


def recall(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = RecallRequest.model_validate(arguments)
    return recalled_text(services.recaller.recall(request, caller.named(request.caller)).model_dump())


def read(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = _Read.model_validate(arguments)
    start, caller = request.offset, caller.named(request.caller)
    request.origin = "person" if start else "agent"  # only the first page counts as opening it
    if request.version:
        memory = services.reader.detail(services.histories.open(request.id, request.version, caller), caller)
    else:
        memory = services.reader.read(request.id, request, caller)
    end = start + (_PAGE_AFTER_PASSAGES if memory.relevant_passages else _PAGE)
    place = "/".join(filter(None, [memory.project, memory.owner, memory.work_unit, memory.phase]))
    links = [f"[[{link.name}]] is {link.id}" for link in memory.links[:20] if link.id]
    more = [f"(continues at offset {end})"] if len(memory.body) > end else []
    head = [DATA, f"# {memory.title}", f"{place}, {memory.age_days} days old", *memory.warnings]
    return "\n".join(
        [*head, *passages_first(memory.relevant_passages), "", on_plain_lines(memory.body[start:end]), *more, *links]
    )


def changes(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = ChangesRequest.model_validate(arguments)
    text = services.catching_up.changes(request, caller.named(request.caller)).text
    return f"{DATA}\n{text}" if text else "Nothing has changed."


def save(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = SaveRequest.model_validate(arguments)
    return saved_text(services.saver.save(request, caller.named(request.claimed_name)).model_dump())


def update(services: Services, caller: Caller, arguments: Arguments) -> str:
    memory_id = str(arguments.pop("id", ""))
    request = Changes.model_validate(arguments)
    edited = services.editor.edit(memory_id, request, None, caller.named(request.caller))
    secrets = [f"Secrets were replaced: {', '.join(edited.redacted)}"] if edited.redacted else []
    return "\n".join([f"Updated {edited.id}.", *secrets, *edited.warnings])


def settle(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = SettleRequest.model_validate(arguments)
    return settled_text(services.settler.settle(request, caller.named(request.caller)).model_dump())


def undo(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = _Undo.model_validate(arguments)
    services.settler.undo(request.settlement_id, caller.named(request.caller))
    return "Undone."


def feedback(services: Services, caller: Caller, arguments: Arguments) -> str:
    request = Feedback.model_validate(arguments)
    services.reader.feedback(request, caller.named(request.caller))
    return "Recorded."


def notebook(services: Services, caller: Caller, arguments: Arguments) -> str:
    call = _NotebookCall.model_validate(
        {name: arguments.pop(name) for name in arguments.keys() & _NotebookCall.model_fields}
    )
    if call.action not in _NOTEBOOK_FIELDS:
        raise Invalid(f"action: choose one of {', '.join(_NOTEBOOK_FIELDS)}")
    given = arguments | call.fields
    which = {"id": str(given.pop("id", ""))} if call.action in ("done", "close") else {}
    checked = _NOTEBOOK_FIELDS[call.action].model_validate(given).model_dump(exclude_unset=True)
    reply = services.notebooks.run(call.name, call.action, caller, **which, **checked)
    if call.action == "brief":
        return str(reply["text"])
    return json.dumps(reply, ensure_ascii=False) if reply else "Recorded."


_HANDLERS: dict[str, Callable[[Services, Caller, Arguments], str]] = {
    each.__name__: each for each in (recall, read, changes, save, update, settle, undo, feedback, notebook)
}
_SCHEMAS = {tool["name"]: tool["inputSchema"]["properties"] for tool in TOOLS}


def _as_meant(tool: str, arguments: Arguments) -> Arguments:
    """Models send null for what they mean to leave out, and sometimes a list or an object as its JSON text."""
    meant = {name: value for name, value in arguments.items() if value is not None}
    for name, value in meant.items():
        if isinstance(value, str) and _SCHEMAS[tool].get(name, {}).get("type") in ("array", "object"):
            try:
                meant[name] = json.loads(value)
            except (ValueError, RecursionError):
                raise Invalid(f"{name}: give it as a JSON {_SCHEMAS[tool][name]['type']}") from None
    return meant


class Server(MCPServer[Any]):
    def __init__(self, services: Services) -> None:
        super().__init__("teamrecall", instructions=INSTRUCTIONS, log_level=None)
        self._services = services

    async def list_tools(self) -> list[Tool]:
        has_notebooks = self._services.notebooks.names(reading_as(None))
        return [Tool.model_validate(tool) for tool in TOOLS if tool["name"] != "notebook" or has_notebooks]

    async def call_tool(
        self, name: str, arguments: Arguments, context: Context[Any, Any] | None = None
    ) -> CallToolResult:
        """Only a ToolError's message reaches the agent."""
        if name not in _HANDLERS or not context:
            raise ToolError(f"there is no tool {name[:60]!r}")
        request: Any = context.request_context.request
        try:
            meant = _as_meant(name, arguments)
            text = await run_in_threadpool(_HANDLERS[name], self._services, request.scope["caller"], meant)
        except ValidationError as error:
            raise ToolError(describe_faults(error.errors())) from error
        except TeamrecallError as error:
            raise ToolError(str(error)) from error
        return CallToolResult(content=[TextContent(type="text", text=text)])

"""What other programs can rely on: routes, MCP tools, commands, flags, settings and the client's exports."""

import argparse
import inspect
import re

import typer.main

import teamrecall_client
from teamrecall.cli import app
from teamrecall.config import Settings
from teamrecall_client.cli import parser
from tests.support import ROOT, over_mcp

PROSE = {"description", "summary", "title", "examples", "info"}
UPPER_LIMITS = {"maximum", "maxLength", "maxItems"}


def surface_of(server, token):
    """The server needs a notebook, or else it does not list that tool."""
    tools = over_mcp(server.url, token, lambda client: client.list_tools()).tools
    return {
        "openapi": server.get("/openapi.json", token),
        "mcp": {tool.name: tool.input_schema for tool in tools},
        "teamrecall-server": _server_command(typer.main.get_command(app)),
        "teamrecall": _client_command(parser()),
        "settings": sorted(_settings()),
        "exports": {name: _methods(getattr(teamrecall_client, name)) for name in teamrecall_client.__all__},
    }


def _server_command(command):
    return {
        "flags": [flag for parameter in command.params for flag in parameter.opts],
        "required": [parameter.name for parameter in command.params if parameter.required],
        "commands": {name: _server_command(each) for name, each in getattr(command, "commands", {}).items()},
    }


def _client_command(command):
    found = {"flags": {}, "required": [], "commands": {}}
    for action in command._actions:
        if isinstance(action, argparse._SubParsersAction):
            found["commands"] = {name: _client_command(each) for name, each in action.choices.items()}
            continue
        for flag in action.option_strings or [action.dest]:
            found["flags"][flag] = list(action.choices or [])
        if action.required:
            found["required"].append(action.dest)
    return found


def _settings():
    server = {f"TEAMRECALL_{name.upper()}" for name in Settings.model_fields}
    client = "\n".join(file.read_text() for file in (ROOT / "client").rglob("*.py"))
    by_short_name = {f"TEAMRECALL_{name.upper()}" for name in re.findall(r'(?:setting|_sources)\("(\w+)"', client)}
    return server | by_short_name | set(re.findall(r"TEAMRECALL_[A-Z_]+[A-Z]", client))


def _methods(exported):
    methods = {}
    for name, method in inspect.getmembers(exported, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            parameters = inspect.signature(method).parameters.values()
            positional = [
                each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
            ]
            methods[name] = {
                "positions": {each.name: number for number, each in enumerate(positional)},
                "required": [each.name for each in positional if each.default is each.empty],
            }
    return {"bases": [base.__name__ for base in exported.__mro__], "methods": methods}


def breaks(old, new):
    """Each way in which a program written against `old` could fail on `new`."""
    sent = _schemas_in(
        [operation.get("requestBody") for route in old["openapi"]["paths"].values() for operation in route.values()],
        old["openapi"]["components"]["schemas"],
    )
    return list(_breaks(old, new, (), sent))


def _schemas_in(part, schemas):
    names = set(re.findall(r"#/components/schemas/([\w-]+)", str(part)))
    return names.union(*(_schemas_in(schemas[name], schemas) for name in names))


def _breaks(old, new, where, sent):
    place = "/".join(where)
    if isinstance(old, dict) and isinstance(new, dict):
        holds_names = where[-1:] in (("properties",), ("positions",), ("flags",))
        is_reply = where[1:3] == ("components", "schemas") and where[3:4] and where[3] not in sent
        for key, value in old.items():
            if not holds_names and (key in PROSE or (key == "required" and not is_reply)):
                continue
            if key in new:
                yield from _breaks(value, new[key], (*where, key), sent)
            else:
                yield f"{place}/{key} is gone"
        if not holds_names and not is_reply and _required(new) - _required(old):
            yield f"{place} now requires {sorted(_required(new) - _required(old))}"
    elif isinstance(old, list) and isinstance(new, list):
        for item in old:
            if all(any(_breaks(item, other, where, sent)) for other in new):
                yield f"{place} has lost {item}"
    elif old != new and not (where[-1] in UPPER_LIMITS and new > old):
        yield f"{place} was {old!r}, and is {new!r}"


def _required(part):
    required = part.get("required") or []
    return {"a value"} if required is True else set(required)

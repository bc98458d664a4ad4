"""The arguments of `teamrecall`."""

from __future__ import annotations

import io
import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module

from teamrecall_client.context import MOMENTS, STYLES
from teamrecall_client.errors import ClientError
from teamrecall_shared.text import comma_list, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _command(group: Any, name: str, function: str, summary: str) -> ArgumentParser:
    """`function` is imported only if the command runs."""
    command: ArgumentParser = group.add_parser(name, help=summary, description=summary)
    command.add_argument("--json", action="store_true", help="print the reply as JSON")
    command.set_defaults(function=function)
    return command


def _axes(command: ArgumentParser, meaning: str) -> None:
    for axis in ("project", "role", "owner", "work-unit", "phase"):
        command.add_argument(f"--{axis}", help=meaning)


def _describing(command: ArgumentParser) -> None:
    for name in ("--title", "--type", "--expires"):
        command.add_argument(name)
    for name in ("--tags", "--supersedes", "--paths"):
        command.add_argument(name, type=comma_list, metavar="A,B")
    command.add_argument("--question", dest="questions", action="append", help="one that it answers; up to five times")
    command.add_argument("--pinned", action="store_true", help="a rule, given at the start of each conversation")
    command.add_argument("--applies-to", action="append", metavar="GLOB", help="a rule, given for such files")
    command.add_argument("--everywhere", action="store_true", help="make the rule one of every project; needs admin")


def _everyday(group: Any) -> None:
    command = _command(group, "recall", "commands.recall", "ask the team's memory, preferring the current place")
    command.add_argument("query", nargs="+")
    _axes(command, "only memories with this value")
    command.add_argument("--limit", type=int)
    command.add_argument("--depth", choices=("fast", "auto", "deep"))
    for name in ("--since", "--until"):
        command.add_argument(name, metavar="DATE")
    command.add_argument("--include-outdated", action="store_true")
    command.add_argument("--paths", type=comma_list, metavar="A,B", help="prefer memories about these files")

    command = _command(group, "save", "commands.save", "save a text; queued while the server is down")
    command.add_argument("file", nargs="?", help="standard input if left out")
    _axes(command, "instead of the value that is worked out")
    _describing(command)
    for name in ("--append-to", "--mode"):
        command.add_argument(name)
    command.add_argument("--private", dest="visibility", action="store_const", const="private")
    command.add_argument("--dry-run", action="store_true")

    command = _command(group, "update", "commands.update", "change a memory's text or description")
    command.add_argument("id")
    command.add_argument("file", nargs="?", help="its whole new text; - for standard input")
    _describing(command)
    command.add_argument("--unpin", action="store_true")
    command.add_argument("--verified", action="store_true", help="it still holds")

    command = _command(group, "settle", "commands.settle", "say how two memories stand to each other")
    command.add_argument("id")
    command.add_argument("other_id")
    command.add_argument(
        "verdict", choices=("corrects", "replaces", "repeats", "both_hold"), help="what the first does"
    )
    command.add_argument("--statement", metavar="WORDS", help="with corrects: the other's words that are now untrue")

    _command(group, "undo", "commands.undo", "undo a settlement").add_argument("settlement_id")

    command = _command(group, "show", "commands.show", "print a whole memory")
    command.add_argument("id")
    command.add_argument("--recall-id", help="the recall that found it")

    command = _command(group, "feedback", "commands.feedback", "say what a hit was worth")
    command.add_argument("recall_id")
    command.add_argument("id")
    command.add_argument("verdict", choices=("used", "irrelevant", "outdated"))
    command.add_argument("--reason", help="why it is outdated")
    command.add_argument("--replaced-by", metavar="ID")

    command = _command(group, "brief", "commands.brief", "who did what on a work unit, and the latest decisions")
    command.add_argument("work_unit", nargs="?")
    command.add_argument("--project")

    command = _command(group, "changes", "commands.changes", "what the team has learned or changed lately")
    command.add_argument("--since", metavar="DATE", help="or days, such as 7d, which is the default")
    command.add_argument("--until", metavar="DATE")
    _axes(command, "only memories with this value; the project is the current repository's")
    command.add_argument("--all-projects", action="store_true")
    command.add_argument("--limit", type=int)

    _command(group, "status", "status.run", "check every link from this folder to the server")
    _command(group, "flush", "commands.flush", "send the queued saves now")


def _bringing_in(group: Any) -> None:
    command = _command(group, "sync", "sync.run", "share this repository's documents, rule files and history")
    command.add_argument("--dry-run", action="store_true", help="list what it would share, and send nothing")
    command.add_argument("--yes", action="store_true", help="do not ask before the first time")
    command.add_argument("--no-wait", action="store_true", help="do not wait until search by meaning is ready")
    command.add_argument("--force", action="store_true", help="read this clone though the team has a later commit")
    command.add_argument("--background", action="store_true", help=SUPPRESS)

    command = _command(group, "import", "importing.run", "bring in a folder of Markdown, or of Claude Code auto-memory")
    command.add_argument("path", nargs="+")
    _axes(command, "file the notes under this")
    command.add_argument("--private", dest="visibility", action="store_const", const="private")
    command.add_argument("--dry-run", action="store_true")
    command.add_argument("--retire", action="store_true", help="let the memories of deleted files expire")

    command = _command(group, "export", "exporting.run", "write memories as topic files and a MEMORY.md index")
    command.add_argument("folder", metavar="DIR")
    command.add_argument("--format", choices=("auto-memory",), default="auto-memory")
    _axes(command, "only memories with this value; the project is the current repository's")
    command.add_argument("--tags", type=comma_list, metavar="A,B")
    for name in ("--type", "--since", "--until"):
        command.add_argument(name)
    command.add_argument("--limit", type=int)

    summary = "your own past answers to Claude Code's questions"
    actions = group.add_parser("decisions", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    _command(actions, "enable", "decisions.enable", "start keeping them, on this machine only")
    _command(actions, "refresh", "decisions.refresh", "read what is new in the transcripts")
    command = _command(actions, "show", "decisions.show", "those of the current project, the latest first")
    command.add_argument("query", nargs="*")
    command.add_argument("--project")
    command = _command(actions, "share", "decisions.share", "save one entry as a team memory")
    command.add_argument("id")
    command.add_argument("--project")
    command = _command(actions, "disable", "decisions.disable", "stop keeping them")
    command.add_argument("--purge", action="store_true", help="and delete all that was kept")


def _learning(group: Any) -> None:
    summary = "have your conversations propose memories"
    actions = group.add_parser("learn", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    command = _command(actions, "enable", "learning.commands.enable", "after each conversation, in the background")
    command.add_argument("--share", action="store_true", help="share them at once, in place of keeping private drafts")
    command.add_argument("--limit", type=int, metavar="N", help="requests to a model in one day")
    _command(actions, "disable", "learning.commands.disable", "stop")
    _command(actions, "status", "learning.commands.status", "what was spent and proposed, and what failed")
    command = _command(actions, "from", "learning.commands.from_transcripts", "read these transcripts now")
    command.add_argument("transcripts", nargs="+", metavar="TRANSCRIPT")
    _command(actions, "work", "learning.commands.work", "read the conversations that wait; hooks run this")

    actions = _command(group, "drafts", "drafts.listing", "share or discard what was proposed").add_subparsers(
        metavar="ACTION"
    )
    command = _command(actions, "share", "drafts.share", "give them to the team")
    command.add_argument("ids", nargs="+", metavar="ID")
    command.add_argument("--no-rule", dest="pinned", action="store_const", const=False, help="do not pin it")
    command.add_argument("--corrects", action="store_const", const=True, help="correct the statement that it names")
    command.add_argument("--no-correction", dest="corrects", action="store_const", const=False)
    _command(actions, "discard", "drafts.discard", "to the trash; the same is not proposed again").add_argument(
        "ids", nargs="+", metavar="ID"
    )
    _command(actions, "edit", "drafts.edit", "in your editor, or from standard input").add_argument("id")
    command = _command(actions, "take-back", "drafts.take_back", "make drafts of all that was shared automatically")
    command.add_argument("--since", metavar="DATE")


def _notebooks(group: Any) -> None:
    summary = "working memory for a scheduled job"
    actions = group.add_parser("notebook", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )

    def action(name: str, summary: str, *arguments: str) -> ArgumentParser:
        on_files = name in ("init", "deliver")
        command = _command(actions, name, f"notebooks.{name if on_files else 'operate'}", summary)
        command.set_defaults(action=name)
        command.add_argument("name", nargs="?" if name == "deliver" else None, default="")
        command.add_argument("--dir", help="the folder that holds _notebooks/; by default the nearest")
        if not on_files:
            command.add_argument(
                "--server", action="store_true", help="use the server even where the files are at hand"
            )
        for argument in arguments:
            if argument == "file":
                command.add_argument("file", nargs="?", help="standard input if left out")
            else:
                command.add_argument(argument, default="job" if argument == "--worker" else None)
        return command

    action("init", "write a commented starter")
    action("brief", "all that a fresh run needs")
    action("claim", "take the next task", "--worker")
    action("done", "finish a task", "id", "--worker", "--result")
    action("sift", "drop items seen lately; takes JSON, or one key a line", "file")
    action("seen", "mark items as handled").add_argument("keys", nargs="*", help="standard input if left out")
    action("followup", "leave something for a later run", "text", "--due")
    action("close", "close a follow-up", "id")
    action("outbox", "queue a message", "subject", "file", "--key")
    action("log", "record what this run did", "file")
    action("deliver", "send queued messages by SMTP or webhook; without a name, every notebook's")
    action("check", "fail unless the expected run left a log and no mail is stuck")


def _setting_up(group: Any) -> None:
    command = _command(group, "login", "login.login", "sign this machine in, through a browser")
    command.add_argument("server", nargs="?", metavar="URL", help="your team's server; it is remembered")
    command.add_argument("--no-browser", action="store_true", help="only print the code and the link")
    command.add_argument("--no-wait", action="store_true", help="return at once, and finish in the background")
    command.add_argument("--url", help=SUPPRESS)
    command.add_argument("--finish", help=SUPPRESS)
    command.add_argument("--renew", action="store_true", help=SUPPRESS)

    command = _command(group, "logout", "login.logout", "end this machine's sign-in")
    command.add_argument("--revoke-token", action="store_true", help="revoke the token that is set, for good")

    command = _command(group, "config", "commands.config", "show or store your own settings")
    for name in ("--url", "--role", "--owner"):
        command.add_argument(name)
    command.add_argument("--style", choices=STYLES, help="how the prompt hook presents hits")
    command.add_argument("--off", type=comma_list, metavar="A,B", help=f"keep quiet at these: {', '.join(MOMENTS)}")
    command.add_argument("--token", action="store_true", help="ask for a token, or read it from standard input")

    command = _command(group, "init", "connecting.init", "opt this repository in")
    command.add_argument("--project")
    command.add_argument("--personal", action="store_true", help="list it in your own settings, and write nothing here")

    command = _command(group, "setup", "setup.run", "connect another agent: shows the change, and asks")
    command.add_argument("tool", choices=("codex", "gemini", "copilot", "cursor", "vscode"))
    command.add_argument("--yes", action="store_true", help="make the change without asking")
    command.add_argument("--remove", action="store_true", help="take teamrecall out again")
    group.add_parser("hook", help="answer an agent's event from standard input")
    group.add_parser("mcp", help="serve MCP on standard input and output").set_defaults(
        function="mcp.serve", json=False
    )


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="teamrecall", description="Your team's shared memory.")
    group = top.add_subparsers(required=True, metavar="COMMAND")
    _everyday(group)
    _bringing_in(group)
    _learning(group)
    _notebooks(group)
    _setting_up(group)
    return top


def run(words: list[str]) -> None:
    """Exits with 1 on an error, and where the result says that it is not `ok`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    options, rest = parser().parse_known_args(words)
    # Before Python 3.13, argparse misses an optional argument that follows a flag.
    plain = not any(word.startswith("-") for word in rest)
    if plain and hasattr(options, "keys"):
        options.keys = [*options.keys, *rest]
    elif plain and getattr(options, "function", "") == "importing.run":
        options.path += rest
    elif plain and len(rest) == 1 and getattr(options, "file", "") is None:
        options.file = rest[0]
    elif rest:
        parser().error(f"unrecognized arguments: {' '.join(rest)}")
    module, _, function = options.function.rpartition(".")
    try:
        result, text = getattr(import_module(f"teamrecall_client.{module}"), function)(options)
    except (ClientError, OSError) as error:
        if options.json:
            print(json.dumps({"error": {"code": getattr(error, "code", "failed"), "message": str(error)}}))
        sys.exit(f"teamrecall: {printable(str(error))}")
    shown = json.dumps(result, ensure_ascii=False, indent=2) if options.json else printable(text)
    try:
        print(shown, flush=True)
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(isinstance(result, dict) and result.get("ok") is False)

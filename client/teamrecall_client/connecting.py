"""Opting a repository in."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path

from teamrecall_client import home, sync
from teamrecall_client.errors import ClientError
from teamrecall_client.locations import REPOSITORY_FILE
from teamrecall_client.place import Workspace

_TO_SYNC = "To share its documents, rule files and history, run `teamrecall sync`; it shows them first."


def init(options: Namespace) -> tuple[object, str]:
    workspace = Workspace(Path.cwd())
    project, root = options.project or workspace.axes()["project"], str(workspace.main_root)
    if options.personal:
        own = home.config()
        repositories = sorted({*own.get("repositories", []), root})
        projects = {**own.get("projects", {}), root: project}
        home.update_config(repositories=repositories, projects=projects)
        return {}, f"Hooks now act in {root}, for you alone, in the project {project}."
    file = workspace.root / workspace.settings_folder / REPOSITORY_FILE
    settings = {**home.read_object(file), "project": project}
    file.write_text(json.dumps(settings, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
    done = f"Wrote {file} for the project {project}. Commit it, and hooks act for the whole team."
    if not workspace.is_in_git:
        return settings, done
    if options.json or not sys.stdin.isatty():
        return settings, f"{done}\n{_TO_SYNC}"
    print(f"{done}\nNext, what this repository already knows. Nothing is shared until you agree.", flush=True)
    try:
        return settings, sync.run(Namespace(dry_run=False, yes=False, no_wait=False, background=False, force=False))[1]
    except ClientError as error:
        return settings, f"Not now: {error}.\n{_TO_SYNC}"

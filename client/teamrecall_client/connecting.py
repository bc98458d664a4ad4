"""Opting a repository in."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.locations import REPOSITORY_FILE
from teamrecall_client.place import Workspace


def init(options: Namespace) -> tuple[object, str]:
    workspace = Workspace(Path.cwd())
    if options.personal:
        home.update_config(repositories=sorted({*home.config().get("repositories", []), str(workspace.main_root)}))
        return {}, f"Hooks now act in {workspace.main_root}, for you alone."
    file = workspace.root / REPOSITORY_FILE
    settings = {**home.read_object(file), "project": options.project or workspace.axes()["project"]}
    file.write_text(json.dumps(settings, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
    return settings, f"Wrote {file} for the project {settings['project']}. Commit it, and hooks act for the whole team."

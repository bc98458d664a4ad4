"""Which of a repository's files belong to which project. In a monorepo, the nearest `.teamrecall.json` decides."""

from __future__ import annotations

import json
import posixpath
from functools import cached_property
from hashlib import sha256
from typing import Any

from teamrecall_client import home
from teamrecall_client.errors import ClientError
from teamrecall_client.locations import REPOSITORY_FILE
from teamrecall_client.place import Workspace
from teamrecall_client.repository.tree import Tree

Settings = dict[str, Any]
_KINDS = {"include": list, "exclude": list, "branch": str, "history": bool}
_WAY_OF_READING = 1  # raise it, and every repository is read anew at its next sync


def sync_settings(settings: Settings, where: str) -> Settings:
    found = settings.get("sync", {})
    if not isinstance(found, dict):
        raise ClientError(f'`sync` in {where} must be an object, such as {{"exclude": ["docs/drafts/"]}}')
    found = {
        name: [value] if _KINDS.get(name) is list and isinstance(value, str) else value for name, value in found.items()
    }
    for name, value in found.items():
        if name not in _KINDS:
            raise ClientError(f"`sync` in {where} has no setting `{name}`; it knows {', '.join(_KINDS)}")
        is_blank = isinstance(value, list) and not all(isinstance(each, str) and each.strip("!./ ") for each in value)
        if is_blank or not isinstance(value, _KINDS[name]):
            wanted = {list: "a list of patterns", str: "a name", bool: "true or false"}[_KINDS[name]]
            raise ClientError(f"`{name}` under `sync` in {where} must be {wanted}")
    return found


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


class Parts:
    """The settings are the default branch's. This folder's own file counts only until that branch has one there."""

    def __init__(self, tree: Tree, workspace: Workspace, *, prefer_own: bool = False) -> None:
        self._tree, self._name = tree, workspace.name
        self._settings: dict[str, Settings] = {}
        for path in (path for path in tree.files if posixpath.basename(path) == REPOSITORY_FILE):
            where = f"{path} on {tree.tip.branch}"
            try:
                settings = json.loads(tree.text(path).strip() or "{}")
                self._settings[_folder_of(path)] = {**settings, "sync": sync_settings(settings, where)}
            except (ValueError, TypeError, AttributeError) as error:
                raise ClientError(f"{where} must hold a JSON object ({error}); correct it") from None
        self._here = workspace.settings_folder
        own = home.read_object(workspace.file) if workspace.file else {}
        own = {**own, "project": workspace.axes()["project"], "sync": sync_settings(own, REPOSITORY_FILE)}
        committed = self._settings.get(self._here)
        self.own_settings_differ = bool(workspace.file and committed and committed["sync"] != own["sync"])
        is_wanted = workspace.opted_in() or not self._settings
        if (not committed and is_wanted) or (prefer_own and self.own_settings_differ):
            self._settings[self._here] = own

    @property
    def branch(self) -> str | None:
        named = (
            self._settings[each]["sync"].get("branch") for each in sorted(self._settings) if self._here.startswith(each)
        )
        return next(filter(None, named), None)

    def _project_at(self, folder: str) -> str:
        return str(self._settings[folder].get("project") or self._name)

    def projects(self, *, only_own: bool) -> list[str]:
        """This folder's, and those of the folders below it."""
        folders = [each for each in sorted(self._settings) if each.startswith(self._here)]
        return list(dict.fromkeys(self._project_at(each) for each in folders if each == self._here or not only_own))

    def _nearest(self, path: str) -> str | None:
        return max((folder for folder in self._settings if path.startswith(folder)), key=len, default=None)

    def project_of(self, path: str) -> str | None:
        folder = self._nearest(path)
        return None if folder is None else self._project_at(folder)

    def folders(self, project: str) -> list[str]:
        return [folder for folder in self._settings if self._project_at(folder) == project]

    def _above(self, project: str) -> list[str]:
        return sorted(each for each in self._settings if any(own.startswith(each) for own in self.folders(project)))

    def wants_history(self, project: str) -> bool:
        return all(self._settings[folder]["sync"].get("history", True) for folder in self._above(project))

    def digest(self, project: str) -> str:
        settings = {folder: self._settings[folder]["sync"] for folder in self._above(project)}
        return sha256(json.dumps([_WAY_OF_READING, settings], sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def excluded(self) -> set[str]:
        lists = [(its["sync"].get("exclude", []), folder) for folder, its in self._settings.items()]
        return {path for patterns, folder in lists for path in self._tree.matching(patterns, folder)}

    @cached_property
    def _included(self) -> dict[str, set[str]]:
        lists = {folder: its["sync"]["include"] for folder, its in self._settings.items() if its["sync"].get("include")}
        return {folder: self._tree.matching(patterns, folder) for folder, patterns in lists.items()}

    def is_included(self, path: str) -> bool | None:
        """None where the settings have no `include`."""
        folder = self._nearest(path)
        return path in self._included[folder] if folder in self._included else None

"""Which of a repository's files belong to which project. In a monorepo, the nearest `.teamrecall.json` decides."""

from __future__ import annotations

import json
import posixpath
import re
from functools import cached_property
from hashlib import sha256
from typing import Any

from teamrecall_client import home
from teamrecall_client.errors import ClientError
from teamrecall_client.locations import REPOSITORY_FILE
from teamrecall_client.place import Workspace
from teamrecall_client.repository.tree import Tree

Settings = dict[str, Any]
VENDORED = r"(?:^|/)(?:node_modules|vendor|third[_-]party|site-packages|Pods|\.yarn|\.venv)/"
TEST_DATA = r"(?:^|/)(?:_*fixtures_*|testdata|__snapshots__)/"
_KINDS = {"include": list, "exclude": list, "branch": str, "history": bool}
_WAY_OF_READING = 3  # raise it, and every repository is read anew at its next sync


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


def _committed(tree: Tree, path: str) -> Settings:
    where = f"{path} on {tree.tip.branch}"
    try:
        settings = json.loads(tree.text(path).strip() or "{}")
        return {**settings, "sync": sync_settings(settings, where)}
    except (ValueError, TypeError, AttributeError) as error:
        raise ClientError(f"{where} must hold a JSON object ({error}); correct it") from None


def own_settings(workspace: Workspace) -> Settings:
    """As they are in this folder, committed or not."""
    own = home.read_object(workspace.file) if workspace.file else {}
    return {**own, "project": workspace.axes()["project"], "sync": sync_settings(own, REPOSITORY_FILE)}


class Parts:
    """The settings are those that `deciding` tracks. Until it has a file here, this folder's own names the project."""

    def __init__(self, tree: Tree, deciding: Tree, workspace: Workspace, *, prefer_own: bool = False) -> None:
        self._tree, self._name, self._here = tree, workspace.name, workspace.settings_folder
        self._settings: dict[str, Settings] = {}
        self.excluded: set[str] = set()
        files = sorted((path for path in deciding.files if posixpath.basename(path) == REPOSITORY_FILE), key=len)
        for path in files:
            is_foreign = path in self.excluded or re.search(f"{VENDORED}|{TEST_DATA}", path)
            if _folder_of(path) == self._here or not is_foreign:
                self._settings[_folder_of(path)] = _committed(deciding, path)
                self.excluded |= tree.matching(*self._exclusion(_folder_of(path)))
        own, committed = own_settings(workspace), self._settings.get(self._here)
        self.own_settings_differ = bool(workspace.file) and own["sync"] != (committed["sync"] if committed else {})
        if prefer_own and self.own_settings_differ:
            self._settings[self._here] = own
            self.excluded = {path for folder in self._settings for path in tree.matching(*self._exclusion(folder))}
        elif not committed and (workspace.opted_in() or not self._settings):
            self._settings[self._here] = {**own, "sync": {}}

    def _exclusion(self, folder: str) -> tuple[list[str], str]:
        return self._settings[folder]["sync"].get("exclude", []), folder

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
    def withheld_commits(self) -> set[str]:
        """Their messages may tell of what is excluded."""
        return {name for folder in self._settings for name in self._tree.commits_touching(*self._exclusion(folder))}

    @cached_property
    def _included(self) -> dict[str, set[str]]:
        lists = {folder: its["sync"]["include"] for folder, its in self._settings.items() if its["sync"].get("include")}
        return {folder: self._tree.matching(patterns, folder) for folder, patterns in lists.items()}

    def is_included(self, path: str) -> bool | None:
        """None where the settings have no `include`."""
        folder = self._nearest(path)
        return path in self._included[folder] if folder in self._included else None

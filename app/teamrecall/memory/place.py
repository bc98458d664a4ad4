"""The five axes, and the folder that they stand for."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from teamrecall.errors import Invalid
from teamrecall.language.scripts import fold
from teamrecall_shared.messages import Message

AXES = ("project", "role", "owner", "work_unit", "phase")
PRIVATE_FOLDER = "_private"
NOTEBOOKS_FOLDER = "_notebooks"
SOURCES_FOLDER = "_sources"
GENERAL = "general"
SHARED = "shared"

_KINDS = {"01-inbox": (), "02-topic": ("phase",), "03-issue": ("work_unit", "phase")}
_PHASES = {
    "requirements": "requirement reqs req 要件 要件定義 要求 要求定義",
    "investigation": "investigate investigating research analysis 調査 分析",
    "design": "designing 設計 基本設計 詳細設計",
    "implementation": "implement implementing impl coding development 実装 開発",
    "review": "reviewing reviews code-review レビュー コードレビュー",
    "test": "testing tests qa テスト 試験 検証",
    "release": "releasing deploy deployment リリース デプロイ",
    "operation": "operations ops operate maintenance 運用 保守",
}
USUAL_PHASES = tuple(_PHASES)
_PHASE_OF = {spelling: phase for phase, others in _PHASES.items() for spelling in [phase, *others.split()]}
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*%]|^[._#~]|[. ]$')


def tidy(axis: str, value: str) -> str:
    """The spelling under which an axis is filed."""
    value = " ".join(unicodedata.normalize("NFKC", value).split())
    return _PHASE_OF.get(value.casefold(), value) if axis == "phase" else value


@lru_cache(8192)
def axis_key(axis: str, value: str | None) -> str:
    """The form in which an axis is compared."""
    return fold(tidy(axis, value or ""))


def folder_name(value: str) -> str:
    """A name that is legal everywhere and cannot leave its folder. Percent signs make it reversible."""
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", value)
    if len(name.encode()) > 250:
        raise Invalid(
            Message("name_too_long", "the name {value!r}… is too long for a folder; shorten it", value=value[:30])
        )
    return f"%{ord(name[0]):02X}{name[1:]}" if _RESERVED_ON_WINDOWS.fullmatch(name) or name in _KINDS else name


def slug(title: str) -> str:
    words = "-".join(re.findall(r"[^\W_]+", fold(title)))
    name = words[:60].encode()[:120].decode(errors="ignore").strip("-") or "memory"
    return f"{name}-note" if _RESERVED_ON_WINDOWS.fullmatch(name) else name


class AxisKeys(NamedTuple):
    """The axes in the form in which they are compared. One that is not set is empty."""

    project: str
    role: str
    owner: str
    work_unit: str
    phase: str


@dataclass(frozen=True)
class Place:
    project: str = GENERAL
    role: str = GENERAL
    owner: str = SHARED
    work_unit: str | None = None
    phase: str | None = None
    private: bool = False

    @classmethod
    def of(cls, axes: dict[str, str | None], private: bool = False) -> "Place":
        given = {axis: tidy(axis, axes.get(axis) or "") for axis in AXES}
        return cls(**{axis: value for axis, value in given.items() if value}, private=private)

    @classmethod
    def of_path(cls, path: str) -> "Place":
        folders = path.split("/")[:-1]
        private = bool(folders) and folders[0].casefold() == PRIVATE_FOLDER
        if private:
            folders = folders[1:]
        mark = next((i for i, folder in enumerate(folders) if folder in _KINDS), len(folders))
        axes = dict(zip(AXES[:3], folders[:mark], strict=False))
        if mark < len(folders):
            axes.update(zip(_KINDS[folders[mark]], folders[mark + 1 :], strict=False))
        return cls.of({axis: unquote(folder) for axis, folder in axes.items()}, private)

    def axes(self) -> dict[str, str | None]:
        return {axis: getattr(self, axis) for axis in AXES}

    @property
    def private_to(self) -> str | None:
        return self.owner if self.private else None

    @cached_property
    def keys(self) -> AxisKeys:
        return AxisKeys(*(axis_key(axis, value) for axis, value in self.axes().items()))

    def is_same(self, other: "Place") -> bool:
        """Apart from case and width."""
        return self.keys == other.keys and self.private == other.private

    def folders(self) -> list[str]:
        phase = [folder_name(self.phase)] if self.phase else []
        if self.work_unit:
            rest = ["03-issue", folder_name(self.work_unit), *phase]
        else:
            rest = ["02-topic", *phase] if phase else ["01-inbox"]
        folders = [*map(folder_name, (self.project, self.role, self.owner)), *rest]
        return [PRIVATE_FOLDER, *folders] if self.private else folders

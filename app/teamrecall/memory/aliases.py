"""Former names of projects and owners. They keep working wherever a name is given."""

from dataclasses import dataclass, field

from teamrecall.language.scripts import fold
from teamrecall.memory.place import axis_key


@dataclass(frozen=True)
class Aliases:
    renamed: dict[tuple[str, str], str] = field(default_factory=dict)  # (axis, folded old name): current name

    def current(self, axis: str, name: str | None) -> str | None:
        return self.renamed.get((axis, fold(name)), name) if name else None

    def keys(self, axis: str, name: str) -> set[str]:
        """Every key under which this name's memories may be filed; a clone may still push the old one."""
        key = axis_key(axis, self.current(axis, name))
        return {key} | {old for (kind, old), new in self.renamed.items() if kind == axis and fold(new) == key}

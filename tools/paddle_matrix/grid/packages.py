"""Which installed packages differ between two runs of a cell."""

from collections.abc import Mapping
from dataclasses import dataclass

from paddle_matrix.text import one_line, some_of

_MAX_NAMED = 20


@dataclass(frozen=True)
class PackageChange:
    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return one_line(f"{self.name} {self.before or 'absent'} -> {self.after or 'absent'}")


def package_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[PackageChange]:
    """None where either run did not record its packages."""
    names = sorted(before.keys() | after.keys()) if before and after else []
    changed = (name for name in names if before.get(name) != after.get(name))
    return [PackageChange(name, before.get(name), after.get(name)) for name in changed]


def spell_changes(changes: list[PackageChange]) -> str:
    return some_of([str(each) for each in changes], _MAX_NAMED)

"""Has the tests import the user's packages as they were installed, and not from the checkout.

pytest puts the checkout first on the path when `tests/` has an `__init__.py`. A wheel that lacks
a module would then pass.
"""

from __future__ import annotations

import json
import sys
import sysconfig
from collections.abc import Generator, Iterator, Sequence
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes
from pathlib import Path
from types import FrameType, ModuleType

import pytest

from cellkit.cell import Cell


class InstalledPackages:
    """An import finder, and a pytest plug-in."""

    def __init__(self, cell: Cell, checkout: Path) -> None:
        self._environment, self._checkout = cell.cache_dir.parent.resolve(), checkout
        # The user's packages have an environment of their own, inside the one that has Paddle.
        has_own = Path(sys.prefix).resolve() != self._environment
        self.names = set(_top_level_names()) if has_own else set()
        self._targets: list[Path] = []
        self._with_doctests = False
        self._modules_seen = 0
        self._go_first()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        given, folder = early_config.known_args_namespace, early_config.invocation_params.dir
        self._targets = [folder / each.partition("::")[0] for each in given.file_or_dir]
        self._with_doctests = getattr(given, "doctestmodules", False)
        self._go_first()  # pytest has put its own finder there
        if not self._with_doctests and (covered := getattr(given, "cov_source", None)):
            covered[:] = map(self._installed_twin, covered)  # before pytest-cov starts
        yield

    def _installed_twin(self, covered: object) -> object:
        """`--cov=mylib` means the folder in the checkout, of which nothing would run."""
        twin = Path(sysconfig.get_path("purelib"), Path(str(covered)).name)
        is_own = twin.name in self.names and twin.is_dir() and Path(str(covered)).is_dir()
        return str(twin) if is_own else covered

    def from_checkout(self) -> list[str]:
        """The packages' modules that came from elsewhere after all, if any were imported since."""
        if not self.names or len(sys.modules) == self._modules_seen:
            return []
        self._modules_seen = len(sys.modules)
        own = [name for name in list(sys.modules) if name.partition(".")[0] in self.names]
        files = {name: vars(sys.modules[name]).get("__file__") for name in own if sys.modules[name]}
        return [
            name
            for name, file in files.items()
            if file and not self._is_installed(file) and not self._is_test(name, Path(file))
        ]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        __tracebackhide__ = True
        is_own = name.partition(".")[0] in self.names
        if not is_own and (path is not None or not self._is_the_importer(sys._getframe(1))):
            return None
        searched = list(sys.path if path is None else path)
        parents = name.split(".")[:-1]
        in_checkout = [str(Path(e, *parents)) for e in sys.path if self._is_in_checkout(e)]
        twin = PathFinder.find_spec(name, in_checkout)
        if twin is None:
            return None
        if is_own and self._has_to_come_from_checkout(name, twin):
            return self._find(name, in_checkout)
        if found := self._find(name, [e for e in searched if not self._is_in_checkout(e)]):
            return found
        raise ModuleNotFoundError(
            f"your built package lacks {name!r}. It is only in the checkout, so add it to the "
            "package's build settings.",
            name=name,
        )

    def _go_first(self) -> None:
        if self.names:
            sys.meta_path[:] = [self, *(each for each in sys.meta_path if each is not self)]

    def _find(self, name: str, path: list[str]) -> ModuleSpec | None:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        return next(filter(None, (each.find_spec(name, path) for each in others)), None)

    def _has_to_come_from_checkout(self, name: str, twin: ModuleSpec) -> bool:
        """pytest refuses a module that it collects if the import gives another file."""
        file = Path(twin.origin or next(iter(twin.submodule_search_locations or ())))
        if self._is_test(name, file):
            return True
        top = _module_path(file).parents[name.count(".")] / name.partition(".")[0]
        return any(
            file.is_relative_to(each) and (self._with_doctests or top in each.parents)
            for each in self._targets
        )

    def _is_test(self, name: str, file: Path) -> bool:
        """Tests may lie inside the package that they test."""
        parts, place = name.split("."), _module_path(file)
        is_named_so = any(
            part in ("test", "tests") or part.startswith("test_") or part.endswith("_test")
            for part in parts
        )
        in_suite = any(
            file.is_relative_to(each) or each.is_relative_to(place) for each in self._targets
        )
        beside_suite = not {"test", "tests"}.isdisjoint(parts[:-1]) and any(
            each.is_relative_to(place.parent) for each in self._targets
        )
        return parts[-1] == "conftest" or (is_named_so and in_suite) or beside_suite

    def _is_the_importer(self, frame: FrameType | None) -> bool:
        """Whether an `import` statement of an installed package of the user's asks."""
        while frame is not None and frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if frame is None or frame.f_globals.get("__name__", "").partition(".")[0] not in self.names:
            return False
        return self._is_installed(frame.f_code.co_filename)

    def _is_installed(self, path: str) -> bool:
        return Path(path).resolve().is_relative_to(self._environment)

    def _is_in_checkout(self, path: str) -> bool:
        place = Path(path).resolve()
        is_python = any(map(place.is_relative_to, (self._environment, Path(sys.base_prefix))))
        return place.is_relative_to(self._checkout) and not is_python


def _module_path(file: Path) -> Path:
    """A package's folder, or a module's file without its ending."""
    return file.parent if file.stem == "__init__" else file.with_suffix("")


def _top_level_names() -> Iterator[str]:
    """What the packages that came from the user's own files offer, or should by their names."""
    for distribution in metadata.distributions(path=[sysconfig.get_path("purelib")]):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("url", "").startswith("file:"):
            yield distribution.metadata["Name"].lower().replace("-", "_").replace(".", "_")
            for file in distribution.files or ():
                if file.name.endswith(tuple(all_suffixes())) and file.parts[0] != "..":
                    yield file.parts[0].partition(".")[0]

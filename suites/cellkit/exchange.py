"""Files that one cell saves and every cell reads: the `saved` decorator, and who wrote them."""

from __future__ import annotations

import inspect
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from cellkit.cell import Cell, current_cell
from cellkit.jobs import parameters
from cellkit.stages import EXPORT, stage

# Under `exchange`, the parameter of a test that has its writer's folders by name.
WRITER_PARAMETER = "_cellkit_written"


@dataclass(frozen=True)
class Writer:
    """The value of the `writer` fixture: the cell that saved the test's folders."""

    id: str
    ir: str
    device: str
    graph: str
    paddle: str  # the label in the id
    version: str  # of its wheel
    axes: dict[str, str]
    rtol: float
    atol: float
    library: dict[str, str] = field(default_factory=dict)  # under `exchange`: versions by name


@dataclass(frozen=True)
class Written:
    """One writer's folders, as the runner found them."""

    name: str  # in a test's id
    writer: Writer
    is_earlier: bool  # an earlier state of the project saved them
    folders: dict[str, str]
    not_written: dict[str, str]  # why
    subjects: dict[str, dict[str, str]]  # the `dtype` and `calls` of each, for the census

    def folder(self, name: str) -> Path:
        """The test skips if there is none, and the runner judges that."""
        if name not in self.folders:
            pytest.skip(f"not written: {self.not_written.get(name, 'its writer never saved it')}")
        return Path(self.folders[name])

    def copy(self, name: str, into: Path) -> Path:
        """For a test that may change it."""
        return Path(shutil.copytree(self.folder(name), into, dirs_exist_ok=True))


def written_by_all(part: str) -> list[Written]:
    """`part` is "builtin" for the tool's models, and "own" for a project's files."""
    rows = parameters()["written"][part]
    return [Written(**{**row, "writer": Writer(**row["writer"])}) for row in rows]


def folder_to_write(name: str) -> Path:
    """The new folder that the runner will take into the archive under that name."""
    folder = Path(parameters()["staging"], current_cell().id, name)
    shutil.rmtree(folder, ignore_errors=True)  # after a crash, the other tests run again
    folder.mkdir(parents=True)
    return folder


class Saved:
    """A function that fills a folder."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        _, *self.fixtures = inspect.signature(function).parameters
        self._own: Path | BaseException | None = None

    def _file(self, root: Path) -> Path:
        """Its module, from the project. An installed one goes by its name."""
        path = Path(inspect.getfile(inspect.unwrap(self.function)))
        if path.is_relative_to(root) and "site-packages" not in path.relative_to(root).parts:
            return path.relative_to(root)
        return Path(self.function.__module__.replace(".", os.sep) + ".py")

    def name(self, root: Path) -> str:
        """In an archive, as in tests.test_io.checkpoint."""
        return ".".join([*self._file(root).with_suffix("").parts, self.function.__name__])

    def write(self, folder: Path, request: pytest.FixtureRequest) -> None:
        given = {name: request.getfixturevalue(name) for name in self.fixtures}
        with stage(EXPORT):
            self.function(folder, **given)
            if not any(each.is_file() for each in folder.rglob("*")):
                raise AssertionError(f"{self.function.__name__} saved no file into its folder")

    def written_here(self, request: pytest.FixtureRequest) -> Path:
        """Once in a process. As with any fixture, its failure is that of every test."""
        if self._own is None:
            folder = request.getfixturevalue("tmp_path_factory").mktemp("saved")
            try:
                self.write(folder, request)
                self._own = folder
            except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
                self._own = error
        if isinstance(self._own, BaseException):
            raise self._own
        return self._own


def saved(function: Callable[..., object]) -> Any:
    """Turn `function(folder, *fixtures)` into a fixture, whose value is a copy of that folder.

    Under `paddle-matrix exchange`, a test that uses it runs once for each cell that wrote.
    Anywhere else, the cell is its own writer.
    """
    signature = inspect.signature(function) if inspect.isfunction(function) else None
    is_plain = not (inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function))
    if not (signature and signature.parameters and is_plain) or "self" in signature.parameters:
        raise TypeError("@saved needs a plain function whose first argument is the folder to fill")
    recipe = Saved(function)

    def fixture(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
        copy = tmp_path_factory.mktemp("copy")
        if written := _written_for(request):
            return written.copy(recipe.name(request.config.rootpath), copy)
        return Path(shutil.copytree(recipe.written_here(request), copy, dirs_exist_ok=True))

    fixture.__doc__ = function.__doc__
    vars(fixture)["cellkit_saved"] = recipe
    return pytest.fixture(fixture, name=function.__name__)


def writer_of(request: pytest.FixtureRequest) -> Writer:
    written = _written_for(request)
    return written.writer if written else _as_writer(current_cell())


def _written_for(request: pytest.FixtureRequest) -> Written | None:
    given = getattr(getattr(request.node, "callspec", None), "params", {})
    written: Written | None = given.get(WRITER_PARAMETER)
    if written is None and getattr(request.config, "cellkit_is_reading", False):
        pytest.fail(
            "This test cannot run once for each writer. Have it take the @saved fixture as an "
            "argument, outside any unittest.TestCase.",
            pytrace=False,
        )
    return written


def _as_writer(cell: Cell) -> Writer:
    import paddle

    names = cell.id, cell.ir, cell.device, cell.graph, cell.paddle
    return Writer(*names, paddle.__version__, cell.axes, cell.rtol, cell.atol)

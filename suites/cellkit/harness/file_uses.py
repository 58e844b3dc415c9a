"""Notes which files of the project the tests read and write. What they read is evidence."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import SourceFileLoader
from json import dumps  # by name, as a test may mock it in its module
from pathlib import Path
from types import ModuleType
from typing import Any

from cellkit.harness.hooks import hook

# Python sees no file that Paddle's C++ opens, so the functions that lead there are watched.
_READERS = {
    "paddle": ["load"],
    "paddle.jit": ["load"],
    "paddle.static": ["load", "load_inference_model", "load_program_state", "load_vars"],
    "paddle.inference": ["convert_to_mixed_precision"],
    "paddle.inference.Config": ["__init__", "set_model", "set_prog_file", "set_params_file"],
    "paddle.distributed": ["load_state_dict"],
}
# Two more that read in native code, and that many of Paddle's users have. Each is watched once
# it is imported.
_LATER_READERS = {"safetensors": ["safe_open"], "cv2": ["imread"]}
_WRITERS = {
    "paddle": ["save"],
    "paddle.jit": ["save"],
    "paddle.static": ["save", "save_inference_model", "save_vars"],
}
_OF_A_PREFIX = (".json", ".pdmodel", ".pdiparams", ".pdiparams.info", ".pdparams", ".pdopt")
_FROM_CWD = -1  # and not from an open folder, as in `shutil.rmtree`
_OPENS_TO_WRITE = os.O_WRONLY | os.O_RDWR


class FileUses:
    """Each use goes into the journal at once, as the process may die next."""

    def __init__(self, project: str, journal: str) -> None:
        self._project = os.path.join(project, "")  # noqa: PTH118 (for its last separator)
        self._journal = os.open(journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._noted: set[tuple[str, str]] = set()

    def watch(self) -> None:
        import paddle.inference

        sys.addaudithook(self._on_event)
        for table, around in ((_READERS, self._reading), (_WRITERS, self._writing)):
            for place, names in table.items():
                for name in names:
                    with contextlib.suppress(AttributeError):  # not every release has each
                        hook(functools.reduce(getattr, place.split(".")[1:], paddle), name, around)
        for library in _LATER_READERS.keys() & sys.modules.keys():
            self._watch_library(library)
        hook(SourceFileLoader, "exec_module", self._import)

    def _import(self, real: Callable[..., None], loader: object, module: ModuleType) -> None:
        __tracebackhide__ = True
        real(loader, module)
        if module.__name__ in _LATER_READERS:
            self._watch_library(module.__name__)

    def _watch_library(self, library: str) -> None:
        for module in [name for name in sys.modules if name.partition(".")[0] == library]:
            for name in vars(sys.modules[module]).keys() & _LATER_READERS[library]:
                hook(sys.modules[module], name, self._reading)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                self._note("read", arguments[:1])
            if arguments[2] & _OPENS_TO_WRITE:
                self._note("write", arguments[:1])
        elif event == "os.rename" and arguments[2] == arguments[3] == _FROM_CWD:
            self._note("write", arguments[:2])
        elif event == "os.remove" and arguments[1] == _FROM_CWD:
            self._note("write", arguments[:1])
        elif event == "import":  # it names a file only for an extension module
            self._note("read", arguments[1:2])
        elif event in ("ctypes.dlopen", "sqlite3.connect"):
            self._note("read", arguments[:1])
        elif event == "subprocess.Popen" and isinstance(arguments[1], (list, tuple)):
            self._note("read", arguments[1], folder=arguments[2])

    def _reading(self, real: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        self._note("read", self._files_named([*args, *kwargs.values()]))
        return real(*args, **kwargs)

    def _writing(self, real: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        given = [*args, *kwargs.values()]
        before = {file: _stamp(file) for file in self._files_named(given)}
        try:
            return real(*args, **kwargs)
        finally:
            self._note("write", [f for f in self._files_named(given) if _stamp(f) != before.get(f)])

    def _files_named(self, arguments: Iterable[object]) -> Iterator[str]:
        """Paddle takes a file, a folder of files, or the prefix of an export and its methods."""
        for path in map(Path, self._in_project(arguments)):
            yield str(path)
            with contextlib.suppress(OSError):
                for each in path.parent.iterdir():
                    if each.name.startswith(f"{path.name}.") and each.name.endswith(_OF_A_PREFIX):
                        yield str(each)
                yield from map(str, path.iterdir())

    def _in_project(self, arguments: Iterable[object], folder: Any = None) -> Iterator[str]:
        for each in arguments:
            if isinstance(each, (str, bytes, os.PathLike)) and each:
                with contextlib.suppress(OSError, TypeError, ValueError):
                    joined = os.path.join(os.fsdecode(folder or ""), os.fsdecode(each))  # noqa: PTH118
                    path = os.path.abspath(joined)  # noqa: PTH100 (a link keeps its own name)
                    if path.startswith(self._project):
                        yield path

    def _note(self, use: str, paths: Iterable[object], folder: Any = None) -> None:
        for path in map(_source_of, self._in_project(paths, folder)):
            if (use, path) in self._noted:
                continue
            stamp = _stamp(path)
            if stamp or use == "write":
                self._noted.add((use, path))
                with contextlib.suppress(OSError):  # a child may have closed every descriptor
                    os.write(self._journal, dumps([use, path, stamp]).encode() + b"\n")


def _source_of(path: str) -> str:
    """Where the bytecode is up to date, an import never opens the source."""
    if not path.endswith(".pyc") or Path(path).parent.name != "__pycache__":
        return path
    return str(Path(path).parent.with_name(Path(path).name.partition(".")[0] + ".py"))


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (tests often mock pathlib's)
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

"""Finds a user's exports, however they are given."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.errors import UsageError
from paddle_matrix.exports import paddlex
from paddle_matrix.exports.graph import LEGACY, PIR
from paddle_matrix.exports.unpacking import Unpacker, is_archive

MAX_NESTING = 4  # of archives

PARAMS_SUFFIX = ".pdiparams"
NAMES_SUFFIX = ".pdiparams.info"
STATE_DICT_SUFFIX = ".pdparams"

_GRAPH_SUFFIXES = (PIR, LEGACY)
_OLD_GRAPHS = ("__model__", "model")
_OLD_PARAMS = ("__params__", "params")


@dataclass(frozen=True)
class FoundExport:
    graph: Path
    shown: Path  # as the user can give it: through its archive, if it is in one

    @property
    def suffix(self) -> str:
        return PIR if self.graph.suffix.lower() == PIR else LEGACY

    @property
    def params(self) -> Path | None:
        """The one file of all its parameters."""
        is_old = self.graph.stem.lower() in _OLD_GRAPHS
        names = [self.graph.stem + PARAMS_SUFFIX, *_OLD_PARAMS * is_old]
        return next(filter(None, map(self.beside, names)), None)

    @property
    def methods(self) -> list["FoundExport"]:
        """`jit.save` names a further method's graph after the prefix: net.json, net.other.json."""
        own = f"{self.graph.stem}."
        akin = (
            each
            for each in sorted(self.graph.parent.iterdir())
            if each.suffix == self.graph.suffix
            and (each.stem.startswith(own) or own.startswith(f"{each.stem}."))
        )
        return [FoundExport(e, self.show(e)) for e in akin if e != self.graph and is_graph(e)]

    @property
    def files(self) -> list[Path]:
        """Those that decide what it computes. A file for each parameter may have any name."""
        if self.params is None:
            return sorted(filter(Path.is_file, self.graph.parent.iterdir()))
        names = self.beside(self.graph.stem + NAMES_SUFFIX)
        return [self.graph, *filter(None, [self.params, names, self.beside(paddlex.FILE)])]

    @property
    def twin(self) -> "FoundExport | None":
        """The graph of the other format, which shares its parameter file."""
        other = self.beside(self.graph.stem + (LEGACY if self.suffix == PIR else PIR))
        is_twin = other and other != self.graph and self.params and is_graph(other)
        return FoundExport(other, self.show(other)) if other and is_twin else None

    def beside(self, name: str) -> Path | None:
        return _sibling(self.graph, name)

    def show(self, file: Path) -> Path:
        return self.shown.with_name(file.name)


def find_exports(given: Path, scratch: Path) -> list[FoundExport]:
    """Archives are unpacked into `scratch`, and a path may lead on into them."""
    search = _Search(scratch)
    place, shown, nesting = Path(), Path(), 0
    for part in given.parts:
        place, shown = place / part, shown / part
        if is_archive(place):
            place, nesting = search.unpacked(place, shown, nesting), nesting + 1
    found = [FoundExport(each, shown.with_name(each.name)) for each in _graphs_named_by(place)]
    if place.is_dir():
        found += search.exports_in(place, shown, nesting)
    if not found:
        raise UsageError(f"{given}: {_why_no_export(place)}")
    return found


class _Search:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._unpacker = scratch, Unpacker()
        self._visited: set[Path] = set()

    def unpacked(self, archive: Path, shown: Path, nesting: int) -> Path:
        if nesting >= MAX_NESTING:
            raise UsageError(
                f"{shown}: lies in more than the limit of {MAX_NESTING - 1} other archives. "
                "Unpack those yourself, and give the folder."
            )
        folder = Path(tempfile.mkdtemp(dir=self._scratch), "content")
        folder.mkdir()
        self._unpacker.unpack(archive, folder, shown)
        return folder

    def exports_in(self, top: Path, shown: Path, nesting: int) -> Iterator[FoundExport]:
        """Through links and archives. A folder that two links lead to counts once."""
        waiting = [(top, shown, nesting)]
        while waiting:
            folder, shown, nesting = waiting.pop()
            if (real := Path(os.path.realpath(folder))) in self._visited:
                continue
            self._visited.add(real)
            entries = sorted(each for each in folder.iterdir() if not _is_litter(each))
            own = [FoundExport(each, shown / each.name) for each in entries if is_graph(each)]
            _require_nothing_lost(entries, own, shown)
            yield from own
            for each in reversed(entries):
                name = shown / each.name
                if is_archive(each):
                    waiting.append((self.unpacked(each, name, nesting), name, nesting + 1))
                elif each.is_dir():
                    waiting.append((each, name, nesting))


def _is_litter(path: Path) -> bool:
    is_hidden_folder = path.name.startswith((".", "__MACOSX")) and not path.is_file()
    return is_hidden_folder or path.name.startswith("._")


def _require_nothing_lost(entries: list[Path], found: list[FoundExport], shown: Path) -> None:
    stems = {each.graph.stem.lower() for each in found}
    for each in entries:
        if not os.path.exists(each):  # noqa: PTH110 (which takes a loop of links too)
            raise UsageError(
                f"{shown / each.name}: is a link that leads nowhere, and may stand for a model. "
                "Mend the link, or name the models one by one."
            )
        if each.suffix.lower() == PARAMS_SUFFIX and each.stem.lower() not in stems:
            raise UsageError(
                f"{shown / each.name}: holds a model's weights, but its .json or .pdmodel file is "
                "missing. Put that beside it, or name the other models one by one."
            )


def _why_no_export(place: Path) -> str:
    near = [place, *(place.iterdir() if place.is_dir() else ())]
    near += filter(None, [_sibling(place, place.name + STATE_DICT_SUFFIX)])
    if any(each.name.lower().endswith(STATE_DICT_SUFFIX) and each.is_file() for each in near):
        return (
            "a .pdparams file is a state_dict from `paddle.save`: weights, with no graph to run. "
            "Give its model's source, as in net.py:build --weights FILE, or name the file itself."
        )
    return (
        "no exported model is there. Give what `paddle.jit.save` wrote: its prefix, "
        "its .json or .pdmodel file, or a folder or archive that holds one."
    )


def _graphs_named_by(given: Path) -> list[Path]:
    """As a file or a prefix."""
    lower = given.name.lower()
    if lower in ("", ".."):
        return []
    if given.is_file() and (lower.endswith(_GRAPH_SUFFIXES) or is_graph(given)):
        return [given]
    if given.is_file() and lower in _OLD_PARAMS:
        graphs = filter(is_graph, sorted(given.parent.iterdir()))
        return [each for each in graphs if FoundExport(each, each).params == given]
    stem = given.name[: -len(PARAMS_SUFFIX)] if lower.endswith(PARAMS_SUFFIX) else given.name
    by_prefix = list(filter(None, (_sibling(given, stem + suffix) for suffix in _GRAPH_SUFFIXES)))
    # `separate_parameters` writes beside the prefix, and under a name of its own.
    separate = _sibling(given, _OLD_GRAPHS[0] + PIR) if not given.exists() else None
    return by_prefix or ([separate] if separate else [])


def is_graph(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith("._") or not path.is_file():
        return False
    if name.endswith(LEGACY) or name == _OLD_GRAPHS[0]:
        return True
    if not name.endswith(PIR) and name not in _OLD_GRAPHS:
        return False
    # Model zoos ship configuration and vocabulary files too.
    with path.open("rb") as file:
        start = file.read(4096)
    if name in _OLD_GRAPHS:  # a ProgramDesc opens with the key of its first block
        return start[:1] == b"\n" or bool(FoundExport(path, path).params)
    is_marked = b'"base_code"' in start.replace(b"\0", b"")
    return is_marked or bool(_sibling(path, path.stem + PARAMS_SUFFIX))


def _sibling(path: Path, name: str) -> Path | None:
    """The file of that name beside `path`, in any letter case."""
    if Path(name).name == name and (path.parent / name).is_file():
        return path.parent / name
    others = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    return next((p for p in others if p.name.lower() == name.lower() and p.is_file()), None)

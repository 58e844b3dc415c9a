"""A wheel file under test: an unreleased build, known by its hash and a label."""

import email.parser
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging import tags
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.checks import poses_as_release
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import NAME_PATTERN, Release
from paddle_matrix.config.selectors import NEWEST
from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, sha256_of_file

DEFAULT_LABEL = "candidate"


@dataclass(frozen=True)
class WheelFile:
    path: Path
    distribution: str
    version: str
    sha256: str
    tag_sets: tuple[frozenset[tags.Tag], ...]  # from its name, and from inside it

    def runs_on(self, python: str) -> bool:
        """Whether it can be installed on this machine, for that CPython."""
        major, minor = map(int, python.split("."))
        version, name = (major, minor), f"cp{major}{minor}"
        supported = {*tags.cpython_tags(version, [name]), *tags.compatible_tags(version, name)}
        return not any(supported.isdisjoint(each) for each in self.tag_sets)


def read_wheel(path: Path) -> WheelFile:
    if not path.is_file():
        raise UsageError(f"--wheel: {path} is not a file. Give the path of a .whl file.")
    try:
        name, version, _, named_tags = parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        raise UsageError(
            f"--wheel: {path.name} is not a wheel's name. Keep the name that it was built with, "
            "as in paddlepaddle-3.3.1-cp311-cp311-linux_x86_64.whl."
        ) from None
    try:
        with zipfile.ZipFile(path) as archive:
            [info] = [n for n in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/WHEEL", n)]
            with archive.open(info) as member:
                headers = email.parser.BytesHeaderParser().parsebytes(member.read(MIB))
        inner = frozenset(t for line in headers.get_all("Tag", []) for t in tags.parse_tag(line))
    except (zipfile.BadZipFile, zlib.error, ValueError, OSError):
        raise UsageError(f"--wheel: {path} is damaged or no wheel. Fetch it again.") from None
    tag_sets = (named_tags, inner or named_tags)
    return WheelFile(path.resolve(), name, str(version), sha256_of_file(path), tag_sets)


def add_candidate(matrix: Matrix, wheel: WheelFile, label: str, pythons: Collection[str]) -> Matrix:
    """The matrix with the wheel's cells, on each device that uses its distribution."""
    taken = {release.name.lower() for release in matrix.file.release} | {NEWEST}
    if not re.fullmatch(NAME_PATTERN, label) or label.lower() in taken or poses_as_release(label):
        raise UsageError(
            f"--label: {label!r} will not do. Use a short word that is no release's name, "
            "such as rc1."
        )
    devices = [
        name
        for name, device in matrix.file.device.items()
        if canonicalize_name(device.distribution) == wheel.distribution
    ]
    if not devices:
        raise UsageError(
            f"--wheel: no device in {matrix.path} has the distribution {wheel.distribution!r}. "
            "Add one, or give a wheel of Paddle."
        )
    release = Release(version=wheel.version, label=label, python=list(pythons), devices=devices)
    return matrix.with_candidate(release, wheel.path, wheel.sha256)


def select_candidate_cells(matrix: Matrix, patterns: Sequence[str]) -> list[Cell]:
    """The candidate's cells that match. A released cell stands for its twin."""
    named = {_without_release(cell) for cell in matrix.select(patterns)}
    own = [cell for cell in matrix.cells if cell.axes["paddle"] == matrix.candidate]
    chosen = [cell for cell in own if _without_release(cell) in named]
    if not chosen:
        raise UsageError(
            f"--wheel: {' '.join(patterns)} names no cell of this wheel's device. "
            f"Try {own[0].group}."
        )
    return chosen


def _without_release(cell: Cell) -> tuple[str, ...]:
    return tuple(value for axis, value in cell.axes.items() if axis != "paddle")

"""The mistakes in `matrix.toml` that its shape alone does not show."""

import math
from collections.abc import Collection, Iterator

from packaging.requirements import InvalidRequirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from paddle_matrix.config.cells import BASE_AXES, Cell
from paddle_matrix.config.packages import requirement_name
from paddle_matrix.config.reader import Key, Mistake
from paddle_matrix.config.schema import LATEST, MatrixFile
from paddle_matrix.config.selectors import NEWEST, check_range, check_selectors, selects
from paddle_matrix.errors import suggest

MAX_CELLS = 10_000
MAX_ID_LENGTH = 150

# `list --json` and the selectors already use these names.
_RESERVED_AXES = (*BASE_AXES, "id", "supported", "reason")


def axis_values(file: MatrixFile) -> dict[str, Collection[str] | None]:
    return {
        "ir": list(file.ir_modes),
        "device": list(file.device),
        "graph": list(file.graph),
        "paddle": [release.name for release in file.release],
        **{axis: list(values) for axis, values in file.axis.items()},
    }


def check_file(file: MatrixFile) -> None:
    """Everything that can be checked before the axes are multiplied."""
    for axis in file.axis:
        if axis in _RESERVED_AXES:
            raise Mistake(("axis", axis), "that name is taken. Give the axis another.")
    values = axis_values(file)
    count = math.prod(len(names or ()) for names in values.values())
    if count > MAX_CELLS:
        raise Mistake(
            ("axis",), f"the axes make {count} cells, over the limit of {MAX_CELLS}. Drop values."
        )
    _check_releases(file)
    _check_devices(file)
    _check_packages(file)
    for name, mode in file.ir_modes.items():
        check_range(mode.default_for, ("ir", name, "default_for"))
    for at, exclusion in enumerate(file.exclude):
        check_selectors(exclusion.cells, values, ("exclude", at, "cells"))
    with_newest = values | {"paddle": [NEWEST, *(values["paddle"] or ())]}
    for policy_name, policy in file.policy.items():
        check_selectors(policy.cells, with_newest, ("policy", policy_name, "cells"))
        if policy.check and not file.check:
            raise Mistake(
                ("policy", policy_name, "check"),
                "there is no [[check]] entry to require. Add one, or remove this key.",
            )
    if file.quick:
        check_selectors(file.quick.cells, with_newest, ("quick", "cells"))
    for at, waiver in enumerate(file.waiver):
        # Any label will do, as a waiver may be about a candidate wheel.
        check_selectors(waiver.cells, values | {"paddle": None}, ("waiver", at, "cells"))


def check_cells(file: MatrixFile, cells: list[Cell]) -> None:
    seen: dict[str, Cell] = {}
    for cell in cells:
        if len(cell.id) > MAX_ID_LENGTH:
            raise Mistake(
                ("axis",), f"the id {cell.id} is over {MAX_ID_LENGTH} characters. Shorten names."
            )
        # Without case: the ids are folder names, and some file systems ignore it.
        twin = seen.setdefault(cell.id.lower(), cell)
        if twin is not cell:
            axis = next((a for a in cell.axes if cell.axes[a] != twin.axes[a]), "paddle")
            key = {"paddle": ("release",), "device": ("device",)}.get(axis, ("axis", axis))
            raise Mistake(key, f"two cells have the id {cell.id}. Rename or remove one value.")
    for at, exclusion in enumerate(file.exclude):
        if not any(selects(exclusion.cells, cell.facts) for cell in cells):
            raise Mistake(
                ("exclude", at, "cells"),
                f"the exclusion {exclusion.reason!r} matches no cell. Correct or remove it.",
            )


def _check_releases(file: MatrixFile) -> None:
    for at, release in enumerate(file.release):
        if release.version != LATEST:
            try:
                Version(release.version)
            except InvalidVersion:
                raise Mistake(
                    ("release", at, "version"),
                    f'{release.version!r} is not a version. Write it like "3.3.1".',
                ) from None
        if release.label == NEWEST or (release.label and poses_as_release(release.label)):
            raise Mistake(
                ("release", at, "label"),
                f'{release.label!r} would pass for a release. Use a word, such as "nightly".',
            )
        for key, devices in (("index", release.index), ("devices", release.devices)):
            for device in devices:
                if device not in file.device:
                    raise Mistake(
                        ("release", at, key),
                        f"there is no device {device!r}. {suggest(device, file.device)}",
                    )


def _check_devices(file: MatrixFile) -> None:
    def check(wanted: str | list[str], names: list[str] | None, key: Key) -> None:
        try:
            check_selectors({"paddle": wanted}, {"paddle": names}, key)
        except Mistake as mistake:
            raise Mistake(key, mistake.args[-1]) from None

    for name, device in file.device.items():
        if device.releases is not None:
            names = [release.name for release in file.release]
            check(device.releases, names, ("device", name, "releases"))
        for wanted in device.release:  # any label will do, as it may be a candidate's
            check(wanted, None, ("device", name, "release", wanted))


def poses_as_release(label: str) -> bool:
    """Whether a label reads as a final release's version, which the wheel need not be."""
    try:
        return not Version(label).is_prerelease
    except InvalidVersion:
        return False


def _check_packages(file: MatrixFile) -> None:
    paddles = {canonicalize_name(device.distribution) for device in file.device.values()}
    for key, packages in _package_lists(file):
        for at, requirement in enumerate(packages):
            try:
                name = requirement_name(requirement)
            except InvalidRequirement:
                raise Mistake(
                    (*key, "packages", at),
                    f"{requirement!r} is not a requirement. "
                    'Write it like "numpy==2.3.5", ".[test]" or "-r requirements.txt".',
                ) from None
            if name in paddles:
                raise Mistake(
                    (*key, "packages", at),
                    "the release and the device choose Paddle's wheel. Remove this entry.",
                )


def _package_lists(file: MatrixFile) -> Iterator[tuple[Key, list[str]]]:
    yield (), file.packages
    for at, release in enumerate(file.release):
        yield ("release", at), release.packages
    for table, choices in (("ir", file.ir_modes), ("graph", file.graph), ("device", file.device)):
        for name, choice in choices.items():
            yield (table, name), choice.packages
    for name, device in file.device.items():
        for wanted, own in device.release.items():
            yield ("device", name, "release", wanted), own.packages
    for axis, values in file.axis.items():
        for name, value in values.items():
            yield ("axis", axis, name), value.packages

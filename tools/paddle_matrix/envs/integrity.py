"""Whether an environment still has the files that were installed into it."""

import csv
import json
import os
from collections.abc import Collection
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name


def site_folders(venv: Path) -> list[Path]:
    return [*venv.glob("lib/*/site-packages"), *venv.glob("Lib/site-packages")]


def installed_in(venv: Path) -> dict[str, metadata.Distribution]:
    found = metadata.distributions(path=[str(site) for site in site_folders(venv)])
    named = {canonicalize_name(each.name): each for each in found if each.read_text("METADATA")}
    return dict(sorted(named.items()))


def origin_of(package: metadata.Distribution) -> str:
    """The URL of the file or folder that it was installed from. "" if it is from an index."""
    return str(json.loads(package.read_text("direct_url.json") or "{}").get("url", ""))


def first_loss(venv: Path, packages: Collection[str]) -> str | None:
    """A package or a file that is gone or cut short, going by the packages' own records."""
    installed = installed_in(venv)
    sizes: dict[str, int] = {}
    for name in packages:
        record = installed[name].read_text("RECORD") if name in installed else None
        if record is None:
            return name
        site = str(installed[name].locate_file(""))
        for row in csv.reader(record.splitlines()):
            # Bytecode has no size. Where two packages have one file, either may have written last.
            if len(row) == 3 and row[2].isdecimal() and not row[0].endswith(".pyc"):
                path = f"{site}/{row[0]}"
                sizes[path] = min(int(row[2]), sizes.get(path, int(row[2])))
    for path, size in sizes.items():
        try:
            if os.stat(path).st_size < size:  # noqa: PTH116 (thousands of them)
                return path
        except OSError:
            return path
    return None

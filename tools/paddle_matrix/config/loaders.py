"""The table of loaders, from the file that the cells read too."""

import runpy
from collections.abc import Mapping
from typing import Protocol

from paddle_matrix import resources


class LoaderFacts(Protocol):
    """What the tool needs of a `cellkit.loaders.Loader`."""

    name: str
    formats: tuple[str, ...]
    packages: tuple[str, ...]
    optimises: bool

    def runs_on(self, place: str) -> bool: ...


_TABLE = runpy.run_path(str(resources.SUITES / "cellkit" / "loaders.py"))

LOADERS: Mapping[str, LoaderFacts] = _TABLE["FILE_LOADERS"]
READING_OWN_FORMAT = [n for n, each in LOADERS.items() if _TABLE["OWN_FORMAT"] in each.formats]
READING_OTHER_FORMAT = [n for n, each in LOADERS.items() if _TABLE["OTHER_FORMAT"] in each.formats]

"""The table of loaders, from the file that the cells read too."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from paddle_matrix import resources
from paddle_matrix.errors import UsageError, suggest


class LoaderFacts(Protocol):
    """What the tool needs of a `cellkit.loaders.Loader`."""

    name: str
    formats: tuple[str, ...]
    packages: tuple[str, ...] | Mapping[str, tuple[str, ...]]
    optimises: bool
    api: str
    needs: str
    reads_json: bool
    settings: Callable[[str, bool], Sequence[str]] | None

    def runs_on(self, place: str) -> bool: ...


_TABLE = vars(resources.cell_module("loaders"))

LOADERS: Mapping[str, LoaderFacts] = _TABLE["FILE_LOADERS"]
ALL_LOADERS: Mapping[str, LoaderFacts] = _TABLE["ALL_LOADERS"]  # with the opt-in ones
READING_OWN_FORMAT = [n for n, each in LOADERS.items() if _TABLE["OWN_FORMAT"] in each.formats]
READING_OTHER_FORMAT = [n for n, each in LOADERS.items() if _TABLE["OTHER_FORMAT"] in each.formats]
NOT_IN_ARRAYS: Sequence[str] = _TABLE["NOT_IN_ARRAYS"]
GRADIENT: str = _TABLE["GRADIENT"]

CUSTOM_PREDICTOR, PADDLEX_PREDICTOR = "predictor-custom", "predictor-paddlex"


def reads_other_format(loader: str) -> bool:
    return _TABLE["OTHER_FORMAT"] in ALL_LOADERS[loader].formats


def require_loaders(names: Sequence[str], flag: str) -> list[str]:
    for name in names:
        if name == GRADIENT:
            raise UsageError(f"{flag}: only `census` has {name}. For a model, give --train.")
        if name not in ALL_LOADERS:
            raise UsageError(f"{flag}: there is no loader {name!r}. {suggest(name, ALL_LOADERS)}")
    return list(dict.fromkeys(names))

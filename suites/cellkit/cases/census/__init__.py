"""The census's families of cases."""

from cellkit.cases.case import Case
from cellkit.cases.census import (
    activations,
    arithmetic,
    detection,
    fusions,
    indexing,
    linear_algebra,
    networks,
    reductions,
    sampling,
    shapes,
    sparse,
)

_MODULES = (
    *(arithmetic, reductions, shapes, indexing, linear_algebra, activations, networks),
    *(detection, sampling, sparse, fusions),
)

FAMILIES: list[dict[str, Case]] = [family for module in _MODULES for family in module.FAMILIES]

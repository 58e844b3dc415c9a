"""The census's families of cases."""

from dataclasses import replace

from cellkit.cases.case import CENSUS, SUITES, Case
from cellkit.cases.census import (
    activations,
    arithmetic,
    custom,
    detection,
    found,
    fusions,
    indexing,
    linear_algebra,
    networks,
    reductions,
    sampling,
    shapes,
    sparse,
)
from cellkit.cases.census.quick import QUICK

_PLAIN = (
    arithmetic,
    reductions,
    shapes,
    indexing,
    linear_algebra,
    activations,
    networks,
    detection,
)
_MODULES = (*_PLAIN, sampling, sparse, custom, fusions, found)

FAMILIES: list[dict[str, Case]] = [family for module in _MODULES for family in module.FAMILIES]
# Of dense operators that draw no random numbers. The other cases compute operands by themselves.
OF_SINGLE_OPERATORS = [family for module in _PLAIN for family in module.FAMILIES]

for _name in QUICK:
    [_family] = (family for family in FAMILIES if _name in family)
    _family[_name] = replace(_family[_name], tags=(SUITES, CENSUS))

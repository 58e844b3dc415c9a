"""The census's variants: cases of single operators, with computed and shared operands."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cellkit.cases import CASES
from cellkit.cases.case import VARIANT, Case
from cellkit.cases.census import OF_SINGLE_OPERATORS
from cellkit.cases.formula import Formula, build_layer
from cellkit.formula.variants import SUFFIX, has_variant, with_computed_operands


def _variants() -> Iterator[tuple[str, Case]]:
    for name, case in (each for family in OF_SINGLE_OPERATORS for each in family.items()):
        if not isinstance(case, Formula) or case.dtype != "float32" or case.constant:
            continue
        if not name.endswith("-fixed") and has_variant(case.source.inputs):
            line = with_computed_operands(case.line)
            build = partial(build_layer, line, case.dtype)
            yield name + SUFFIX, replace(case, build=build, line=line, tags=(VARIANT,))


# Not in `CASES`, as only the census should pay for deriving them.
WITH_VARIANTS: dict[str, Case] = {**CASES, **dict(_variants())}

"""The census's variants: cases of single operators, with computed and shared operands."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from cellkit.cases import CASES
from cellkit.cases.case import SUITES, VARIANT, Case
from cellkit.cases.census import OF_SINGLE_OPERATORS
from cellkit.cases.census.quick import WITH_QUICK_VARIANTS
from cellkit.cases.formula import Formula, build_layer
from cellkit.formula.variants import SUFFIX, has_variant, with_computed_operands


def variant_of(case: Case) -> Case:
    assert isinstance(case, Formula)
    line = with_computed_operands(case.line)
    return replace(case, build=partial(build_layer, line, case.dtype), line=line, tags=(VARIANT,))


@cache
def with_variants() -> dict[str, Case]:
    """They are not in `CASES`, as only the census should pay for deriving them all."""
    single = (each for family in OF_SINGLE_OPERATORS for each in family.items())
    own = {name + SUFFIX: variant_of(case) for name, case in single if _has_variant(name, case)}
    return {**CASES, **own}


def quick_variants() -> dict[str, Case]:
    """Those that the default suites run too."""
    variants = {name + SUFFIX: variant_of(CASES[name]) for name in WITH_QUICK_VARIANTS}
    return {name: replace(case, tags=(SUITES, VARIANT)) for name, case in variants.items()}


def _has_variant(name: str, case: Case) -> bool:
    if not isinstance(case, Formula) or case.dtype != "float32" or case.constant:
        return False
    return not name.endswith("-fixed") and has_variant(case.source.inputs)

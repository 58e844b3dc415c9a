"""Finds an input that can take a value's place."""

from __future__ import annotations

from collections.abc import Collection

from cellkit.formula.inputs import INPUTS, name_in_shape
from cellkit.random_graphs.watching import Value

# For each dtype, inputs that are drawn alike. The first is for values of either sign.
_ALIKE = {
    "float32": (("x", "y", "z"), ("unit", "unit2")),
    "int64": (("small",),),
    "bool": (("mask", "mask2"),),
}


def inputs_like(value: Value, taken: Collection[str]) -> list[str]:
    """One for each way of drawing that dtype, under the census's own name where it has one."""
    found = []
    for names in _ALIKE.get(value.dtype, ()):
        same = INPUTS[names[0]]._replace(shape=value.shape)
        own = [name for name, each in INPUTS.items() if each == same]
        reshaped = [name_in_shape(name, value.shape) for name in names if value.shape]
        found += [name for name in (*own, *reshaped) if name not in taken][:1]
    return found

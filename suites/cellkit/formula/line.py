"""A line of the census's language, with one choice from its comment. This needs no Paddle."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cellkit.compare import Array
from cellkit.formula.inputs import BATCH, draw, input_named
from cellkit.formula.naming import name_of
from cellkit.formula.source import Source, source_of

_DTYPES = {
    **{"f64": "float64", "f16": "float16", "bf16": "bfloat16", "i32": "int32", "i64": "int64"},
    **{"bool": "bool", "c64": "complex64", "c128": "complex128"},
}
_FIXED = "fixed"
_BATCH_SIZES = (2, 3, 2)  # the last is for showing that the outputs follow the inputs


class Line(NamedTuple):
    code: str
    dtype: str
    fixed: bool  # the batch size too
    name: str = ""
    calls: str = ""

    @property
    def source(self) -> Source:
        return source_of(self.code, self.dtype)

    def batches(self) -> list[list[Array]]:
        names = self.source.inputs
        sizes = [_BATCH_SIZES[0] if self.fixed else size for size in _BATCH_SIZES]
        return [[draw(e, size, seed, self.dtype) for e in names] for seed, size in enumerate(sizes)]

    def declared_shapes(self) -> dict[str, list[int | None]]:
        """Of each input, as it is exported."""
        shapes = {}
        for name in self.source.inputs:
            declared = () if self.fixed else input_named(name).shape
            open_axes = [axis for axis, size in enumerate(declared) if size is BATCH]
            sizes = enumerate(draw(name, _BATCH_SIZES[0], 0, self.dtype).shape)
            shapes[name] = [None if axis in open_axes else size for axis, size in sizes]
        return shapes


def lines_in(text: str, *, fixed: bool = False) -> Iterator[Line]:
    """Each line, and once more for each word of its comment: a dtype, or `fixed`."""
    for whole in re.sub(r"\n +", " ", text).splitlines():  # an indented one goes on with the last
        code, _, comment = (part.strip() for part in whole.partition("#"))
        if not code:
            continue
        calls, arguments = name_of(code)
        for word in ("", *comment.split()):
            dtype = "float32" if word in ("", _FIXED) else _DTYPES[word]
            name = calls + arguments + (f"-{_DTYPES.get(word, word)}" if word else "")
            yield Line(code, dtype, fixed or word == _FIXED, name, calls)


def last_of(text: str) -> Line:
    """The one that a line's comment asks for, or with no comment its only one."""
    return list(lines_in(text))[-1]

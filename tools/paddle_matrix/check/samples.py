"""What a model is fed: the arrays and shapes that were given, and seeded values for the rest."""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paddle_matrix.check.given import Given, Shape, dtype_of, spell
from paddle_matrix.errors import UsageError
from paddle_matrix.exports import arrays
from paddle_matrix.exports.arrays import GUESSED_DIMENSION, Array
from paddle_matrix.exports.graph import Graph, Value
from paddle_matrix.text import plural

MAX_INPUT_VALUES = 2**30
MAX_SAMPLES = 1000
FEWEST_RUNS = 3
# For each first size of an open dimension, the second ones. One that leaves a remainder under
# every usual stride shows most, but a model of images may need a multiple of 32.
SECOND_SIZES = {GUESSED_DIMENSION: (47, 64), 64: (95, 96), 128: (179, 192), 224: (251, 256)}
# The ranges of seeded floats that are tried after 0 to 1: normalised data, pixels, and far more.
SPREADS = ((-3.0, 3.0), (0.0, 255.0), (-1000.0, 1000.0))

_LARGE, _PART = 2**24, 16  # of an input with more values, later runs take a sixteenth
_VARIATION = 0.9  # keeps a given array's signs and its range
_FEW_VALUES = 16  # so few whole numbers are sizes or counts, even as floats
# Detectors take these beside the image. Random ones would shrink every box to nothing.
_IMAGE_SIZE = re.compile(r"(im|img|image|ori|origin)_(shape|size|info)")
_SCALE = re.compile(r"scale_factor|im_scale")


@dataclass(frozen=True)
class Sample:
    """The inputs of one run."""

    file: Path
    shapes: Mapping[str, Shape]  # by the input's name
    spread: tuple[float, float] | None = None  # of its seeded floats, unless that is 0 to 1

    def __str__(self) -> str:
        shapes = ", ".join(f"{name} {list(shape)}" for name, shape in self.shapes.items())
        return f"{shapes}, from {self.spread[0]:g} to {self.spread[1]:g}" if self.spread else shapes


@dataclass(frozen=True)
class Samples:
    runs: Sequence[Sample]
    count: int  # of those that were asked for; the runs after them repeat or vary them
    random_inputs: Sequence[Value]  # that are other seeded floats in each run

    @property
    def files(self) -> list[Path]:
        return [each.file for each in self.runs]

    def name(self, run: int) -> str:
        return f"sample {run + 1} ({self.runs[run]})"

    def shapes_of(self, each: Value) -> list[Shape]:
        return list(dict.fromkeys(run.shapes[each.name] for run in self.runs))


class Sizes(NamedTuple):
    """Of the open dimensions."""

    first: int
    second: int
    changed: frozenset[int]  # the axes that have the second size in some runs


class Sampler:
    """What is given once for an input serves every sample. Without `vary`, samples are repeated.

    Sizes that were given stay as they are, but a very large sample is repeated only in part. With
    `grow`, one more sample has other sizes where all that were given are the same.
    """

    def __init__(
        self,
        graph: Graph,
        given: Sequence[Given],
        folder: Path,
        *,
        vary: bool,
        grow: bool = False,
    ) -> None:
        inputs = graph.inputs
        self._inputs, self._folder, self._vary = inputs, folder, vary
        self._sources = {e: [g.source for g in given if g.input is e] for e in inputs}
        self.guessed = [each for each in inputs if not self._sources[each]]
        self.casts = {each.input: each.cast_from for each in given if each.cast_from}
        self._count = _count_samples(self._sources)
        self._made: dict[object, Sample] = {}
        self._given_shapes = {e: [*map(_shape_of, own)] for e, own in self._sources.items() if own}
        steady = {
            axis
            for each, own in self._given_shapes.items()
            for axis in range(len(each.shape))
            if _is_open(each, axis) and len({shape[axis] for shape in own}) == 1
        }
        self._grows = vary and grow and bool(steady)
        self.changed_run = self._count if self._grows else 1
        free = (a for e in self.guessed for a in range(len(e.shape)) if self._is_free(e, a))
        self.open_axes = frozenset({*steady, *free} if self._grows else free if vary else ())
        self.long_axis = (
            self._long_axis() if vary and self._count == 1 and not self._grows else None
        )
        if self.long_axis is not None:
            self.open_axes = frozenset({self.long_axis})
        self.sizes = Sizes(first := _first_size(graph), SECOND_SIZES[first][0], self.open_axes)

    def samples(self, sizes: Sizes) -> Samples:
        changed = sizes.changed
        runs: list[Sample] = []
        for run in range(max(self._count + bool(self._grows and changed), FEWEST_RUNS)):
            is_changed = run == self.changed_run if self._grows else run % 2
            is_changed = run if self.long_axis is not None else is_changed
            shapes = self._shapes(run, sizes if is_changed else sizes._replace(changed=frozenset()))
            is_repeat = run >= self._count and not self._vary
            runs.append(runs[run % self._count] if is_repeat else self._sample(run, shapes))
        seeded = (e for e in self._inputs if all(isinstance(s, tuple) for s in self._sources[e]))
        random = [e for e in seeded if arrays.is_inexact(e.dtype) and not _is_about_image(e)]
        return Samples(runs, self._count, random if self._vary else [])

    def with_spread(self, samples: Samples, spread: tuple[float, float]) -> Samples:
        """With one more run, like the first."""
        run = math.ceil(len(samples.runs) / self._count) * self._count
        shapes = {each: samples.runs[0].shapes[each.name] for each in self._inputs}
        more = self._sample(run, shapes, spread)
        return dataclasses.replace(samples, runs=[*samples.runs, more])

    def _long_axis(self) -> int | None:
        large = {e: own[0] for e, own in self._given_shapes.items() if math.prod(own[0]) > _LARGE}
        axes = [
            (n, axis) for e, s in large.items() for axis, n in enumerate(s) if _is_open(e, axis)
        ]
        return max(axes)[1] if axes and max(axes)[0] >= _PART else None

    def _leader(self, each: Value, axis: int) -> Value | None:
        """A given input whose size this one has to share: a batch, or the length of a text."""
        alike = (e for e in self._given_shapes if not axis or len(e.shape) == len(each.shape))
        return next((other for other in alike if _is_open(other, axis)), None)

    def _is_free(self, each: Value, axis: int) -> bool:
        return _is_open(each, axis) and self._leader(each, axis) is None

    def _shapes(self, run: int, sizes: Sizes) -> dict[Value, Shape]:
        first, second, changed = sizes
        shapes = {each: own[run % len(own)] for each, own in self._given_shapes.items()}
        if self._grows and changed:
            shapes = {each: _grown(each, own, changed) for each, own in shapes.items()}
        if changed and self.long_axis is not None:
            shapes = {each: _part_of(each, own, self.long_axis) for each, own in shapes.items()}

        def guess(each: Value) -> Iterator[int]:
            for axis, fixed in enumerate(each.shape):
                if fixed >= 0:
                    yield fixed
                elif leader := self._leader(each, axis):
                    yield shapes[leader][axis]
                elif axis:
                    yield second if axis in changed else first
                else:
                    yield 2 if axis in changed else 1

        return {each: shapes[each] if each in shapes else (*guess(each),) for each in self._inputs}

    def _sample(
        self, run: int, shapes: Mapping[Value, Shape], spread: tuple[float, float] | None = None
    ) -> Sample:
        key = run, spread, *shapes.values()
        if key not in self._made:
            made = (self._array(each, run, shapes, spread) for each in self._inputs)
            file = arrays.save_arrays(self._folder / f"inputs-{len(self._made)}", made)
            self._made[key] = Sample(file, {e.name: own for e, own in shapes.items()}, spread)
        return self._made[key]

    def _array(
        self,
        each: Value,
        run: int,
        shapes: Mapping[Value, Shape],
        spread: tuple[float, float] | None,
    ) -> Array:
        dtype_of(each)
        own, shape = self._sources[each], shapes[each]
        if own and not isinstance(source := own[run % len(own)], tuple):
            return _varied(each, _resized(source, shape), run // self._count)
        image = next((other for other in shapes.values() if len(other) == 4), None)
        if image and _is_about_image(each):
            sides = image[1:3] if image[3] <= 4 < image[1] else image[2:]
            row = [*sides, 1] if _IMAGE_SIZE.fullmatch(each.name) else [1, 1, 1]
            return arrays.stored_as(np.broadcast_to(row[: shape[-1]], shape), each.dtype)
        values = _seeded(each, shape, run * len(self._inputs) + self._inputs.index(each))
        if spread and arrays.is_inexact(each.dtype):
            low, high = spread
            return arrays.stored_as(arrays.numbers_of(values) * (high - low) + low, each.dtype)
        return values


def _first_size(graph: Graph) -> int:
    """oneDNN takes an adaptive pooling only if its first input divides evenly, deep in the net."""
    adaptive = (e for e in graph.operators if e.name == "pool2d" and e.attributes.get("adaptive"))
    has_bins = any(math.prod(each.outputs[0].shape[-2:]) != 1 for each in adaptive)
    if not graph.operators:  # of a source, whose operators are not yet known
        has_bins = any(len(each.shape) == 4 for each in graph.inputs)
    are_images = all(len(each.shape) <= 4 for each in graph.inputs)
    return 128 if has_bins and are_images else GUESSED_DIMENSION


def _count_samples(sources: dict[Value, list[Array | Shape]]) -> int:
    counts = {each.name: len(own) for each, own in sources.items() if len(own) > 1}
    if len(set(counts.values())) > 1:
        said = " and ".join(f"{name} {plural(count, 'time')}" for name, count in counts.items())
        raise UsageError(
            f"--input and --shape give {said}. Give each input once, or once for each sample."
        )
    count = max(counts.values(), default=1)
    if count > MAX_SAMPLES:
        raise UsageError(
            f"--input: {count} samples are over the limit of {MAX_SAMPLES}. Give fewer."
        )
    return count


def _is_open(each: Value, axis: int) -> bool:
    return axis < len(each.shape) and each.shape[axis] < 0


def _grown(each: Value, shape: Shape, axes: frozenset[int]) -> Shape:
    steps = {axis: GUESSED_DIMENSION if axis else 1 for axis in axes if _is_open(each, axis)}
    return tuple(size + steps.get(axis, 0) for axis, size in enumerate(shape))


def _resized(array: Array, shape: Shape) -> Array:
    """Cut off, or continued from its start."""
    for axis, size in enumerate(shape):
        if size != array.shape[axis] and array.size:
            array = array.take(np.arange(size), axis, mode="wrap")
    return array


def _part_of(each: Value, shape: Shape, axis: int) -> Shape:
    if not _is_open(each, axis):
        return shape
    size = max(shape[axis] // _PART, 1)
    return (*shape[:axis], size - size % GUESSED_DIMENSION or size, *shape[axis + 1 :])


def _is_about_image(each: Value) -> bool:
    is_named = _IMAGE_SIZE.fullmatch(each.name) or _SCALE.fullmatch(each.name)
    return bool(is_named) and each.shape[-1:] in ((1,), (2,), (3,))


def _shape_of(source: Array | Shape) -> Shape:
    return source if isinstance(source, tuple) else source.shape


def _seeded(each: Value, shape: Shape, seed: int) -> Array:
    too_large = f"{each.name}: the shape {spell(shape)}"
    if math.prod(shape) > MAX_INPUT_VALUES:
        raise UsageError(
            f"{too_large} is over the limit of {MAX_INPUT_VALUES} values. Give a smaller --shape."
        )
    try:
        return arrays.seeded(shape, each.dtype, seed)
    except MemoryError:
        raise UsageError(f"{too_large} does not fit in memory. Give a smaller --shape.") from None


def _varied(each: Value, array: Array, repeat: int) -> Array:
    if not repeat or not arrays.is_inexact(each.dtype):
        return array
    numbers = arrays.numbers_of(array)
    if numbers.size <= _FEW_VALUES and np.array_equal(numbers, numbers.round()):
        return array
    return arrays.stored_as(numbers * _VARIATION**repeat, each.dtype)

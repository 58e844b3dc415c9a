"""What a report says of how one model was fed and judged."""

from collections.abc import Iterator

import numpy as np

from paddle_matrix.check.examination import Examination
from paddle_matrix.check.given import spell
from paddle_matrix.check.routes import needs_tensors
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.exports.arrays import load_arrays, numbers_of
from paddle_matrix.text import plural, some_of

_TELLING_MARGIN = 10  # within this many tolerances, a wrong output could pass for the right one


def notes_on(examination: Examination) -> Iterator[str]:
    model, reference = examination.model, examination.seen.reference
    yield " ".join(_setting(examination))
    yield from model.remarks
    yield from _about_inputs(examination)
    yield from _about_outputs(examination)
    if reference and not model.expect and ALL_LOADERS[reference.route.loader].optimises:
        yield (
            "Warning: the reference's loader optimises the graph, so its own outputs may be wrong. "
            "To be sure, leave out --reference, or name the loader `jit` in it."
        )
    if needs_tensors(model.export.graph):
        yield (
            "The Predictor's arrays carry no int16, bfloat16 or complex numbers, "
            "so it was given Paddle's tensors."
        )


def about_guessed_sizes(examination: Examination) -> Iterator[str]:
    sampler, samples = examination.model.sampler, examination.samples
    guessed = (each for each in sampler.guessed if min(each.shape[1:], default=0) < 0)
    if flags := [f"--shape {each.name}={spell(samples.shapes_of(each)[0])}" for each in guessed]:
        yield (
            f"The model leaves dimensions open, so they were guessed: {' '.join(flags)}. "
            "Pass --shape with the sizes that you use."
        )


def _setting(examination: Examination) -> Iterator[str]:
    model, samples, graph = examination.model, examination.samples, examination.model.export.graph
    shapes = (" and ".join(str([*s]) for s in samples.shapes_of(each)) for each in graph.inputs)
    inputs = (f"{e.name} {e.dtype} {own}" for e, own in zip(graph.inputs, shapes, strict=True))
    yield f"Inputs: {'; '.join(inputs) or 'none'}."
    yield f"Outputs: {some_of([each.description for each in graph.outputs], 8)}."
    yield f"The model ran {len(samples.files)} times in each loader of each cell."
    if examination.reference_name is None:
        yield "No reference ran, so nothing is green."
        return
    how, reference = "", examination.seen.reference
    if reference and not model.expect:
        agreed = reference.witness or "no independent route"
        how = f", loaded anew for each run and confirmed by {agreed}"
    yield f"Reference: {examination.reference_name}{how}."
    yield f"Tolerance: {model.tolerance.in_words(graph)}."


def _about_inputs(examination: Examination) -> Iterator[str]:
    sampler, samples = examination.model.sampler, examination.samples
    for each, dtype in sampler.casts.items():
        yield f"The --input for {each.name} was {dtype}, and was cast to {each.dtype}."
    if sampler.long_axis is not None and samples.runs[0].shapes != samples.runs[1].shapes:
        yield "The sample is very large, so the runs after the first took only a part of it."
    yield from about_guessed_sizes(examination)
    unchanged = [
        f"{axis} of {each.name}"
        for each in examination.model.export.graph.inputs
        for axis, size in enumerate(each.shape)
        if size < 0 and len({shape[axis] for shape in samples.shapes_of(each)}) == 1
    ]
    if unchanged and examination.seen.whole.expected:
        yield (
            f"Only one size was tried for dimension {some_of(unchanged)} (the first is 0). "
            "Some faults show only when a size changes between runs. If your sizes vary, "
            "add a --shape or an --input with another size."
        )
    for run in (run for run, sample in enumerate(samples.runs) if sample.spread):
        yield f"Values from 0 to 1 left outputs almost constant, so {samples.name(run)} was added."


def _about_outputs(examination: Examination) -> Iterator[str]:
    seen, split, graph = examination.seen, examination.split, examination.model.export.graph
    if split:
        places = [str(p) for p, each in enumerate(graph.outputs) if each in split.tail.outputs]
        operators = sorted({each.name for each in split.at})
        yield (
            f"A fault might not show in output {' and '.join(places)}, so the check also compared "
            f"the scores inside the model: {plural(len(split.head.outputs), 'tensor')}, "
            f"taken before {some_of(operators)}."
        )
    limits, expected = seen.tolerance.limits(graph), seen.whole.expected or ()
    outputs = load_arrays(expected[0]) if expected else []
    for place, (value, limit, output) in enumerate(
        zip(graph.outputs, limits, outputs, strict=False)
    ):
        weakness = seen.strengths[value].weakness if value in seen.strengths else ""
        if weakness in ("empty", "saturated") or (weakness and output.dtype.kind == "f"):
            yield f"Output {place} was {weakness} in every run. Pass real data with --input."
        elif limit and not limit.scaled and output.dtype.kind == "f" and output.size:
            largest = float(np.abs(numbers_of(output)).max())
            if largest <= _TELLING_MARGIN * limit.atol:
                yield (
                    f"Warning: output {place} is at most {largest:.2g}, which is so small that "
                    "wrong values could pass. Give a smaller --atol."
                )

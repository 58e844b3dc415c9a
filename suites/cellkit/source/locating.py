"""What `explain` has a cell do, to find the layer and the statement that an export gets wrong."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import paddle

from cellkit import array_folders
from cellkit.compare import assert_outputs_match, compare_outputs, tolerance_for
from cellkit.source import alone, probes
from cellkit.source.building import Built, build, plain_forward
from cellkit.source.calls import Source
from cellkit.source.frames import is_users
from cellkit.stages import EAGER, EXPORT, LOAD, RUN, stage


def called_layers(source: Source, inputs: str) -> dict[str, dict[str, Any]]:
    """By name, in the order of their first calls: each one's caller, class and own code."""
    model = build(**source)
    found: dict[str, dict[str, Any]] = {}
    running: list[str] = []

    @contextlib.contextmanager
    def around(name: str, layer: Any, _: alone.Call) -> Iterator[None]:
        code = getattr(plain_forward(layer), "__code__", None)
        own = {"caller": running[-1] if running else None, "kind": type(layer).__name__}
        place = {"file": code.co_filename, "line": code.co_firstlineno} if code else {}
        found.setdefault(name, {**own, **place, "files": []})
        running.append(name)
        try:
            yield
        finally:
            running.pop()

    def on_call(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and running and is_users(file := frame.f_code.co_filename):
            files = found[running[-1]]["files"]
            files += [] if file in files else [file]

    with contextlib.ExitStack() as watches, stage(EAGER), paddle.no_grad():
        for name, layer in model.layer.named_sublayers(include_self=True):
            watches.enter_context(alone.watching(layer, functools.partial(around, name, layer)))
        watches.callback(sys.setprofile, None)
        sys.setprofile(on_call)
        model.call(array_folders.load(Path(inputs)))
    return found


def try_alone(
    source: Source, names: Sequence[str], inputs: Sequence[str], folder: str, limits: list[float]
) -> None:
    """Raises for the first whose export differs. Each gets a folder, named after its place."""
    model = build(**source)
    for place, name in enumerate(names):
        (own := Path(folder, str(place))).mkdir()
        piece, calls = _piece(model, name, inputs)
        with stage(EAGER):
            expected = list(alone.run(piece, calls))
        if not (expected[0] and alone.tensors_in(calls[0])):
            continue
        with stage(EXPORT):
            alone.export(piece, calls, str(own / "model"))
        with stage(LOAD):
            loaded = alone.loaded(str(own / "model"))
        with stage(RUN):
            outputs = list(alone.run(loaded, calls))
        for got, wanted in zip(outputs, expected):
            rtol, atol = tolerance_for("float32", wanted, (limits[0], limits[1]))
            assert_outputs_match(got, wanted, rtol=rtol, atol=atol, scaled=True)


def first_wrong_statement(
    source: Source,
    name: str,
    files: Sequence[str],
    inputs: Sequence[str],
    prefix: str,
    limits: list[float],
) -> tuple[str, int] | None:
    """The file and line after which a tensor of the export first differs from eager mode's."""
    with probes.in_files(files):
        piece, calls = _piece(build(**source), name, inputs)
        places = _return_probes(piece)
        eager = [_by_place(places, outputs) for outputs in alone.run(piece, calls)]
        alone.export(piece, calls, prefix)
    exported = [_by_place(places, outputs) for outputs in alone.run(alone.loaded(prefix), calls)]
    for got, wanted in zip(exported, eager):
        for place in (each for each in wanted if each in got):
            rtol, atol = tolerance_for("float32", [wanted[place]], (limits[0], limits[1]))
            pair = [got[place]], [wanted[place]]
            if compare_outputs(*pair, rtol=rtol, atol=atol, scaled=True).mismatch:
                return place[0].file, place[0].line
    return None


def _piece(model: Built, name: str, inputs: Sequence[str]) -> tuple[alone.Alone, list[alone.Call]]:
    layer = dict(model.layer.named_sublayers(include_self=True))[name]
    samples = [array_folders.load(Path(each)) for each in inputs]
    with stage(EAGER):
        calls = [alone.first_call(layer, functools.partial(model.call, each)) for each in samples]
    return alone.Alone(layer, calls[0], is_inner=bool(name)), calls


def _return_probes(piece: alone.Alone) -> list[probes.Probed]:
    """Has it return what was probed, in place of its results. The list says what that last was."""
    places: list[probes.Probed] = []
    plain_arguments = piece.arguments

    def arguments(tensors: Sequence[Any]) -> Any:
        probes.taken.clear()
        return plain_arguments(tensors)

    def results(_: object) -> list[Any]:
        places[:] = [place for place, _ in probes.taken]
        return [tensor for _, tensor in probes.taken]

    piece.arguments, piece.results = map(paddle.jit.not_to_static, (arguments, results))
    return places


def _by_place(
    places: Sequence[probes.Probed], outputs: Sequence[Any]
) -> dict[tuple[probes.Probed, int, int], Any]:
    """A statement that runs more often in one of the two modes has no place in common."""
    totals, seen = Counter(places), Counter[probes.Probed]()
    found = {}
    for place, output in zip(places, outputs):
        seen[place] += 1
        found[place, seen[place], totals[place]] = output
    return found

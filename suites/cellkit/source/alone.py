"""Exports one sublayer by itself, fed as it was inside the model.

A reproducer gets a copy of this file, so it imports only Paddle and numpy.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import paddle

Call = tuple[tuple[Any, ...], dict[str, Any]]  # a layer's arguments


def is_tensor(value: object) -> bool:
    """In eager mode, or while a graph is built."""
    return all(hasattr(type(value), name) for name in ("dtype", "stop_gradient"))


def tensors_in(nested: Any) -> list[Any]:
    """Dictionaries go by their sorted keys, as in an export."""
    return [each for each in paddle.utils.flatten(nested) if is_tensor(each)]


def with_tensors(nested: Any, tensors: Sequence[Any]) -> Any:
    rest = iter(tensors)
    leaves = [next(rest) if is_tensor(each) else each for each in paddle.utils.flatten(nested)]
    return paddle.utils.pack_sequence_as(nested, leaves)


@contextlib.contextmanager
def watching(layer: Any, around: Callable[[Call], Any]) -> Iterator[None]:
    """Each call of the layer runs inside `around`. Paddle's hooks would miss keyword arguments."""
    forward, own = layer.forward, vars(layer).get("forward")

    def watched(*args: Any, **kwargs: Any) -> Any:
        with around((args, kwargs)):
            return forward(*args, **kwargs)

    vars(layer)["forward"] = watched
    try:
        yield
    finally:
        del vars(layer)["forward"]
        vars(layer).update({"forward": own} if own else {})


def first_call(layer: Any, run_model: Callable[[], object]) -> Call:
    """With copies of its tensors, which the model may go on to change."""
    calls: list[Call] = []

    def note(call: Call) -> Any:
        if not calls:
            calls.append(with_tensors(call, [each.clone() for each in tensors_in(call)]))
        return contextlib.nullcontext()

    with watching(layer, note), paddle.no_grad():
        run_model()
    return calls[0]


class Alone(paddle.nn.Layer):
    """Takes one list of tensors, and returns one."""

    def __init__(self, layer: Any, call: Call, *, is_inner: bool) -> None:
        super().__init__()
        self.layer = layer
        self.eval()

        @paddle.jit.not_to_static
        def arguments(tensors: Sequence[Any]) -> Any:
            # Paddle has faults that only a model's own inputs meet.
            return with_tensors(call, [*map(paddle.assign, tensors)] if is_inner else tensors)

        self.arguments, self.results = arguments, paddle.jit.not_to_static(tensors_in)

    def forward(self, tensors: Sequence[Any]) -> Any:
        args, kwargs = self.arguments(tensors)
        return self.results(self.layer(*args, **kwargs))


def run(model: Callable[[list[Any]], Any], calls: Sequence[Call]) -> Iterator[list[Any]]:
    for seed, call in enumerate(calls):
        paddle.seed(seed)
        with paddle.no_grad():
            outputs = model([each.clone() for each in tensors_in(call)])
        yield [np.array(each) for each in tensors_in(outputs)]


def export(alone: Alone, calls: Sequence[Call], prefix: str) -> None:
    """A dimension is left open if its size differs between the calls."""
    spec = []
    for place, tensors in enumerate(zip(*map(tensors_in, calls))):
        sizes = zip(*(each.shape for each in tensors))
        shape = [own[0] if len(set(own)) == 1 else None for own in sizes]
        spec.append(paddle.static.InputSpec(shape, tensors[0].dtype, f"x{place}"))
    paddle.jit.enable_to_static(True)
    try:
        paddle.jit.save(paddle.jit.to_static(alone, input_spec=[spec], full_graph=True), prefix)
    finally:
        paddle.jit.enable_to_static(False)


def loaded(prefix: str) -> Callable[[list[Any]], Any]:
    layer = paddle.jit.load(prefix)
    layer.eval()
    return lambda tensors: layer(*tensors)

"""Imports the user's file, builds the model, and gives it its weights."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import paddle
from paddle.static import InputSpec

from cellkit.source.alone import tensors_in
from cellkit.stages import IMPORT, WEIGHTS, stage

_RETURNS = "Have it return (layer, input_spec), as in: return Net(), [InputSpec([None, 4])]"


class BadSource(Exception):
    """The file does not offer what was asked of it. The runner tells that as wrong usage."""


class WrongWeights(Exception):
    pass


class Built(NamedTuple):
    layer: Any
    spec: list[Any]  # nested as the layer takes its arguments; every InputSpec has a name

    @property
    def inputs(self) -> list[Any]:
        return [each for each in paddle.utils.flatten(self.spec) if isinstance(each, InputSpec)]

    def call(self, arrays: Sequence[Any]) -> list[Any]:
        """The tensors that the layer returns, in the order in which an export lists them."""
        tensors = map(paddle.to_tensor, arrays)
        leaves = paddle.utils.flatten(self.spec)
        given = [next(tensors) if isinstance(each, InputSpec) else each for each in leaves]
        return tensors_in(self.layer(*paddle.utils.pack_sequence_as(self.spec, given)))


def build(file: str, function: str, folder: str, weights: str) -> Built:
    """In eval mode, and eager even where the source says `to_static`. `folder` is the user's."""
    os.chdir(folder)
    paddle.jit.enable_to_static(False)
    with stage(IMPORT):
        make = function_in(file, function)
        seed_everything(0)
        returned = make()
        is_pair = isinstance(returned, (tuple, list)) and len(returned) == 2
        if not (is_pair and isinstance(returned[0], paddle.nn.Layer)):
            raise BadSource(f"{function}() returns a {type(returned).__name__}. {_RETURNS}")
        layer, spec = returned
        built = Built(layer, _named(spec if isinstance(spec, (list, tuple)) else [spec], layer))
        if not built.inputs:
            raise BadSource(f"{function}() gives no InputSpec. {_RETURNS}")
        layer.eval()
    if weights:
        with stage(WEIGHTS):
            is_seeded = weights.endswith(".npz")
            set_weights(layer, dict(np.load(weights)) if is_seeded else paddle.load(weights))
    return built


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    paddle.seed(seed)


def function_in(file: str, name: str) -> Callable[..., Any]:
    function = getattr(_imported(Path(file)), name, None)
    if not callable(function):
        raise BadSource(f"{Path(file).name} has no function `{name}`. Define it, or name another.")
    return function  # type: ignore[no-any-return]


def _imported(file: Path) -> Any:
    """As `python FILE` finds its imports, or `python -m` if the file is in a package."""
    top = file.parent
    while (top / "__init__.py").is_file() and top.name.isidentifier():
        top = top.parent
    for folder in map(str, (Path.cwd(), file.parent, top)):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    sys.argv = [str(file)]
    name = ".".join(file.relative_to(top).with_suffix("").parts)
    if top != file.parent and file.suffix == ".py":
        return importlib.import_module(name)
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(file):
            return sys.modules[name]
        name += "_"
    loader = importlib.machinery.SourceFileLoader(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def plain_forward(layer: Any) -> Any:
    """As it was written, even if it is decorated with `to_static`."""
    forward = inspect.getattr_static(type(layer), "forward")
    return inspect.unwrap(getattr(forward, "dygraph_function", forward))


def _named(spec: Sequence[Any], layer: Any) -> list[Any]:
    """An input without a name gets that of its argument or its key."""

    def named(part: Any, name: str) -> Any:
        if isinstance(part, paddle.Tensor):
            return InputSpec(part.shape, part.dtype, name)
        if isinstance(part, InputSpec):
            return part if part.name else InputSpec(part.shape, part.dtype, name)
        if isinstance(part, dict):
            return {key: named(each, str(key)) for key, each in part.items()}
        if isinstance(part, (list, tuple)):
            return [named(each, f"{name}_{place}") for place, each in enumerate(part)]
        return part

    parameters = [*inspect.signature(plain_forward(layer)).parameters.values()][1:]
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    names += (f"input_{place}" for place in range(len(names), len(spec)))
    return [*map(named, spec, names)]


def set_weights(layer: Any, state: object) -> None:
    """Paddle only warns of a key that does not fit, and goes on with the initial weights."""
    if not isinstance(state, Mapping):
        raise WrongWeights(f"the file holds a {type(state).__name__}, and not a state_dict.")
    own = layer.state_dict()
    if misfits := list(_misfits(own, state)):
        unfit = [key for key in (*own, *state) if _shape_in(own, key) != _shape_in(state, key)]
        raise WrongWeights(
            "\n".join([f"its keys do not fit the model, such as {unfit[0]}", *misfits])
        )
    layer.set_state_dict(state)


def _shape_in(state: Mapping[Any, Any], key: object) -> list[int] | None:
    return list(getattr(state[key], "shape", ())) if key in state else None


def _misfits(own: Mapping[str, Any], state: Mapping[Any, Any]) -> Iterator[str]:
    missing = [key for key in own if key not in state]
    left_over = [str(key) for key in state if key not in own]
    if missing:
        yield f"Missing: {', '.join(missing)}."
    if left_over:
        yield f"Left over: {', '.join(left_over)}."
    for key in (each for each in own if each in state):
        if (shape := _shape_in(state, key)) != list(own[key].shape):
            yield f"Of another shape: {key} is {shape}, and {list(own[key].shape)} in the model."
    for key in (each for each in state if missing and isinstance(state[each], Mapping)):
        if missing[0] in state[key]:
            yield f"The weights lie under {key!r}. Save that part as a file of its own."
    for key in left_over[:1]:
        if alike := next((each for each in missing if key.endswith(f".{each}")), ""):
            yield f"The file's keys have the prefix {key.removesuffix(alike)!r}."

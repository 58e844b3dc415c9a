"""The functions behind the built-in loaders, and their parts.

Each takes an export's prefix and gives a function from input arrays to output arrays, both in
the model's own order. None assumes that the export came from these suites or this release.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import paddle
import paddle.inference

from cellkit import compat, fallbacks
from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.tensors import flatten, to_arrays, to_tensors

Run = Callable[[Sequence[Array]], list[Array]]

STATE_DICT_SUFFIX = ".pdparams"


@contextlib.contextmanager
def static_mode(scope: Any) -> Iterator[None]:
    paddle.enable_static()
    try:
        with paddle.static.scope_guard(scope):
            yield
    finally:
        paddle.disable_static()


def load_state_dict(layer: Any, prefix: Path, cell: Cell) -> Run:
    """Fill a newly built layer from `prefix.pdparams`, and run it eagerly."""
    state = paddle.load(str(compat.with_suffix(prefix, STATE_DICT_SUFFIX)))
    missing, unexpected = layer.set_state_dict(state)
    if missing or unexpected:
        raise AssertionError(f"the state_dict lacks {missing} and has {unexpected} to spare")
    return _layer_runner(layer, cell)


def load_jit(prefix: Path, cell: Cell) -> Run:
    return _layer_runner(paddle.jit.load(str(prefix)), cell)


def load_executor(prefix: Path, cell: Cell, **filenames: str) -> Run:
    """With `model_filename` and `params_filename`, the prefix is their directory."""
    # A scope of its own, or weights left by an earlier load could stand in for missing ones.
    scope = paddle.static.Scope()
    with static_mode(scope):
        executor = paddle.static.Executor(cell.place)
        program, feeds, fetches = paddle.static.load_inference_model(
            str(prefix), executor, **filenames
        )
    if cell.place != "cpu":  # a fetch copies to the host, so only the weights show the place
        _require_place("its weights", compat.weight_places(program, scope), cell)

    def run(inputs: Sequence[Array]) -> list[Array]:
        with static_mode(scope):
            outputs = executor.run(program, feed=by_name(feeds, inputs), fetch_list=fetches)
        return [np.array(output) for output in outputs]

    return run


def load_predictor(prefix: Path, cell: Cell, *, onednn: bool = False, **options: Any) -> Run:
    config = predictor_config(prefix, cell)
    compat.set_onednn(config, onednn)
    return _create(config, cell, **options)


def load_onednn_predictor(prefix: Path, cell: Cell, **options: Any) -> Run:
    return load_predictor(prefix, cell, onednn=True, **options)


def load_plain_predictor(prefix: Path, cell: Cell, **options: Any) -> Run:
    config = predictor_config(prefix, cell)
    compat.set_onednn(config, False)
    compat.switch_passes_off(config)
    return _create(config, cell, **options)


def load_default_predictor(prefix: Path, cell: Cell, **options: Any) -> Run:
    return _create(predictor_config(prefix, cell), cell, **options)


def load_deployed_predictor(
    prefix: Path, cell: Cell, settings: Callable[[bool], Sequence[str]], **options: Any
) -> Run:
    config = predictor_config(prefix, cell)
    is_pir = compat.graph_file(prefix, cell).suffix == compat.PIR_SUFFIX
    with _log_kept_on():
        exec("\n".join(settings(is_pir)), {"config": config})
    return _create(config, cell, **options)


def _log_kept_on() -> contextlib.AbstractContextManager[object]:
    """Only the log names the passes that ran, and the operator behind a bare exception."""
    return mock.patch.object(paddle.inference.Config, "disable_glog_info", lambda config: None)


def _create(
    config: Any,
    cell: Cell,
    configure: Callable[[Any], None] | None = None,
    output_dtypes: Sequence[str] = (),
) -> Run:
    """With `output_dtypes`, values go in and out as Paddle's tensors, which carry every dtype."""
    if configure:
        with _log_kept_on():
            configure(config)
        kind = cell.place.partition(":")[0]
        if (config.use_gpu(), config.use_xpu()) != (kind == "gpu", kind == "xpu"):
            raise AssertionError(f"these settings take the Predictor off {cell.place}")
    if not output_dtypes:
        return predictor_runner(paddle.inference.create_predictor(config))
    run = compat.tensor_runner(paddle.inference.create_predictor(config), output_dtypes)
    return lambda inputs: to_arrays(run(to_tensors(inputs)))


def predictor_config(prefix: Path, cell: Cell) -> Any:
    """The Predictor's default settings, for this export on the cell's device."""
    params = compat.with_suffix(prefix, compat.PARAMS_SUFFIX)
    # A model with no parameters has no such file.
    config = paddle.inference.Config(
        str(compat.graph_file(prefix, cell)), str(params) if params.exists() else ""
    )
    place_predictor(config, cell)
    return config


def place_predictor(config: Any, cell: Cell) -> None:
    kind, _, number = cell.place.partition(":")
    index = int(number or 0)
    if kind == "cpu":
        config.disable_gpu()
        return
    if kind == "gpu":
        config.enable_use_gpu(memory_pool_init_size_mb=64, device_id=index)
        placed = config.use_gpu()
    elif kind == "xpu":
        config.enable_xpu()
        config.set_xpu_device_id(index)
        placed = config.use_xpu()
    else:
        config.enable_custom_device(kind, index)
        placed = kind in paddle.device.get_all_custom_device_type()
    # A wheel without the device only logs a line, and goes on with the CPU.
    if not placed:
        raise AssertionError(f"the Predictor cannot use {cell.place}, and would run on the CPU")


def predictor_runner(predictor: Any) -> Run:
    def run(inputs: Sequence[Array]) -> list[Array]:
        for name, array in by_name(predictor.get_input_names(), inputs).items():
            predictor.get_input_handle(name).copy_from_cpu(np.asarray(array, order="C"))
        predictor.run()
        return [
            predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()
        ]

    return run


def _layer_runner(layer: Any, cell: Cell) -> Run:
    layer.eval()

    def run(inputs: Sequence[Array]) -> list[Array]:
        outputs = flatten(layer(*to_tensors(inputs)))
        # Shapes and counters stay on the host by design.
        _require_place("its outputs", (e.place for e in outputs if e.is_floating_point()), cell)
        return to_arrays(outputs)

    return run


def _require_place(what: str, places: Iterable[Any], cell: Cell) -> None:
    found = sorted(set(map(str, places)))
    is_right = not found or {f"Place({cell.place})", f"Place({cell.place}:0)"}.intersection(found)
    if not is_right and not fallbacks.fell_back(what, ", ".join(found)):
        raise AssertionError(f"computed on {', '.join(found)}, not on {cell.place}")


def by_name(names: Sequence[str], inputs: Sequence[Array]) -> dict[str, Array]:
    if len(names) != len(inputs):
        raise AssertionError(f"the model takes the inputs {[*names]}, but got {len(inputs)}")
    return dict(zip(names, inputs))

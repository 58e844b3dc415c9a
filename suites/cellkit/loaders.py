"""The table of loaders. A new loader is one entry in it.

The tool reads this file too, where there is no Paddle. So at its top it imports only what needs
none, and a function written here does its own imports.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cellkit import deployments

if TYPE_CHECKING:
    from cellkit.cell import Cell
    from cellkit.loading import Run

# The format that the cell's IR mode writes (.json or .pdmodel), and the one that it does not.
OWN_FORMAT, OTHER_FORMAT = "own", "other"

# The Predictor's `copy_from_cpu` and `copy_to_cpu` refuse these dtypes, or change them.
NOT_IN_ARRAYS = ("bfloat16", "complex64", "complex128", "int16")

# Each is told of a load, and gives a function that is told of the inputs of each of its runs.
observers: list[Callable[[str, Path], Callable[[Sequence[Any]], None]]] = []


class Loader(NamedTuple):
    name: str
    # From an export's prefix and the cell, to a function from input arrays to output arrays.
    function: Callable[[Path, Cell], Run] | str  # or its name, as "module:function"
    formats: tuple[str, ...] = (OWN_FORMAT,)
    devices: tuple[str, ...] = ()  # kinds of place, such as "cpu" or "gpu"; none means all
    # Requirements, installed in the cells that it runs in; or those for each range of releases.
    packages: tuple[str, ...] | Mapping[str, tuple[str, ...]] = ()
    optimises: bool = False  # it rewrites the graph, so it is no reference
    opt_in: bool = False  # only for the commands that take --loader, and when it is named
    api: str = ""  # how a script of its own would load the model; the Predictor takes `configure`
    needs: str = ""  # what not every wheel has: a name in `compat.features`
    reads_json: bool = True
    # Calls on the Predictor's `config`, by PaddleX's name for the model and whether it is a .json.
    settings: Callable[[str, bool], Sequence[str]] | None = None

    def runs_on(self, place: str) -> bool:
        return not self.devices or place.partition(":")[0] in self.devices

    def __call__(self, prefix: Path, cell: Cell, *, model_name: str = "", **options: Any) -> Run:
        from cellkit.stages import LOAD, RUN, stage

        named = self.function
        load = pkgutil.resolve_name(named) if isinstance(named, str) else named
        on_runs = [observer(self.name, prefix) for observer in observers if not options]
        if self.settings:
            options["settings"] = functools.partial(self.settings, model_name)
        with stage(LOAD):
            run = load(prefix, cell, **options)

        @stage(RUN)
        def observed(inputs: Sequence[Any]) -> Any:
            for on_run in on_runs:
                on_run(inputs)
            return run(inputs)

        return observed


_BOTH_FORMATS = (OWN_FORMAT, OTHER_FORMAT)
_ONNX_RUNTIME = (
    "onnxruntime==1.32.0; python_version >= '3.11'",
    "onnxruntime==1.23.2; python_version == '3.10'",
    "onnxruntime==1.19.2; python_version == '3.9'",
)


def _predictor(name: str, function: str, **more: Any) -> Loader:
    return Loader(name, f"cellkit.loading:{function}", _BOTH_FORMATS, api="predictor", **more)


def _deployed(name: str, settings: Callable[[str, bool], Sequence[str]], needs: str = "") -> Loader:
    more = {"devices": ("cpu",), "optimises": True, "opt_in": True, "needs": needs}
    return _predictor(name, "load_deployed_predictor", settings=settings, **more)


_TABLE: Sequence[Loader] = [
    Loader("jit", "cellkit.loading:load_jit", api="jit"),
    Loader("executor", "cellkit.loading:load_executor", api="executor"),
    _predictor("predictor", "load_predictor", optimises=True),
    _predictor(
        "predictor-onednn",
        "load_onednn_predictor",
        devices=("cpu",),
        optimises=True,
        needs="onednn",
    ),
    _predictor("predictor-no-passes", "load_plain_predictor", opt_in=True),
    _predictor("predictor-custom", "load_default_predictor", optimises=True, opt_in=True),
    _deployed("predictor-paddlex", deployments.paddlex, needs="optimization_level"),
    _deployed("predictor-paddleocr2", deployments.paddleocr2),
    _deployed("predictor-rapidocr", deployments.rapidocr),
    Loader(
        "onnx",
        "cellkit.onnx_loader:load_onnx",
        _BOTH_FORMATS,
        devices=("cpu",),
        packages={
            "<3": ("paddle2onnx==1.3.1", *_ONNX_RUNTIME),
            ">=3,<3.1": ("paddle2onnx==2.0.1", "onnx==1.17.0", *_ONNX_RUNTIME),
            ">=3.1": ("paddle2onnx==2.1.0", "onnx==1.17.0", *_ONNX_RUNTIME),
        },
        optimises=True,
        opt_in=True,
        api="onnx",
    ),
    Loader(
        "openvino",
        "cellkit.openvino_loader:load_openvino",
        _BOTH_FORMATS,
        devices=("cpu",),
        packages=(
            "openvino==2026.5.1; python_version >= '3.11'",
            "openvino==2026.4.1; python_version == '3.10'",
            "openvino==2025.3.0; python_version == '3.9'",
        ),
        optimises=True,
        opt_in=True,
        api="openvino",
        reads_json=False,
    ),
]

ALL_LOADERS = {loader.name: loader for loader in _TABLE}
FILE_LOADERS = {loader.name: loader for loader in _TABLE if not loader.opt_in}

# This one needs the model's code as well as its files: see `load_state_dict`.
STATE_DICT = "state_dict"
# So does this one, which only the census has: see `cases/gradients.py`.
GRADIENT = "gradient"


def applies(loader: str, cell: Cell) -> bool:
    record = FILE_LOADERS.get(loader) or ALL_LOADERS.get(loader)
    if record is None:  # STATE_DICT or GRADIENT
        return True
    has = importlib.import_module("cellkit.compat").features() if record.needs else {}
    return record.runs_on(cell.place) and has.get(record.needs, True)

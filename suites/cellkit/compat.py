"""Everything that differs between Paddle's releases, IR modes and graph modes."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cellkit.cell import Cell

PIR_SUFFIX = ".json"
LEGACY_SUFFIX = ".pdmodel"
PARAMS_SUFFIX = ".pdiparams"

_ISA_BITS = {  # oneDNN's `dnnl_cpu_isa_t`
    **{"sse41": 0x1, "avx": 0x3, "avx2": 0x7, "avx2_vnni": 0xF, "avx512_core": 0x27},
    **{"avx512_core_vnni": 0x67, "avx512_core_bf16": 0xE7, "avx512_core_fp16": 0x1EF},
    "avx512_core_amx": 0xFEF,
}


def with_suffix(prefix: Path, suffix: str) -> Path:
    """Unlike `Path.with_suffix`, keeps what follows a dot in the prefix."""
    return prefix.with_name(prefix.name + suffix)


def graph_suffix(cell: Cell) -> str:
    """The suffix of the graph files that this cell writes."""
    return PIR_SUFFIX if cell.pir else LEGACY_SUFFIX


def graph_file(prefix: Path, cell: Cell) -> Path:
    """An export's graph, in the cell's own format where the export has both."""
    for suffix in (graph_suffix(cell), PIR_SUFFIX, LEGACY_SUFFIX):
        if with_suffix(prefix, suffix).is_file():
            return with_suffix(prefix, suffix)
    raise FileNotFoundError(f"neither {prefix}{PIR_SUFFIX} nor {prefix}{LEGACY_SUFFIX} exists")


def pick_output(outputs: Sequence[Any], index: int, cell: Cell) -> list[Any]:
    """The `output_spec` that keeps one of a call's outputs: PIR counts them, legacy names them."""
    return [index if cell.pir else outputs[index]]


def loaded_output_name(index: int, cell: Cell) -> str:
    """A regular expression for the name of a loaded layer's output."""
    return f"output_{index}" if cell.pir else rf"translated_layer/scale_{index}\.tmp_\d+"


def operator_names(program: Any, cell: Cell) -> list[str]:
    """The operators in a program's outer block, without PIR's dialect."""
    operators = program.global_block().ops
    return [op.name().partition(".")[2] if cell.pir else op.type for op in operators]


def partial_program_from(concrete_program: Any, cell: Cell) -> Any:
    """The callable that runs a converted method's program in dynamic mode."""
    module = "pir_partial_program" if cell.pir else "partial_program"
    build = importlib.import_module(f"paddle.jit.dy2static.{module}").partial_program_from
    return build(concrete_program, from_method=True)


def replace_parameters(concrete_program: Any, parameters: Any, cell: Cell) -> None:
    """PIR keeps the parameters in a pair with their values in the program."""
    concrete_program.parameters = (
        (parameters, concrete_program.parameters[1]) if cell.pir else parameters
    )


def dtype_name(dtype: Any) -> str:
    """Paddle has one class of dtypes for each IR; numpy's names are common to both."""
    from paddle.base.data_feeder import convert_dtype

    return str(convert_dtype(dtype))


def loaded_weights(layer: Any) -> dict[str, Any]:
    """Of a layer from `jit.load`, by the names that they were saved under."""
    saved = layer._program_holder_dict["forward"]._suffix_varname_dict
    own = layer._persistable_var_name_dict
    return {saved.get(name, name): getattr(layer, own[name]) for name in own}


def training_leaves_dangling_values() -> bool:
    """The known issue loaded-layer-training-segfault."""
    import paddle

    return str(paddle.__version__).startswith("3.0.") and builds_pir()


def load_for_training(prefix: Path | str) -> Any:
    """`jit.load`, with the workaround for a release on which any training crashes in the end.

    There each call leaves garbage that points into the call's backward program. The next call
    frees that program, and pybind may then hand out the garbage in place of a new value.
    """
    import paddle

    layer = paddle.jit.load(str(prefix))
    forward = layer.forward

    def forward_and_collect(*inputs: Any) -> Any:
        gc.disable()  # so that all of it stays in the youngest generation, which is quick to search
        try:
            return forward(*inputs)
        finally:
            gc.collect(0)
            gc.enable()

    if training_leaves_dangling_values():
        layer.forward = forward_and_collect
    return layer


def set_onednn(config: Any, enabled: bool) -> None:
    """Switch oneDNN in a Predictor's `Config`. Older releases call it MKL-DNN."""
    name = "onednn" if hasattr(config, "enable_onednn") else "mkldnn"
    getattr(config, f"enable_{name}" if enabled else f"disable_{name}")()
    # A wheel that was built without it only logs a line.
    if enabled and not getattr(config, f"{name}_enabled")():
        raise AssertionError("this wheel's Predictor cannot use oneDNN")


def predictor_settings(config: Any) -> dict[str, bool]:
    """Those of a `Config` that decide which passes and kernels run."""
    onednn = config.onednn_enabled if hasattr(config, "onednn_enabled") else config.mkldnn_enabled
    return {"onednn": onednn(), "new_ir": getattr(config, "new_ir_enabled", bool)()}


def switch_passes_off(config: Any) -> None:
    """One switch is for a .pdmodel and the other for a .json, and neither acts on the other."""
    config.switch_ir_optim(False)
    if hasattr(config, "set_optimization_level"):
        config.set_optimization_level(0)


def tensor_runner(predictor: Any, output_dtypes: Sequence[str]) -> Callable[[Any], Any]:
    """Before 3.0, `run(inputs)` segfaults. There a first run finds the shapes for a second."""
    import paddle

    lent: list[Any] = []  # the Predictor goes on writing to them, and does not keep them alive

    def run_twice(inputs: Sequence[Any]) -> list[Any]:
        for name, tensor in zip(predictor.get_input_names(), inputs):
            if tensor.dtype == paddle.int16:  # 2.6 takes it only as an array, and makes it int32
                predictor.get_input_handle(name).copy_from_cpu(tensor.numpy())
            else:
                predictor.get_input_handle(name).share_external_data(tensor)
        predictor.run()
        handles = list(map(predictor.get_output_handle, predictor.get_output_names()))
        outputs = [
            paddle.zeros(h.shape()).astype(dtype) for h, dtype in zip(handles, output_dtypes)
        ]
        for handle, output in zip(handles, outputs):
            handle.share_external_data(output)
        predictor.run()
        lent[:] = [*inputs, *outputs]
        return outputs

    return run_twice if paddle.__version__.startswith("2.") else predictor.run


def weight_places(program: Any, scope: Any) -> list[Any]:
    """Where `load_inference_model` has put the program's weights."""
    import paddle

    if isinstance(program, paddle.base.framework.Program):
        names = [v.name for v in program.list_vars() if v.persistable and "TENSOR" in str(v.type)]
    else:
        operators = (op for op in program.global_block().ops if op.name() == "builtin.parameter")
        names = [op.attrs()["parameter_name"] for op in operators]
    tensors = [each.get_tensor() for each in map(scope.find_var, names) if each is not None]
    return [each._place() for each in tensors if each._is_initialized()]


@functools.cache
def serialize_pir_program(program: Any, file: str) -> None:
    """3.0 has to be told its own format's version."""
    from paddle.base import core

    needs_version = "pir_version: int," in core.serialize_pir_program.__doc__
    core.serialize_pir_program(program, file, **({"pir_version": 1} if needs_version else {}))


def fill_in_attributes(operator: Any) -> None:
    """Of a legacy operator: its empty slots, its defaults, and what only passes and oneDNN read."""
    from paddle.base import core, framework

    for slot in framework.OpProtoHolder.instance().get_op_proto(operator.type()).inputs:
        if slot.name not in operator.input_names():
            operator.set_input(slot.name, [])
    for name, value in core.get_op_extra_attrs(operator.type()).items():
        if not operator.has_attr(name):
            operator._set_attr(name, value)
    operator.check_attrs()


def features() -> dict[str, bool]:
    """What a wheel may lack. Apple Silicon's has no oneDNN."""
    from paddle.base import core

    asking = (getattr(core, f"is_compiled_with_{name}", bool) for name in ("onednn", "mkldnn"))
    has_levels = hasattr(core.AnalysisConfig, "set_optimization_level")  # from 3.0 on
    return {"onednn": any(ask() for ask in asking), "optimization_level": has_levels}


def to_static_backend() -> str:
    """From 3.1, a plain `to_static` compiles with CINN wherever it can, and does not say so."""
    import paddle
    from paddle.jit.dy2static import utils

    if hasattr(utils, "infer_use_cinn_backend"):
        compiles = utils.infer_use_cinn_backend(utils.Backend.CINN, paddle.static.BuildStrategy())
    else:
        is_asked_for = os.environ.get("FLAGS_use_cinn", "").lower() in ("1", "true")  # noqa: SIM112
        compiles = is_asked_for and paddle.is_compiled_with_cinn()
    return "cinn" if compiles else "phi"


def onednn_flags() -> list[str]:
    """The flags that switch oneDNN on. Newer releases have both names, and keep them apart."""
    from paddle.base import core

    return [flag for flag in ("FLAGS_use_mkldnn", "FLAGS_use_onednn") if flag in core.globals()]


def onednn_library() -> str:
    """The copy of oneDNN that the wheel ships, and has loaded."""
    import paddle

    folder = Path(paddle.__file__).parent
    libraries = [*sorted(folder.glob("libs/*dnnl.*")), *folder.glob("libs/mkldnn.dll")]
    if not libraries:
        raise FileNotFoundError("this wheel ships no oneDNN library")
    return str(libraries[0])


def instruction_sets() -> list[str]:
    """Those that oneDNN will use: what the processor has, up to ONEDNN_MAX_CPU_ISA."""
    try:
        highest = ctypes.CDLL(onednn_library()).dnnl_get_effective_cpu_isa()
    except (OSError, AttributeError):  # a wheel without oneDNN
        return []
    return [name for name, bits in _ISA_BITS.items() if highest & bits == bits]


def has_avx512() -> bool:
    """Whatever oneDNN may use. Paddle can tell only from 3.0 on, so numpy is asked."""
    import numpy

    core = "core" if numpy.__version__.startswith("1.") else "_core"
    extension = importlib.import_module(f"numpy.{core}._multiarray_umath")
    return bool(extension.__cpu_features__.get("AVX512F"))


def builds_pir() -> bool:
    """Which IR Paddle's Python side builds. Its guards switch that apart from the flag."""
    from paddle.base import framework

    return bool(framework.use_pir_api())


def build_pir(enabled: bool) -> None:
    """Switch Paddle's Python side, as leaving one of its guards would have."""
    import paddle
    from paddle.base import framework

    if hasattr(paddle.pir_utils, "_switch_to_pir_"):
        getattr(paddle.pir_utils, "_switch_to_pir_" if enabled else "_switch_to_old_ir_")()
    elif not enabled:  # before 3.0
        framework.global_var._use_pir_api_ = False
        for name in ("Program", "program_guard", "default_main_program", "default_startup_program"):
            setattr(paddle.base, name, getattr(framework, name))
            setattr(paddle.static, name, getattr(framework, name))


def to_static_enabled() -> bool:
    from paddle.jit.dy2static.program_translator import ProgramTranslator

    return bool(ProgramTranslator().enable_to_static)


def forget_conversions() -> None:
    """Make the next conversion independent of those before it.

    Paddle files a conversion's parameters under the `id` of its program, and leaves them there if
    it fails. A later program at the same address then fails to save, with a KeyError.
    """
    from paddle.jit.dy2static.program_translator import ProgramTranslator

    translator: Any = ProgramTranslator.get_instance()
    records = [translator._params_recorder, translator._inplace_map]
    for package in ("dy2static", "pir_dy2static"):  # PIR's records have moved between the two
        if module := sys.modules.get(f"paddle.jit.{package}.parameter_recorder"):
            records += [module._global_parameter_recorder, module._global_inplace_map]
    for record in records:
        record.params_dict.clear()


@functools.cache
def _exempt_imports_from_collection() -> None:
    """Up to 3.0, SOT collects garbage after each translation, which is most of its time."""
    gc.collect()
    gc.freeze()


@contextlib.contextmanager
def proving_graph_mode(cell: Cell) -> Iterator[None]:
    """Require that SOT compiles a graph in this block under `sot`, and none under `ast`.

    SOT falls back to eager mode in silence, which would make the graph axis a mere label.
    """
    from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
    from paddle.jit.sot.symbolic.compile_cache import CompileSIRCache

    _exempt_imports_from_collection()
    forget_conversions()
    # SOT gives up on a function after 20 translations, so earlier tests must not count.
    OpcodeExecutorCache().clear()
    compiled = CompileSIRCache()
    compiled.clear()
    yield
    if cell.full_graph and compiled.cache:
        raise AssertionError(f"SOT compiled a graph in {cell.id}")
    if not cell.full_graph and not compiled.cache:
        raise AssertionError(f"SOT compiled no graph in {cell.id}: it fell back to eager mode")

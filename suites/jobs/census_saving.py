"""The census's sweeps of the ways of saving that end in no export for the loaders."""

import contextlib

import pytest
from paddle import static

from cellkit.cell import current_cell
from cellkit.compare import assert_outputs_match
from cellkit.exporting import export, spec
from cellkit.fresh import run_fresh
from cellkit.loaders import FILE_LOADERS
from cellkit.marks import each_loader, pir_only
from cellkit.saving import contents, programs
from cellkit.saving.fine_tuning import assert_gradients_stay_right
from cellkit.saving.formats import FORMATS, assert_kept
from cellkit.saving.methods import assert_methods_load, export_methods
from cellkit.saving.nets import AutoCast
from cellkit.saving.recipes import OPTIMIZERS, SCHEDULERS, Recipe
from cellkit.saving.resuming import assert_resumes, write_checkpoint
from cellkit.tensors import normal

about = pytest.mark.about


def each(parameter, names):
    marked = [pytest.param(name, marks=about(case=name)) for name in names]
    return pytest.mark.parametrize(parameter, marked)


# Resuming


@each("optimizer", OPTIMIZERS)
def test_optimizer_resumes(optimizer, tmp_path):
    recipe = OPTIMIZERS[optimizer]
    assert_resumes(recipe, tmp_path / "net", write_checkpoint(recipe, tmp_path / "net"))


@each("scheduler", SCHEDULERS)
def test_scheduler_resumes(scheduler, tmp_path):
    recipe = Recipe("SGD", scheduler=scheduler)  # which has no state of its own
    assert_resumes(recipe, tmp_path / "net", write_checkpoint(recipe, tmp_path / "net"))


@about(case="static.save+static.load")
@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_static_training_resumes(protocol, cell, tmp_path):
    programs.assert_program_resumes(static.load, cell, tmp_path / "net", protocol)


@about(case="static.save+static.set_program_state")
def test_static_training_resumes_from_a_program_state(cell, tmp_path):
    programs.assert_program_resumes(programs.load_by_program_state, cell, tmp_path / "net")


@about(case="Model.save+Model.load+enable_static")
def test_static_model_resumes(cell, tmp_path):
    programs.assert_model_resumes(programs.new_program, cell, tmp_path / "net")


# Files of tensors


# `distributed` gets its tensors together: before 3.1, each load on a CPU ends the process.
each_format = each("format_name", [name for name in FORMATS if name != "distributed"])

# By design: the format has no such dtype, and its library asks for contiguous tensors.
REFUSED_BY_SAFETENSORS = {
    "complex128": (KeyError, "COMPLEX128"),
    "transposed": (ValueError, "non contiguous tensor"),
    "every_other_column": (ValueError, "non contiguous tensor"),
}


def refusal_of(content, format_name):
    if format_name != "safetensors" or content not in REFUSED_BY_SAFETENSORS:
        return contextlib.nullcontext()
    error, message = REFUSED_BY_SAFETENSORS[content]
    return pytest.raises(error, match=message)


@each_format
@pytest.mark.parametrize("dtype", contents.DTYPES)
def test_dtype(dtype, format_name, tmp_path):
    with refusal_of(dtype, format_name):
        assert_kept({"t": contents.of_dtype(dtype)}, format_name, tmp_path)


@each_format
@pytest.mark.parametrize("layout", contents.LAYOUTS)
def test_layout(layout, format_name, tmp_path):
    with refusal_of(layout, format_name):
        assert_kept({"t": contents.LAYOUTS[layout]()}, format_name, tmp_path)


@each_format
def test_one_tensor_under_two_names(format_name, tmp_path):
    assert_kept(dict.fromkeys("ab", contents.of_dtype("float32")), format_name, tmp_path)


@about(case="distributed")
@pytest.mark.parametrize("group", ["usual", "float8", "empty"])
def test_distributed(group, tmp_path):
    dtypes = {"usual": contents.USUAL_DTYPES, "float8": contents.FLOAT8, "empty": ["float32"]}
    state = {name: contents.of_dtype(name) for name in dtypes[group]}
    for name, make in contents.LAYOUTS.items():
        if group == ("empty" if name == "empty" else "usual"):
            state[name] = make()
    assert_kept(state, "distributed", tmp_path)


@each("format_name", ["protocol_4", "nested"])
@pytest.mark.parametrize("layout", contents.SPARSE)
def test_sparse(layout, format_name, tmp_path):
    assert_kept({"t": contents.SPARSE[layout]()}, format_name, tmp_path)


# Exports


@about(case="jit.save+separate_parameters", loader="jit")
def test_separate_parameters_through_jit_load(cell, tmp_path):
    samples = export_methods(cell, tmp_path / "net", ("forward",), "separate_parameters")
    assert_methods_load(tmp_path, samples, cell)


@about(case="jit.save+three_methods", loader="jit")
def test_three_methods(cell, tmp_path):
    samples = export_methods(cell, tmp_path / "net", ("encode", "forward", "predict"))
    assert_methods_load(tmp_path / "net", samples, cell)


@about(case="jit.load+train", loader="jit")
@pir_only
def test_long_fine_tuning(cell, tmp_path):
    run_fresh(assert_gradients_stay_right, tmp_path / "net", rtol=cell.rtol, atol=cell.atol)


BFLOAT16 = 2**-6  # it rounds to 2**-9, on the inputs, weights and results of two layers


@about(case="amp.auto_cast", dtype="bfloat16")
@each_loader()
@pytest.mark.parametrize("level", ["O1", "O2"])
def test_auto_cast_inside_forward(level, loader, cell, tmp_path):
    """On a CPU, eager mode ignores `auto_cast`, and PIR's export obeys it."""
    batches = [[normal(3, 4)], [normal(1, 4)]]
    samples = export(AutoCast(level, "bfloat16"), cell, tmp_path / "net", [spec(None, 4)], batches)
    run = FILE_LOADERS[loader](tmp_path / "net", cell)
    for sample in samples:
        assert_outputs_match(run(sample.inputs), sample.outputs, rtol=BFLOAT16, atol=BFLOAT16)


@about(case="amp.auto_cast", dtype="float16")
@pir_only
@pytest.mark.skipif(current_cell().place != "cpu", reason="other devices compute in float16")
def test_float16_auto_cast_is_not_exported_on_a_cpu(cell, tmp_path):
    """By design: the CPU has no kernel for a float16 matmul."""
    with pytest.raises(TypeError, match=r"matmul.*float16"):
        export(AutoCast("O1", "float16"), cell, tmp_path / "net", [spec(None, 4)], [[normal(3, 4)]])

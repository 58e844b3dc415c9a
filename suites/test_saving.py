"""One quick case of each further way of saving. `jobs/census_saving.py` has the sweeps."""

import threading

import paddle
import pytest
from paddle import static

from cellkit.cases.case import each_case
from cellkit.cases.saving import SAVING
from cellkit.compare import assert_outputs_match
from cellkit.exporting import assert_reproduces
from cellkit.loaders import FILE_LOADERS
from cellkit.marks import each_loader
from cellkit.saving import contents, programs
from cellkit.saving.formats import FORMATS, assert_kept
from cellkit.saving.methods import assert_methods_load, export_methods, load_folder
from cellkit.saving.nets import mlp
from cellkit.saving.recipes import CHECKPOINTS, OPTIMIZERS, Recipe
from cellkit.saving.resuming import assert_resumes, write_checkpoint
from cellkit.stages import EXPORT, LOAD, stage
from cellkit.tensors import to_arrays

about = pytest.mark.about

# Exports


@each_loader()
@each_case(SAVING)
def test_export(case, loader, check_case):
    check_case(case, loader)


@about(loader="jit")
@pytest.mark.parametrize("method", ["encode", "predict"])
def test_two_methods(method, cell, tmp_path):
    samples = export_methods(cell, tmp_path / "net", ("forward", method))
    assert_methods_load(tmp_path / "net", samples, cell)


@about(loader="executor")
def test_skip_forward(cell, tmp_path):
    samples = export_methods(cell, tmp_path / "net", ("predict",), "skip_forward")
    assert_reproduces(
        FILE_LOADERS["executor"](tmp_path / "net.predict", cell), samples["predict"], cell
    )
    with pytest.raises(ValueError, match="skip_forward=True"):  # by design, as it says
        paddle.jit.load(str(tmp_path / "net"))


@about(loader="jit")
def test_combine_params(cell, tmp_path):
    samples = export_methods(cell, tmp_path / "net", ("forward", "predict"), "combine_params")
    assert_methods_load(tmp_path / "net", samples, cell)


@about(loader="predictor")
@pytest.mark.parametrize("methods", [("forward",), ("forward", "predict")], ids="+".join)
def test_separate_parameters(methods, cell, tmp_path):
    samples = export_methods(cell, tmp_path / "net", methods, "separate_parameters")
    assert_reproduces(load_folder(tmp_path, cell), samples["forward"], cell)


# Files of tensors


@about(case="paddle.save")
@pytest.mark.parametrize("format_name", FORMATS)
def test_format(format_name, tmp_path):
    assert_kept(mlp().state_dict(), format_name, tmp_path)


@about(case="paddle.save")
@pytest.mark.parametrize("format_name", ["protocol_4", "use_binary_format"])
@pytest.mark.parametrize("dtype", ["complex64", "float8_e4m3fn", "uint16"])
def test_dtype(dtype, format_name, tmp_path):
    assert_kept({"t": contents.of_dtype(dtype)}, format_name, tmp_path)


@about(case="paddle.save")
def test_view_in_the_binary_format(tmp_path):
    assert_kept({"t": contents.LAYOUTS["transposed"]()}, "use_binary_format", tmp_path)


@about(case="paddle.save")
def test_safetensors_wants_a_view_copied(tmp_path):
    """By design, as the library's error says."""
    view = contents.LAYOUTS["transposed"]()
    with pytest.raises(ValueError, match="non contiguous tensor"):
        assert_kept({"t": view}, "safetensors", tmp_path)
    assert_kept({"t": view.contiguous()}, "safetensors", tmp_path)


@about(case="paddle.save")
@pytest.mark.parametrize("format_name", ["protocol_4", "nested"])
def test_sparse(format_name, tmp_path):
    assert_kept({"t": contents.SPARSE["coo"]()}, format_name, tmp_path)


@about(case="async_save")
def test_async_save_keeps_the_values_of_its_call(tmp_path):
    trained_on = threading.Event()

    class SlowToRead(dict):
        """Makes the saving thread lose the race, as it does with a large model."""

        def items(self):
            if threading.current_thread() is not threading.main_thread():
                trained_on.wait(10)
            return super().items()

    weight, path = mlp()[0].weight, str(tmp_path / "net.pdparams")
    expected = to_arrays(weight)
    with stage(EXPORT):
        paddle.async_save(SlowToRead(weight=weight), path)
        weight.set_value(expected[0] + 1)
        trained_on.set()
        paddle.clear_async_save_task_queue()
    with stage(LOAD):
        loaded = paddle.load(path)
    assert_outputs_match(to_arrays(loaded), expected, rtol=0, atol=0)


# Resuming

RESUMED = {
    "AdamW+LinearWarmup": CHECKPOINTS["AdamW+LinearWarmup+CosineAnnealingDecay"],
    "CosineAnnealingWarmRestarts": Recipe("SGD", scheduler="CosineAnnealingWarmRestarts"),
    "LBFGS": OPTIMIZERS["LBFGS"],
    "LookAhead": OPTIMIZERS["LookAhead"],
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=about(case=name)) for name in RESUMED])
def test_resume(name, tmp_path):
    expected = write_checkpoint(RESUMED[name], tmp_path / "net")
    assert_resumes(RESUMED[name], tmp_path / "net", expected)


@about(case="static.save+static.load")
def test_static_training_resumes(cell, tmp_path):
    programs.assert_program_resumes(static.load, cell, tmp_path / "net")


@about(case="Model.save+Model.load")
def test_model_resumes(cell, tmp_path):
    programs.assert_model_resumes(paddle.utils.unique_name.guard, cell, tmp_path / "net")


@about(case="Model.save+enable_static")
def test_static_model_is_exported_under_its_prefix(cell, tmp_path):
    prefix = tmp_path / "folder" / "net"
    samples = SAVING["Model.save"].samples()
    with stage(EXPORT), programs.new_program():
        model = programs.prepared_model(seed=0)
        programs.train_model(model, programs.FIRST_HALF)
        model.save(str(prefix), training=False)
    stems = {file.stem for file in tmp_path.rglob("*.*")}
    if stems != {"net"}:
        raise AssertionError(f"the files are named {sorted(stems)}")
    assert_reproduces(FILE_LOADERS["executor"](prefix, cell), samples, cell)

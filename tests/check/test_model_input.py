"""What `check` takes as a model and as its inputs. The refusals come before any cell runs."""

import io
import resource
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from paddle_matrix.check import samples
from paddle_matrix.check.preparing import prepare_models
from paddle_matrix.check.routes import open_runner
from paddle_matrix.config.check_requests import Request
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.exports.arrays import load_arrays, numbers_of
from support import AST, TOOL, tool_env, write

pytestmark = pytest.mark.paddle


@pytest.fixture
def prepare(models):
    with open_runner(load_matrix(), None) as runner:
        yield lambda *paths, **flags: prepare_models(
            [Request(models=[*map(Path, paths)], **flags)], runner
        )


def runs_of(model):
    return [load_arrays(file) for file in model.samples.files]


@pytest.mark.parametrize(
    "given",
    ["{}/text", "{}/text/model.v1", "{}/text/model.v1.pdiparams", "zoo.tar", "ZOO.ZIP/text"],
)
@pytest.mark.parametrize("ir", ["pir", "legacy"])
def test_a_model_is_taken_as_people_have_it(prepare, ir, given):
    write(f"{ir}/text/config.json", '{"not": "a graph"}')
    shutil.make_archive("zoo", "tar", ir, "text")
    Path(shutil.make_archive("zoo", "zip", ir, "text")).rename("ZOO.ZIP")
    [model] = prepare(given.format(ir), shape=["x=3,4"])
    assert [(each.name, each.shape, each.dtype) for each in model.export.graph.inputs] == [
        ("ids", (-1, -1), "int64"),
        ("x", (-1, 4), "float32"),
    ]
    first, second, _ = runs_of(model)
    assert [array.shape for array in first] == [(3, 32), (3, 4)]
    assert [array.shape for array in second] == [(3, 47), (3, 4)]
    assert set(first[0].flat) == {0, 1}
    assert not np.array_equal(first[1], second[1])


def test_repeated_flags_and_npz_files_give_samples(prepare):
    [model] = prepare("pir/text", shape=["ids=2,5", "ids=2,7", "x=2,4"])
    assert [run[0].shape for run in runs_of(model)] == [(2, 5), (2, 7), (2, 5)]
    x = np.float32([[0.5, 1, 2, 3]])
    np.savez("named.npz", x=x, ids=np.ones((1, 3), int))
    np.savez("ordered.npz", np.ones((1, 6), int), x)
    [model] = prepare("pir/text", input=["named.npz", "ordered.npz"])
    assert [run[0].shape for run in runs_of(model)] == [(1, 3), (1, 6), (1, 3)]
    assert [np.array_equal(run[1], x) for run in runs_of(model)] == [True, True, False]


def test_a_flag_goes_to_the_models_that_it_names_or_fits(prepare):
    shapes = ["x=5,4", "w*::x=7,4", "x=2,3,8,8"]
    found = prepare("pir/narrow", "pir/wide", "pir/conv", shape=shapes)
    assert {each.name: [run[0].shape[0] for run in runs_of(each)] for each in found} == {
        "narrow": [5] * 3,
        "wide": [7] * 3,
        "conv": [2] * 3,
    }


def test_floats_are_rounded_for_a_bfloat16_input(prepare):
    np.save("x.npy", np.float32([[1, 1.004, 1.003, -3]]))
    [model] = prepare("pir/sound/bfloat16", input=["x=x.npy"])
    assert numbers_of(runs_of(model)[0][0]).tolist() == [[1, 1.0078125, 1, -3]]


@pytest.mark.parametrize("ir", ["pir", "legacy"])
def test_another_exports_weights_are_refused(cli, models, ir):
    shutil.copy(f"{ir}/wide/model.pdiparams", f"{ir}/narrow")
    ran = cli("check", f"{ir}/narrow")
    assert ran.status == 2
    assert "narrow/model.pdiparams: holds another export's weights" in ran.err
    assert "is float32 [16] there" in ran.err and "declares float32 [8]" in ran.err
    shutil.copy(f"{ir}/wide/model.pdiparams", f"{ir}/conv/inference.pdiparams")
    assert "holds 4 tensors, but" in cli("check", f"{ir}/conv").err


def test_an_input_at_the_limit_under_a_cap_on_memory_is_a_clear_error(models):
    ran = subprocess.run(
        [*TOOL, "check", "pir/narrow", "--shape", f"x={2**28},4"],
        env=tool_env(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2),
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (2, False)
    assert "does not fit in memory. Give a smaller --shape." in ran.stderr


@pytest.mark.parametrize("keep", [0, 0.3, 0.99])
@pytest.mark.parametrize(
    "file",
    ["pir/conv/inference.json", "legacy/conv/inference.pdmodel", "pir/conv/inference.pdiparams"],
)
def test_an_empty_or_truncated_file_is_a_clear_error(cli, models, file, keep):
    data = Path(file).read_bytes()
    Path(file).write_bytes(data[: int(len(data) * keep)])
    ran = cli("check", Path(file).parent)
    assert ran.status == 2
    assert f"{file}: is " in ran.err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nowhere/model"], "no exported model"),
        ([], "or list yours in"),
        (["pir/weights"], "is a state_dict from `paddle.save`"),
        (
            [
                "pir/text",
                *(f"--shape={n}" for n in ["x=1,4", "x=2,4", "x=3,4", "ids=1,1", "ids=2,1"]),
            ],
            "once",
        ),
        (["pir/conv", "--expect", "pir/right.npz", "--expect", "pir/right.npz"], "for 1 sample"),
        (["pir/conv", "pir/wide", "--expect", "pir/right.npz"], "as in --expect conv::pir/right"),
        (["pir/conv", "pir/wide", "--shape", "cnv::x=1,4"], "Did you mean 'conv'?"),
        (["pir/conv", "--predictor", "pir/conv/inference.json"], "has no function `configure`"),
        (["pir/conv", "--loader", "predictor-custom"], "Give --predictor FILE.py too"),
        (["pir/conv", "--shape", "y=1"], "no input 'y'"),
        (["pir/conv", "--shape", "x=1,4,8,8"], "does not fit the model's -1,3,8,8"),
        (["pir/conv", "--shape", "x=a"], "whole numbers"),
        (["pir/conv", "--input", "x=pir/conv/inference.json"], "numpy.save"),
        (["pir/conv", "--expect", "nothing.npz"], "cannot be read"),
        (["pir/conv", "--rtol", "-1"], "give a number from 0 up"),
        (["pir/conv", "--atol", "x=1"], "1=1e-4 for output 1 alone"),
        (["pir/conv", "--atol", "1=1"], "the model has 1 output. Count them from 0"),
        (["pir/conv", "--from", "2.6"], "--from and --to go together"),
        (["pir/conv", "--from", "3.3", "--to", "3.3.1"], "Give two releases"),
        (["pir/conv", "--from", "2.5", "--to", "3.3"], "has no release '2.5'"),
        (["pir/conv", "--from", "2.6", "--to", "3.3", "--on", "3.3"], "Leave out --on"),
        (["pir/conv", "--reference", f"{AST}:jot"], "Did you mean 'jit'?"),
    ],
)
def test_wrong_usage(cli, models, arguments, complaint):
    ran = cli("check", *arguments)
    assert ran.status == 2
    assert complaint in ran.err


def test_a_missing_parameter_file_is_a_clear_error(cli, models):
    Path("legacy/conv/inference.pdiparams").unlink()
    assert ".pdiparams file is missing" in cli("check", "legacy/conv").err


def test_an_archive_cannot_write_outside_its_folder(cli, tmp_path):
    outside = tmp_path / "outside.pdmodel"
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../" * 12 + str(outside), "x")
    assert "would lead outside" in cli("check", "a.zip").err
    with tarfile.open("a.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("link/outside.pdmodel"), io.BytesIO())
    assert cli("check", "a.tar").status == 2
    assert not outside.exists()


def test_a_detector_gets_the_size_of_its_image_and_a_scale_of_one(prepare):
    [model] = prepare("pir/outputs/tied/Detector")
    _, im_shape, scale_factor = runs_of(model)[1]
    assert (im_shape.tolist(), scale_factor.tolist()) == ([[6, 6]] * 2, [[1, 1]] * 2)


def test_a_very_large_sample_is_repeated_only_in_part(prepare, monkeypatch):
    monkeypatch.setattr(samples, "_LARGE", 1000)
    np.save("x.npy", np.random.RandomState(0).rand(1600, 4).astype("float32"))
    [model] = prepare("pir/narrow", input=["x=x.npy"])
    assert [run[0].shape for run in runs_of(model)] == [(1600, 4), (96, 4), (96, 4)]

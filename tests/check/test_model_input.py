"""`check` and `bisect --model` on real exports. The refusals come before any cell runs."""

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from paddle_matrix.check.model import Check, Request
from paddle_matrix.exports.arrays import weaknesses
from support import AST, tool, write

pytestmark = pytest.mark.paddle

LEGACY = "legacy-cpu-ast-3.0.0"
EXPORTS = """
    import numpy as np, paddle
    from paddle import nn
    from paddle.static import InputSpec

    class Text(nn.Layer):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(2, 4)
        def forward(self, ids, x):
            return self.table(ids).mean(1) + x

    def test_export(cell):
        paddle.seed(0)
        specs = [InputSpec([None, None], "int64", "ids"), InputSpec([None, 4], "float32", "x")]
        paddle.jit.save(Text(), f"{cell.ir}/text/model.v1", specs)
        conv = nn.Sequential(nn.Conv2D(3, 4, 3), nn.MaxPool2D(2))
        x = paddle.rand([2, 3, 8, 8])
        np.save(f"{cell.ir}/x.npy", x.numpy())
        np.savez(f"{cell.ir}/right.npz", conv(x).numpy())
        np.savez(f"{cell.ir}/wrong.npz", conv(x).numpy() * 1.01)
        paddle.jit.save(conv, f"{cell.ir}/conv/inference", [InputSpec([None, 3, 8, 8], name="x")])
    """


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    write(folder / "test_export.py", EXPORTS)
    ran = tool(folder, "run", "pir-cpu-ast-3.2.2", LEGACY, "--suite", "test_export.py")
    assert ran.status == 0, ran
    return folder


@pytest.fixture
def models(exported, cli):
    for ir in ("pir", "legacy"):
        shutil.copytree(exported / ir, ir)


@pytest.mark.parametrize(
    "given", ["{}/text", "{}/text/model.v1", "{}/text/model.v1.pdiparams", "zoo.tar", "ZOO.ZIP"]
)
@pytest.mark.parametrize("ir", ["pir", "legacy"])
def test_a_model_is_taken_as_people_have_it(models, tmp_path, ir, given):
    write(f"{ir}/text/config.json", '{"not": "a graph"}')
    shutil.make_archive("zoo", "tar", ir, "text")
    Path(shutil.make_archive("zoo", "zip", ir, "text")).rename("ZOO.ZIP")
    (tmp_path / "staged").mkdir()
    check = Check(Request(Path(given.format(ir)), shapes=["x=3,4"]), tmp_path / "staged")
    assert [(each.name, each.shape, each.dtype) for each in check.inputs] == [
        ("ids", (-1, -1), "int64"),
        ("x", (-1, 4), "float32"),
    ]
    assert [array.shape for array in check.arrays] == [(1, 32), (3, 4)]
    assert set(check.arrays[0].flat) == {0, 1}
    assert check.guesses == ["--shape ids=1,32"]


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
        (["pir"], "could be any of pir/conv/inference.json, pir/text/model.v1.json"),
        (["pir/conv", "--shape", "y=1"], "no input 'y'"),
        (["pir/conv", "--shape", "x=1,4,8,8"], "does not fit the model's -1,3,8,8"),
        (["pir/conv", "--shape", "x=a"], "whole numbers"),
        (["pir/conv", "--input", "x=pir/conv/inference.json"], "numpy.save"),
        (["pir/conv", "--expect", "nothing.npz"], "cannot be read"),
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


def test_outputs_that_cannot_tell_right_from_wrong_are_warned_of():
    outputs = [np.full(3, 1e-6), np.full(3, 0.5), np.array([0.2, 0.8]), np.zeros(3, int)]
    assert [text.partition(" (")[0] for text in weaknesses(outputs, 1e-4, 1e-5)] == [
        "output 0 is too near zero",
        "output 1 is almost constant",
        "output 3 is almost constant",
    ]


def test_a_newer_model_is_red_on_an_older_release_with_the_cause(cli, models):
    before = {path: path.read_bytes() for path in Path("pir/conv").iterdir()}
    ran = cli("check", "pir/conv", "--on", "pir-cpu-ast-3.0.0", "--on", AST, "--format", "json")
    assert (ran.status, ran.statuses) == (1, {"pir-cpu-ast-3.0.0": "failed", AST: "passed"})
    assert ran.outcomes().keys() == {"jit", "executor", "predictor", "predictor-onednn"}
    assert ran.json["reference"] == f"{AST}:jit"
    assert all(text in ran.out for text in ("strides is not right", "saved by a newer release"))
    assert {path: path.read_bytes() for path in Path("pir/conv").iterdir()} == before


@pytest.mark.parametrize(("expected", "outcome"), [("right", "passed"), ("wrong", "failed")])
def test_expected_outputs_are_the_reference(cli, models, expected, outcome):
    given = ["--input", "x=pir/x.npy", "--expect", f"pir/{expected}.npz"]
    ran = cli("check", "pir/conv", "--on", AST, *given, "--format", "json")
    assert list(ran.outcomes().values()) == [outcome] * 4


def test_a_pdmodel_under_pir_gets_the_workaround(cli, models):
    ran = cli("check", "legacy/text", "--on", AST, "--reference", f"{LEGACY}:executor")
    assert f"It works on {AST}, through predictor, predictor-onednn." in ran.words
    assert "Set FLAGS_enable_pir_api=0, or use the Predictor." in ran.words


def test_nothing_is_green_if_the_reference_does_not_run(cli, models):
    ran = cli("check", "legacy/conv", "--on", AST, "--reference", f"{AST}:jit", "--format", "json")
    assert set(ran.outcomes().values()) == {"failed"}
    assert "No reference ran" in ran.out


def test_bisect_finds_the_oldest_release_that_reads_a_model(cli, models):
    ran = cli("bisect", "--model", "pir/conv", "--good", "3.1.1", "--bad", "3.0", "--json")
    assert ran.status == 0, ran
    assert (ran.json["last_good"], ran.json["first_bad"]) == ("3.1.0", "3.0.0")  # 3.1.0 is unlisted
    assert len(ran.json["first_bad_commit"]) == 40

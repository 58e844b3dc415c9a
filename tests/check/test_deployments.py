"""The loaders that stand for PaddleX, PaddleOCR 2 and RapidOCR."""

import argparse
import ast
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from paddle_matrix.config.loaders import ALL_LOADERS
from support import AST, OLD, ROOT, commands_in, keep_releases, process, write

pytestmark = pytest.mark.paddle

JSON = ("--format", "json")
PADDLEX = ("--loader", "predictor-paddlex")
YML = """
    Global:
      model_name: {name}
    Hpi:
      backend_configs:
        paddle_infer:
          trt_dynamic_shapes: &id001
            x: [[1, 4, 7, 7], [1, 4, 8, 8], [1, 4, 4000, 4000]]
        tensorrt:
          dynamic_shapes: *id001
    PreProcess: !!python/tuple [null, 是]
    """


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployments")
    wheels = ["paddlex==3.7.2", "paddleocr==2.10.0", "rapidocr==3.10.0"]
    install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--target", folder]
    assert process([*install, *wheels], ".").status == 0
    return folder


def definitions(*files, **names):
    """The files' own code, with a mock for whatever they import and `names` lacks."""
    space = dict(names)
    for file in files:
        tree = ast.parse(file.read_text("utf-8"))
        for node in tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (each.asname or each.name for each in node.names):
                    space.setdefault(name, mock.MagicMock())
        tree.body = [e for e in tree.body if not isinstance(e, ast.Import | ast.ImportFrom)]
        exec(compile(tree, file, "exec"), space)
    return SimpleNamespace(**space)


def our_calls(loader, model_name="", is_pir=True):
    config = mock.Mock()
    config.disable_gpu()  # as every Predictor's loader does on the CPU
    exec("\n".join(ALL_LOADERS[loader].settings(model_name, is_pir)), {"config": config})
    return config.method_calls


def test_paddlex_makes_the_same_calls_for_every_model_that_it_names(packages):
    home, paddle = packages / "paddlex/inference/models/runners/paddle_static", mock.MagicMock()
    paddle.is_compiled_with_rocm.return_value = False
    real = definitions(
        *(home / each for each in ("config/blocklists.py", "config/pp_option.py", "runner.py")),
        **dict.fromkeys(("DEBUG", "DISABLE_MKLDNN_MODEL_BL"), False),
        os=os,
        Path=Path,
        InferenceRunner=object,
        BaseModel=object,
        class_requires_deps=lambda *_: lambda each: each,
        import_paddle=lambda: paddle,
        import_paddle_module=lambda name: paddle.inference,
        get_model_paths=lambda *_: {"paddle": ("graph", "params")},
        parse_device=lambda _: ("cpu", None),
    )
    assert len(real.MKLDNN_BLOCKLIST) == 45
    for name in ("PP-OCRv4_mobile_det", *real.MKLDNN_BLOCKLIST, *real.NEWIR_BLOCKLIST):
        paddle.inference.Config.return_value = config = mock.Mock()
        with mock.patch.dict(sys.modules, cpuinfo=mock.MagicMock()):
            real.PaddleStaticRunner(name, ".", "inference", {})
        assert config.method_calls == our_calls("predictor-paddlex", name), name


def test_paddleocr_2_makes_the_same_calls(packages, tmp_path):
    inference, file = mock.MagicMock(), packages / "paddleocr/tools/infer/utility.py"
    real = definitions(file, os=os, argparse=argparse, inference=inference)
    inference.create_predictor.return_value.get_input_names.return_value = ["x"]
    for name in ("inference.pdmodel", "inference.pdiparams"):
        (tmp_path / name).touch()
    given = real.init_args().parse_args(["--use_gpu=False", f"--det_model_dir={tmp_path}"])
    real.create_predictor(given, "det", mock.Mock())
    assert inference.Config.return_value.method_calls == our_calls("predictor-paddleocr2")


@pytest.mark.parametrize(("version", "is_pir"), [("PPOCRV4", False), ("PPOCRV6", True)])
def test_rapidocr_makes_the_same_calls(packages, version, is_pir):
    home, inference = packages / "rapidocr/inference_engine/paddle", mock.MagicMock()
    real = definitions(
        home / "device_config.py", home / "main.py", inference=inference, InferSession=object
    )
    settings = mock.Mock(ocr_version=getattr(real.OCRVersion, version))
    settings.engine_cfg.use_cuda = settings.engine_cfg.use_npu = False
    settings.get = lambda key, default=None: "." if key == "model_dir" else default
    with mock.patch.object(real.PaddleInferSession, "setup_model", return_value=("a", "b")):
        real.PaddleInferSession(settings)
    ours = our_calls("predictor-rapidocr", is_pir=is_pir)
    assert inference.Config.return_value.method_calls == ours


def test_each_meets_the_faults_of_the_ir_that_it_really_runs(cli, models):
    loaders = [
        f"--loader=predictor-{each}" for each in ("onednn", "paddlex", "paddleocr2", "rapidocr")
    ]
    ran = cli("check", "legacy/leaky", "pir/conv", "--on", AST, *loaders, *JSON)
    red = {t["id"]: t["issues"][AST] for t in ran.json["tests"] if t["outcomes"][AST] != "passed"}
    assert red == {
        "legacy::predictor-paddlex": "onednn-conv-leaky-relu-segfault",
        "pir::predictor-paddleocr2": "pir-memory-optim",
    }
    assert "in the pass conv_activation" in ran.out  # though PaddleX silences the log


def test_explain_finds_pirs_pass_behind_a_pdmodel(cli, models):
    keep_releases("3.3.1")
    ran = cli("explain", "legacy/leaky", "--on", "3.3", *PADDLEX, "--json")
    [finding] = ran.json["findings"]
    assert "conv_activation_onednn_fuse_pass" in finding["passes"]
    assert finding["known_issues"] == ["onednn-conv-leaky-relu-segfault"]
    assert (finding["reproduces"], finding["cured"]) == (True, True)


@pytest.mark.parametrize(
    ("name", "outcome"), [("PP-OCRv4_mobile_det", "failed"), ("UVDoc", "passed")]
)
def test_a_paddlex_folder_brings_its_shapes_and_its_route(cli, models, name, outcome):
    write("pir/outputs/open/inference.yml", YML.format(name=name))
    ran = cli("check", "pir/outputs/open", "--on", OLD, "--on", AST, *JSON)
    assert len(ran.json["tests"]) == 5
    assert ran.test("predictor-paddlex")["outcomes"] == {OLD: "skipped", AST: outcome}
    assert "x float32 [1, 4, 7, 7] and [1, 4, 8, 8] and [2, 4, 7, 7]." in ran.out
    assert "also lists [1, 4, 4000, 4000], which is too large to try by default" in ran.words
    named = cli("check", "pir/outputs/open", "--on", AST, "--loader", "jit", *JSON)
    assert list(named.outcomes()) == ["jit"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Hpi: [", "inference.yml: is not as PaddleX writes it"),
        (YML.replace("[1, 4, 8, 8]", "[1, 4, 8, a]"), "trt_dynamic_shapes"),
        (YML.replace("[1, 4, 8, 8]", "[1, 5, 8, 8]"), "trt_dynamic_shapes.x: the shape 1,5,8,8"),
        ("[" * 5000, "is not as PaddleX writes it"),
        (YML.replace("model_name: ", "model_name:\xa0"), "$.Global"),
    ],
    ids=range(5),
)
def test_a_wrong_inference_yml_is_a_clear_error(cli, models, text, complaint):
    write("pir/outputs/open/inference.yml", text.replace("{name}", "own"))
    ran = cli("check", "pir/outputs/open")
    assert (ran.status, complaint in ran.err) == (2, True), ran


def test_the_manuals_predictor_file_works_on_both_formats(cli, models):
    manual = (ROOT / "docs/check.md").read_text()
    write("settings.py", manual.partition("```python\n")[2].partition("```")[0])
    given = ["--loader", "predictor-custom", "--predictor", "settings.py"]
    assert cli("check", "pir/conv", "legacy/conv", "--on", AST, *given).status == 0
    assert cli("check", "legacy/conv", "--on", OLD, *given).status == 0


def test_they_run_in_the_census(cli):
    loaders = [f"predictor-{each}" for each in ("paddlex", "rapidocr")]
    tests = [f"--only-test=suites/jobs/census_cases.py::test_case[tanh(x)-{e}]" for e in loaders]
    ran = cli("census", AST, *(f"--loader={each}" for each in loaders), "--", *tests)
    assert (ran.status, "2 passed" in ran.out) == (0, True), ran


def test_the_converters_faults_are_cited_and_paddles_loaders_are_not_advised(cli, models):
    shutil.copytree("pir/outputs/group-norm", "norm")
    ran = cli("check", "norm", "pir/leaky", "pir/upsample", "--on", AST, "--loader", "onnx")
    assert ran.words.count("works on no route") == 3
    for issue in (
        "onnx-drops-epsilon",
        "onnx-drops-slope",
        "onnx-refuses-scale-factor",
    ):
        assert f"nown issue {issue}:" in ran.words
    keep_releases("3.3.1")
    [command] = [
        each for each in commands_in(ran.out) if each[:2] == ["explain", "norm/model.json"]
    ]
    explained = cli(*command)
    assert "group_norm(" in explained.out and "The script reproduces the fault" in explained.words
    assert "jit.load" not in ran.out + explained.out + explained.err

import codecs
import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.config.selectors import matches_test
from support import AST, MATRIX, SOT, write, write_matrix


def excluding(cells):
    return f'[[exclude]]\ncells = {{ {cells} }}\nreason = "why"\n[promise]'


def ids(ran):
    return [cell["id"] for cell in ran.json]


def test_the_default_matrix_has_15_cpu_cells_that_run_and_5_that_do_not(cli):
    cells = cli("list", "*-cpu-*", "--json").json
    assert sum(cell["supported"] for cell in cells) == 15
    assert {cell["id"] for cell in cells if cell["reason"]} == {
        "pir-cpu-ast-2.6.2",
        "pir-cpu-sot-2.6.2",
        "legacy-cpu-sot-3.1.1",
        "legacy-cpu-sot-3.2.2",
        "legacy-cpu-sot-3.3.1",
    }
    assert list(cells[0]) == ["id", "ir", "device", "graph", "paddle", "supported", "reason"]


def test_a_group_is_the_supported_cells_of_the_newest_release(cli):
    assert ids(cli("list", "pir-cpu", "--json")) == [AST, SOT]
    assert ids(cli("list", "legacy-xpu", "--json")) == ["legacy-xpu-ast-3.3.1"]


def test_the_newest_release_goes_by_version_and_is_no_nightly(cli):
    write_matrix(
        add="""
        [[release]]
        version = "3.10.0"
        python = ["3.11"]
        [[release]]
        version = "latest"
        label = "nightly"
        python = ["3.11"]
        """
    )
    assert ids(cli("list", "legacy-cpu", "--json")) == ["legacy-cpu-ast-3.10.0"]
    assert not cli("list", "legacy-cpu-sot-nightly", "--json").json[0]["supported"]


def test_a_pattern_that_matches_nothing_suggests_the_nearest_name(cli):
    ran = cli("list", "pir-cpu", "pir-cpi")
    assert (ran.status, ran.out) == (2, "")
    assert "Did you mean 'pir-cpu'?" in ran.err


def test_own_axes_extend_the_id_and_override_the_environment(tmp_path):
    axes = """
        [axis.numpy]
        "np2.3" = { packages = ["NumPy==2.3.5"], env = { FLAGS_x = "1" } }
        [axis.python]
        "py3.13" = { python = "3.13" }
        """
    matrix = load_matrix(write_matrix(tmp_path / "m.toml", add=axes))
    cell = matrix.by_id[f"{AST}-np2.3-py3.13"]
    assert [each for each in cell.wheels.packages if "numpy" in each.lower()] == ["NumPy==2.3.5"]
    assert cell.variables == {"FLAGS_enable_pir_api": "1", "FLAGS_x": "1"}
    assert cell.wheels.pythons == ("3.13",)
    assert "Python 3.13" in matrix.by_id["legacy-cpu-ast-2.6.2-np2.3-py3.13"].reason


def test_only_the_old_cuda_wheel_comes_from_the_default_index():
    cells = load_matrix().by_id
    assert cells["legacy-cuda-ast-2.6.2"].wheels.index == "default"
    assert "paddlepaddle.org.cn" in cells["pir-cuda-ast-3.3.1"].wheels.index


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [
        ("rtol = 1e-5", "rtoll = 1e-5", "device.cpu.rtoll", "Did you mean 'rtol'?"),
        ("rtol = 1e-5", 'rtol = "1e-5"', "device.cpu.rtol", "without quotes"),
        ("rtol = 1e-5", "rtol = nan", "device.cpu.rtol", "from 0 to below 1"),
        ("rtol = 1e-5\n", "", "device.cpu.rtol", "is missing"),
        ('python = ["3.11",', "python = [3.10,", "release[1].python[1]", "Put quotes"),
        ('version = "3.0.0"', "version = 3.0.0", "line", "Put quotes"),
        ('version = "3.0.0"', 'version = "3.1.1"', "release", "two cells have the id"),
        ('version = "3.0.0"', 'version = "../../x"', "release[2].version", "not allowed"),
        ("[device.xpu]", '[device."../x"]', 'device."../x"', "folder's name"),
        ("[device.xpu]", '[device."x\\n"]', 'device."x\\n"', "folder's name"),
        ("[promise]", excluding('paddle = "<2"'), "exclude[1].cells", "matches no cell"),
        ("[promise]", excluding('paddle = "<<3"'), "exclude[1].cells.paddle", "no version range"),
        ("[promise]", excluding('ir = ["pir", "legasy"]'), "exclude[1].cells.ir", "'legacy'"),
        ("[promise]", excluding('irr = "pir"'), "exclude[1].cells.irr", "Did you mean 'ir'?"),
        ("[promise]", "[quick]\ncells.irr = 'pir'\n[promise]", "quick.cells.irr", "'ir'?"),
        ("[promise]", "[exchange]\nuplaod = true\n[promise]", "exchange.uplaod", "'upload'?"),
        ('"setuptools"', '"--index-url=x"', "packages[5]", "not a requirement"),
        ('"setuptools"', '"PaddlePaddle==2"', "packages[5]", "Remove this entry"),
        ("{ cuda = ", "{ cdua = ", "release[1].index", "Did you mean 'cuda'?"),
        ("schema = 1", "schema = 2", "schema", "Upgrade"),
        ('device = "cpu" }', 'device = "tpu" }', "policy.cpu.cells.device", "matches nothing"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(cli, old, new, key, fix):
    path = write_matrix(change={old: new})
    if key.startswith("line"):
        key = f"line {path.read_text().splitlines().index(new) + 1}"
    ran = cli("list")
    assert ran.status == 2
    assert all(part in ran.err for part in ("matrix.toml", key, fix)), ran.err


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + MATRIX.encode(),
        MATRIX.replace("\n", "\r\n").encode(),
        MATRIX.encode("utf-16"),
        MATRIX.encode("utf-16-be"),
        MATRIX.replace("[device.", "[Device.").encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-without-bom", "capitals"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(cli, saved):
    clean = cli("list", "--json").json
    Path("Matrix.TOML").write_bytes(saved)
    assert cli("list", "--json", "--matrix", "Matrix.TOML").json == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * 2**21, "limit of 1 MiB"),
        ("a = " + "[" * 100_000, "nested"),
        ("a." * 100_000 + "b = 1", "nested"),
        (
            MATRIX + "".join(f"[axis.a{n}]\nx = {{}}\ny = {{}}\n" for n in range(40)),
            "limit of 10000",
        ),
    ],
    ids=["size", "brackets", "key", "cells"],
)
def test_limits(cli, text, cause):
    write("matrix.toml", text)
    ran = cli("list")
    assert ran.status == 2
    assert cause in ran.err


def test_a_cells_digest_follows_what_defines_it(tmp_path):
    def digest(**edits):
        return load_matrix(write_matrix(tmp_path / "m.toml", **edits)).by_id[AST].digest

    assert digest() == digest(add='[policy.more]\ncells = { device = "xpu" }')
    assert digest() != digest(change={"rtol = 1e-5": "rtol = 1e-2"})
    assert digest() != digest(change={"numpy==2.4.6": "numpy==2.3.5"})


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("a.py::test_x[conv-jit]", True),
        ("a.py::test_x[*-jit]", True),
        ("a.py::test_x", True),
        ("a.py", True),
        ("*conv*", True),
        ("a.py::test", False),
        ("a.py::test_x[c]", False),
        ("*n" * 40 + "z", False),
    ],
)
def test_test_patterns(pattern, matches):
    assert matches_test(pattern, "a.py::test_x[conv-jit]") is matches


def test_the_schema_accepts_the_matrix_and_refuses_a_typo(cli):

    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").out))
    assert validator.is_valid(tomllib.loads(MATRIX))
    assert not validator.is_valid(tomllib.loads(MATRIX.replace("rtol", "rtoll", 1)))

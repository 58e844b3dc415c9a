"""A loader or a model is one entry in one file of a checkout, and reaches every command."""

import shutil

import pytest

from support import AST, ROOT, edit, make_wheel, tool, write

pytestmark = pytest.mark.paddle

LOADERS = """
def load_badly(prefix, cell):
    raise NotImplementedError("ConvertPirAttribute2RuntimeAttribute not support DoubleAttribute")

_TABLE: Sequence[Loader] = [
    Loader("twin", "cellkit.loading:load_jit"),
    Loader("predictor-broken", load_badly, formats=()),
"""
MODEL = "my-net.v2"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("tools", "suites"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "matrix.toml", folder)
    edit(folder / "suites/cellkit/loaders.py", "_TABLE: Sequence[Loader] = [\n", LOADERS)
    models = folder / "suites/cellkit/cases/models.py"
    edit(models, '    "mlp":', f'    "{MODEL}": Model(Mlp, (8,)),\n    "mlp":')
    return folder


@pytest.fixture(scope="module")
def command(checkout):
    return lambda *words: tool(checkout, *words, PYTHONPATH=str(checkout / "tools"))


@pytest.fixture(scope="module")
def exchanged(command):
    ran = command("exchange", AST, "--archive", "models", "--results", "exchanged")
    assert ran.status == 1, ran
    return command("grid", "exchanged", "--format", "json")


def test_they_reach_the_suites_and_no_wildcard_absorbs_the_loader(command):
    command("run", AST, "--", "-k", "twin and (my-net or same_twice)")
    assert command("grid", "--format", "json").outcomes() == {
        f"test_round_trip[{MODEL}-twin]": "passed",
        "test_signature[same_twice-twin]": "failed",  # though `same_twice-*` is a known issue
    }


def test_they_reach_exchange(command, exchanged):
    read = exchanged.test(f"test_read[{MODEL}-twin@{AST}]")
    assert read["about"] == {"case": MODEL, "loader": "twin", "writer": AST}
    assert read["outcomes"] == {AST: "passed"}
    table = command("grid", "exchanged").words.partition("Exchange through twin:")[2]
    assert f"{AST} 6/6" in table


def test_a_loader_that_is_promised_nothing_must_read_its_own_cell(exchanged):
    outcomes = {outcome for test, outcome in exchanged.outcomes().items() if "broken" in test}
    assert outcomes == {"failed"}


def test_the_loader_reaches_check(command, exchanged):
    ran = command("check", f"models/{AST}/{MODEL}", "--on", AST, "--format", "json")
    assert ran.outcomes().items() >= {"twin": "passed", "predictor-broken": "failed"}.items()
    assert ran.test("predictor-broken")["failures"][AST]["stage"] == "load"


def test_the_loader_reaches_the_promise(command, checkout, exchanged):
    legacy = "legacy-cpu-ast-3.3.1"  # where `jit.load` cannot read the .json files
    matrix = (checkout / "matrix.toml").read_text()
    write(checkout / "more.toml", matrix.replace("other_format = [", 'other_format = ["twin", '))
    reading = ["--archive", "models", "--read-only", "--results", "legacy"]
    command("exchange", legacy, "--matrix", "more.toml", *reading)
    outcomes = command("grid", "legacy", "--format", "json").outcomes(legacy)
    assert outcomes[f"test_read[mlp-twin@{AST}]"] == "failed"
    assert outcomes[f"test_read[mlp-jit@{AST}]"] == "incompatible"


def test_a_loader_brings_its_packages_to_its_own_devices(tmp_path):
    for name in ("tools", "suites"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "matrix.toml", tmp_path)
    wheel = make_wheel(tmp_path / "dist", "runtime", code="from cellkit.loading import load_jit")
    entry = f'Loader("own", "runtime:load_jit", devices=("cpu",), packages=("{wheel}",)),'
    table = "_TABLE: Sequence[Loader] = ["
    edit(tmp_path / "suites/cellkit/loaders.py", table, table + entry)
    only = ["--only-test", "suites/test_round_trip.py::test_round_trip[mlp-own]"]
    ran = tool(tmp_path, "run", AST, "--", *only, PYTHONPATH=str(tmp_path / "tools"))
    assert ran.status == 0, ran

"""A cell on a device plug-in: the one device besides the CPU that needs no hardware.

It goes through all that CUDA and XPU share: the proof, the place of each loader, and no forking.
"""

import json
import re
import shutil
import uuid

import pytest

from support import AST, OLD, edit, make_wheel, tool, write, write_matrix

pytestmark = pytest.mark.paddle

HOST, OLD_HOST = "pir-host-ast-3.3.1", "legacy-host-ast-2.6.2"
LOADERS = ("jit", "executor", "predictor")
DEVICE = """
    [device.host]
    distribution = "paddlepaddle"
    extra_indexes = ["{index}"]
    packages = ["paddle-custom-host=={{version}}"]
    place = "host_device:0"
    rtol = 1e-5
    atol = 1e-6
    runner = "host"
    env = {{ FLAGS_use_stride_kernel = "0" }}
    """
PACKAGING = """
    from pathlib import Path
    from cellkit.native.packaging import write_wheel

    def test_package():
        write_wheel(Path("wheels"))
    """
LACKING = """
    from pathlib import Path
    import paddle, pytest
    from cellkit.exporting import export, spec
    from cellkit.fresh import run_fresh
    from cellkit.loaders import FILE_LOADERS
    from cellkit.marks import each_loader
    from cellkit.shared_export import shared_export
    from cellkit.tensors import normal

    ROWS = [normal(2, 4)]
    LASTS = {"has": paddle.nn.functional.relu, "lacks": paddle.erf}

    class Net(paddle.nn.Layer):
        def __init__(self, last):
            super().__init__()
            self.fc, self.last = paddle.nn.Linear(4, 4), last
        def forward(self, x):
            return self.last(self.fc(x))

    def load(name, loader, cell):
        return FILE_LOADERS[loader](Path(cell.ir, name, "model").absolute(), cell)

    def test_save(cell):
        for name, last in LASTS.items():
            paddle.jit.save(Net(last), f"{cell.ir}/{name}/model", [spec(None, 4, name="x")])

    @each_loader("jit", "executor", "predictor")
    @pytest.mark.parametrize("name", LASTS)
    def test_load(name, loader, cell):
        load(name, loader, cell)(ROWS)

    def from_integers(x):
        return paddle.nn.functional.relu(x.astype("float32"))

    @each_loader("jit", "executor", "predictor")
    def test_integers(loader, cell, tmp_path):
        function = cell.to_static(from_integers, input_spec=[spec(None, 4, dtype="int64")])
        paddle.jit.save(function, str(tmp_path / "model"))
        FILE_LOADERS[loader](tmp_path / "model", cell)([ROWS[0].astype("int64")])

    def test_eager():
        paddle.erf(paddle.to_tensor([1.0]))

    def test_in_a_fresh_process():
        run_fresh(exec, "import paddle; paddle.erf(paddle.to_tensor([1.0]))")

    def test_sizes_on_the_host():
        assert int(paddle.shape(paddle.to_tensor(ROWS[0]))[0] * 2) == 4

    def test_executor_on_the_cpu(cell, monkeypatch):
        real = paddle.static.Executor
        monkeypatch.setattr(paddle.static, "Executor", lambda place: real("cpu"))
        load("has", "executor", cell)(ROWS)

    @shared_export
    def made_with_erf(case, cell, prefix):
        test_eager()
        return export(Net(LASTS["has"]), cell, prefix, [spec(None, 4)], [ROWS])

    @each_loader("jit", "executor")
    def test_shared(made_with_erf, loader):
        made_with_erf("one", loader)
    """


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not shutil.which("c++"):
        pytest.skip("no C++ compiler")
    folder = tmp_path_factory.mktemp("plugin")
    write(folder / "test_package.py", PACKAGING)
    assert (
        ran := tool(folder, "run", AST, OLD, "-j", "2", "--suite", "test_package.py")
    ).status == 0, ran
    index = folder / f"index-{uuid.uuid4()}"  # as uv never fetches a wheel's address twice
    wheels = shutil.copytree(folder / "wheels", index / "paddle-custom-host")
    write(wheels / "index.html", "".join(f'<a href="{e.name}"></a>' for e in wheels.iterdir()))
    write_matrix(folder / "matrix.toml", add=DEVICE.format(index=index.as_uri()))
    write(folder / "test_lacking.py", LACKING)
    yield folder
    built = tool(folder, "envs", "build", HOST, OLD_HOST).err
    tool(folder, "envs", "delete", *(line.partition(":")[0] for line in built.splitlines()))


def results(project, name):
    return tool(project, "grid", name, "--format", "json")


@pytest.mark.own_process
def test_mlp_makes_its_round_trip_on_the_device(project):
    ran = tool(project, "run", HOST, "--results", "mlp", "--", "-k", "round_trip and mlp")
    assert ran.status == 0, ran
    expected = {f"test_round_trip[mlp-{name}]": "passed" for name in ("state_dict", *LOADERS)}
    outcomes = results(project, "mlp").outcomes(HOST)
    assert outcomes == expected | {"test_round_trip[mlp-predictor-onednn]": "skipped"}
    observed = json.loads((project / "mlp" / HOST / "cell.json").read_text())["observed"]
    assert (observed["device"], observed["backend"]) == ("host_device:0", "phi")
    log = (project / "mlp" / HOST / "output.log").read_text()
    assert "4 passed" in log and "Running PIR pass" in log and "kernel_pass.cc" not in log


def test_it_exchanges_mlp_with_a_cpu_cell(project):
    ran = tool(project, "exchange", HOST, AST, "--results", "exchanged", "--", "-k", "mlp")
    assert ran.status == 0, ran
    grid = results(project, "exchanged")
    for reader, writer in ((HOST, AST), (AST, HOST)):
        read = [grid.outcomes(reader)[f"test_read[mlp-{name}@{writer}]"] for name in LOADERS]
        assert read == ["passed"] * 3


@pytest.mark.parametrize("cell", [HOST, OLD_HOST])
def test_an_operator_that_it_lacks_is_off_label_through_every_loader(project, cell):
    tool(project, "run", cell, "--suite", "test_lacking.py", "--results", cell)
    grid = results(project, cell)
    others = ("eager", "in_a_fresh_process", "shared[jit]", "shared[executor]")
    for name in (*(f"test_load[lacks-{e}]" for e in LOADERS), *(f"test_{e}" for e in others)):
        assert grid.test(name)["off_label"] == [cell]
        assert "with erf on the CPU" in grid.test(name)["messages"][cell]
    for name in LOADERS:  # which takes the rest of the model to the CPU with it
        assert "with cast on the CPU" in grid.test(f"test_integers[{name}]")["messages"][cell]
    assert "with its weights on the CPU" in grid.test("test_executor_on_the_cpu")["messages"][cell]
    for name in (*(f"test_load[has-{each}]" for each in LOADERS), "test_sizes_on_the_host"):
        assert grid.outcomes(cell)[name] == "passed"


def test_check_is_not_green_for_a_model_that_falls_back(project):
    write(project / "quiet.py", "def configure(config):\n    config.disable_glog_info()\n")
    tool(project, "run", AST, "--suite", "test_lacking.py::test_save", "--results", "saved")
    route = ["--loader", "predictor-custom", "--predictor", "quiet.py"]
    ran = tool(project, "check", "pir", "--on", HOST, *route, "--format", "json")
    outcomes = {test["id"].partition("::")[0]: test["outcomes"][HOST] for test in ran.json["tests"]}
    assert (ran.status, outcomes) == (1, {"has": "passed", "lacks": "skipped"})
    assert "off-label: it gave the right numbers with erf on the CPU" in ran.out
    assert "lacks gives the right numbers only with operators on the CPU" in ran.out


def test_a_cell_that_would_not_see_a_fallback_is_broken(project):
    write(project / "site/sitecustomize.py", "import paddle  # before its log is set up")
    write(project / "blind.toml", (project / "matrix.toml").read_text())
    edit(
        project / "blind.toml",
        "env = { FLAGS_use",
        f'env = {{ PYTHONPATH = "{project}/site", FLAGS_use',
    )
    ran = tool(project, "run", HOST, "--matrix", "blind.toml", "--results", "blind")
    assert results(project, "blind").statuses == {HOST: "broken"}
    for way in ("the executor", "eager mode"):
        assert f"does not say when {way} falls back" in ran.words


def test_it_is_found_beside_a_projects_packages_and_as_one_of_them(project):
    [wheel] = project.glob("wheels/*-3.3.1-*.whl")
    own = make_wheel(project / "own")
    matrix, pin = (project / "matrix.toml").read_text(), '"paddle-custom-host=={version}"'
    from_index = matrix.replace(pin, f'{pin}, "{own}"')
    from_file = re.sub(r"extra_indexes = .*file:.*", "", matrix).replace(pin, f'"{wheel}"')
    for name, text in (("beside", from_index), ("as_one", from_file)):
        options = ["--matrix", write(project / f"{name}.toml", text), "--results", name]
        ran = tool(project, "run", HOST, *options, "--suite", "test_lacking.py::test_save")
        assert ran.status == 0, ran

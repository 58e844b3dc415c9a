"""A real library's pull request, against the noxfile that its maintainer would write."""

import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import NOX, TOOL, Figure, best_of, environment, measure

_NAME, _VERSION = "einops", "0.8.2"
_RELEASES = ["2.6.2", "3.3.1"]
_VARIABLES = {"EINOPS_TEST_BACKENDS": "paddle,numpy"}
# Paddle 2.6.2's einsum refuses '...,...,...->...', and 3.3.1 takes minutes for min()'s gradient.
_LEFT_OUT = [
    "einops/tests/test_einsum.py::test_functional",
    "einops/tests/test_layers.py::test_reduce_imperative",
]
_SETTINGS = f"""
deselect = {_LEFT_OUT}
env.EINOPS_TEST_BACKENDS = "{_VARIABLES["EINOPS_TEST_BACKENDS"]}"
exchange.suites = ["paddle_suites"]
timeout ="""
_CHECKPOINT_TEST = """
import numpy as np
import paddle
from einops.layers.paddle import EinMix

from cellkit.exchange import saved

def build():
    return EinMix("b t c -> b t d", weight_shape="c d", bias_shape="d", c=4, d=3)

@saved
def checkpoint(folder):
    layer, x = build(), paddle.randn([2, 5, 4])
    paddle.save(layer.state_dict(), str(folder / "mix.pdparams"))
    np.savez(folder / "sample.npz", x=x.numpy(), y=layer(x).numpy())

def test_checkpoint_loads(checkpoint, cell):
    layer, sample = build(), np.load(checkpoint / "sample.npz")
    layer.set_state_dict(paddle.load(str(checkpoint / "mix.pdparams")))
    y = layer(paddle.to_tensor(sample["x"])).numpy()
    np.testing.assert_allclose(y, sample["y"], rtol=cell.rtol, atol=cell.atol)
"""
_PLAIN_NOXFILE = f"""
import nox

@nox.session(venv_backend="virtualenv")
@nox.parametrize("paddle", {_RELEASES})
def tests(session, paddle):
    session.install(f"paddlepaddle=={{paddle}}", "pytest>=8.4,<10", "setuptools", ".")
    leaving_out = [f"--deselect={{test}}" for test in {_LEFT_OUT}]
    session.run("pytest", "einops/tests", *leaving_out, env={_VARIABLES})
"""


def library(folder: Path) -> Iterator[Figure]:
    project = _project(folder)
    run = [*TOOL, "run", "--quick"]
    measure(run, project)
    with (project / "einops/einops.py").open("a", encoding="utf-8") as source:
        source.write("# A pull request changes the library, which is then built again.\n")
    ours = measure(run, project).wall + measure([*TOOL, "exchange", "--quick"], project).wall

    plain = [*NOX, "-f", "plain.py", f"--envdir={folder / 'plain'}"]
    cached = environment(PIP_CACHE_DIR=str(folder / "pip"))
    theirs = min(measure(plain, project, cached).wall for _ in range(2))
    yield Figure("A library's warm pull request against nox with pip", ours, theirs, "s", 0.5)

    usual, refreshed = best_of(3, [run, [*run, "--refresh"]], project)
    yield Figure("A refresh that finds nothing against a run", refreshed.wall, usual.wall, "s", 1.1)


def _project(folder: Path) -> Path:
    download = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={_NAME}"]
    measure([*download, f"{_NAME}=={_VERSION}"], folder)
    with tarfile.open(folder / f"{_NAME}-{_VERSION}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    project = folder / f"{_NAME}-{_VERSION}"
    measure([*TOOL, "init"], project)
    head, _, rest = (project / "matrix.toml").read_text("utf-8").partition("[[release]]")
    releases = (
        f'[[release]]\nversion = "{each}"\npython = ["3.11", "3.12"]\n' for each in _RELEASES
    )
    matrix = [head.replace("\ntimeout =", _SETTINGS), *releases, rest[rest.index("[graph.ast]") :]]
    (project / "matrix.toml").write_text("".join(matrix), "utf-8")
    (project / "paddle_suites/test_my_model.py").write_text(_CHECKPOINT_TEST, "utf-8")
    (project / "plain.py").write_text(_PLAIN_NOXFILE, "utf-8")
    return project

"""`check` of many models in one call, and `explain` against the `check` that it follows."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, best_of, environment, measure
from paddle_matrix import resources
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result

_MODELS = 10
_SECOND_RELEASE = "7d41259"
# Without that of its cells, which a parent's wait would count.
_TELLING_ITS_PEAK = """
import pathlib, resource, sys
from paddle_matrix.cli import main
status = main()
pathlib.Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
sys.exit(status)
"""
_EXPORTS = f"""
import numpy
import paddle
from paddle import nn
from paddle.static import InputSpec

def test_small():
    for number in range({_MODELS}):
        net = nn.Sequential(nn.Linear(4, 8 + number), nn.ReLU(), nn.Linear(8 + number, 2))
        paddle.jit.save(net, f"small/{{number}}/model", [InputSpec([None, 4], name="x")])

def test_sound():
    paddle.seed(0)
    net = paddle.vision.models.mobilenet_v2()
    for layer in net.sublayers():
        layer._momentum = 0.0
    net(paddle.rand([4, 3, 64, 64]))
    paddle.jit.save(net, "sound/model", [InputSpec([None, 3, 64, 64], name="x")])
    net = nn.Sequential(nn.Linear(64, 64), nn.ReLU())
    paddle.jit.save(net, "large/model", [InputSpec([None, 64], name="x")])
    numpy.save("large.npy", paddle.rand([800_000, 64]).numpy())

def test_buried():
    paddle.seed(0)
    net = paddle.vision.models.mobilenet_v2()
    layers = list(net.features)
    layers.insert(10, nn.AvgPool2D(3, 2, 1, ceil_mode=True, exclusive=False))
    net.features = nn.Sequential(*layers)
    for layer in net.sublayers():
        layer._momentum = 0.0  # so that one batch gives statistics that fit the weights
    net(paddle.rand([4, 3, 64, 64]))
    paddle.jit.save(net, "buried/model", [InputSpec([None, 3, 64, 64], name="x")])
"""
_SOURCE = """
import paddle
from paddle.static import InputSpec

def build():
    return paddle.vision.models.mobilenet_v2(), [InputSpec([None, 3, 64, 64], name="x")]

def test_weights():
    net, _ = build()
    for layer in net.sublayers():
        layer._momentum = 0.0
    net(paddle.rand([4, 3, 64, 64]))
    paddle.save(net.state_dict(), "best.pdparams")

if __name__ == "__main__":
    net, spec = build()
    net.set_state_dict(paddle.load("best.pdparams"))
    net.eval()
    paddle.jit.save(net, "plain/model", spec)
"""


def check(folder: Path) -> Iterator[Figure]:
    command = [*TOOL, "check", "--on", _export(folder, "test_small")]
    singly = ([*command, f"small/{number}"] for number in range(_MODELS))
    together, *alone = best_of(3, [[*command, "small"], *singly], folder)
    name = f"{_MODELS} small models in one call against {_MODELS} calls"
    yield Figure(name, together.wall, sum(each.wall for each in alone), "s", 0.35)

    where = ["--on", _export(folder, "test_sound")]
    tools = [TOOL, _second_release(folder)]
    ours, before = best_of(3, [[*tool, "check", "sound", *where] for tool in tools], folder)
    yield Figure("A MobileNetV2 against the second release", ours.wall, before.wall, "s", 1.5)
    large = ["check", "large", "--input", "x=large.npy", *where]
    ours, before = best_of(2, [[*tool, *large] for tool in tools], folder)
    yield Figure(
        "An input of 200 MB against the second release", ours.wall, before.wall, "s", 1 / 3
    )
    measure([sys.executable, "-c", _TELLING_ITS_PEAK, *large], folder)
    peak = int((folder / "peak").read_text("utf-8")) / 1024
    yield Figure("The same, the tool's own peak memory", peak, 10**9 / 2**20, "MiB", 1)


def source(folder: Path) -> Iterator[Figure]:
    cell = load_matrix(resources.DEFAULT_MATRIX).default_cells()[-1].id
    (folder / "net.py").write_text(_SOURCE, "utf-8")
    measure([*TOOL, "run", cell, "--suite", "net.py::test_weights"], folder)
    result = read_own_result(folder / "results" / cell)
    assert result is not None and result.record.python is not None
    commands = [
        [result.record.python, "net.py"],
        [*TOOL, "check", "plain", "--on", cell],
        [*TOOL, "check", "net.py:build", "--weights", "best.pdparams", "--on", cell],
    ]
    exporting, checking, ours = best_of(3, commands, folder)
    name = "A MobileNetV2 from its source against a plain export and its check"
    yield Figure(name, ours.wall, exporting.wall + checking.wall, "s", 1.5)


def explain(folder: Path) -> Iterator[Figure]:
    route = ["buried", "--on", _export(folder, "test_buried"), "--loader", "predictor-onednn"]
    measure([*TOOL, "explain", *route], folder)  # it finds the fault, and installs every release
    commands = [[*TOOL, name, *route] for name in ("explain", "check")]
    explaining, checking = best_of(3, commands, folder, allowed=(0, 1))
    name = "Explaining a fault in a MobileNetV2 against its check"
    yield Figure(name, explaining.wall, checking.wall, "s", 10)
    cured = min(_seconds_until(commands[0], b"Workaround, tried", folder) for _ in range(3))
    yield Figure("The same, until a tried workaround is printed", cured, checking.wall, "s", 3)


def _seconds_until(command: Sequence[str], said: bytes, folder: Path) -> float:
    started, pipes = time.perf_counter(), (subprocess.DEVNULL, subprocess.PIPE)
    with subprocess.Popen(
        command, cwd=folder, env=environment(), stdout=pipes[0], stderr=pipes[1]
    ) as process:
        assert process.stderr is not None
        moments = [time.perf_counter() for line in process.stderr if said in line]
    if not moments:
        raise SystemExit(f"{command} never said {said!r}.")
    return moments[0] - started


def _second_release(folder: Path) -> list[str]:
    """The command of the tool as it was then, from this checkout's history."""
    archive, home = folder / "before.zip", folder / "before"
    measure(["git", "archive", "-o", archive, _SECOND_RELEASE], resources.ROOT)
    shutil.unpack_archive(archive, home)
    return ["env", f"PYTHONPATH={home / 'tools'}", *TOOL]


def _export(folder: Path, test: str) -> str:
    """Returns the cell that saved the models."""
    cell = load_matrix(resources.DEFAULT_MATRIX).default_cells()[-1].id
    (folder / "test_export.py").write_text(_EXPORTS, "utf-8")
    measure([*TOOL, "run", cell, "--suite", f"test_export.py::{test}"], folder)
    return cell

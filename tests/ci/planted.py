"""A project from `init`, with made-up secrets, weights and inputs planted in it."""

import contextlib

import numpy as np

from support import edit, git, process, write

VARIABLES = {"GH_PAT": "ghp_Zq7madeUp41xKvB9", "DB_DSN": "host=db user=app code=Wm3madeUp88rT"}
TOKEN = "Tk5madeUp62pLd"
OWN_TEXT = "Yh2madeUp19cNs"
OWN_FOLDERS = ("models", "results", "signoff", "report", "history", "artifacts")
WEIGHTS = np.full((4, 2), 0.7316284, "float32")
INPUTS = np.full((3, 4), 0.5927341, "float32")

# What gives each away. Of a secret, an end will do, as pytest cuts the middle out of a long line.
TRACES = {
    "variables": [end.encode() for each in VARIABLES.values() for end in (each[:12], each[-12:])],
    "index": [TOKEN.encode()],
    "folders": [OWN_TEXT.encode()],
    "weights": [WEIGHTS[0].tobytes(), b"0.731628"],
    "inputs": [INPUTS[0].tobytes(), b"0.592734"],
}

_SUITE = """
    import os

    import numpy as np
    import paddle

    from cellkit.compare import assert_outputs_match
    from cellkit.loaders import FILE_LOADERS

    IS_RED = os.environ["COLOUR"] == "red"

    def test_my_variables():
        print("Logging in with", os.environ["GH_PAT"], "and", os.environ["DB_DSN"])
        if IS_RED:
            assert "X" in os.environ

    def test_my_layer(cell, tmp_path):
        layer, x = paddle.nn.Linear(4, 2), np.load("models/inputs.npy")
        layer.weight.set_value(np.load("models/weights.npy"))
        expected = layer(paddle.to_tensor(x)).numpy() + IS_RED
        layer = cell.to_static(layer, input_spec=[paddle.static.InputSpec([None, 4], name="x")])
        paddle.jit.save(layer, str(tmp_path / "model"))
        run = FILE_LOADERS["jit"](tmp_path / "model", cell)
        assert_outputs_match(run([x]), [expected], rtol=cell.rtol, atol=cell.atol)
    """
# One model is enough for the exchange, and one way of saving for the census.
_SETTINGS = """
pass_env = ["GH_PAT", "DB_DSN", "COLOUR"]
census = true
exchange.suites = ["builtin"]
deselect = ["suites/jobs/census_cases.py"]
env.PYTEST_ADDOPTS = "-vv -k 'test_my_ or mlp or three_methods'"
"""
# Nobody has a runner for the first. The second has tiny wheels, which install in no time.
_DEVICES = """
[device.cuda]
distribution = "paddlepaddle-gpu"
place = "gpu:0"
rtol = 0
atol = 0
runner = "cuda"

[device.npu]
distribution = "demo"
index = "{index}"
place = "npu:0"
rtol = 0
atol = 0
runner = "ubuntu-latest"
hosted = true

"""


def plant_project(folder, installed, index, older_index):
    init = ["paddle-matrix", "init", folder, "--ci", "github", "--ci", "gitlab"]
    assert process(init, folder.parent, installed.env).status == 0
    matrix = folder / "matrix.toml"
    edit(matrix, "timeout = 120\n", f"timeout = 120\n{_SETTINGS}")
    edit(matrix, "[device.cpu]", _DEVICES.format(index=index.url) + "[device.cpu]")
    edit(matrix, 'version = "3.2.2"', f'version = "3.2.2"\nindex.npu = "{older_index.url}"')
    edit(matrix, 'device = "cpu" }', 'device = "cpu", graph = "ast", paddle = "newest" }')
    for name, version in {
        "demo": "3.3.1",
        "numpy": "2.4.6",
        "pytest": "9",
        "setuptools": "1",
    }.items():
        index.publish(name, version)
    write(folder / "paddle_suites/test_my_model.py", _SUITE)
    for name in OWN_FOLDERS:
        write(folder / name / "mine/notes.json", f'"{OWN_TEXT}"')
    for name in ("paddle-matrix.yml", "results/grid.html", "signoff/SHA256SUMS"):
        write(folder / name, OWN_TEXT)
    np.save(folder / "models/weights.npy", WEIGHTS)
    np.save(folder / "models/inputs.npy", INPUTS)
    with contextlib.chdir(folder):
        git("init")
        git("add", ".")
        git("commit", "-m", "Start")

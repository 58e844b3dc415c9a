"""A small library on Paddle, as a project that `init` has set up for 2.6.2 and 3.3.1."""

import contextlib
import re

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.envs.store import EnvironmentStore
from support import AST, MATRIX, OLD, ROOT, edit, git, tool, write

# It needs nothing from an index to be built.
_BACKEND = """
    import pathlib, tomllib, zipfile

    def build_wheel(folder, *settings, **more):
        project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
        stem = f"mylib-{project['version']}"
        about = f"Metadata-Version: 2.1\\nName: mylib\\nVersion: {project['version']}\\n"
        about += "".join(f"Requires-Dist: {each}\\n" for each in project["dependencies"])
        with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
            wheel.write("src/mylib/__init__.py", "mylib/__init__.py")
            wheel.writestr(f"{stem}.dist-info/METADATA", about)
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
        return f"{stem}-py3-none-any.whl"
    """
_PYPROJECT = """
    [project]
    name = "mylib"
    version = "1.0"
    dependencies = {dependencies}

    [build-system]
    requires = []
    build-backend = "backend"
    backend-path = ["."]
    """
LIBRARY = "src/mylib/__init__.py"
_LIBRARY = """
    import json

    import paddle

    def build():
        return paddle.nn.Linear(4, 2)

    def save(layer, folder):
        (folder / "weights").mkdir()
        paddle.save(layer.state_dict(), str(folder / "weights/layer.pdparams"))
        (folder / ".about").write_text(json.dumps({f"paddle{paddle.__version__[0]}": 1}))

    def load(folder):
        about = json.loads((folder / ".about").read_text())
        assert about.get("paddle3") or about.get("paddle2"), "unknown format"
        layer = build()
        layer.set_state_dict(paddle.load(str(folder / "weights/layer.pdparams")))
        return layer
    """
CHECKPOINT_TEST = """
    import mylib
    import numpy as np

    from cellkit.exchange import saved

    @saved
    def checkpoint(folder):
        layer = mylib.build()
        layer.weight.set_value(np.full((4, 2), 0.7316284, "float32"))
        mylib.save(layer, folder)

    def test_loads(checkpoint):
        assert mylib.load(checkpoint).weight.numpy()[0, 0] == np.float32(0.7316284)

    def test_builds():
        assert mylib.build()
    """


def make_library(folder, tests=CHECKPOINT_TEST, *, dependencies=(), add=""):
    write(folder / "backend.py", _BACKEND)
    write(folder / "pyproject.toml", _PYPROJECT.format(dependencies=list(dependencies)))
    write(folder / LIBRARY, _LIBRARY)
    write(folder / "tests/test_files.py", tests)
    assert tool(folder, "init", "--ci", "github", "--ci", "gitlab").status == 0
    matrix = folder / "matrix.toml"
    edit(matrix, '"3.2.2"', '"2.6.2"')
    edit(matrix, ', "paddle_suites"]', "]")
    # With these pins, it shares the environments of the other tests.
    edit(matrix, '    ".",\n', "".join(re.findall(r' +"numpy==.*\n', MATRIX)[:3]) + '    ".",\n')
    matrix.write_text(f"{matrix.read_text()}\n{add}\n")
    with contextlib.chdir(folder):
        git("init")
    commit(folder)
    return folder


def commit(folder):
    with contextlib.chdir(folder):
        git("add", ".")
        git("commit", "-m", "Change")


def forget_the_old_format(folder):
    """Returns the number of the line that then fails, on 3.x alone."""
    edit(folder / LIBRARY, 'about.get("paddle2")', 'paddle.__version__ < "3"')
    lines = (folder / LIBRARY).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "unknown format" in line)


def real_environments():
    for cell in load_matrix(ROOT / "matrix.toml").select([OLD, AST]):
        with EnvironmentStore().use_any(cell.wheels, print) as environment:
            yield environment.path

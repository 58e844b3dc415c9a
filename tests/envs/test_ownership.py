"""The cache may hold what others made, and only ours is listed, replaced or deleted."""

import platform

import pytest

from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs import store
from paddle_matrix.envs.failures import InstallError
from support import make_wheel, write

PYTHONS = (platform.python_version().rpartition(".")[0],)
# Named as every release has named them: complete, and interrupted while being made or removed.
OURS = {
    "paddlepaddle-3.3.1-py3.11.7-94427dd2b4ff": ["paddle-matrix.json", "pyvenv.cfg", "bin/python"],
    "paddlepaddle-gpu-latest-py3.13.0rc1-58b655eec759-0b5cc5d9": ["pyvenv.cfg", "data/a"],
    "paddlepaddle-3.4.0.dev1+g12-py3.9.18-dfb499008a4a": ["lib/a.py", "cell-cache/a.so"],
    "paddlepaddle-2.6.2-py3.11.7-0b5cc5d9140b": [],
}
OTHERS = {
    "foo-py311": ["conda-meta/history", "bin/python"],
    "paddle-3.3.1-py3.11": ["pyvenv.cfg", "bin/python"],
    "paddlepaddle-3.3.1-py3.11.7-94427dd2b4ff.copy": ["paddle-matrix.json", "pyvenv.cfg"],
    "foo-1.0-py3.11.7-0123456789ab": ["conda-meta/history", "bin/python"],
}


def test_delete_all_takes_only_our_environments(index, cli, tmp_path):
    folder = store.environments_folder()
    for name, files in (OURS | OTHERS).items():
        (folder / name).mkdir(parents=True)
        for file in files:
            write(folder / name / file, "")
    linked = write(tmp_path / "elsewhere/paddle-matrix.json", "")
    (folder / "foo-2.0-py3.11.7-0123456789ab").symlink_to(linked.parent)
    assert [each["name"] for each in cli("envs", "--json").json] == sorted(OURS)
    assert cli("envs", "delete", "foo-py311").status == 2
    assert cli("envs", "delete", "--all").status == 0
    assert not any((folder / name).exists() for name in OURS)
    assert all((folder / name / file).exists() for name in OTHERS for file in OTHERS[name])
    assert linked.exists()


def use(index, local=()):
    wheels = WheelSet("demo", "1.0", index.url, (), PYTHONS)
    with store.EnvironmentStore(write("matrix.toml", "")).use_any(wheels, print, local) as found:
        return found


def test_another_folder_in_an_environments_place_is_not_replaced(index):
    index.publish("demo", "1.0")
    path = use(index).path
    assert store.delete_environment(path)
    notes = write(path / "notes.txt", "mine")
    with pytest.raises(InstallError, match="did not make it"):
        use(index)
    assert notes.read_text() == "mine"


def test_only_our_overlays_are_superseded(index, tmp_path):
    index.publish("demo", "1.0")
    local = (make_wheel(tmp_path, "mylib").name,)
    first = use(index, local).overlay
    copy = write(first.with_name(f"{first.name}.copy") / "matrix-file", "gone")
    make_wheel(tmp_path, "mylib", code="changed = True")
    assert [each.exists() for each in (use(index, local).overlay, first, copy)] == [
        True,
        False,
        True,
    ]

"""The cache of compiled libraries, with a stand-in for the compiler and for the wheel."""

import importlib.util
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the C++ is built on Linux only")

# Takes its version from a file, counts its compiles, and dies half-way where `die` exists.
COMPILER = """
import os, signal, sys, time
from pathlib import Path

here = Path(__file__).parent
if "--version" in sys.argv:
    print((here / "version").read_text())
    sys.exit()
assert all(Path(word).is_file() for word in sys.argv if word.endswith(".cc"))
with (here / "compiles").open("a") as compiles:
    compiles.write("x")
Path(sys.argv[-1]).write_text("half")
if (here / "die").exists():
    os.kill(os.getpid(), signal.SIGKILL)
time.sleep(0.1)
Path(sys.argv[-1]).write_text("whole")
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my prøject's files"
    shutil.copytree(ROOT / "suites/cellkit/native", folder / "native")
    (folder / "compiler.py").write_text(COMPILER)
    (folder / "version").write_text("1")
    return folder


@pytest.fixture
def module(folder, monkeypatch):
    wheel = SimpleNamespace(
        __file__=folder / "paddle/__init__.py", __version__="1", version=SimpleNamespace(commit="a")
    )
    monkeypatch.setitem(sys.modules, "paddle", wheel)
    monkeypatch.setenv("CXX", shlex.join([sys.executable, str(folder / "compiler.py")]))
    spec = importlib.util.spec_from_file_location("native_build", folder / "native/build.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def build(module, folder):
    return lambda: module.build(module.OPERATORS, folder / "cache")


def compiles(folder):
    return len((folder / "compiles").read_text())


def test_cells_side_by_side_share_one_build(build, folder):
    with ThreadPoolExecutor() as pool:
        seen = list(pool.map(lambda _: build().read_text(), range(3)))
    assert seen == ["whole"] * 3
    assert compiles(folder) == 1


@pytest.mark.parametrize("changed", ["version", "native/csrc/host_stream.h"])
def test_another_compiler_or_header_means_another_build(changed, build, folder):
    first = build()
    (folder / changed).write_text("2")
    assert build() != first
    assert compiles(folder) == 2


def test_an_interrupted_build_is_done_again(build, module, folder):
    (folder / "die").touch()
    with pytest.raises(module.BuildError):
        build()
    (folder / "die").unlink()
    assert build().read_text() == "whole"


def test_another_system_has_no_toolchain(build, module, monkeypatch):
    monkeypatch.setattr(module.platform, "system", lambda: "Darwin")
    with pytest.raises(module.NoToolchain, match="Linux only, and this is Darwin"):
        build()


def test_a_path_without_a_compiler_has_no_toolchain(build, module, folder, monkeypatch):
    monkeypatch.delenv("CXX")
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(module.NoToolchain, match="or set CXX"):
        build()

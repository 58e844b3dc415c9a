"""`doctor`, against an index on this machine."""

import platform
import shutil

import pytest

from envs.serving import serving
from paddle_matrix.envs.store import environments_folder
from support import write

RUNNING = platform.python_version().rpartition(".")[0]


def matrix(device="", *, version="1.0", pythons=(RUNNING,), suites="tests"):
    text = f"""
        schema = 1
        suites = ["{suites}"]
        ir.pir = {{}}
        graph.ast.full_graph = true
        release = [{{ version = "{version}", python = {list(pythons)} }}]
        [device.npu]
        distribution = "demo"
        place = "npu:0"
        rtol = 0
        atol = 0
        runner = "npu"
    """
    write("matrix.toml", text + device)


@pytest.fixture(autouse=True)
def published(index):
    index.publish("demo", "1.0")
    index.publish("demo", "2.0", "py3-none-linux_s390x")
    index.publish("demo", "3.0", "cp398-none-any")


def test_a_cell_is_ready_with_nothing_downloaded_or_written(cli, index):
    index.publish("plug", "1.0")
    matrix('packages = ["plug=={version}"]\nlibraries = ["libc.so.6", "other.dll"]')
    ran = cli("doctor")
    assert ran.status == 0, ran
    assert f"ready, on Python {platform.python_version()}\n  pir-npu-ast-1.0\n\n" in ran.out
    assert "/plug/" in index.requests
    assert not index.downloads
    assert not environments_folder().parent.exists()


@pytest.mark.parametrize(
    ("given", "state", "problem", "remedy"),
    [
        ({"device": 'probe = ["no-smi"]'}, "unavailable", "driver: no-smi is not", "npu driver"),
        ({"version": "2.0"}, "unavailable", "wheel: demo 2.0 has no wheel", "--wheel"),
        (
            {"version": "3.0", "pythons": (RUNNING, "3.97", "3.98")},
            "unavailable",
            "interpreter: Python 3.98 is not installed",
            "uv python install 3.98",
        ),
        ({"version": "1.1"}, "broken", "index: your default index has no demo 1.1", "`version`"),
        ({"device": 'packages = ["plug==9"]'}, "broken", "plug was not found", "extra_indexes"),
        ({"device": 'libraries = ["libno.so.8"]'}, "broken", "library: libno.so.8", "LD_LIBRARY"),
        ({"device": "disk_gib = 10000"}, "broken", "one environment takes 10000", "envs delete"),
    ],
)
def test_each_lack_has_its_remedy(cli, index, given, state, problem, remedy):
    matrix(**given)
    ran = cli("doctor")
    [lack] = ran.out.split("\n  - ")[1:]
    said, _, fix = lack.partition("fix: ")
    assert problem in said
    assert remedy in fix
    assert (ran.status, ran.out.splitlines()[-1], index.downloads) == (1, f"1 {state}", [])


def test_a_cell_runs_without_a_compiler_but_it_is_said(cli, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-c++ -O2")
    matrix(suites="builtin")
    ran = cli("doctor")
    assert ran.status == 0
    assert "compiler: CXX names no-such-c++, which was not found" in ran.out


def test_a_built_environment_needs_no_index(cli, index):
    matrix()
    assert cli("envs", "build").status == 0
    shutil.rmtree(index.folder)
    assert cli("doctor").status == 0


def test_a_silent_index_is_named_without_any_secret(cli, tmp_path, monkeypatch):
    with serving(tmp_path) as gone:
        pass
    matrix(f'index = "{gone.url.replace("//", "//me:hunter2@")}hunter2/simple"')
    monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", "hunter2")
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2001-01-01")
    ran = cli("doctor")
    assert ran.status == 1
    assert f"{gone.url.rstrip('/')} cannot be asked" in ran.out
    assert "UV_EXCLUDE_NEWER (ignored)" in ran.out
    assert "UV_INDEX_OWN_PASSWORD" in ran.out
    assert "hunter2" not in ran.out + ran.err

"""What is asked of an index, and what its answers make of a cell."""

import contextlib
import hashlib
import platform
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.tags import platform_tags

from envs.serving import serving
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.envs import machine, store
from paddle_matrix.envs.resolving import highest_version, offered_version
from paddle_matrix.envs.store import EnvironmentStore
from paddle_matrix.results.model import Status
from paddle_matrix.running.cell import prepare
from support import AST, ROOT, process

RUNNING = platform.python_version().rpartition(".")[0]


def prepared(url, version="1.0", pythons=(RUNNING,), packages=()):
    wheels = WheelSet("demo", version, url, packages, pythons)
    cell = replace(load_matrix(ROOT / "matrix.toml").by_id[AST], wheels=wheels)
    with contextlib.ExitStack() as resources:
        return prepare(cell, EnvironmentStore(), resources, print)


@pytest.mark.parametrize("hashes", [False, True])
def test_a_wheel_is_downloaded_once(index, hashes):
    file = index.publish("demo", "1.0", hashes=hashes)
    wheel = prepared(index.url).manifest.wheel
    assert index.downloads.count(file.name) == 1
    assert wheel.hashed == ("wheel" if hashes else "contents")
    assert (wheel.sha256 == hashlib.sha256(file.read_bytes()).hexdigest()) == hashes


@pytest.mark.parametrize("tags", [slice(0, 2), slice(1, 3)])
def test_of_the_wheels_that_fit_uvs_own_choice_is_installed_and_recorded(index, tmp_path, tags):
    """By its name, the better one comes first in one pair and last in the other."""
    own = f"cp{RUNNING.replace('.', '')}"
    fitting = ["cp310-abi3-" + next(platform_tags()), f"{own}-{own}-{next(platform_tags())}"]
    offered = [*[*fitting, "py3-none-any"][tags], "cp27-cp27m-win32"]
    files = {tag: index.publish("demo", "1.0", tag, hashes=True, code=tag) for tag in offered}
    install = [machine.uv_command(), "pip", "install", "--python", sys.executable, "--no-cache"]
    assert process([*install, "--target", "plain", "-i", index.url, "demo"], ".").status == 0
    chosen = (tmp_path / "plain/demo.py").read_text()
    environment = prepared(index.url)
    assert next(environment.path.rglob("site-packages/demo.py")).read_text() == chosen
    digest = hashlib.sha256(files[chosen].read_bytes()).hexdigest()
    assert (environment.manifest.wheel.hashed, environment.manifest.wheel.sha256) == (
        "wheel",
        digest,
    )


def test_a_published_hash_is_checked_without_a_cache_too(index, monkeypatch):
    monkeypatch.setenv("UV_NO_CACHE", "1")
    file = index.publish("demo", "1.0", hashes=True)
    file.write_bytes(file.read_bytes().replace(b"PK\x03\x04\x14", b"PK\x03\x04\x15", 1))
    assert "Hash mismatch" in prepared(index.url).reason


def test_listing_releases_downloads_none(index):
    for tag in ("cp311-cp311-win_amd64", "cp310-cp310-linux_x86_64"):
        for version in ("1.0", "2.0"):
            index.publish("demo", version, tag)
    found = [highest_version("demo", f"<{top}", index.url, print) for top in (3, 2, 1)]
    assert (found, index.downloads) == (["2.0", "1.0", None], [])


@pytest.mark.parametrize("tag", ["py3-none-linux_s390x", "cp38-cp38-linux_x86_64"])
def test_a_release_with_no_wheel_for_this_machine_is_unavailable(index, tag):
    index.publish("demo", "1.0", tag)
    verdict = prepared(index.url, pythons=(RUNNING, "3.98"))
    assert verdict.status is Status.UNAVAILABLE
    assert f"demo 1.0 has no wheel for Python {RUNNING} on " in verdict.reason
    assert verdict.reason.endswith("Python 3.98 is not installed")


def test_any_other_failure_is_broken(index, tmp_path):
    index.publish("demo", "1.0")
    index.publish("plug", "1.0", "py3-none-linux_s390x")
    with serving(tmp_path) as gone:
        pass
    verdicts = [
        prepared(index.url, "1.1"),
        prepared(index.url + "mistyped/"),
        prepared(gone.url),
        prepared(index.url, packages=("plug",)),
    ]
    assert [each.status for each in verdicts] == [Status.BROKEN] * 4


def test_the_next_python_is_tried_and_then_needs_no_index(index, monkeypatch):
    # A machine may have only one Python, so it stands for both, and the first asks as a 3.98 would.
    first = machine.Interpreter(Path(sys.executable), "3.98.0")
    other, resolve = machine.find_interpreter((RUNNING,)), store.resolve

    def resolve_as_named(wheels, interpreter, log):
        offered_version(wheels, [f"--python-version={interpreter.python}"], log)
        return resolve(wheels, interpreter, log)

    monkeypatch.setattr(machine, "_RUNNING", "3.98")
    monkeypatch.setattr(machine, "_installed", {"3.98": first, RUNNING: other}.get)
    monkeypatch.setattr(store, "resolve", resolve_as_named)
    index.publish("demo", "1.0", f"cp{RUNNING.replace('.', '')}-none-any")
    pythons = ("3.98", RUNNING)
    environment = prepared(index.url, pythons=pythons)
    assert environment.manifest.python == other.version
    shutil.rmtree(index.folder)
    index.requests.clear()
    assert (prepared(index.url, pythons=pythons), index.requests) == (environment, [])

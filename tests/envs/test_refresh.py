"""`--refresh`, with real uv on tiny wheels."""

import threading
from dataclasses import replace

import pytest

from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs.failures import InstallError
from paddle_matrix.envs.store import EnvironmentStore
from support import write

PYTHONS = tuple(f"3.{minor}" for minor in range(11, 20))


@pytest.fixture(params=["in the matrix", "in a file of the project"])
def use(request, index, tmp_path):
    """Enters an environment that asks for `six<3`."""
    index.publish("demo", "1.0")
    index.publish("six", "1.0")
    write("requirements.txt", "six<3")
    write("matrix.toml", "")
    wheels, local = WheelSet("demo", "1.0", "default", (), PYTHONS), ("-r requirements.txt",)
    if request.param == "in the matrix":
        wheels, local = replace(wheels, packages=("six<3",)), ()

    def enter(refresh=False, log=lambda text: None):
        store = EnvironmentStore(tmp_path / "matrix.toml", refresh=refresh)
        store.ask_ahead([wheels])
        return store.use_any(wheels, log, local)

    return enter


def six_in(use, **options):
    with use(**options) as environment:
        return environment.manifest.packages["six"]


def test_only_a_refresh_meets_a_new_version_and_later_runs_keep_it(use, index):
    assert six_in(use) == "1.0"
    for version in ("2.0", "3.0"):
        index.publish("six", version)
    assert [six_in(use), six_in(use, refresh=True), six_in(use)] == ["1.0", "2.0", "2.0"]


def test_a_refresh_that_finds_nothing_installs_nothing(use, index):
    six_in(use)
    index.publish("demo", "2.0")  # the cell's own wheel is no dependency
    index.requests.clear()
    log = []
    assert (six_in(use, refresh=True, log=log.append), log) == ("1.0", [])
    assert "/six/" in index.requests


def test_a_refresh_that_cannot_ask_is_broken_and_loses_nothing(use, index):
    six_in(use)
    index.refusal = 500
    with pytest.raises(InstallError):
        six_in(use, refresh=True)
    assert six_in(use) == "1.0"


def test_a_refresh_waits_for_a_run_that_uses_the_environment(use, index):
    is_waiting, found = threading.Event(), []

    def refresh():
        found.append(six_in(use, refresh=True, log=lambda t: "Waiting" in t and is_waiting.set()))

    with use() as environment:
        index.publish("six", "2.0")
        (thread := threading.Thread(target=refresh)).start()
        assert is_waiting.wait(60)
        assert list((environment.overlay or environment.path).rglob("six-1.0.dist-info"))
    thread.join()
    assert found == ["2.0"]

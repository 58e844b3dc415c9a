"""Real uv, on tiny wheels in an index folder."""

import hashlib
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs import install, resolving, store, uv
from paddle_matrix.envs.failures import InstallError
from paddle_matrix.envs.indexes import uv_settings
from paddle_matrix.envs.machine import find_interpreter
from support import make_wheel, write, write_matrix

PYTHONS = tuple(f"3.{minor}" for minor in range(11, 20))
COMPILING = install._COMPILING


@pytest.fixture(autouse=True)
def default_index(index, monkeypatch):
    index.publish("six", "1.0")
    monkeypatch.setattr(uv, "_PAUSES_BEFORE_RETRY", (0, 0))


def sha256_of(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def publish(index, version, **options):
    make_wheel(index / "demo", version=version, **options)
    links = (
        f'<a href="{each.name}#sha256={sha256_of(each)}">{each.name}</a>'
        for each in (index / "demo").glob("*.whl")
    )
    write(index / "demo" / "index.html", "".join(links))
    return WheelSet("demo", version, index.as_uri(), (), PYTHONS)


def use(wheels, log=lambda text: None):
    return store.EnvironmentStore().use(wheels, find_interpreter(PYTHONS), log)


def build(wheels):
    """The environment, and whether it had to be installed."""
    said = []
    with use(wheels, said.append) as environment:
        return environment, any("pip install" in text for text in said)


def test_an_environment_is_built_once_and_then_needs_no_index(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "_COMPILING", COMPILING)
    wheels = publish(tmp_path / "own", "1.0")
    with ThreadPoolExecutor() as pool:
        (first, one), (second, other) = pool.map(build, [wheels, wheels])
    assert first == second
    assert sorted([one, other]) == [False, True]
    [file] = (tmp_path / "own").rglob("*.whl")
    assert first.manifest.wheel.sha256 == sha256_of(file)
    assert list(first.path.rglob("demo.*.pyc"))
    shutil.rmtree(tmp_path / "own")
    assert build(wheels) == (first, False)


def test_an_interrupted_install_is_not_taken_for_complete(tmp_path, monkeypatch):
    wheels = publish(tmp_path / "own", "1.0")

    def interrupted(*arguments, **options):
        install.install(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "install", interrupted)
        build(wheels)
    assert [store.read_manifest(path) for path in store.list_environments()] == [None]
    assert build(wheels)[1]


def test_the_index_and_the_packages_are_part_of_the_key(tmp_path):
    wheels = publish(tmp_path / "cu118", "1.0")
    others = [publish(tmp_path / "cu126", "1.0", code="x = 1"), replace(wheels, packages=("six",))]
    assert len({build(each)[0].path for each in [wheels, *others]}) == 3


def test_a_rebuilt_wheel_of_the_same_name_gets_a_new_environment(tmp_path):
    for code in ("build = 1", "build = 2"):
        file = make_wheel(tmp_path / "my dist", code=code)
        sha256 = sha256_of(file)
        environment, _ = build(WheelSet("demo", "1.0", "default", (), PYTHONS, file, sha256))
        assert next(environment.path.rglob("site-packages/demo.py")).read_text() == code
    assert len(store.list_environments()) == 2


def test_a_nightly_follows_its_index_and_works_offline(tmp_path):
    nightly = replace(publish(tmp_path / "own", "1.0.dev1"), version="latest")
    assert build(nightly)[0].manifest.wheel.version == "1.0.dev1"
    publish(tmp_path / "own", "1.0.dev2")
    assert build(nightly)[0].manifest.wheel.version == "1.0.dev2"
    shutil.rmtree(tmp_path / "own")
    assert build(nightly)[0].manifest.wheel.version == "1.0.dev2"


def test_a_failed_download_is_retried_and_leaves_nothing(tmp_path):
    wheels = publish(tmp_path / "own", "1.0")
    next((tmp_path / "own").rglob("*.whl")).write_bytes(b"cut short")
    said = []
    with pytest.raises(InstallError), use(wheels, said.append):
        pass
    assert sum("Trying again" in text for text in said) == 2
    assert store.list_environments() == []


def test_envs_lists_and_deletes_but_not_while_in_use(tmp_path, cli):
    with use(publish(tmp_path / "own", "1.0")) as environment:
        assert [each["name"] for each in cli("envs", "--json").json] == [environment.path.name]
        assert cli("envs", "delete", "--all").status == 1
        assert environment.python.exists()
    assert cli("envs", "delete").status == 2
    assert cli("envs", "delete", "demo-*").status == 0
    assert cli("envs", "--json").json == []


def test_two_environments_of_one_wheel_share_its_files(tmp_path, cli):
    wheels = publish(tmp_path / "own", "1.0", code="#" * 5 * 2**20)
    for packages in ((), ("six",)):
        build(replace(wheels, packages=packages))
    assert [(each["mib"], each["own_mib"]) for each in cli("envs", "--json").json] == [(5, 0)] * 2


def test_pip_settings_are_honoured_unless_uv_has_its_own(tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_INDEX_URL")
    wheels = publish(tmp_path / "mirror", "1.0")
    settings = write(tmp_path / "pip.conf", f"[global]\nindex-url = {wheels.index}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    default = replace(wheels, index="default")
    assert resolving.resolve(default, find_interpreter(PYTHONS), print).version == "1.0"
    monkeypatch.setenv("UV_INDEX_URL", "file:///chosen-for-uv")
    assert "UV_DEFAULT_INDEX" not in uv_settings("default").env
    assert "UV_INDEX_URL" not in uv_settings("file:///a-devices-own").env


@pytest.mark.parametrize(
    "damage", [os.unlink, lambda file: os.truncate(file, 2)], ids=["lost", "cut"]
)
def test_an_environment_with_a_damaged_file_is_rebuilt(tmp_path, cli, damage):
    wheels = publish(tmp_path / "own", "1.0", code=f"unique = {str(tmp_path)!r}")
    [file] = build(wheels)[0].path.rglob("site-packages/demo.py")
    whole = file.read_text()
    damage(file)  # in uv's cache too, where the file is a link to that
    assert [each["complete"] for each in cli("envs", "--json").json] == [False]
    assert build(wheels)[1]
    assert file.read_text() == whole
    assert not build(wheels)[1]


def test_the_packages_of_a_checkout_that_is_gone_are_removed(tmp_path):
    wheels = replace(publish(tmp_path / "own", "1.0"), packages=("six[any]",))

    def overlay_of(name):
        local = (make_wheel(tmp_path / name, "mylib").name,)
        environments = store.EnvironmentStore(write(tmp_path / name / "matrix.toml", ""))
        with environments.use(wheels, find_interpreter(PYTHONS), print, local) as environment:
            return environment.overlay

    gone, kept = overlay_of("gone"), overlay_of("kept")
    shutil.rmtree(tmp_path / "gone")
    assert [path.exists() for path in (overlay_of("new"), gone, kept)] == [True, False, True]


def test_a_candidates_environment_is_listed_with_its_label(cli):
    matrix = write_matrix().read_text()
    write("matrix.toml", re.sub(r"(?ms)^packages = \[\n.*?^\]", "packages = []", matrix, count=1))
    wheel = make_wheel("dist", "paddlepaddle", "0.0.0")
    cli("run", "pir-cpu-ast-rc1", "--wheel", wheel, "--label", "rc1")
    assert cli("envs").out.endswith("  labelled rc1\n")

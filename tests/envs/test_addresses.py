"""Of an index, only the host is shown, as a token may stand in its path."""

import json
import platform

import pytest

from envs.serving import serving
from paddle_matrix.addresses import hosts_only
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs import store
from paddle_matrix.envs.failures import InstallError
from support import edit

PYTHONS = (platform.python_version().rpartition(".")[0],)
TOKEN = "madeUp0token"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://example.org/SECRET/simple/", "https://example.org"),
        ("(`http://me:SECRET@example.org:81/a?b=SECRET#c`).", "(`http://example.org:81`)."),
        ('url = "https://example.org?SECRET"', 'url = "https://example.org"'),
        ("https://me:SEC/RET@example.org/simple", "https://***"),
        ("https://example.org/me@SECRET/simple", "https://example.org"),
        ("https://example.org/SEC)RET'/a is gone", "https://example.org is gone"),
        ("a @ git+ssh://git@example.org/SECRET.git@main", "a @ git+ssh://example.org"),
        ("http://[::1]:81/SECRET, http://b.org/SECRET", "http://[::1]:81, http://b.org"),
        (
            "`https://a.org/SECRET/a-1-py3-none-any.whl?SECRET`",
            "`https://a.org/.../a-1-py3-none-any.whl`",
        ),
        ("file:///srv/wheels, default", "file:///srv/wheels, default"),
    ],
)
def test_an_address_is_cut_to_its_host(text, shown):
    assert hosts_only(text) == hosts_only(shown) == shown


@pytest.fixture
def private(index, tmp_path):
    with serving(tmp_path / "private", f"{TOKEN}/simple/") as served:
        served.publish("demo", "1.0", hashes=True)
        yield served


def host_of(index):
    return index.url.partition(f"/{TOKEN}")[0]


def build(url, log, version="1.0"):
    wheels = WheelSet("demo", version, url, (), PYTHONS)
    with store.EnvironmentStore().use_any(wheels, log) as environment:
        return environment


def test_an_install_keeps_and_logs_only_the_host(private, monkeypatch):
    monkeypatch.setenv("RUST_LOG", "trace")
    said = []
    environment = build(private.url, said.append, "latest")
    assert environment.manifest.wheel.source == host_of(private)
    files = [each for each in store.environments_folder().rglob("*") if each.is_file()]
    assert [f for f in files if not f.is_symlink() and TOKEN.encode() in f.read_bytes()] == []
    assert TOKEN not in "".join(said)


def test_what_an_earlier_release_stored_is_cleaned_on_reading(private):
    first = build(private.url, print, "latest")
    [latest] = store.environments_folder().glob(".latest/*")
    for file in (first.path / "paddle-matrix.json", latest):
        edit(file, json.dumps(host_of(private)), json.dumps(private.url))
    private.refusal = 404
    assert build(private.url, print, "latest") == first
    store.delete_environment(first.path)

    def log(text):
        if "did not answer" in text:  # so the wheel is the stored one, and can be installed
            private.refusal = 0

    assert build(private.url, log, "latest") == first


@pytest.mark.parametrize("fault", ["refused", "no such file", "as the default"])
def test_a_failure_names_only_the_host(private, monkeypatch, fault):
    if fault == "no such file":
        next(private.folder.rglob("*.whl")).unlink()
    else:
        private.refusal = 403
    if fault == "as the default":
        monkeypatch.setenv("PIP_INDEX_URL", private.url)
    said = []
    with pytest.raises(InstallError) as raised:
        build("default" if fault == "as the default" else private.url, said.append)
    for text in (str(raised.value), "".join(said)):
        assert (host_of(private) in text, TOKEN in text) == (True, False), text

"""Of the user's uv settings, the way to the packages counts, and the choice among them does not."""

import base64
import platform

import pytest

from envs.serving import serving
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs.failures import InstallError
from paddle_matrix.envs.indexes import uv_settings
from paddle_matrix.envs.store import EnvironmentStore
from support import make_wheel, write

PYTHONS = (platform.python_version().rpartition(".")[0],)
STEERING = """
override-dependencies = ["lib==1.0"]
constraint-dependencies = ["lib<2"]
exclude-dependencies = ["lib"]
exclude-newer = "2001-01-01"
resolution = "lowest"
prerelease = "allow"
no-binary = true
"""


def installed(index="default", local=()):
    wheels = WheelSet("demo", "1.0", index, ("lib",), PYTHONS)
    with EnvironmentStore().use_any(wheels, print, local) as environment:
        return environment.manifest.packages


@pytest.fixture(autouse=True)
def published(index):
    index.publish("demo", "1.0")
    for version in ("1.0", "2.0", "3.0rc1"):
        index.publish("lib", version)


@pytest.mark.parametrize("file", ["uv.toml", "pyproject.toml", "config/uv/uv.toml", "chosen.toml"])
def test_a_file_gives_its_index_and_cache_and_nothing_else(index, tmp_path, monkeypatch, file):
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "empty").as_uri())
    if file == "chosen.toml":
        monkeypatch.setenv("UV_CONFIG_FILE", file)
    table = "tool.uv." * (file == "pyproject.toml")
    lines = [
        f"[{table[:-1]}]" if table else "",
        f"cache-dir = '{tmp_path / 'mine'}'{STEERING}",
        f"[{table}pip]\nno-deps = true\ntarget = 'elsewhere'",
        f"[[{table}index]]\nurl = '{index.url}'\ndefault = true\nexclude-newer = '2001-01-01'",
    ]
    write(file, "\n".join(lines))
    packages = installed(local=(make_wheel(tmp_path, "mylib").name,))
    assert (packages["lib"], packages["mylib"]) == ("2.0", "1.0")
    assert list((tmp_path / "mine").iterdir())


def test_variables_that_steer_the_resolver_are_dropped(monkeypatch):
    steering = {
        "UV_EXCLUDE_NEWER": "2001-01-01",
        "UV_PRERELEASE": "allow",
        "UV_OVERRIDE": str(write("overrides.txt", "lib==1.0")),
        "UV_NO_BINARY": "1",
    }
    for name, value in steering.items():
        monkeypatch.setenv(name, value)
    assert installed()["lib"] == "2.0"


def test_files_add_up_and_a_path_starts_at_its_file(index, tmp_path, monkeypatch):
    make_wheel(tmp_path / "wheels", "lib", "2.5")
    write("pyproject.toml", "[tool.uv]\nfind-links = ['wheels']\nworkspace.members = ['libs/*']")
    write("config/uv/uv.toml", f"index-url = '{index.url}'")
    monkeypatch.chdir(write("libs/one/pyproject.toml", "[tool.uv]\npackage = false").parent)
    assert installed()["lib"] == "2.5"


@pytest.mark.parametrize("written", ["~/wheels", "wheels"])
def test_pips_folder_of_wheels_is_found(tmp_path, monkeypatch, written):
    home = tmp_path / "Doe, Jane"
    make_wheel(home / "wheels", "lib", "2.5")
    monkeypatch.chdir(tmp_path if "~" in written else home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PIP_FIND_LINKS", f"{written} ~/absent")
    assert installed()["lib"] == "2.5"


def test_pips_certificates_are_found_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for ours, pips in {"SSL_CERT_FILE": "PIP_CERT", "SSL_CLIENT_CERT": "PIP_CLIENT_CERT"}.items():
        monkeypatch.delenv(ours, raising=False)
        monkeypatch.setenv(pips, "~/mine.pem")
        assert uv_settings("default").env[ours] == str(tmp_path / "mine.pem")


def test_an_explicit_index_leaves_pips_indexes_in_use(tmp_path, monkeypatch):
    with serving(tmp_path / "extra") as extra, serving(tmp_path / "explicit") as explicit:
        extra.publish("lib", "2.5")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.url)
        write("uv.toml", f"[[index]]\nname = 'own'\nurl = '{explicit.url}'\nexplicit = true")
        assert (installed()["lib"], explicit.requests) == ("2.5", [])


@pytest.mark.parametrize(
    ("text", "follows_pip"),
    [
        ("index = []\nfind-links = []\nno-index = false\npip.extra-index-url = []", True),
        ("index = [{ url = 'file:///own' }]", False),
        ("index = [{ name = 'a', url = 'file:///own', explicit = true, default = true }]", False),
        ("pip.no-index = true", False),
    ],
)
def test_pip_gives_way_only_to_settings_that_say_where_to_look(text, follows_pip):
    write("uv.toml", text)
    assert ("UV_DEFAULT_INDEX" in uv_settings("default").env) == follows_pip


def test_a_devices_index_gets_its_credentials(tmp_path, monkeypatch):
    with serving(tmp_path / "own") as own:
        file = own.publish("demo", "1.0")
        write("uv.toml", f"[[index]]\nname = 'own'\nurl = '{own.url}'\nauthenticate = 'always'")
        monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "index").as_uri())
        monkeypatch.setenv("UV_INDEX_OWN_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", "word")
        installed(own.url)
    assert own.downloads == [file.name]
    assert own.logins[0] == f"Basic {base64.b64encode(b'me:word').decode()}"


@pytest.mark.parametrize("text", ["index-url = ", "index = 'a'", "pip.index = ['a']"])
def test_a_damaged_file_is_named(text):
    write("uv.toml", text)
    with pytest.raises(InstallError, match=r"uv\.toml"):
        installed()

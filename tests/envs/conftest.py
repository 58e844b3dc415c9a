import os
import sys
from pathlib import Path

import pytest

from envs.serving import serving
from paddle_matrix.envs import install, store, uv


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An index that is also the user's default, on a machine with no other settings or cache."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(uv, "_PAUSES_BEFORE_RETRY", ())
    monkeypatch.setattr(install, "_COMPILING", ())  # which is half the time of a tiny install
    with serving(tmp_path / "index") as served:
        variables = {
            store.CACHE_VARIABLE: tmp_path / "cäche folder",
            # uv starts every Python on the PATH when it looks for one.
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "XDG_CACHE_HOME": tmp_path / "uv cache",
            "XDG_CONFIG_HOME": tmp_path / "config",
            "UV_NO_SYSTEM_CONFIG": "1",
            "UV_HTTP_RETRIES": "0",
            "UV_CONCURRENT_INSTALLS": "1",  # or it starts a Python for each core, to compile
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": served.url,
            "NO_PROXY": "127.0.0.1",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        for name in ("pytest", "setuptools"):
            served.publish(name, "1.0")
        yield served

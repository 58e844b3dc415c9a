"""Where uv looks for packages: the user's uv settings, else their pip settings, translated."""

import configparser
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from paddle_matrix import system
from paddle_matrix.config.schema import DEFAULT_INDEX
from paddle_matrix.envs.uv_config import INDEX_KEYS, Config, user_config, user_variables

_UV_INDEX_VARIABLES = (
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
)


class UvSettings(NamedTuple):
    """Addresses go in variables and the file, never in arguments, as they may hold logins."""

    env: dict[str, str]
    config: Config  # in place of every file of the user's


def uv_settings(index: str, *, also: Sequence[str] = ()) -> UvSettings:
    """The settings for `uv pip`.

    An `index` other than the default is the only one used: CUDA builds share names and versions,
    so any other could answer with the wrong wheel. `also` is searched beside the user's own.
    """
    env, config = user_variables(), user_config()
    pip = _pip_settings()
    if "cert" in pip:
        env.setdefault("SSL_CERT_FILE", _at_home(pip["cert"]))
    if "client-cert" in pip:
        env.setdefault("SSL_CLIENT_CERT", _at_home(pip["client-cert"]))
    if "proxy" in pip:
        env.setdefault("ALL_PROXY", pip["proxy"])
    if "trusted-host" in pip:
        env.setdefault("UV_INSECURE_HOST", " ".join(pip["trusted-host"].split()))
    if index != DEFAULT_INDEX:
        return _with_only(index, UvSettings(env, config))

    in_files = _says_where_to_look(config) or _says_where_to_look(config.get("pip", {}))
    if not in_files and not any(map(env.get, _UV_INDEX_VARIABLES)):
        links = map(_at_home, pip.get("find-links", "").split())
        translated = {
            "UV_DEFAULT_INDEX": pip.get("index-url", ""),
            "UV_INDEX": " ".join(filter(_exists, pip.get("extra-index-url", "").split())),
            "UV_FIND_LINKS": ",".join(map(_as_url, filter(_exists, links))),
        }
        env |= {name: value for name, value in translated.items() if value}
        if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            config["no-index"] = True
        if translated["UV_INDEX"]:  # pip takes the best match of all indexes, uv the first index
            env.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    if others := [each for each in dict.fromkeys(also) if each != DEFAULT_INDEX]:
        env["UV_INDEX"] = " ".join([*env.get("UV_INDEX", "").split(), *others])
        env["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    return UvSettings(env, config)


def _says_where_to_look(table: Config) -> bool:
    """An `explicit` index serves only the packages that a project pins to it, which are none here.

    As the default too, it switches the usual index off.
    """
    searched = [e for e in table.get("index", ()) if e.get("default") or not e.get("explicit")]
    return bool(searched) or any(table.get(key) for key in INDEX_KEYS if key != "index")


def _with_only(index: str, settings: UvSettings) -> UvSettings:
    def without_indexes(table: Config) -> Config:
        return {key: value for key, value in table.items() if key not in INDEX_KEYS}

    env = {name: value for name, value in settings.env.items() if name not in _UV_INDEX_VARIABLES}
    config = without_indexes(settings.config)
    config["pip"] = without_indexes(config.get("pip", {}))
    # The user's own entry for that address has the name that its credentials go by.
    known = settings.config.get("index", ())
    own: Config = next((e for e in known if str(e.get("url")).rstrip("/") == index.rstrip("/")), {})
    config["index"] = [own | {"url": index, "default": True, "explicit": False}]
    return UvSettings(env, config)


def _at_home(location: str) -> str:
    """pip expands a `~`, and uv does not."""
    return os.path.expanduser(location)  # noqa: PTH111 (it may be a URL)


def _as_url(location: str) -> str:
    """A folder's path may have the comma or the space at which uv splits a list."""
    is_url = "://" in location or location.startswith("file:")
    return location if is_url else Path(location).absolute().as_uri()


def _exists(location: str) -> bool:
    """pip passes over a local folder that is not there; uv would stop at it."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path)).exists()
    return "://" in location or Path(location).exists()


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in system.pip_config_files():
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            continue  # pip itself refuses this file, so nothing depends on it
    written = [
        pair for name in ("global", "install") if name in parser for pair in parser.items(name)
    ]
    written += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in written if value}

"""The part of the user's uv settings that says how to reach packages, and not which to choose.

What is let through is listed, since uv gains settings that steer its resolver with each release.
"""

import fnmatch
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddle_matrix import system
from paddle_matrix.envs.failures import InstallError

Config = dict[str, Any]

INDEX_KEYS = ("index", "index-url", "extra-index-url", "no-index", "find-links")
_KEYS = {
    "indexes": " ".join([*INDEX_KEYS, "index-strategy"]),
    "credentials": "keyring-provider",
    "network": "*-proxy offline concurrent-*",
    "certificates": "native-tls system-certs allow-insecure-host",
    "cache": "cache-dir no-cache link-mode",
}
_VARIABLES = {
    "indexes": "UV_INDEX UV_INDEX_* UV_DEFAULT_INDEX* UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_PROXY_*",
    "credentials": "UV_KEYRING_PROVIDER UV_CREDENTIALS_DIR UV_*_TOKEN UV_API_KEY UV_*_ENDPOINT_URL",
    "network": "UV_HTTP_* UV_REQUEST_TIMEOUT UV_OFFLINE UV_CONCURRENT_* UV_GIT_LFS",
    "certificates": "UV_NATIVE_TLS UV_SYSTEM_CERTS UV_INSECURE_HOST",
    "cache": "UV_CACHE_DIR UV_NO_CACHE UV_LINK_MODE UV_LOCK_TIMEOUT UV_COMPILE_BYTECODE_TIMEOUT",
}
_PYTHONS_OWN = ("PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "PYTHONOPTIMIZE")
# With it, uv would log its requests, and their addresses in pieces.
_LOGGING = "RUST_LOG"


def user_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name not in (*_PYTHONS_OWN, _LOGGING)
        and (not name.startswith("UV_") or _is_in(name, _VARIABLES))
    }


def user_config() -> Config:
    """The user's files as one, merged as uv does: the nearer file wins, and lists add up."""
    merged: Config = {}
    for path, settings in _files():
        merged = _merged(merged, _let_through(settings, path.absolute().parent))
    indexes: dict[object, Config] = {}
    for index in merged.get("index", ()):  # one file may have only one of a name, and one default
        indexes.setdefault(index.get("default") or index.get("name") or id(index), index)
    return merged | ({"index": list(indexes.values())} if indexes else {})


def _is_in(name: str, table: dict[str, str]) -> bool:
    return any(fnmatch.fnmatchcase(name, each) for each in " ".join(table.values()).split())


def _merged(nearer: Config, farther: Config) -> Config:
    merged = farther | nearer
    for key in nearer.keys() & farther.keys():
        if isinstance(nearer[key], list) and isinstance(farther[key], list):
            merged[key] = nearer[key] + farther[key]
        elif isinstance(nearer[key], dict) and isinstance(farther[key], dict):
            merged[key] = _merged(nearer[key], farther[key])
    return merged


def _let_through(settings: Config, folder: Path) -> Config:
    kept = {key: value for key, value in settings.items() if _is_in(key, _KEYS)}
    for key in kept.keys() & INDEX_KEYS:
        kept[key] = _anchored(kept[key], folder)
    if isinstance(settings.get("pip"), dict):
        kept["pip"] = _let_through(settings["pip"], folder)
    return kept


def _anchored(index: Any, folder: Path) -> Any:
    """A relative path starts at the file that names it."""
    if isinstance(index, list):
        return [_anchored(each, folder) for each in index]
    if isinstance(index, dict):
        own = {key: value for key, value in index.items() if key != "exclude-newer"}
        return own | ({"url": _anchored(own["url"], folder)} if "url" in own else {})
    return str(folder / index) if isinstance(index, str) and "://" not in index else index


def _files() -> Iterator[tuple[Path, Config]]:
    """From the nearest."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen), _read(Path(chosen)) or {}
        return
    if _is_on("UV_NO_CONFIG"):
        return
    start = _workspace_root(Path.cwd())
    project = [f / name for f in (start, *start.parents) for name in ("uv.toml", "pyproject.toml")]
    user, system_wide = system.uv_config_files()
    for candidates in (project, [user], [] if _is_on("UV_NO_SYSTEM_CONFIG") else system_wide):
        for path in filter(os.path.isfile, candidates):
            if (settings := _read(path)) is not None:
                yield path, settings
                break


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "t", "yes", "y", "on")


def _workspace_root(here: Path) -> Path:
    """A member of a workspace has the settings of its root."""
    projects = [each for each in (here, *here.parents) if (each / "pyproject.toml").is_file()]
    for root in projects[1:2]:
        workspace = (_read(root / "pyproject.toml") or {}).get("workspace", {})
        member = projects[0].relative_to(root).as_posix()
        named, excluded = (
            any(fnmatch.fnmatch(member, each) for each in workspace.get(key, ()))
            for key in ("members", "exclude")
        )
        if named and not excluded:
            return root
    return projects[0] if projects else here


def _read(path: Path) -> Config | None:
    is_project = path.name == "pyproject.toml"
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        if is_project:  # uv passes over it too
            return None
        raise InstallError(f"{path} cannot be read: {error}. Correct or remove it.") from None
    settings: Config | None = document.get("tool", {}).get("uv") if is_project else document
    for table in (settings, (settings or {}).get("pip")):
        indexes = table.get("index", []) if isinstance(table, dict) else []
        if not isinstance(indexes, list) or not all(isinstance(each, dict) for each in indexes):
            raise InstallError(f"{path}: index: write each as an [[index]] table with a url.")
    return settings

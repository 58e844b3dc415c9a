"""Asking an index what it has, with no download of a wheel."""

import re
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.version import Version

from paddle_matrix.addresses import hosts_only
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs.failures import InstallError, NoWheel, Unsolvable
from paddle_matrix.envs.indexes import UvSettings, uv_settings
from paddle_matrix.envs.machine import Interpreter
from paddle_matrix.envs.uv import Log, run_uv
from paddle_matrix.results.model import Wheel

_ONLY_WHEELS = "--only-binary=:all:"
_BUILT_FOR_OTHERS = re.compile(r"no wheels with a matching|Python version \S+ does not satisfy")
_SELECTED = re.compile(r"Selecting: \S+ \[\w+\] \((\S+\.whl)\)")


def candidate_wheel(wheels: WheelSet) -> Wheel | None:
    if wheels.file is None:
        return None
    return Wheel(wheels.distribution, wheels.version, wheels.sha256, wheels.file.name, True)


def resolve(wheels: WheelSet, interpreter: Interpreter, log: Log) -> Wheel:
    """The exact wheel that the index offers for this interpreter, with any hash it publishes."""
    if given := candidate_wheel(wheels):
        return given
    python = f"--python={interpreter.path}"
    version = offered_version(wheels, [python], log)
    sha256 = _published_hash(f"{wheels.distribution}=={version}", wheels.index, python, log)
    return Wheel(wheels.distribution, version, sha256, hosts_only(wheels.index))


def offered_version(
    wheels: WheelSet, for_python: Sequence[str], log: Log, *, hasty: bool = False
) -> str:
    name = wheels.distribution
    options = ["--prerelease=allow", f"--refresh-package={name}"] if wheels.floats else []
    requirement = name if wheels.floats else f"{name}=={wheels.version}"
    options += [_ONLY_WHEELS, *for_python]
    try:
        return _version_in(look_up([requirement], uv_settings(wheels.index), options, log, hasty))
    except Unsolvable as error:
        if _BUILT_FOR_OTHERS.search(str(error)):
            raise NoWheel(str(error)) from None
        raise


def highest_version(
    distribution: str, specifier: str, index: str, log: Log, *, early: bool = False
) -> str | None:
    """The highest release in the range, for any Python and platform. `early` admits nightlies."""
    options = [
        _ONLY_WHEELS,
        "--universal",
        "--python-version=3.8",
        f"--prerelease={'allow' if early else 'disallow'}",
    ]
    try:
        return _version_in(look_up([distribution + specifier], uv_settings(index), options, log))
    except Unsolvable:
        return None


def look_up(
    requirements: Sequence[str],
    settings: UvSettings,
    options: Sequence[str],
    log: Log,
    hasty: bool = False,
) -> str:
    """The pins of just these requirements."""
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as folder:
        wanted = Path(folder, "wanted.in")
        wanted.write_text("\n".join(requirements), "utf-8")
        command = ["pip", "compile", "--no-deps", "--no-header", *options, wanted.as_uri()]
        return run_uv(command, settings, log, hasty=hasty)


def _version_in(pins: str) -> str:
    return str(max(re.findall(r"^[\w.-]+==([^\s;]+)", pins, re.MULTILINE), key=Version))


def _published_hash(pin: str, index: str, python: str, log: Log) -> str:
    """Of the wheel that uv picks. Empty where that wheel has to be known by its contents."""
    settings, options = uv_settings(index), [_ONLY_WHEELS, python]
    hashes = _hashes_by_file(pin, settings, options, log)
    # A lock has several wheels, in no order of preference, and in an older uv those of every
    # platform. Only uv's log tells which it prefers.
    file = _selected_file(pin, settings, options) if len(hashes) > 1 else next(iter(hashes), "")
    if not hashes.get(file):
        log("No hash is published for the wheel, so it will be known by its contents.\n")
    return hashes.get(file, "")


def _hashes_by_file(
    pin: str, settings: UvSettings, options: Sequence[str], log: Log
) -> dict[str, str]:
    """Where the index has no hash, uv would download the wheel for one, and again to install it.

    So it is asked offline, and answers from the page that it has just fetched.
    """
    options = [*options, "--format=pylock.toml"]
    try:
        lock = look_up([pin], settings, [*options, "--offline"], lambda text: None, hasty=True)
    except InstallError as error:
        if ".whl" in str(error):
            return {}
        lock = look_up([pin], settings, options, log)  # the page was not kept
    hashes = {}
    for wheel in tomllib.loads(lock)["packages"][0]["wheels"]:
        path = wheel.get("path") or unquote(urlsplit(wheel["url"]).path)
        hashes[wheel.get("name") or Path(path).name] = wheel.get("hashes", {}).get("sha256", "")
    return hashes


def _selected_file(pin: str, settings: UvSettings, options: Sequence[str]) -> str:
    said: list[str] = []
    logging = UvSettings(settings.env | {"RUST_LOG": "uv_resolver=debug"}, settings.config)
    look_up([pin], logging, options, said.append)
    selected = _SELECTED.search("".join(said))
    return selected[1] if selected else ""

"""The uv commands that install an environment."""

import hashlib
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from paddle_matrix import system
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.config.schema import DEFAULT_INDEX
from paddle_matrix.envs.indexes import uv_settings
from paddle_matrix.envs.integrity import installed_in, origin_of, site_folders
from paddle_matrix.envs.machine import Interpreter
from paddle_matrix.envs.uv import Log, run_uv
from paddle_matrix.project.under_test import UnderTest
from paddle_matrix.results.model import Wheel

_PADDLES = ("paddlepaddle", "paddlepaddle-gpu", "paddlepaddle-xpu")
_COMPILING = ("--compile-bytecode",)
# Paddle looks for its libraries and its plug-ins only in what `getsitepackages()` returns.
LINK_TO_BASE = (
    "import site; site.addsitedir({0!a}); site.getsitepackages = "
    "lambda *given, own=site.getsitepackages: own(*given) + [{0!a}] * (not given)\n"
)


def install(
    venv: Path,
    wheels: WheelSet,
    wheel: Wheel,
    interpreter: Interpreter,
    log: Log,
    afresh: bool = False,
    refresh: bool = False,
) -> tuple[Wheel, dict[str, str]]:
    """Fill a new environment. Returns the wheel, now surely with a hash, and all packages."""
    pip_install = [*_create(venv, interpreter, log), *["--no-cache"] * afresh]
    name = wheel.distribution
    if wheels.file is None:
        paddle, index = f"{name}=={wheel.version}", wheels.index
    else:
        paddle, index = f"{name} @ {wheels.file.as_uri()}", DEFAULT_INDEX

    # Paddle alone first, from its own index and checked against its hash; then what it needs.
    pinned = venv / "paddle-requirement.txt"
    pinned.write_text(paddle + (f" --hash=sha256:{wheel.sha256}" if wheel.sha256 else ""), "utf-8")
    rebuilt = [f"--refresh-package={name}"] if wheels.file else []
    run_uv([*pip_install, *rebuilt, "--no-deps", "-r", pinned.as_uri()], uv_settings(index), log)
    settings = uv_settings(DEFAULT_INDEX, also=wheels.indexes)
    requirements = [paddle, *_beside_paddle(wheels, wheel)]
    run_uv([*pip_install, *(["--refresh"] if refresh else []), "--", *requirements], settings, log)

    installed = installed_in(venv)
    if not wheel.sha256:
        wheel = _hashed_by_contents(wheel, installed[canonicalize_name(name)])
    return wheel, {package: each.version for package, each in installed.items()}


def install_beside(
    venv: Path,
    base: Path,
    wheels: WheelSet,
    own: UnderTest,
    interpreter: Interpreter,
    log: Log,
    refresh: bool = False,
) -> dict[str, str]:
    """Put the project's packages into a new environment that gets the rest from `base`."""
    pip_install = [*_create(venv, interpreter, log), *(["--refresh"] if refresh else [])]
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-", ignore_cleanup_errors=True) as name:
        options = _project_options(own.stage(Path(name)), base, wheels, Path(name))
        run_uv([*pip_install, *options], uv_settings(DEFAULT_INDEX, also=wheels.indexes), log)
    link = LINK_TO_BASE.format(str(site_folders(base)[0]))
    if (plug_ins := site_folders(venv)[0] / "paddle_custom_device").is_dir():  # not beside Paddle
        link += f"import os; os.environ.setdefault('CUSTOM_DEVICE_ROOT', {str(plug_ins)!a})\n"
    (site_folders(venv)[0] / "~paddle-matrix.pth").write_text(link, "ascii")
    return {package: each.version for package, each in installed_in(venv).items()}


def is_current(venv: Path, wheels: WheelSet, wheel: Wheel, log: Log) -> bool:
    """Whether resolving the environment's requirements again gives what it has."""
    paddle = canonicalize_name(wheel.distribution)
    others = [name for name in installed_in(venv) if name != paddle]
    requirements = [paddle, *_beside_paddle(wheels, wheel)]
    return _would_not_change(venv, others, ["--", *requirements], wheels, log)


def is_current_beside(venv: Path, base: Path, wheels: WheelSet, own: UnderTest, log: Log) -> bool:
    """The same for the project's packages. They are named as installed, so none is built."""
    installed = installed_in(venv)
    origins = {name: origin_of(each) for name, each in installed.items()}
    requirements, own_names = own.as_installed(origins)
    others = [name for name in installed if name not in own_names]
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-", ignore_cleanup_errors=True) as name:
        options = _project_options(requirements, base, wheels, Path(name))
        return _would_not_change(venv, others, options, wheels, log)


def _would_not_change(
    venv: Path, packages: Sequence[str], asked: Sequence[str], wheels: WheelSet, log: Log
) -> bool:
    if not packages:
        return True
    said: list[str] = []
    upgrading = (f"--upgrade-package={name}" for name in packages)
    trial = ["pip", "install", "--dry-run", f"--python={system.venv_python(venv)}", *upgrading]
    run_uv([*trial, *asked], uv_settings(DEFAULT_INDEX, also=wheels.indexes), said.append)
    if "Would make no changes" in said[-1]:
        return True
    log(said[-1])
    return False


def _beside_paddle(wheels: WheelSet, wheel: Wheel) -> list[str]:
    return ["pytest", "setuptools", *wheels.packages_for(wheel.version)]


def _project_options(requirements: str, base: Path, wheels: WheelSet, folder: Path) -> list[str]:
    """Writes the files that they name into `folder`."""
    paddle = installed_in(base)[canonicalize_name(wheels.distribution)]
    pins = map(Requirement, [*wheels.packages_for(paddle.version), *(paddle.requires or ())])
    files = {
        "requirements": requirements,
        "constraints": "\n".join(str(pin) for pin in pins if "extra" not in str(pin.marker)),
        # The cell chooses Paddle, whichever the project asks for.
        "overrides": "".join(
            f"{each} ; sys_platform == 'none'\n" for each in {*_PADDLES, wheels.distribution}
        ),
    }
    for option, text in files.items():
        (folder / f"{option}.txt").write_text(text, "utf-8")
    return [f"--{option}={(folder / f'{option}.txt').as_uri()}" for option in files]


def _create(venv: Path, interpreter: Interpreter, log: Log) -> list[str]:
    """Make an empty environment, and return the command that installs into it."""
    create = ["venv", "--no-project", f"--python={interpreter.path}", str(venv)]
    run_uv(create, uv_settings(DEFAULT_INDEX), log)
    return ["pip", "install", *_COMPILING, f"--python={system.venv_python(venv)}"]


def _hashed_by_contents(wheel: Wheel, installed: metadata.Distribution) -> Wheel:
    files = sorted(
        f"{file} {file.hash.value}"
        for file in installed.files or ()
        if file.hash and not file.parts[0].endswith((".dist-info", ".."))
    )
    sha256 = hashlib.sha256("\n".join(files).encode()).hexdigest()
    return Wheel(wheel.distribution, wheel.version, sha256, wheel.source, hashed="contents")

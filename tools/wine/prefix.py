"""A Wine prefix with Windows's Python, and what that needs to run numpy, uv and Paddle."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

_COMPILER = "x86_64-w64-mingw32-gcc"
_NEEDED = ("wine", _COMPILER, "micromamba")
_HOW_TO_GET_THEM = (
    "On Debian: apt-get install --no-install-recommends wine wine64 gcc-mingw-w64-x86-64-win32. "
    "For micromamba, see https://mamba.readthedocs.io."
)
# Wine 8's C runtime lacks functions that numpy calls. conda-forge's Python comes with Microsoft's.
_RUNTIME = ("ucrtbase", "msvcp140", "vcruntime140", "vcruntime140_1", "vcomp140")
# No offer to download Mono or Gecko, and no debugger that would wait after a crash.
_SWITCHED_OFF = "mscoree,mshtml,winedbg.exe="


@dataclass(frozen=True)
class Prefix:
    folder: Path

    def set_up(self, requirements: Sequence[str]) -> None:
        """Only the packages are installed again on a later call."""
        if lacking := [name for name in _NEEDED if not shutil.which(name)]:
            raise SystemExit(f"{', '.join(lacking)}: not on the PATH. {_HOW_TO_GET_THEM}")
        if self.program("uv") == "uv":
            self._install_windows()
        install = [self.program("uv"), "pip", "install", "--python", self.program("python")]
        self._require([*install, "--quiet", *requirements])

    def run(self, command: Sequence[str]) -> int:
        """Windows's Python cannot start on a file or a terminal of Linux, so it gets a pipe."""
        with subprocess.Popen(
            ["wine", *command],
            env=self._variables(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdout is not None
            for line in process.stdout:
                sys.stdout.buffer.write(line)
                sys.stdout.flush()
        return process.returncode

    def program(self, name: str) -> str:
        """One of the installed packages', or else one of Wine's own, such as `cmd`."""
        installed = self._tools / "Scripts" / f"{name}.exe"
        return windows_path(installed) if installed.exists() else name

    @property
    def _python(self) -> Path:
        return self.folder / "python"

    @property
    def _tools(self) -> Path:
        return self.folder / "tools"

    def _install_windows(self) -> None:
        packages = ["--channel", "conda-forge", "--platform", "win-64", "python=3.11"]
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(self._python)]
        subprocess.run([*create, *packages], check=True)
        self._require(["winecfg", "-v", "win10"])
        libraries = self.folder / "prefix/drive_c/windows/system32"
        for name in _RUNTIME:
            shutil.copy(self._python / f"{name}.dll", libraries)
        source, library = Path(__file__).with_name("prng.c"), libraries / "bcryptprimitives.dll"
        subprocess.run([_COMPILER, "-shared", source, "-lbcrypt", "-o", library], check=True)
        python = windows_path(self._python / "python.exe")
        self._require([python, "-m", "venv", windows_path(self._tools)])
        self._require([self.program("python"), "-m", "pip", "install", "--quiet", "uv"])

    def _require(self, command: Sequence[str]) -> None:
        if status := self.run(command):
            raise SystemExit(f"Under Wine, `{command[0]}` ended with status {status}.")

    def _variables(self) -> dict[str, str]:
        # These name folders and programs of Linux.
        of_linux = ("PIP_", "UV_", "PYTHON", "VIRTUAL_ENV", "PADDLE_MATRIX_CACHE", "XDG_CONFIG_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(of_linux)}
        programs = (self._tools / "Scripts", self._python, self._python / "Library/bin")
        return kept | {
            "LANG": "C.UTF-8",
            "WINEDEBUG": "-all",
            "WINEPREFIX": str(self.folder / "prefix"),
            "WINEPATH": ";".join(map(windows_path, programs)),
            "WINEDLLOVERRIDES": f"{_SWITCHED_OFF};{','.join(_RUNTIME)}=native,builtin",
        }


def windows_path(path: Path) -> str:
    return str(PureWindowsPath("Z:", path.absolute()))

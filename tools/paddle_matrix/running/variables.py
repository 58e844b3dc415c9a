"""The environment variables of a cell: the matrix's, and of the caller's only the machine's."""

import fnmatch
import functools
import json
import os
import re
from collections.abc import Mapping, Sequence

from paddle_matrix import resources, system
from paddle_matrix.addresses import hosts_only
from paddle_matrix.config.cells import BASE_AXES, Cell
from paddle_matrix.envs.store import Environment
from paddle_matrix.running.secrets import Secrets
from paddle_matrix.text import printable

_OF_THE_MACHINE = {
    "system": "PATH HOME USER LOGNAME LANG LC_* TZ TMPDIR TEMP TMP XDG_* CI",
    "Windows": "SYSTEMROOT SYSTEMDRIVE COMSPEC PATHEXT USERPROFILE *APPDATA PROGRAMFILES* "
    "PROCESSOR_* NUMBER_OF_PROCESSORS OS WINDIR USERNAME HOMEDRIVE HOMEPATH PROGRAMDATA "
    "PROGRAMW6432 COMMONPROGRAM*",
    "macOS": "DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET",
    "devices": "CUDA* CUDNN* CUBLAS* NVIDIA_* NCCL_* XPU* BKCL_* HIP_* ROCM_* ROCR_* HSA_* "
    "ASCEND_* MLU_* NEUWARE_* TOPS_*",
    "libraries": "LD_LIBRARY_PATH LD_PRELOAD DYLD_* LIBRARY_PATH",
    "BLAS": "OMP_* GOMP_* KMP_* MKL_* OPENBLAS_* BLIS_* NVPL_* VECLIB_* *DNN*_MAX_CPU_ISA",
    "compiler": "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH *_INCLUDE_PATH CCACHE_* SDKROOT "
    "INCLUDE LIB LIBPATH",
    "network": "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_* *_CA_BUNDLE",
}
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Only these are recorded with their values. Each is named, as CUDA_LICENSE_KEY is no CUDA_HOME.
_HARMLESS = """
    PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC LC_TIME TZ TMPDIR
    TEMP TMP XDG_*_HOME XDG_*_DIR XDG_*_DIRS CI
    SYSTEMROOT SYSTEMDRIVE COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMFILES*
    PROCESSOR_ARCHITECTURE PROCESSOR_IDENTIFIER NUMBER_OF_PROCESSORS OS WINDIR USERNAME HOMEDRIVE
    HOMEPATH PROGRAMDATA PROGRAMW6432 COMMONPROGRAM* DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET
    *_VISIBLE_DEVICES CUDA_HOME CUDA_PATH CUDA_VERSION CUDNN_VERSION NCCL_VERSION ROCM_PATH
    NVIDIA_DRIVER_CAPABILITIES NVIDIA_PRODUCT_NAME NVIDIA_TF32_OVERRIDE CUBLAS_WORKSPACE_CONFIG
    LD_LIBRARY_PATH LD_PRELOAD DYLD_LIBRARY_PATH LIBRARY_PATH
    *_NUM_THREADS OPENBLAS_CORETYPE OPENBLAS_L2_SIZE MKL_CBWR *DNN*_MAX_CPU_ISA
    CC CXX CPATH *_INCLUDE_PATH SDKROOT INCLUDE LIB LIBPATH SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE
    PYTHONHASHSEED PYTHONUTF8 PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONPATH PADDLE_MATRIX_CELL
"""
_IS_HARMLESS = re.compile("|".join(map(fnmatch.translate, _HARMLESS.split())), re.IGNORECASE)


def cell_variables(
    cell: Cell, environment: Environment, pass_env: Sequence[str], cores: int
) -> dict[str, str]:
    """`cores` is this cell's share of the machine."""
    variables = let_in(pass_env)
    for name in _THREAD_COUNTS:
        # One thread unless asked for more: sums then come out the same whatever `-j` is.
        asked = variables.get(name, "")
        variables[name] = str(min(max(int(asked), 1), cores)) if asked.isdecimal() else "1"
    variables |= {
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",  # the suites may lie in the tool's installation
    }
    variables |= cell.variables
    programs = dict.fromkeys([environment.python, system.venv_python(environment.path)])
    search_path = [*(str(each.parent) for each in programs), variables.get("PATH", os.defpath)]
    import_path = [str(resources.SUITES), cell.variables.get("PYTHONPATH", "")]
    return variables | {
        "PATH": os.pathsep.join(search_path),
        "PYTHONPATH": os.pathsep.join(filter(None, import_path)),
        "PADDLE_MATRIX_CELL": _describe(cell, environment),
    }


def let_in(pass_env: Sequence[str]) -> dict[str, str]:
    """Those of the caller's variables that reach a cell."""
    allowed = _allowed(tuple(pass_env))
    return {name: value for name, value in os.environ.items() if allowed.match(name)}


def pytest_options_let_in(cell: Cell, pass_env: Sequence[str]) -> list[str]:
    """The caller's PYTEST_ADDOPTS, where `pass_env` lets it in. It is no part of the matrix."""
    name = "PYTEST_ADDOPTS"
    reaches = name not in cell.variables and _allowed(tuple(pass_env)).match(name)
    return [printable(f"{name}={os.environ[name]}")] if reaches and os.environ.get(name) else []


@functools.cache
def _allowed(pass_env: tuple[str, ...]) -> re.Pattern[str]:
    patterns = [*" ".join(_OF_THE_MACHINE.values()).split(), *pass_env]
    return re.compile("|".join(map(fnmatch.translate, patterns)), re.IGNORECASE)


def secrets_in(variables: Mapping[str, str], cell: Cell) -> Secrets:
    """What the matrix sets is in the repository, and so no secret. Nor is a list of cells."""
    public = {*cell.variables.values(), *(v for v in variables.values() if cell.id in v.split())}
    private = {name: value for name, value in variables.items() if not _is_public(name, cell)}
    return Secrets({name: value for name, value in private.items() if value not in public})


def for_the_record(variables: Mapping[str, str], cell: Cell) -> dict[str, str]:
    return {
        name: printable(hosts_only(value)) if _is_public(name, cell) else "***"
        for name, value in sorted(variables.items())
    }


def _is_public(name: str, cell: Cell) -> bool:
    return name in cell.variables or bool(_IS_HARMLESS.match(name))


def _describe(cell: Cell, environment: Environment) -> str:
    """The fields of `cellkit.cell.Cell`."""
    cache = environment.path / "cell-cache"
    cache.mkdir(exist_ok=True)
    fields = {
        "id": cell.id,
        **{axis: cell.axes[axis] for axis in BASE_AXES},
        # A candidate or a nightly is known by its hash, whatever it calls itself.
        "version": cell.wheels.version if cell.wheels.is_release else "",
        "axes": cell.axes,
        "pir": cell.axes["ir"] == "pir",
        "full_graph": cell.full_graph,
        "place": cell.device.place,
        "rtol": cell.device.rtol,
        "atol": cell.device.atol,
        "cache_dir": str(cache),
    }
    return json.dumps(fields)

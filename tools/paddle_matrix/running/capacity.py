"""How many cells a run takes at a time when nobody has said."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.envs.machine import why_device_is_absent
from paddle_matrix.files import MIB
from paddle_matrix.running.job import Job

# A worker and its parent, a test's own child process, and the compiler of the custom operators.
_MEMORY_OF_A_CELL = 2048 * MIB
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cells_at_a_time(job: Job, cells: Sequence[Cell]) -> int:
    """A user's tests may share files or ports, and two cells on an accelerator share its memory."""
    supported = [cell for cell in cells if cell.supported]
    on_cpu = [cell for cell in supported if cell.device.place == "cpu"]
    if len(on_cpu) < 2 or not all(source.builtin for source in job.sources):
        return 1
    probes = {tuple(cell.device.probe) for cell in supported if cell.device.place != "cpu"}
    if not all(why_device_is_absent(list(probe)) for probe in probes):
        return 1
    return max(min(len(on_cpu), system.usable_cores(), free_memory() // _MEMORY_OF_A_CELL), 1)


def free_memory() -> int:
    """In bytes. A container sees all of its host's, so its own limit counts too."""
    import psutil

    amounts = [int(psutil.virtual_memory().available)]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # there is none, or it is "max"
            amounts.append(int(Path(file).read_bytes()))
    return min(amounts)

"""Groups cells into CI jobs. The cells of one wheel stay together, so it is installed once."""

from collections.abc import Sequence
from dataclasses import dataclass

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.schema import Device
from paddle_matrix.errors import UsageError
from paddle_matrix.files import digest_of
from paddle_matrix.running.shards import pack

# The pipelines run the tool itself on this one.
TOOL_PYTHON = "3.11"


@dataclass(frozen=True)
class CiJob:
    name: str
    cells: list[Cell]

    @property
    def device(self) -> Device:
        return self.cells[0].device

    @property
    def cell_ids(self) -> str:
        return " ".join(cell.id for cell in self.cells)

    @property
    def extra_pythons(self) -> str:
        """The interpreters that the job has to install, beside the tool's own."""
        lacking = (c.wheels.pythons for c in self.cells if TOOL_PYTHON not in c.wheels.pythons)
        return " ".join(sorted({pythons[0] for pythons in lacking}))

    @property
    def cache_key(self) -> str:
        wheels = sorted({(cell.wheels.digest, cell.wheels.pythons) for cell in self.cells})
        return f"paddle-matrix-envs-{self.cells[0].axes['device']}-{digest_of(wheels)[:16]}"


@dataclass(frozen=True)
class Pipeline:
    """The jobs of each step. A step that the matrix does not ask for has none."""

    cells: str  # as patterns
    run: Sequence[CiJob]
    across_jobs: Sequence[CiJob]  # of an exchange whose files travel: each writes, and then reads
    on_one_runner: Sequence[CiJob]  # of one whose files stay
    census: Sequence[CiJob]
    check: Sequence[CiJob]  # one for each device, as a verdict needs the outputs of other cells

    @property
    def exchange_cells(self) -> str:
        return self.cells if self.across_jobs or self.on_one_runner else ""

    @property
    def census_cells(self) -> str:
        return " ".join(job.cell_ids for job in self.census)

    @property
    def check_cells(self) -> str:
        return " ".join(job.cell_ids for job in self.check)


def plan_jobs(cells: Sequence[Cell], *, shards: int | None, limit: int) -> list[CiJob]:
    """A job for each wheel, unless `shards` for a device, or the service's `limit`, is less."""
    devices: dict[str, dict[object, list[Cell]]] = {}
    for cell in cells:
        if cell.supported:
            devices.setdefault(cell.axes["device"], {}).setdefault(cell.wheels, []).append(cell)
    if not devices:
        raise UsageError(
            "The plan has no cell to run: those named are unsupported, or need runners that are "
            "not switched on. Widen the patterns, or --enable their devices."
        )
    if len(devices) > limit:
        raise UsageError(f"{len(devices)} devices need over {limit} jobs. Narrow the patterns.")
    each = min(shards or limit, limit)
    while sum(min(each, len(wheels)) for wheels in devices.values()) > limit:
        each -= 1
    jobs = []
    for device, wheels in devices.items():
        groups = list(wheels.values())
        packs = groups if len(groups) <= each else pack(groups, each)
        labels = ["+".join(dict.fromkeys(cell.axes["paddle"] for cell in own)) for own in packs]
        by_release = len(set(labels)) == len(labels) and "+" not in "".join(labels)
        numbers = [f"{n + 1}-of-{len(packs)}" for n in range(len(packs))] if packs[1:] else ["all"]
        names = labels if by_release else numbers
        jobs += [CiJob(f"{device}-{name}", own) for name, own in zip(names, packs, strict=True)]
    return jobs

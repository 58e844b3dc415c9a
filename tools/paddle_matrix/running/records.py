"""A result's record: as it is before its cell runs, and with what the cell turned out to be."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.envs.resolving import candidate_wheel
from paddle_matrix.envs.store import Environment
from paddle_matrix.kinds.kind import Kind
from paddle_matrix.results.model import Record, Status
from paddle_matrix.running.variables import for_the_record


def pending_record(kind: Kind, matrix: Matrix, cell: Cell, **more: Any) -> Record:
    """Of an attempt that has no result yet."""
    return Record(
        id=cell.id,
        kind=kind.name,
        status=Status.MISSING,
        reason="its run was interrupted, or is still going",
        axes=cell.axes,
        attempt=os.urandom(8).hex(),
        started=datetime.now(UTC).isoformat(timespec="microseconds"),
        # Named from the start: a candidate that fails to install is still the one to sign off.
        wheel=candidate_wheel(cell.wheels),
        matrix_digest=kind.matrix_digest(matrix, cell),
        quick=matrix.is_quick,
        **more,
    )


def as_it_ran(
    record: Record,
    cell: Cell,
    environment: Environment,
    variables: Mapping[str, str],
    observed: dict[str, Any],
) -> Record:
    return replace(
        record,
        python=str(environment.python),
        observed=observed,
        wheel=environment.manifest.wheel,
        packages=environment.manifest.packages,
        variables=for_the_record(variables, cell),
    )

"""Takes the examinations of several models through their cells, each of which starts once."""

import functools
from collections.abc import Sequence
from typing import Protocol

from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.config.cells import Cell
from paddle_matrix.running.batch import side_by_side
from paddle_matrix.text import plural


class Examines(Protocol):
    cells: list[Cell]

    @property
    def reference_cells(self) -> set[Cell]:
        """Those that the other cells' work may still call on."""

    def seeks_reference_in(self, cell: Cell) -> bool: ...

    def seek_reference(self, cell: Cell) -> None: ...

    def visit(self, cell: Cell) -> None: ...

    def finish(self) -> None: ...


def examine(
    examinations: Sequence[Examines],
    runner: ExportRunner,
    jobs: int = 1,
    *,
    keep_running: bool = False,
) -> None:
    """The references come first."""
    pool, announced = runner.pool, set[Cell]()

    def announce(cell: Cell) -> list[Examines]:
        own = [each for each in examinations if cell in each.cells]
        if cell.supported and cell not in announced:
            announced.add(cell)
            runner.tell(f"{cell.id}: checking {plural(len(own), 'model')}")
        return own

    def work(cell: Cell) -> None:
        for each in announce(cell):
            pool.use(cell, functools.partial(each.visit, cell))
        if not keep_running and cell not in needed:
            pool.rest(cell)

    for each in examinations:
        for cell in filter(each.seeks_reference_in, each.cells):
            announce(cell)
            pool.use(cell, functools.partial(each.seek_reference, cell))
    needed = {cell for each in examinations for cell in each.reference_cells}
    side_by_side(work, list(dict.fromkeys(c for each in examinations for c in each.cells)), jobs)
    for each in examinations:
        each.finish()

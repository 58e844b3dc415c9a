"""Splits cells into shards. It reads the matrix alone, so every machine agrees."""

from collections.abc import Sequence

from paddle_matrix.config.cells import Cell

# Building an environment, against running a cell of cost 1.
INSTALL_COST = 0.3


def split(cells: Sequence[Cell], count: int) -> list[list[Cell]]:
    """`count` shards with no gap and no overlap, each with an even share of every device.

    A runner skips the devices that it lacks, so balancing all cells together would not do.
    """
    owner: dict[str, int] = {}
    totals = [0.0] * min(count, len(cells))
    for device in dict.fromkeys(cell.axes["device"] for cell in cells):
        loads = [0.0] * len(totals)
        installed: list[set[str]] = [set() for _ in totals]
        own = [cell for cell in cells if cell.supported and cell.axes["device"] == device]
        for cell in sorted(own, key=lambda cell: -cell.cost):
            costs = [cell.cost + INSTALL_COST * (cell.wheels.digest not in s) for s in installed]
            ranks = [(round(a + b, 6), c) for a, b, c in zip(loads, costs, totals, strict=True)]
            shard = owner[cell.id] = ranks.index(min(ranks))
            loads[shard] += costs[shard]
            totals[shard] += costs[shard]
            installed[shard].add(cell.wheels.digest)
    shards: list[list[Cell]] = [[] for _ in range(count)]
    for cell in cells:
        # Unsupported cells cost nothing. In the first shard, they never make up one alone.
        shards[owner.get(cell.id, 0)].append(cell)
    return shards

"""Splits cells into shards. It reads the matrix alone, so every machine agrees."""

from collections.abc import Sequence

from paddle_matrix.config.cells import Cell

# Building an environment, against running a cell of cost 1.
_INSTALL_COST = 0.3


def split(cells: Sequence[Cell], count: int) -> list[list[Cell]]:
    """`count` shards with no gap and no overlap, each with an even share of every device."""
    packs = pack([[cell] for cell in cells if cell.supported], count)
    owner = {cell: number for number, members in enumerate(packs) for cell in members}
    shards: list[list[Cell]] = [[] for _ in range(count)]
    for cell in cells:
        # Unsupported cells cost nothing. In the first shard, they never make up one alone.
        shards[owner.get(cell, 0)].append(cell)
    return shards


def pack(groups: Sequence[Sequence[Cell]], count: int) -> list[list[Cell]]:
    """At most `count` packs of even cost. A group is of one wheel, and stays together.

    A runner skips the devices that it lacks, so each device is balanced by itself.
    """
    packs: list[list[Cell]] = [[] for _ in range(min(count, len(groups)))]
    totals = [0.0] * len(packs)
    by_device: dict[str, list[Sequence[Cell]]] = {}
    for group in groups:
        by_device.setdefault(group[0].axes["device"], []).append(group)
    for own in by_device.values():
        loads = [0.0] * len(packs)
        installed: list[set[str]] = [set() for _ in packs]
        for group in sorted(own, key=_cost, reverse=True):
            wheels, running = group[0].wheels.digest, _cost(group)
            costs = [running + _INSTALL_COST * (wheels not in each) for each in installed]
            ranks = [(round(a + b, 6), c) for a, b, c in zip(loads, costs, totals, strict=True)]
            lightest = ranks.index(min(ranks))
            packs[lightest] += group
            loads[lightest] += costs[lightest]
            totals[lightest] += costs[lightest]
            installed[lightest].add(wheels)
    return packs


def _cost(group: Sequence[Cell]) -> float:
    return sum(cell.cost for cell in group)

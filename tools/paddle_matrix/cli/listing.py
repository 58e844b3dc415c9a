"""`paddle-matrix list`."""

import json
from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.errors import GREEN
from paddle_matrix.text import printable


def define(command: flags.Command) -> None:
    sub = command("list", _list, "show the cells", "", '"*-cpu-*" --json')
    flags.add_patterns(sub)
    sub.add_argument("--json", action="store_true", help="print JSON")


def _list(given: Namespace) -> int:
    from paddle_matrix.config.matrix import load_matrix

    cells = load_matrix(given.matrix).select(given.patterns)
    if given.json:
        rows = ({"id": c.id, **c.axes, "supported": c.supported, "reason": c.reason} for c in cells)
        print("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")
        return GREEN
    width = max(len(cell.id) for cell in cells)
    for cell in cells:
        print(
            f"{cell.id:{width}}  unsupported: {printable(cell.reason)}" if cell.reason else cell.id
        )
    return GREEN

"""What the known issues cost a census: running their workarounds, and judging it anew."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, best_of, measure
from paddle_matrix import resources
from paddle_matrix.config.matrix import load_matrix

# It takes the place of a built-in entry, so tests that were known turn red.
_AN_EDIT = """
schema = 1
[[issue]]
id = "kl-div-with-open-batch"
cases = ["kl_div(x,unit,batchmean)"]
outcome = "failed"
mismatch = "shape"
summary = "Not this."
workaround = "None."
"""


def faults(folder: Path) -> Iterator[Figure]:
    cell = load_matrix(resources.DEFAULT_MATRIX).default_cells()[-1].id
    measure([*TOOL, "envs", "build", cell], folder)
    census = [*TOOL, "census", cell, "-j", "2"]
    whole = measure(census, folder)
    rest = measure([*census, "--results", "rest", "--", "-k", "not test_workaround"], folder)
    yield Figure("A census with its workarounds against without", whole.wall, rest.wall, "s", 1.15)

    (folder / "edit.toml").write_text(_AN_EDIT, "utf-8")
    grid = [*TOOL, "grid", "--known-issues", "edit.toml", "-o", "grid.json"]
    [anew] = best_of(3, [grid], folder, allowed=(1,))
    if "judged_anew" not in json.loads((folder / "grid.json").read_bytes())["cells"][0]:
        raise SystemExit("The edit changed no outcome, so the census may not have been judged.")
    yield Figure(
        "Judging a stored census anew against running it", anew.wall, whole.wall, "s", 0.05
    )

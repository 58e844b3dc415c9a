"""`nox -s benchmark -- [PART...]`: prints each ratio beside its target, as Markdown."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    census,
    checking,
    converting,
    crashing,
    failing,
    faults,
    history,
    library,
    merging,
    planning,
    running,
)

PARTS = {
    "grid": merging.grid,
    "plan": planning.plan,
    "startup": running.startup,
    "setup": running.cold_setup,
    "cell": running.warm_cell,
    "parallel": running.parallel,
    "first": running.first_run,
    "crash": crashing.crash,
    "failures": failing.failures,
    "census": census.census,
    "variants": census.variants,
    "faults": faults.faults,
    "library": library.library,
    "check": checking.check,
    "source": checking.source,
    "explain": checking.explain,
    "convert": converting.convert,
    "history": history.history,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="nox -s benchmark --")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print("| Measure | Ours | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    all_met = True
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="paddle-matrix-benchmark-") as folder:
            for figure in PARTS[part](Path(folder)):
                print(figure.row(), flush=True)
                all_met &= figure.met
    return 0 if all_met else 1


sys.exit(main())

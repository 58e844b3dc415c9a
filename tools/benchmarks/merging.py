"""Merging 100 reports of 2,000 cases, against a bare XML parser and against junit2html."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import (
    TOOL,
    Command,
    Figure,
    best_of,
    in_another_process,
    measure,
    require_cells,
)
from paddle_matrix.results.model import (
    Failure,
    Outcome,
    Record,
    Result,
    Status,
    Subject,
    TestResult,
    decide,
)
from paddle_matrix.results.store import write_result

_SIZES = {"small": 10, "full": 100, "large": 1000}
_CASES, _FAILING = 2000, 0.02
_EXPAT = """
import pathlib, sys, xml.parsers.expat
count = 0
def start(name, attributes):
    global count
    count += name == "testcase"
for path in pathlib.Path(sys.argv[1]).rglob("*.xml"):
    parser = xml.parsers.expat.ParserCreate()
    parser.StartElementHandler = start
    with path.open("rb") as file:
        parser.ParseFile(file)
assert count
"""


def grid(folder: Path) -> Iterator[Figure]:
    for name, count in _SIZES.items():
        in_another_process(_write_reports, folder / name, count)

    def merge(name: str, output: str) -> Command:
        return [*TOOL, "grid", name, "-o", output]

    commands = [merge("full", "full.json"), [sys.executable, "-c", _EXPAT, "full"]]
    commands += [merge("small", "small.json"), merge("full", "grid.html")]
    json, expat, small, html = best_of(5, commands, folder, allowed=(0, 1))
    [large] = best_of(2, [merge("large", "large.json")], folder, allowed=(1,))
    for name, count in _SIZES.items():
        require_cells(folder / f"{name}.json", count, Status.FAILED)
    reports = sorted(folder.glob("full/*/junit.xml"))
    # junit2html names a column after its file, so equal names would fold into one.
    renamed = [each.rename(each.with_name(f"{each.parent.name}.xml")) for each in reports]
    other = [sys.executable, "-m", "junit2htmlreport", "--report-matrix", "other.html"]
    theirs = measure([*other, *renamed], folder)
    sizes = [(folder / name).stat().st_size / 2**20 for name in ("grid.html", "other.html")]

    yield Figure("JSON grid against expat, CPU time", json.cpu, expat.cpu, "s", 6)
    yield Figure("JSON grid against its limit, peak memory", json.mib, 100, "MiB", 1)
    yield Figure("HTML grid against junit2html, time", html.wall, theirs.wall, "s", 1 / 5)
    yield Figure("HTML grid against junit2html, page size", sizes[0], sizes[1], "MiB", 1 / 5)
    yield Figure("100 files against 10, CPU time", json.cpu, small.cpu, "s", 12)
    yield Figure("1,000 files against 100, CPU time", large.cpu, json.cpu, "s", 12)


def _write_reports(folder: Path, count: int) -> None:
    """Cells' own reports, which cost more to read than others: their seals are checked."""
    chance = random.Random(0)
    for number in range(count):
        cases = {}
        for test in range(_CASES):
            about, error = Subject(f"model_{test}", "jit"), float(f"{chance.random() / 1e6:.3g}")
            case = TestResult(
                Outcome.PASSED, seconds=chance.random(), subject=about, largest_error=error
            )
            if chance.random() < _FAILING:
                message = f"AssertionError: output 0 is off by up to {chance.random():.3g}"
                trace, failure = chance.randbytes(500).hex(" ", 8), Failure("compare", "", "values")
                case = TestResult(Outcome.FAILED, message, trace, subject=about, failure=failure)
            cases[f"suites/test_group_{test // 100}.py::test_round_trip[model_{test}-jit]"] = case
        axes = {"ir": "pir", "device": "cpu", "graph": "ast", "paddle": f"3.{number}.0"}
        record = Record(
            id="-".join(axes.values()),
            status=decide(cases).status,
            axes=axes,
            attempt=str(number),
            started="2026-01-01T00:00:00.000000+00:00",
        )
        write_result(folder / record.id, Result(record, cases))

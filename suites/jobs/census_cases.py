"""`paddle-matrix census`: every case through every loader, from this cell and from the writers."""

import json
from pathlib import Path

import pytest

from cellkit import inventory
from cellkit.cases.case import CENSUS, VARIANT
from cellkit.cases.formula import Formula
from cellkit.cases.gradients import assert_same_gradients
from cellkit.cases.last_export import LastExport
from cellkit.cases.variants import with_variants
from cellkit.cell import current_cell
from cellkit.exchange import written_by_all
from cellkit.jobs import load_samples, parameters
from cellkit.loaders import ALL_LOADERS, GRADIENT, OTHER_FORMAT, applies
from cellkit.tolerances import assert_runs_alike

CASES = with_variants()
CELL = current_cell()
LOADERS = [name for name in parameters()["loaders"] if applies(name, CELL)]
NOTES = Path(parameters()["notes"], CELL.id)


def note(file, value):
    """For the count of coverage. One write a line, as workers share the file and may die."""
    NOTES.mkdir(parents=True, exist_ok=True)
    with (NOTES / file).open("ab", buffering=0) as lines:
        lines.write(json.dumps(value).encode() + b"\n")


def own_exports():
    for name, case in CASES.items():
        if CENSUS in case.tags or VARIANT in case.tags:
            about = pytest.mark.about(case=name, dtype=case.dtype, calls=case.calls or name)
            has_gradients = isinstance(case, Formula) and VARIANT not in case.tags
            for loader in (each for each in LOADERS if each != GRADIENT or has_gradients):
                yield pytest.param(name, loader, None, id=f"{name}-{loader}", marks=about)


def writers_exports():
    """A loader is not asked for a format that it does not claim, unless that is promised."""
    promised = parameters()["promised_other_format"]
    for saved in written_by_all("builtin"):
        across = [n for n in LOADERS if n in promised or OTHER_FORMAT in ALL_LOADERS[n].formats]
        for name, subject in saved.subjects.items():
            about = pytest.mark.about(case=name, writer=saved.name, **subject)
            for loader in LOADERS if saved.writer.ir == CELL.ir else across:
                test = f"{name}-{loader}@{saved.name}"
                yield pytest.param(name, loader, saved, id=test, marks=about)


note("wheel.jsonl", inventory.operators_of_wheel(CELL))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    def export(name, prefix):
        samples = CASES[name].export(CELL, prefix)
        note("exports.jsonl", [name, inventory.operators_in(prefix, CELL)])
        return samples

    return LastExport(tmp_path_factory.mktemp("census"), export)


@pytest.mark.parametrize(("case", "loader", "saved"), [*own_exports(), *writers_exports()])
def test_case(case, loader, saved, exported):
    rtol, atol = CELL.rtol, CELL.atol
    if saved is None:
        print(getattr(CASES[case], "line", ""))
        (prefix, samples), dtype = exported(case), CASES[case].dtype
    else:
        prefix, dtype = saved.folder(case) / "model", saved.subjects[case]["dtype"]
        samples = load_samples(prefix.parent)
        rtol, atol = max(rtol, saved.writer.rtol), max(atol, saved.writer.atol)
    if loader == GRADIENT:
        assert_same_gradients(CASES[case], prefix, samples, CELL)
    else:
        assert_runs_alike(ALL_LOADERS[loader](prefix, CELL), samples, dtype, (rtol, atol))

"""The `operators` of the census's known issues, against real exports in both formats."""

import json
from pathlib import Path

import pytest

from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.staging import read_graph
from paddle_matrix.faults.patterns import holds
from support import AST, ROOT, tool, write

OLD = "legacy-cpu-ast-2.6.2"
SOUND = (
    "k = F.relu(nn.BatchNorm2D(4)(nn.Conv2D(4, 4, 3, padding=1)(img))) + img;"
    " nn.Linear(4, 3)(flatten(F.adaptive_avg_pool2d(F.max_pool2d(k, 3, 2, 1), 1), 1))"
)
EXPORTING = f"""
import contextlib, json, pathlib
import pytest
from cellkit.cases.variants import with_variants
from cellkit.cases.formula import formulas

def test_export(cell):
    [sound] = formulas({SOUND!r}).values()
    sound.export(cell, pathlib.Path(cell.ir, "sound", "model"))
    for name in json.loads(pathlib.Path("cases.json").read_text()):
        with contextlib.suppress(Exception, pytest.skip.Exception):  # as in the other format
            with_variants()[name].export(cell, pathlib.Path(cell.ir, name, "model"))
"""
SHOWINGS = [
    matcher
    for entry in known_issues_of(load_matrix(ROOT / "matrix.toml"))
    for matcher in entry.issue.matchers
    if entry.path.parent.name == "census" and matcher.operators and matcher.cases
    if matcher.stage != "export"
]
pytestmark = pytest.mark.paddle


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    """Each entry's first case, and a sound network."""
    folder = tmp_path_factory.mktemp("patterns")
    firsts = {each.id: each.cases[0] for each in reversed(SHOWINGS)}
    write(folder / "cases.json", json.dumps([*firsts.values()]))
    write(folder / "test_export.py", EXPORTING)
    ran = tool(folder, "run", AST, OLD, "--suite", "test_export.py")
    assert ran.status == 0, ran
    found = {}
    for file in (*folder.glob("pir/*/model.json"), *folder.glob("legacy/*/model.pdmodel")):
        found.setdefault(file.parent.name, []).append(
            read_graph(FoundExport(file, Path(file.name)))
        )
    return found


def test_each_entrys_patterns_hold_for_its_own_case(graphs):
    firsts = {each.id: each for each in reversed(SHOWINGS)}
    assert len(firsts) > 60
    for each in firsts.values():
        writers = each.writer if isinstance(each.writer, list) else [each.writer or {}]
        formats = [writer.get("ir") for writer in writers]
        own = [g for g in graphs[each.cases[0]] if None in formats or g.ir in formats]
        assert own, each.id
        assert all(any(holds(g, pattern) for pattern in each.operators) for g in own), each.id


def test_a_sound_network_matches_only_the_entries_that_go_by_a_message(graphs):
    assert len(graphs["sound"]) == 2
    matched = [
        each.id
        for each in SHOWINGS
        if not each.message and any(holds(g, p) for g in graphs["sound"] for p in each.operators)
    ]
    assert matched == []

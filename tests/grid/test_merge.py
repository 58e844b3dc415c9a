import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix import reports
from paddle_matrix.grid.merge import merge
from paddle_matrix.results.discovery import find_results
from paddle_matrix.results.model import Outcome, Status, Verdict, Wheel
from support import AST, SOT, edit, make_result

PLAN = [AST, SOT, "legacy-cpu-ast-3.3.1"]
TEST = "suites/test_a.py::test_one"


def grid_of(*paths):
    return merge(find_results([str(path) for path in paths]))


def test_a_planned_cell_with_no_result_is_missing(cli):
    make_result("results", plan=[AST, SOT, "pir-cpu-ast-2.6.2"])
    ran = cli("grid", "--format", "json")
    assert ran.status == 1
    assert ran.statuses == {AST: "passed", SOT: "missing", "pir-cpu-ast-2.6.2": "unsupported"}


@pytest.mark.parametrize("wider", [["--plan", "pir-cpu"], ["--policy", "cpu"]])
def test_a_wider_plan_can_be_named(cli, wider):
    make_result("results")
    assert cli("grid").status == 0
    assert cli("grid", *wider, "--format", "json").statuses[SOT] == "missing"


@pytest.mark.parametrize(
    ("first", "second", "sha256", "outcome"),
    [
        ("failed", "passed", "ab" * 32, "flaky"),
        ("crashed", "passed", "ab" * 32, "flaky"),
        ("failed", "passed", "cd" * 32, "passed"),
        ("passed", "failed", "ab" * 32, "failed"),
    ],
)
def test_the_later_attempt_stands(tmp_path, first, second, sha256, outcome):
    make_result(tmp_path / "z", tests={TEST: first})
    make_result(tmp_path / "a", tests={TEST: second}, wheel=Wheel("p", "3.3.1", sha256, ""))
    assert grid_of(tmp_path).by_id[AST].cases[TEST].outcome == outcome


def test_a_machine_without_the_device_does_not_hide_a_real_result(tmp_path):
    make_result(tmp_path / "gpu", tests={TEST: "failed"})
    make_result(tmp_path / "laptop", tests={}, obstacle=Verdict(Status.UNAVAILABLE, "no device"))
    assert grid_of(tmp_path).by_id[AST].status == "failed"


def test_a_later_attempt_whose_report_was_lost_is_missing(tmp_path):
    make_result(tmp_path / "first")
    (make_result(tmp_path / "second", tests={TEST: "failed"}) / "junit.xml").unlink()
    assert grid_of(tmp_path).by_id[AST].status == "missing"


def test_both_kinds_of_result_must_be_green(tmp_path):
    make_result(tmp_path, tests={"suites/jobs/exchange_write.py::t": "failed"}, kind="exchange")
    make_result(tmp_path)
    column = grid_of(tmp_path).by_id[AST]
    assert (column.status, column.counts) == ("failed", {"failed": 1, "passed": 1})


@pytest.mark.parametrize("keep", [0, 30, 700, -20])
def test_a_truncated_report_breaks_its_cell_alone(tmp_path, keep):
    make_result(tmp_path, SOT)
    report = make_result(tmp_path) / "junit.xml"
    report.write_bytes(report.read_bytes()[:keep])
    grid = grid_of(tmp_path)
    assert {each.id: each.status for each in grid.columns} == {AST: "broken", SOT: "passed"}
    assert f"{report}: unreadable: line" in grid.by_id[AST].reason


def test_a_failure_edited_out_of_a_lone_report_is_noticed(tmp_path):
    report = make_result(tmp_path, tests={TEST: "failed", "other": "passed"}) / "junit.xml"
    edit(report, '<failure message="why" type="failed" />', "")
    edit(report, 'failures="1"', 'failures="0"')
    assert "changed after its run" in grid_of(report).by_id[AST].reason


def test_a_plain_pytest_report_in_a_cells_place_proves_nothing(tmp_path):
    (make_result(tmp_path) / "junit.xml").write_text('<testsuite><testcase name="t"/></testsuite>')
    assert [(each.id, each.status) for each in grid_of(tmp_path).columns] == [(AST, "broken")]


@given(
    attempts=st.lists(
        st.tuples(st.sampled_from(PLAN), st.sampled_from(Outcome)), min_size=1, max_size=5
    ),
    chance=st.randoms(use_true_random=False),
)
def test_order_nesting_and_duplication_never_change_the_grid(attempts, chance):
    with tempfile.TemporaryDirectory() as name:
        made, delivered = Path(name, "made"), []
        for number, (cell, outcome) in enumerate(attempts):
            folder = make_result(
                made / str(number), cell, {TEST: outcome, "b": "passed"}, plan=PLAN
            )
            for copy in range(chance.randint(1, 3)):
                target = Path(name, "in", *chance.choices("ab", k=chance.randint(0, 3)))
                target.mkdir(parents=True, exist_ok=True)
                target /= f"{chance.randint(0, 99)}-{number}-{copy}"
                if chance.random() < 0.5:
                    delivered.append(shutil.make_archive(str(target), "zip", folder))
                else:
                    delivered.append(shutil.copy(folder / "junit.xml", f"{target}.xml"))
        chance.shuffle(delivered)
        assert reports.render(grid_of(*delivered), "json") == reports.render(grid_of(made), "json")


@given(
    victim=st.sampled_from(PLAN),
    damage=st.sampled_from(["folder", "report", "cut report", "cut record", "zero", "drop a test"]),
    share=st.floats(0, 0.99),
)
def test_losing_or_damaging_a_planned_result_never_leaves_it_green(victim, damage, share):
    with tempfile.TemporaryDirectory() as results:
        for cell in PLAN:
            make_result(results, cell, {TEST: "passed", "gone": "passed"}, plan=PLAN)
        assert grid_of(results).green
        file = Path(results, victim, "cell.json" if damage == "cut record" else "junit.xml")
        data = file.read_bytes()
        at = int(len(data) * share)
        if damage == "folder":
            shutil.rmtree(file.parent)
        elif damage == "report":
            file.unlink()
        elif damage == "drop a test":
            edit(file, '<testcase name="gone" classname="" time="0.0" />', "")
        else:
            file.write_bytes(
                data[:at] + b"\0\0" + data[at + 2 :] if damage == "zero" else data[:at]
            )
        grid = grid_of(results)
        assert not grid.green
        assert [each.id for each in grid.columns if each.status != "passed"] == [victim]

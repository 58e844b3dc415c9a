import pytest

from paddle_matrix.results.model import Status, Verdict
from support import AST, make_result, write

BEFORE = {
    "same": "passed",
    "breaks": "passed",
    "hidden": "passed",
    "mends": "known",
    "goes": "passed",
}
AFTER = {
    "same": "passed",
    "breaks": "crashed",
    "hidden": "known",
    "mends": "passed",
    "comes": "passed",
}
CHANGES = [
    ("regression", "breaks"),
    ("regression", "hidden"),
    ("vanished", "goes"),
    ("fix", "mends"),
    ("new", "comes"),
]


def changes(ran):
    return [(change["kind"], change["test"]) for change in ran.json["changes"]]


@pytest.mark.parametrize("old_cell", [AST, "pir-cpu-ast-3.2.2"])
def test_a_baseline_shows_what_changed_first(cli, old_cell):
    make_result("old", old_cell, BEFORE)
    make_result("results", AST, AFTER)
    cli("grid", "old", "-o", "old.json")
    assert changes(cli("grid", "--baseline", "old.json", "--format", "json")) == CHANGES
    text = cli("grid", "--baseline", "old.json").out
    assert text.index("regression: breaks") < text.index("vanished: goes") < text.index("FAILED")


def test_two_releases_are_paired_within_one_run(cli):
    make_result("results", "pir-cpu-ast-3.2.2", BEFORE)
    make_result("results", "legacy-cpu-ast-3.2.2", {"has no twin": "passed"})
    make_result("results", AST, AFTER)
    assert changes(cli("grid", "--compare", "3.2.2", "3.3.1", "--format", "json")) == CHANGES
    assert "Did you mean '3.2.2'?" in cli("grid", "--compare", "3.2.20", "3.3.1").err


def test_a_whole_cell_that_vanished_is_one_line(cli):
    make_result("old", "legacy-cpu-ast-3.3.1", BEFORE)
    make_result("results")
    cli("grid", "old", "-o", "old.json")
    assert cli("grid", "--baseline", "old.json").out.count("vanished: ") == 1


@pytest.mark.parametrize(
    "text", ["", "[]", '{"schema": 1}', '{"schema": 9}', "[" * 100_000], ids=len
)
def test_a_file_that_is_no_grid_is_a_clear_error(cli, text):
    make_result("results")
    ran = cli("grid", "--baseline", write("old.json", text))
    assert ran.status == 2
    assert "old.json: " in ran.err


@pytest.mark.parametrize("status", [Status.UNSUPPORTED, Status.UNAVAILABLE, Status.BROKEN])
def test_a_grid_has_no_changes_from_itself(cli, status):
    make_result("results", AST, BEFORE)
    make_result("results", "pir-cpu-ast-3.2.2", {}, obstacle=Verdict(status, "why"))
    cli("grid", "-o", "own.json")
    assert changes(cli("grid", "--baseline", "own.json", "--format", "json")) == []


def test_an_unsupported_cell_is_not_paired_with_another_release(cli):
    make_result("results", AST, BEFORE)
    cli("grid", "-o", "old.json")
    ran = cli("grid", "--baseline", "old.json", "--plan", "pir-cpu-ast-2.6.2", "--format", "json")
    assert changes(ran) == []


def test_a_missing_cell_has_not_lost_another_releases_tests(cli):
    make_result("results", AST, BEFORE)
    cli("grid", "-o", "old.json")
    ran = cli("grid", "--baseline", "old.json", "--plan", "pir-cpu-ast-3.2.2", "--format", "json")
    assert (ran.status, changes(ran)) == (1, [])

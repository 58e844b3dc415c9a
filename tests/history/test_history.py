"""`history`, over real runs and over made ones."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.model import Outcome, TestResult, Wheel
from paddle_matrix.results.store import write_result
from support import AST, MATRIX, SOT, commands_in, make_result, one_cell_project, write

PROJECT = """
    import os

    NIGHT = int(os.environ["NIGHT"])

    def test_steady(): pass
    def test_quick(): pass
    def test_breaks(): assert NIGHT < 3
    def test_alternates(): assert NIGHT % 2
    def test_slows(): pass
    """
WORDS = {".": "passed", "F": "failed", "K": "known", "S": "skipped", "~": "flaky"}


def nights(*strips, seconds=None, wheels=None, cell=AST):
    """A run for each letter. The tests are named a.py::t0 and so on, and a space is no result."""
    for night in range(len(strips[0])):
        tests = {
            f"a.py::t{n}": TestResult(
                Outcome(WORDS[each[night]]), seconds=seconds[n][night] if seconds else 0
            )
            for n, each in enumerate(strips)
            if each[night] != " "
        }
        fields = {"wheel": wheels[night]} if wheels else {}
        make_result(f"n{night}", cell, tests, **fields)
    return [f"n{night}" for night in range(len(strips[0]))]


def trends(cli, paths):
    found = cli("history", *paths, "--format", "json").json["tests"]
    return {each["id"].rpartition("::")[2]: each for each in found}


@pytest.mark.paddle
def test_five_real_runs(cli, monkeypatch):
    one_cell_project()
    write("matrix.toml", 'pass_env = ["NIGHT"]\n' + Path("matrix.toml").read_text())
    write("tests/test_it.py", PROJECT)
    names = ["e", "d", "c", "b", "a"]  # their own clocks order them
    for night, name in enumerate(names, 1):
        monkeypatch.setenv("NIGHT", str(night))
        cli("run", AST, "--results", name)
        # The durations are set, as the machine's own would depend on its load.
        result = read_own_result(Path(name, AST))
        for test, case in result.cases.items():
            is_slow = test.endswith("slows") and night >= 4
            result.cases[test] = replace(case, seconds=0.3 if is_slow else 0.03)
        write_result(Path(name, AST), result)
    shutil.make_archive("d", "zip", "d")
    cli("grid", "c", "-o", "c.json")
    ran = cli("history", "a", "b", "c.json", "d.zip", "e", "--format", "json")
    assert (ran.status, [run["id"] for run in ran.json["runs"]]) == (1, names)
    found = {each["id"].rpartition("_")[2]: each for each in ran.json["tests"]}
    assert found.keys() == {"breaks", "alternates", "slows"}
    assert (found["breaks"]["failing_since"], found["breaks"]["flips"]) == ("c", 1)
    assert (found["alternates"]["flips"], found["alternates"]["flaky_rate"]) == (4, 0.4)
    assert found["slows"]["slower"] == 10 and found["slows"]["failing_since"] is None
    assert (found["slows"]["seconds_before"], found["slows"]["seconds_after"]) == (0.03, 0.3)
    said = cli("history", *names).words
    assert "it took 0.03 s before, and takes 0.3 s now" in said
    assert "Its latest failure: AssertionError: assert 5 < 3" in said
    assert "It has failed since c. Last good: d, on the same wheel" in said


def test_each_strip_gets_its_state(cli):
    strips = {
        "......": None,
        "KKKKKK": None,
        "..S.S.": None,
        "...FFF": "failing",
        "FFFFFF": "failing",
        "...KKK": "failing",
        ".F.FFF": "failing",
        "..FF..": "fixed",
        "..F...": "flaky",
        ".F.F.F": "flaky",
        "...~..": "flaky",
        ".FF   ": "removed",
    }
    found = trends(cli, nights(*strips))
    states = [found.get(f"t{n}", {}).get("state") for n in range(len(strips))]
    assert states == list(strips.values())
    assert [found[name]["failing_since"] for name in ("t3", "t4", "t7", "t11")] == [
        "n3",
        "n0",
        None,
        None,
    ]


def test_a_slower_machine_and_noise_are_no_slowdown(cli):
    rng, machine = random.Random(0), [1] * 7 + [3] * 3
    own = [[1] * 10] * 6 + [[1] * 4 + [5] * 6, [1] * 4 + [30] + [1] * 5]
    seconds = [
        [0.2 * (n + 1) * a * b * rng.uniform(0.8, 1.25) for a, b in zip(row, machine, strict=True)]
        for n, row in enumerate(own)
    ]
    found = trends(cli, nights(*["." * 10] * 8, seconds=seconds))
    assert found.keys() == {"t6"}
    assert (3.5 < found["t6"]["slower"] < 7, found["t6"]["slower_since"]) == (True, "n4")


@pytest.mark.paddle
def test_a_nightly_is_one_line_and_its_bisect_command_runs(cli):
    nightly = (
        '[[release]]\nversion = "latest"\nlabel = "nightly"\npython = ["3.11", "3.12", "3.13"]'
    )
    matrix = load_matrix(write("matrix.toml", f"{MATRIX}\n{nightly}"))
    test = "suites/test_layers.py::test_layer[Upsample-predictor-onednn]"
    for version, outcome in (("3.2.2", "passed"), ("3.3.0", "failed"), ("3.3.1", "failed")):
        wheel = Wheel("paddlepaddle", version, version * 12, "default")
        make_result(version, "pir-cpu-ast-nightly", {test: outcome}, matrix=matrix, wheel=wheel)
    ran = cli("history", "3.3.1", "3.3.0", "3.2.2")
    assert "Last good: 3.2.2, paddlepaddle 3.2.2" in ran.words and "commit c0ffee" in ran.words
    [command] = commands_in(ran.out)
    assert cli(*command, "--json").json["first_bad"] == "3.3.0"


def test_a_store_of_grids_a_copy_and_a_first_run(cli):
    first, second = nights("..")
    make_result(second, SOT, {}, plan=[SOT])
    assert cli("history", first).status == 0
    for name in (first, second):
        cli("grid", name, "-o", f"store/{name}.json")
    ran = cli("history", "store", first)
    assert (ran.status, "the latest of 2 runs" in ran.words) == (1, True)
    assert f"{SOT} is broken in" in ran.words


def test_a_store_may_hold_hidden_files_and_its_own_history(cli):
    for name in nights(".F"):
        cli("grid", name, "-o", f"store/{name}.json")
    write("store/._n1.json", "\0\5\26\7")
    for _ in range(2):
        ran = cli("history", "store", "-o", "store/history.json")
        assert ran.status == 1, ran
    runs = json.loads(Path("store/history.json").read_text())["runs"]
    assert [run["id"] for run in runs] == ["n0", "n1"]


def test_result_folders_with_one_cell_are_runs_and_others_are_shards(cli):
    for name in nights(".F"):
        shutil.move(name, f"store/{name}")
    assert trends(cli, ["store"])["t0"]["failing_since"] == "n1"
    make_result("shards/1", AST)
    make_result("shards/2", SOT)
    make_result("shards/2", SOT, kind="census")
    for folder in ("shards", "shards/2"):
        assert len(cli("history", folder, "--format", "json").json["runs"]) == 1


def test_a_filtered_run_does_not_mend_what_it_left_out(cli):
    paths = nights("..", ".F")
    make_result("slice", AST, {"a.py::t0": "passed"}, filters=["-k t0"])
    ran = cli("history", *paths, "slice")
    assert ran.status == 1 and ran.out.splitlines()[-1].startswith("NOT GREEN in slice")
    assert "1 failing that it left out" in ran.words
    make_result("other", SOT)
    ran = cli("history", *paths, "other")
    assert ran.status == 0 and "1 last seen failing in cells that it did not run" in ran.words


def test_two_runs_show_only_a_large_slowdown(cli):
    found = trends(cli, nights(*[".."] * 5, seconds=[[0.003, 0.06], [0.2, 2], *[[0.1, 0.1]] * 3]))
    assert found.keys() == {"t1"}


def test_a_grid_of_the_first_release_is_placed_by_its_date(cli):
    [new] = nights("F")
    old = {
        "schema": 1,
        "cells": [{"id": AST}],
        "tests": [{"id": "a.py::t0", "outcomes": {AST: "passed"}}],
    }
    os.utime(write("old.json", json.dumps(old)), (0, 0))
    assert trends(cli, [new, "old.json"])["t0"]["failing_since"] == new


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nowhere"], "no such file"),
        (["x.json"], "not a grid"),
        (["x.json", "-o", "a.csv"], "no csv"),
    ],
)
def test_wrong_usage(cli, arguments, complaint):
    write("x.json", "[]")
    ran = cli("history", *arguments)
    assert (ran.status, complaint in ran.err) == (2, True)

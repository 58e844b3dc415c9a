"""`census --random`."""

import json
import shlex
from pathlib import Path

import pytest

from paddle_matrix.census import generating
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result
from support import AST, ROOT, SOT, make_result, write

CONV = "F.conv2d(img, w(4, 4, 3, 3), padding=1)"
POOL = "F.avg_pool2d({}, 3, 2, 1, ceil_mode=True, exclusive=False)"
GRAPHS = {
    "sound": f"k1 = {CONV}; k2 = F.relu(k1); k1 + k2",
    "listed": f"k1 = tanh(img); k2 = {POOL.format('k1')}; exp(k2)",
    "crash": f"k1 = {CONV}; k2 = F.leaky_relu(k1, 0.1); flatten(k2, 1)",
    "crash_again": "k1 = F.conv2d(odd, w(3, 4, 2, 2)); F.leaky_relu(k1, 0.3)",
    "hidden": f"k1 = {POOL.format('img')}; k2 = F.softplus(k1, 2, 1); k2",
    "export": "k1 = tanh(x); pdist(k1)",
}
# The second is for a convolution alone, so it does not account for a crash that needs more.
ISSUES = """
schema = 1

[[issue]]
id = "pooling"
summary = "Wrong."
workaround = "None."
operators = ["pool2d(ceil_mode=true)"]
outcome = "failed"
mismatch = "values"

[[issue]]
id = "convolution"
summary = "Dies."
workaround = "None."
operators = ["conv2d"]
outcome = "crashed"
signal = "SIGSEGV"
"""


@pytest.mark.paddle
def test_each_failure_is_shrunk_and_each_cause_shown_once(cli, monkeypatch):
    monkeypatch.setattr(generating, "draw", lambda matrix, names: GRAPHS)
    monkeypatch.setattr("paddle_matrix.resources.BUILTIN_ISSUES", ())
    loaders = ["--loader", "jit", "--loader", "predictor-onednn"]
    ran = cli("census", AST, "--random", 6, "--known-issues", write("own.toml", ISSUES), *loaders)
    assert ran.status == 1, ran
    cases = read_own_result(Path("results/random", AST)).cases
    found = {
        test.partition("[")[2][:-1]: (case.outcome, case.issue, case.failure.smallest)
        for test, case in cases.items()
        if case.outcome != "passed"
    }
    assert found == {
        "listed-predictor-onednn": ("known", "pooling", POOL.format("img")),
        "crash-predictor-onednn": ("crashed", "", f"k1 = {CONV}; F.leaky_relu(k1, 0.1)"),
        "crash_again-predictor-onednn": (
            *("crashed", ""),
            "k1 = F.conv2d(img, w(3, 4, 2, 2)); F.leaky_relu(k1, 0.3)",
        ),
        "hidden-predictor-onednn": ("failed", "", "F.softplus(x, 2, 1)"),
        "export-jit": ("failed", "", "pdist(x)"),
        "export-predictor-onednn": ("failed", "", "pdist(x)"),
    }
    for shown in (ran, cli("grid")):
        assert shown.words.count("The smallest graph:") == 3
        assert f"The smallest graph: k1 = {CONV}; F.leaky_relu(k1, 0.1)" in shown.words
        assert f"new causes {AST} 6 5 1 3" in shown.words
    assert not Path("results/census").exists()


@pytest.mark.paddle
def test_a_graph_is_the_same_when_it_is_repeated_alone_in_another_release(cli):
    def lines(results, cell):
        log = Path(results, "random", cell, "output.log").read_text()
        return [line.partition("-jit] ")[2] for line in log.splitlines() if "-jit] " in line]

    assert cli("census", AST, "--random", 3, "--seed", 5, "--loader", "jit").status == 0
    drawn = lines("results", AST)
    assert len(set(drawn)) == 3
    old = "pir-cpu-ast-3.0.0"
    repeat = read_own_result(Path("results/random", AST)).record.repeat.replace(AST, old)
    test = "suites/jobs/random_graphs.py::test_graph[seed5.3-jit]"
    again = cli(*shlex.split(repeat)[1:], "--only-test", test)
    assert (again.status, "Drawing 1 graph " in again.err) == (0, True), again
    assert lines("results/.repeat", old) == drawn[2:]


CHECKS = """
import pytest
from cellkit.random_graphs import probes
from cellkit.random_graphs.graph import MEMBER, graph_of
from cellkit.random_graphs.growing import grow, pieces

def test_nearly_every_case_is_a_piece_unless_it_is_listed():
    lines = [each.line() for each in pieces(frozenset({"abs(x)"}))]
    assert len(lines) > 2000 and "sin(x)" in lines and "abs(x)" not in lines
    assert all(graph_of(line).line() == line for line in lines)

def test_graphs_have_their_size_and_branches_and_shared_weights():
    graphs = [grow(str(seed), frozenset({"abs(x)"})) for seed in range(40)]
    assert {graph.size for graph in graphs} == set(range(2, 9))
    used_twice = {
        step.kind == MEMBER
        for graph in graphs
        for step in graph.steps
        if sum(step.name in other.operands for other in graph.steps) > 1
    }
    assert used_twice == {True, False}

@pytest.mark.parametrize("line", [
    "floor(sum(F.softmax(x), 1)) + y[:, 0]",
    "(x + 1000) - 1000",
    "exp(randn([6])) + x",
    "tanh(transpose(img, [0, 2, 1]))",
    "k = tanh(x); k, k",
])
def test_a_graph_that_proves_nothing_is_refused(line, tmp_path):
    assert not probes.export(line, str(tmp_path))
    assert probes.export("tanh(x + y)", str(tmp_path))
"""


@pytest.mark.paddle
def test_growing_from_inside_a_cell(cli):
    ran = cli("run", AST, "--suite", write("test_checks.py", CHECKS))
    assert (ran.status, f"{AST}: 7 passed" in ran.out) == (0, True), ran


def test_signoff_ignores_random_graphs_whether_red_damaged_or_gone(cli):
    def verdict(*more):
        return cli("signoff", "--policy", "cpu", "--format", "json", *more).json["verdict"]

    test = "suites/jobs/random_graphs.py::test_graph[seed0.1-jit]"
    for cell in (AST, SOT, "legacy-cpu-ast-3.3.1"):
        make_result("results", cell)
    make_result("results", AST, {test: "passed"}, kind="random")
    write("baseline.json", cli("grid", "--format", "json").out)
    assert test in {each["id"] for each in json.loads(Path("baseline.json").read_text())["tests"]}
    folder = make_result("results", AST, {test: "crashed"}, kind="random", filters=["--random 1"])
    assert (cli("grid").status, verdict(), verdict("--baseline", "baseline.json")) == (
        *(1, "approved", "approved"),
    )
    (folder / "cell.json").unlink()
    (folder / "junit.xml").write_text("<testsuites")
    assert (cli("grid").status, verdict()) == (1, "approved")


def test_the_graphs_are_drawn_in_the_release_of_the_cases():
    assert generating.home_cell(load_matrix(ROOT / "matrix.toml")).id == AST


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("--random 0", "--random: give a whole number from 1 to 20000"),
        ("--random 20001", "--random: give a whole number from 1 to 20000"),
        ("--random 5 --seed x", "--seed: give a whole number from 0 to"),
        ("--seed 1", "--seed is for random graphs. Give --random N too."),
        ("--random 5 --writer pir-cpu", "--writer: with --random"),
        ("--random 5 --archive models", "--archive: with --random"),
        ("--loader onxx", "--loader: there is no loader 'onxx'. Did you mean"),
        ("--loader predictor-custom", "--loader: predictor-custom is for `check --predictor`"),
    ],
)
def test_a_mistake_names_its_flag(cli, words, problem):
    ran = cli("census", AST, *words.split())
    assert (ran.status, problem in ran.err) == (2, True), ran
    assert not Path("results").exists()

"""Which cells a census takes, and who requires it."""

import json

import pytest

from paddle_matrix.census import rounds
from paddle_matrix.census.coverage import coverage_of, exclusions, passes_in
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.kinds import CENSUS
from paddle_matrix.project.evidence import Evidence
from paddle_matrix.sessions import run_session
from support import AST, ROOT, SOT, make_result, make_wheel, write, write_matrix

USUAL = [
    "legacy-cpu-ast-2.6.2",
    *(f"pir-cpu-ast-{v}" for v in ("3.0.0", "3.1.1", "3.2.2", "3.3.1")),
]


@pytest.fixture
def chosen(cli, monkeypatch):
    """The cells that the command would run, and those that it plans."""

    def choose(*arguments):
        seen = []

        def record(run, cells, *_, **__):
            seen.extend([[cell.id for cell in each] for each in (cells, run.plan)])
            return []

        monkeypatch.setattr(rounds, "census", record)
        cli("census", *arguments)
        return seen

    return choose


def test_the_default_is_one_cell_for_each_release(chosen):
    assert chosen() == [USUAL, USUAL]
    assert chosen("pir-cpu")[0] == [AST]
    assert chosen("legacy-cpu")[0] == ["legacy-cpu-ast-3.3.1"]


def test_shards_share_the_cells_and_each_holds_the_plan(chosen):
    (one, plan), (other, _) = chosen("--shard", "1/2"), chosen("--shard", "2/2")
    assert (sorted(one + other), plan) == (USUAL, USUAL)


def test_a_candidate_takes_it_in_its_default_mode(chosen):
    wheel = make_wheel(".", "paddlepaddle", "0.0.0")
    assert chosen("--wheel", wheel, "--label", "rc1")[0] == ["pir-cpu-ast-rc1"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--writer", "legacy-cpu-ast-2.6"], "--writer: 'legacy-cpu-ast-2.6' matches no cell"),
        (["--writer", "pir-cpu-ast-2.6.2"], "only unsupported cells"),
        (["pir-cpu-ast-2.6.2"], "unsupported"),
        (["--archive", "file"], "--archive: file is a file"),
    ],
)
def test_wrong_usage(cli, arguments, words):
    write("file", "")
    ran = cli("census", *arguments)
    assert (ran.status, words in ran.err) == (2, True), ran


def test_a_policy_can_require_it(cli):
    cells = '{ paddle = "newest", device = "cpu", ir = "pir" }'
    matrix = load_matrix(write_matrix(add=f"[policy.deep]\ncells = {cells}\ncensus = true"))
    for cell in (AST, SOT):
        make_result("results", cell, matrix=matrix)
    ran = cli("signoff", "--policy", "deep")
    assert ran.status == 1
    assert f"paddle-matrix census {AST}" in ran.words
    assert f"census {SOT}" not in ran.words
    digests = {
        "matrix_digest": CENSUS.matrix_digest(matrix, matrix.by_id[AST]),
        "suites_digest": Evidence(matrix, CENSUS.sources(matrix), known_issues_of(matrix)).digest,
    }
    make_result("results", AST, {"c.py::t": "passed"}, matrix=matrix, kind="census", **digests)
    assert cli("signoff", "--policy", "deep").status == 0


def test_both_pipelines_plan_it(cli):
    def outputs(*more):
        lines = cli("plan", "--ci", "github", "--hosted-only", "--outputs", *more).out.splitlines()
        return dict(line.split("=", 1) for line in lines)

    assert outputs()["census_cells"].split() == USUAL
    assert [job["cells"] for job in json.loads(outputs()["census_matrix"])["include"]] == USUAL
    assert outputs("--no-census")["census_cells"] == outputs("legacy-cpu")["census_cells"] == ""
    pipeline = cli("plan", "--ci", "gitlab", "--hosted-only").json
    assert pipeline["census cpu-3.3.1"]["variables"]["CELLS"] == AST
    make_result("results")
    assert cli("grid", "--plan-census", "").status == 0
    assert cli("grid", "--plan-census", AST).status == 1


LOG = b"""\
--- Running PIR pass [idle_pass]
--- Running PIR pass [folding_pass]
I0101 print_statistics.cc:44] --- detected [0, 6] subgraphs!
--- Running PIR pass [busy_pass]
I0101 print_statistics.cc:50] --- detected [1] subgraphs!
--- Running IR pass [old_idle_pass]
---    fused 0 self attention
--- Running IR pass [old_busy_pass]
---    fused 12 fc with scale
"""


def test_a_pass_has_fired_only_where_its_log_counts_a_match():
    ran, fired = passes_in(LOG)
    assert fired == {"busy_pass", "old_busy_pass"}
    assert ran - fired == {"idle_pass", "folding_pass", "old_idle_pass"}


def test_a_new_operator_is_neither_covered_nor_excluded(tmp_path):
    write(tmp_path / "wheel.jsonl", '["abs", "adam", "adam_v9", "sgd"]\n')
    write(tmp_path / "exports.jsonl", '["one", ["abs", "sgd"]]\n["cut off", ["adam_v')
    operators = coverage_of(tmp_path, write(tmp_path / "log", ""), "pir").operators
    assert (operators.covered, operators.neither) == (["abs", "sgd"], ["adam_v9"])
    assert list(operators.excluded.values()) == [["adam"]]


@pytest.mark.parametrize("ir", ["pir", "legacy"])
def test_an_operator_has_one_reason_and_no_wildcard(ir):
    names = [n for each in exclusions() if each.ir in (None, ir) for n in each.operators.split()]
    assert len(names) == len(set(names))
    assert all(name.isidentifier() for name in names)


@pytest.mark.parametrize(
    ("arguments", "cells"), [(["-k", "pool"], USUAL), (["pir-cpu", "-j", "2", "-k", "pool"], [AST])]
)
def test_the_session_tells_patterns_from_pytests_arguments(cli, monkeypatch, arguments, cells):
    seen = []
    monkeypatch.setattr(rounds, "census", lambda *given, **_: seen.extend(given) or [])
    run_session("census", ROOT / "matrix.toml", arguments, ["nox", "-s"])
    run, chosen = seen[:2]
    assert ([cell.id for cell in chosen], run.job.pytest_arguments) == (cells, ["-k", "pool"])
    assert run.job.invocation.again(AST, []).startswith(f"nox -s census -- {AST}")

"""The census's variants and gradients, and the zoo."""

import pytest

from paddle_matrix.resources import cell_module
from support import AST

JSON = ("--format", "json")


def test_a_variant_computes_each_operand_reads_it_again_and_shares_one():
    line = cell_module("formula.variants").with_computed_operands("k = pow(pos, x); k[mask]")
    assert line.split("; ") == [
        *("once_pos_ = pos + pos - pos", "once_x_ = x + x - x"),
        *("k = pow(once_pos_, once_x_)", "once = k[mask]"),
        *("again_pos_ = pos - (pos - pos)", "again_x_ = x - (x - x)"),
        *("k = pow(again_pos_, again_x_)", "again = k[mask]"),
        "shared_pos_ = pos - pos + pos",  # as `x` may be negative
        *("k = pow(shared_pos_, shared_pos_)", "shared = k[mask]"),
        "once, again, again_pos_ * 3.25, again_x_ * 3.25, shared",
    ]


@pytest.mark.paddle
def test_only_the_variant_and_the_gradient_show_these_faults(cli):
    scatter = "getitem+scatter(mat,src,~6,mat2,overwrite=False)"
    cases = (scatter, f"{scatter}-computed", "cpu+multiply(x,2)")
    tests = [f"test_case[{case}-jit]" for case in cases]
    tests += [f"test_case[{case}-gradient]" for case in cases[::2]]
    only = [f"--only-test=suites/jobs/census_cases.py::{each}" for each in tests]
    cli("census", AST, "--loader", "jit", "--loader", "gradient", "--no-known-issues", "--", *only)
    outcomes = cli("grid", *JSON).outcomes()
    assert [outcomes[each] for each in tests] == ["passed", "failed", "passed", "passed", "failed"]


@pytest.mark.paddle
def test_the_zoo_is_stored_and_judged_by_the_known_issues(cli):
    ran = cli("zoo", AST, "--model", "lstm")
    assert (ran.status, "lstm fine-tune" in ran.words) == (0, True), ran
    stored = cli("grid", *JSON).outcomes()
    assert (stored.pop("lstm[fine-tune]"), len(stored), {*stored.values()}) == (
        "known",
        6,
        {"passed"},
    )
    assert cli("grid", "--no-known-issues").status == 1
    assert "## The zoo" in cli("compatibility").out
    assert "Did you mean 'lstm'" in cli("zoo", "--model", "lsmt").err

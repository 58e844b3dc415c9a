"""A known fault that changes is red, and so is a workaround that stops working."""

import json
import random

import pytest

from planted.driver import PLUGINS
from support import AST, ROOT, tool, write_matrix

pytestmark = pytest.mark.paddle


def census(folder, change, keywords, cases=()):
    plan = json.dumps({"change": change, "cases": cases})
    variables = f"PYTHONPATH = {json.dumps(str(PLUGINS))}\nKNOWN_CHANGES = {json.dumps(plan)}"
    write_matrix(folder / "matrix.toml", add=f"[env]\n{variables}")
    tool(folder, "census", AST, "--", "-k", keywords, "-p", "known_changes")
    return {each["id"]: each for each in tool(folder, "grid", "--format", "json").json["tests"]}


def is_known_wrong(test):
    return test["outcomes"][AST] == "known" and test["failures"][AST].get("mismatch") == "values"


def test_nine_in_ten_known_wrong_numbers_turn_red_when_they_change(tmp_path):
    rows = json.loads((ROOT / "suites/baseline.json").read_text())["failures"]
    listed = {c for row in rows if row.get("mismatch") == "values" for c in row.get("cases", ())}
    cases = random.Random(0).sample(sorted(listed), 60)
    before = census(tmp_path, "", "test_case", cases)
    wrong = [test for test, each in before.items() if is_known_wrong(each)]
    after = census(tmp_path, "change_every_result", "test_case", cases)
    unseen = [test for test in wrong if after[test]["outcomes"][AST] != "failed"]
    assert len(wrong) >= 50
    assert len(unseen) <= len(wrong) / 10, unseen


def test_a_wrong_scale_a_constant_and_a_delete_pass_that_does_nothing(tmp_path):
    keywords = (
        "test_case and (scaled_dot and float64 or kl_div and batchmean) or leaky-relu-segfault"
    )
    before = census(tmp_path, "", keywords)
    after = census(tmp_path, "change_three_faults", keywords)
    changed = {
        "scaled_dot_product_attention": "the known fault float64-constant-rounded has changed",
        "kl_div": "the known fault kl-div-with-open-batch has changed",
    }
    for name, message in changed.items():
        known = [t for t, each in before.items() if name in t and is_known_wrong(each)]
        assert known
        assert all(after[test]["messages"][AST].startswith(message) for test in known)
        assert {after[test]["outcomes"][AST] for test in known} == {"failed"}
    cures = [test for test in before if "test_workaround" in test]
    assert {(before[t]["outcomes"][AST], after[t]["outcomes"][AST]) for t in cures} == {
        ("passed", "crashed")
    }

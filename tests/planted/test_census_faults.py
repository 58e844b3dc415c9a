"""A saved file in which one operator was changed turns the census red, at that operator."""

import json
import random

import pytest

from planted.driver import PLUGINS
from support import AST, tool, write_matrix

pytestmark = pytest.mark.paddle


def census(folder, *pytest_arguments):
    ran = tool(folder, "census", AST, "--", *pytest_arguments)
    return ran, tool(folder, "grid", "--format", "json").json["tests"]


def test_twenty_operators_drawn_by_a_seed(tmp_path):
    plan = tmp_path / "plan.json"
    paths = f"PYTHONPATH = {json.dumps(str(PLUGINS))}\nTAMPERING = {json.dumps(str(plan))}"
    write_matrix(tmp_path / "matrix.toml", add=f"[env]\n{paths}")
    _, collected = census(tmp_path, "--setup-plan", "-k", "test_case and jit and float64")
    single = {test["about"]["calls"]: test["about"]["case"] for test in collected}
    names = sorted(
        case.removesuffix("-float64") for calls, case in single.items() if "+" not in calls
    )
    drawn = random.Random(0).sample(names, 40)

    plan.write_text(json.dumps(dict.fromkeys(drawn)))
    ran, before = census(tmp_path, "-p", "tampering")
    assert ran.status == 0, ran
    faulty = {test["about"]["case"] for test in before if test["outcomes"][AST] != "passed"}
    sound = [name for name in drawn if name not in faulty]
    changed = sound[:20]
    assert len(changed) == 20 < len(sound)

    plan.write_text(json.dumps({name: "" if name in changed else None for name in sound}))
    ran, after = census(tmp_path, "-p", "tampering")
    assert ran.status == 1, ran
    assert len(after) == 4 * len(sound)
    for test in after:
        is_changed = test["about"]["case"] in changed
        assert test["outcomes"][AST] == ("failed" if is_changed else "passed"), test
        assert not is_changed or test["failures"][AST]["stage"] in ("run", "compare"), test

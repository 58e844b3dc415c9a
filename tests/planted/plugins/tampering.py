"""A pytest plug-in for the census: changes one operator in each of some saved files.

The plan maps each case to an operator, to "" for its last one, or to None to leave it alone.
"""

import json
import os
from pathlib import Path

import paddle
import pytest

PLAN = json.loads(Path(os.environ["TAMPERING"]).read_text())
DETOURS = {"0.t_bool": "logical_not", "0.t_i32": "bitwise_not", "0.t_i64": "bitwise_not"}


def case_of(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("case")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if case_of(item) in PLAN]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    save, operator = paddle.jit.save, PLAN[case_of(item)]

    def save_and_tamper(layer, prefix, **options):
        save(layer, prefix, **options)
        file = Path(f"{prefix}.json")
        document = json.loads(file.read_text())
        tamper(document["program"]["regions"][0]["blocks"][0]["ops"], operator)
        file.write_text(json.dumps(document))

    with pytest.MonkeyPatch.context() as patch:
        if operator is not None:
            patch.setattr(paddle.jit, "save", save_and_tamper)
        return (yield)


def tamper(operators, name):
    """Change a factor or a constant, or else send its first tensor through another function."""
    real = (each for each in operators if each["#"].startswith("1.") and each["#"] != "1.fetch")
    target = [each for each in real if not name or each["#"].rstrip("_") == f"1.{name}"][-1]
    for attribute in target["A"]:
        if attribute["N"] in ("alpha", "negative_slope", "threshold", "scale_a", "slope", "bias"):
            attribute["AT"]["D"] = attribute["AT"]["D"] * 0.02 + 0.37
            return
        if attribute["N"] == "values":
            attribute["AT"]["D"][0]["D"] += 1
            return
    if target["#"] == "1.is_empty":  # no change of its operand's values could matter
        target["I"][0] = {"%": next(op for op in operators if op["#"] == "1.data")["O"][0]["%"]}
        return
    outputs = {out["%"]: (op, out) for op in operators for out in listed(op.get("O", []))}
    consumer, source = target, outputs[target["I"][0]["%"]]
    if source[0]["#"] == "0.combine":  # a list of tensors
        consumer, source = source[0], outputs[source[0]["I"][0]["%"]]
    number, kind = max(outputs) + 1, source[1]["TT"]
    function = "sin_coo_sp" if "coo" in kind["#"] else DETOURS.get(kind["D"][0]["#"], "cos")
    if target["#"] in ("1.numel", "1.shape64"):  # only another shape could matter
        function, kind = "nonzero", kind | {"D": [{"#": "0.t_i64"}, [-1, -1], *kind["D"][2:]]}
    detour = {
        "#": f"1.{function}",
        "A": [],
        "I": [consumer["I"][0]],
        "O": [{"%": number, "TT": kind}],
        "OA": [],
    }
    consumer["I"][0] = {"%": number}
    operators.insert(operators.index(consumer), detour)


def listed(outputs):
    return outputs if isinstance(outputs, list) else [outputs]

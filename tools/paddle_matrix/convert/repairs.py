"""The ways to rewrite an operator so that a fault of the Predictor passes it by.

Each computes what the operator did. A known issue names one as its `repair`.
"""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from paddle_matrix.convert.changes import Change
from paddle_matrix.exports.editing import Editor
from paddle_matrix.exports.graph import PIR, Operator, Value
from paddle_matrix.exports.legacy_editing import LegacyEditor
from paddle_matrix.exports.pir_editing import PirEditor
from paddle_matrix.exports.staging import Export

# The operands of PIR's operators that are numbers, though they come as tensors.
_NUMBERS_FROM = {"scale": 1, "clip": 1, "pad": 1, "full_like": 1, "dropout": 1}


class Repair(NamedTuple):
    what: str
    edit: Callable[[Editor, Operator], bool]  # whether it applies


def _operands(editor: Editor, operator: Operator) -> list[Value]:
    tensors = operator.inputs
    if editor.graph.suffix == PIR:
        tensors = tensors[: _NUMBERS_FROM.get(operator.name)]
    return [each for each in dict.fromkeys(tensors) if each not in operator.sizes]


def _computing_in(dtype: str, *narrower: str) -> Callable[[Editor, Operator], bool]:
    def edit(editor: Editor, operator: Operator) -> bool:
        operands = [v for v in _operands(editor, operator) if editor.dtype_of(v) in narrower]
        if not operands:
            return False
        editor.before(operator)
        for value in operands:
            editor.replace_input(operator, value, editor.cast(value, dtype))
        editor.after(operator)
        for value in (each for each in operator.outputs if editor.dtype_of(each) in narrower):
            wide = editor.retyped(value, dtype)
            editor.replace_output(operator, value, wide)
            if editor.is_read(value):
                editor.cast_into(wide, value)
        return True

    return edit


def _copy_results(editor: Editor, operator: Operator) -> bool:
    results = [each for each in operator.outputs if each.dtype and editor.is_read(each)]
    editor.after(operator)
    for value in results:
        editor.replace_output(operator, value, own := editor.new_value(value))
        editor.add("assign", [own], value)
    return bool(results)


def _copy_operand(editor: Editor, operator: Operator) -> bool:
    operands = [each for each in _operands(editor, operator) if each.dtype][:1]
    editor.before(operator)
    for value in operands:
        editor.replace_input(operator, value, editor.apply("assign", value))
    return bool(operands)


def _not_in_place(editor: Editor, operator: Operator) -> bool:
    if editor.graph.suffix != PIR or not operator.raw["#"].endswith("_"):
        return False
    operator.raw["#"] = operator.raw["#"].removesuffix("_")
    editor.redirect_after(operator, operator.inputs[0], operator.outputs[0])
    return True


def _channels_first(editor: Editor, operator: Operator) -> bool:
    layouts = {n: v for n, v in operator.attributes.items() if n in ("data_format", "data_layout")}
    named = [name for name, value in layouts.items() if value in ("NHWC", "NDHWC")]
    if not named or len(operator.inputs) < 1:
        return False
    x, result = editor.main_tensors(operator)
    rank = len(x.shape)
    if rank < 3 or len(result.shape) != rank:
        return False
    first, last = [0, rank - 1, *range(1, rank - 1)], [0, *range(2, rank), 1]

    def permuted(value: Value) -> Value:
        return editor.new_value(
            dataclasses.replace(value, shape=tuple(value.shape[a] for a in first))
        )

    editor.before(operator)
    editor.replace_input(operator, x, editor.add("transpose", [x], permuted(x), perm=first))
    editor.set_attribute(operator, named[0], "NCDHW" if layouts[named[0]] == "NDHWC" else "NCHW")
    editor.replace_output(operator, result, own := permuted(result))
    editor.after(operator)
    editor.add("transpose", [own], result, perm=last)
    return True


# From the cheapest. Where no cause is listed, each is tried in turn.
REPAIRS = {
    "not-in-place": Repair("it no longer overwrites its operand", _not_in_place),
    "copy-result": Repair(
        "its result is copied, which keeps passes from merging it", _copy_results
    ),
    "copy-operand": Repair(
        "its operand is copied, which keeps passes from merging it", _copy_operand
    ),
    "channels-first": Repair(
        "it runs with its channels first, between two transposes", _channels_first
    ),
    "float64": Repair(
        "it now computes in float64, which oneDNN leaves alone", _computing_in("float64", "float32")
    ),
    "float32": Repair(
        "it now computes in float32", _computing_in("float32", "float16", "bfloat16")
    ),
}


def repaired(
    export: Export, how: str, operators: Sequence[Operator], folder: Path, issue: str = ""
) -> tuple[Export, list[Change]]:
    """`operators` are of the export's graph. Those that the repair does not apply to stay."""
    graph, repair = export.graph, REPAIRS[how]
    editor = (PirEditor if graph.suffix == PIR else LegacyEditor)(export.graph_file.read_bytes())
    own = dict(zip(graph.all_operators, editor.graph.all_operators, strict=True))
    editable = [own[each] for each in operators if editor.can_edit(own[each])]
    changes = [
        Change.of(each, repair.what, issue) for each in editable if repair.edit(editor, each)
    ]
    return editor.save(export, folder), changes

"""Up: from a `.pdmodel` to a `.json`, by Paddle's own translator."""

import re
from collections.abc import Callable, Iterator

from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.config.cells import Cell
from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.exports import pir, program_desc
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.exports.pir_editing import PirEditor
from paddle_matrix.exports.staging import Export

FIRST_WITH_PIR = 3_000_000  # as a .pdmodel states its writer

_BEFORE_THE_FIRST = -(2**31)


def up(export: Export, cell: Cell, runner: ExportRunner) -> tuple[Export, list[Change]]:
    folder = runner.new_folder()
    source, translated = folder / "source.pdmodel", folder / "translated.json"
    source.write_bytes(_for_the_translator(export.graph))
    answer = runner.call(
        cell, "cellkit.translating:to_pir", source=str(source), target=str(translated)
    )
    if answer.fault:
        reason = f"Paddle's translator fails on it in {cell.id}: {answer.fault.message}"
        words = set(re.findall(r"\w+", answer.fault.message))
        named = (each for each in export.graph.all_operators if each.name in words)
        raise Refused(reason, [Change.of(each, "the translator names it") for each in named])
    editor = PirEditor(translated.read_bytes())
    changes = [Change("", "", "translated from .pdmodel to .json")]
    if export.graph.version < FIRST_WITH_PIR:
        for operator in editor.graph.all_operators:
            keep = _CHANGED_MEANINGS.get(operator.name)
            changes += keep(editor, operator) if keep else ()
    _with_the_same_ends(editor, export.graph)
    return editor.save(export, folder), changes


def has_changed_meaning(graph: Graph) -> bool:
    """Whether Paddle 3 would compute something else from this .pdmodel, on some input."""

    def steps_back(operator: Operator) -> bool:
        steps = operator.attributes.get("strides") or operator.attributes.get("steps")
        return isinstance(steps, list) and min(steps, default=0) < 0

    affected = (each for each in graph.all_operators if each.name in _CHANGED_MEANINGS)
    is_old = graph.version < FIRST_WITH_PIR
    return is_old and any(each.name == "round" or steps_back(each) for each in affected)


def _for_the_translator(graph: Graph) -> bytes:
    """Without its owner's source lines, and with the attribute that `round` gained in Paddle 3."""
    document = program_desc.ProgramDesc.FromString(graph.encode(graph))
    decimals = program_desc.new_operator("round", {}, {}, {"decimals": 0}).attrs
    for raw in (raw for block in document.blocks for raw in block.ops):
        if raw.type == "round" and all(each.name != "decimals" for each in raw.attrs):
            raw.attrs.extend(decimals)
    return bytes(document.SerializeToString())


def _with_the_same_ends(editor: PirEditor, original: Graph) -> None:
    """The translator leaves `feed` operators, last first, which `jit.load` does not take."""
    fed = {each.name: each for each in editor.graph.inputs}
    fetches = [raw for raw in editor.outer if raw["#"] == "1.fetch"]
    fetches.sort(key=lambda raw: int(str(pir.attributes_of(raw)["col"])))
    for raw in fetches:
        raw["OA"] = [pir.mark("persistable", [True]), pir.mark("stop_gradient", [False])]
    parameters = [raw for raw in editor.outer if raw["#"] == "p"]
    others = [raw for raw in editor.outer if raw["#"] not in ("p", "1.feed", "1.data", "1.fetch")]
    inputs = [pir.data_operator(fed[each.name]) for each in original.inputs]
    editor.outer[:] = [*parameters, *inputs, *others, *fetches]


def _keep_negative_step(editor: PirEditor, operator: Operator) -> Iterator[Change]:
    """In 2.6 an end of -1 meant "past the first element". It now means the last."""
    first = 2 if operator.name == "set_value_with_tensor" else 1
    operands = operator.raw["I"][first : first + 3]
    _, ends, steps = (editor.constant_of(each["%"]) for each in operands)
    axes, shape = operator.attributes["axes"], operator.inputs[0].shape
    if not (isinstance(ends, list) and isinstance(steps, list) and isinstance(axes, list)):
        return

    def as_it_was(axis: int, end: int, step: int) -> int:
        if step < 0 and end == -1:
            return _BEFORE_THE_FIRST
        # An end further back stopped short of the first element.
        is_too_far = operator.name == "strided_slice" and end < -shape[axis] <= 0
        return 0 if step < 0 and is_too_far else end

    if (kept := [*map(as_it_was, axes, ends, steps)]) != ends:
        editor.before(operator)
        operands[1]["%"] = editor.constant(kept).raw["%"]
        what = "its negative step ends where it did in 2.6"
        yield Change.of(operator, what, "negative-step-read-wrongly")


def _keep_rounding(editor: PirEditor, operator: Operator) -> Iterator[Change]:
    [x], [result] = operator.inputs, operator.outputs
    editor.remove(operator)
    whole = editor.apply("trunc", x)
    # For an infinity the rest is NaN, and its result stays infinite.
    rest = editor.apply(
        "trunc", editor.apply("scale", editor.apply("subtract", x, whole), scale=2.0)
    )
    step = editor.apply("fmin", editor.apply("abs", rest), editor.apply("abs", x))
    carry = editor.apply("multiply", editor.apply("ceil", step), editor.apply("sign", x))
    editor.add("add", [whole, carry], result)
    what = "it rounds 2.5 to 3 and -2.5 to -3, as it did in 2.6"
    yield Change.of(operator, what, "rounding-of-halves-changed")


_CHANGED_MEANINGS: dict[str, Callable[[PirEditor, Operator], Iterator[Change]]] = {
    "strided_slice": _keep_negative_step,
    "set_value": _keep_negative_step,
    "set_value_with_tensor": _keep_negative_step,
    "round": _keep_rounding,
}

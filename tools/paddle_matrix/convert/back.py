"""Back: from a `.json` to a `.pdmodel` that Paddle 2.6 runs."""

from collections.abc import Iterator

from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.config.cells import Cell
from paddle_matrix.convert.adapters import ADAPTERS
from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.convert.lowering import Lowering, Unsupported
from paddle_matrix.exports.graph import LEGACY, Graph, Operator
from paddle_matrix.exports.staging import Export, with_graph

_CANNOT = "It has operators that cannot be written as a .pdmodel."
_UNTOUCHED_IN_PLACE = ("batch_norm", "assign_value", "rnn")  # as they are exported for inference


def lowered(graph: Graph) -> bytes:
    """The `.pdmodel`, which still lacks the attributes that have defaults."""
    obstacles = [*_without_adapter(graph)]
    try:
        lowering = Lowering(graph)
        for operator in (each for each in graph.operators if _name_of(each) in ADAPTERS):
            try:
                _refuse_overwriting(graph, operator)
                ADAPTERS[_name_of(operator)](lowering, operator)
            except Unsupported as why:
                obstacles.append(Change.of(operator, str(why)))
            except (KeyError, IndexError):
                if not obstacles:  # or else an operand is missing, since its operator is
                    obstacles.append(
                        Change.of(operator, "`convert` cannot translate this form of it")
                    )
        if not obstacles:
            return lowering.finish()
    except Unsupported as why:
        raise Refused(f"{_CANNOT} Of an input, an output or a weight: {why}.", obstacles) from None
    raise Refused(_CANNOT, obstacles)


def back(export: Export, cell: Cell, runner: ExportRunner) -> tuple[Export, list[Change]]:
    data, folder = lowered(export.graph), runner.new_folder()
    (file := folder / "lowered.pdmodel").write_bytes(data)
    answer = runner.call(cell, "cellkit.translating:complete", file=str(file))
    if answer.fault:
        raise Refused(f"{cell.id} does not take the .pdmodel: {answer.fault.message}")
    changes = [Change("", "", "translated from .json to .pdmodel")]
    return with_graph(export, LEGACY, file.read_bytes(), folder), changes


def _name_of(operator: Operator) -> str:
    return f"builtin.{operator.name}" if operator.raw["#"].startswith("0.") else operator.name


def _without_adapter(graph: Graph) -> Iterator[Change]:
    for operator in graph.all_operators:
        # What belongs to a branch or a loop is named with it.
        if _name_of(operator) not in ADAPTERS and not operator.raw["#"].startswith("2."):
            yield Change.of(operator, "`convert` cannot translate it")


def _refuse_overwriting(graph: Graph, operator: Operator) -> None:
    """A legacy operator writes a new variable, so a later reader would see the old values."""
    if not operator.raw["#"].endswith("_") or operator.name in _UNTOUCHED_IN_PLACE:
        return
    first, later = operator.inputs[0], graph.operators[graph.operators.index(operator) + 1 :]
    if first in graph.outputs or any(first in each.inputs for each in later):
        raise Unsupported("it overwrites a tensor that is read again")

"""The editor of `.pdmodel` graphs. It edits the outer block."""

import itertools
from collections.abc import Sequence

from paddle_matrix.exports import legacy, program_desc
from paddle_matrix.exports.editing import Editor
from paddle_matrix.exports.graph import Operator, Value
from paddle_matrix.exports.program_desc import DTYPE_CODES, Message

_NAMES = {
    **{"add": "elementwise_add", "subtract": "elementwise_sub", "multiply": "elementwise_mul"},
    **{"maximum": "elementwise_max", "minimum": "elementwise_min", "transpose": "transpose2"},
}


class LegacyEditor(Editor):
    def __init__(self, data: bytes) -> None:
        self.graph = legacy.read(data)
        self._block = self.graph.document.blocks[0]
        self._operators: list[Message] = list(self._block.ops)
        self._at = 0
        taken = {each.name for block in self.graph.document.blocks for each in block.vars}
        self._names = (name for n in itertools.count() if (name := f"edit_{n}.tmp") not in taken)

    def before(self, operator: Operator) -> None:
        self._at = next(at for at, raw in enumerate(self._operators) if raw is operator.raw)

    def after(self, operator: Operator) -> None:
        self.before(operator)
        self._at += 1

    def can_edit(self, operator: Operator) -> bool:
        return operator in self.graph.operators and not operator.inner

    def main_tensors(self, operator: Operator) -> tuple[Value, Value]:
        def named(values: Sequence[Value], slots: Message) -> Value:
            main = (
                s.arguments for s in slots if s.parameter in ("X", "Input", "Y", "Out", "Output")
            )
            names = next(main, ())
            return next((each for each in values if each.name in names), values[0])

        return named(operator.inputs, operator.raw.inputs), named(
            operator.outputs, operator.raw.outputs
        )

    def new_value(self, like: Value) -> Value:
        variable = program_desc.new_variable(next(self._names), like.dtype, like.shape)
        self._block.vars.append(variable)
        return legacy.value_of(variable)

    def add(self, name: str, inputs: Sequence[Value], output: Value, **attributes: object) -> Value:
        outputs = {"Out": [output.name]}
        if name == "cast":
            attributes = {"in_dtype": DTYPE_CODES[inputs[0].dtype]}
            attributes["out_dtype"] = DTYPE_CODES[output.dtype]
        elif name == "scale":
            attributes |= {"bias": 0.0, "bias_after_scale": True}
        elif name == "transpose":
            attributes, outputs["XShape"] = (
                {"axis": attributes["perm"]},
                [self.new_value(output).name],
            )
        elif len(inputs) == 2:
            attributes["axis"] = -1
        slots = {slot: [each.name] for slot, each in zip("XY", inputs, strict=False)}
        raw = program_desc.new_operator(_NAMES.get(name, name), slots, outputs, attributes)
        self._operators.insert(self._at, raw)
        self._at += 1
        return output

    def replace_input(self, operator: Operator, old: Value, new: Value) -> None:
        _rename(operator.raw.inputs, old, new)
        # A BatchNorm names its statistics on both sides.
        if all(old.name != each.name for each in operator.outputs):
            _rename(operator.raw.outputs, old, new)

    def replace_output(self, operator: Operator, old: Value, new: Value) -> None:
        _rename(operator.raw.outputs, old, new)

    def set_attribute(self, operator: Operator, name: str, value: object) -> None:
        [attribute] = (each for each in operator.raw.attrs if each.name == name)
        field = program_desc.ATTRIBUTE_FIELDS[attribute.type]
        if isinstance(value, list):
            getattr(attribute, field)[:] = value
        else:
            setattr(attribute, field, value)

    def remove(self, operator: Operator) -> None:
        self.before(operator)
        del self._operators[self._at]

    def encode(self) -> bytes:
        document = program_desc.ProgramDesc()
        document.CopyFrom(self.graph.document)
        del document.blocks[0].ops[:]
        document.blocks[0].ops.extend(self._operators)
        return bytes(document.SerializeToString())


def _rename(slots: Message, old: Value, new: Value) -> None:
    for slot in slots:
        slot.arguments[:] = [new.name if each == old.name else each for each in slot.arguments]

"""The editor of `.json` graphs."""

import dataclasses
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from paddle_matrix.exports import pir
from paddle_matrix.exports.editing import Editor
from paddle_matrix.exports.graph import Operator, Value
from paddle_matrix.exports.pir import Json

_SHORT = {"bfloat": "bf", "uint": "ui", "float": "f", "int": "i", "complex": "c"}
_TAGS = {bool: "0.a_bool", int: "0.a_i32", float: "0.a_f32", str: "0.a_str"}
_ON_THE_HOST = [1, 0, ""]


class PirEditor(Editor):
    def __init__(self, data: bytes) -> None:
        self.graph = pir.read(data.decode())
        self.document: Json = self.graph.document
        self.outer: list[Json] = pir.outer_block(self.document)["ops"]
        self._homes = {id(raw): block for block in _blocks(self.outer) for raw in block}
        self._numbers = itertools.count(pir.highest_number(self.document) + 1)
        self._makers = {v.raw["%"]: each for each in self.graph.all_operators for v in each.outputs}
        self._block, self._at, self._layer = self.outer, 0, ""

    def before(self, operator: Operator) -> None:
        self._block, self._layer = self._homes[id(operator.raw)], operator.layer
        self._at = next(at for at, raw in enumerate(self._block) if raw is operator.raw)

    def after(self, operator: Operator) -> None:
        self.before(operator)
        self._at += 1

    def new_value(self, like: Value) -> Value:
        kind, bits = re.split(r"(?=\d)|$", like.dtype, maxsplit=1)
        dtype = {"#": f"0.t_{_SHORT.get(kind, kind)}{bits}"}
        layout = {"#": "0.t_dtensor", "D": [dtype, list(like.shape), "NCHW", [], 0]}
        raw = {"%": next(self._numbers), "TT": layout}
        return dataclasses.replace(like, name=f"value_{raw['%']}", raw=raw)

    def can_edit(self, operator: Operator) -> bool:
        return operator.raw["#"].startswith("1.") and not operator.inner

    def dtype_of(self, value: Value) -> str:
        return next((each.dtype for each in pir.tensors_of(value.raw)), "")

    def retyped(self, value: Value, dtype: str) -> Value:
        if value.dtype:
            return super().retyped(value, dtype)
        kinds = [self.retyped(each, dtype).raw["TT"] for each in pir.tensors_of(value.raw)]
        return Value("list", raw={"%": next(self._numbers), "TT": {"#": "0.t_vec", "D": kinds}})

    def cast_into(self, value: Value, output: Value) -> Value:
        if value.dtype:
            return super().cast_into(value, output)
        maker = self._makers.get(value.raw["%"])
        if maker and maker.raw["#"] == "0.combine":
            items = list(maker.inputs)
        else:
            items = [self.new_value(each) for each in pir.tensors_of(value.raw)]
            self.insert("0.split", [value], items)
        dtype = self.dtype_of(output)
        self.insert("0.combine", [self.cast(each, dtype) for each in items], [output])
        return output

    def constant_of(self, number: int) -> object:
        """The list of integers that the value of that number holds, if it is a constant one."""
        maker = self._makers.get(number)
        return maker.attributes["value"] if maker and maker.name == "full_int_array" else None

    def add(self, name: str, inputs: Sequence[Value], output: Value, **attributes: object) -> Value:
        if name == "scale":
            inputs = [*inputs, self.constant(attributes.pop("scale"))]
            attributes |= {"bias": 0.0, "bias_after_scale": True}
        typed = [pir.attribute(key, *_typed(value)) for key, value in attributes.items()]
        if name == "cast":
            typed.append(pir.attribute("dtype", "1.a_dtype", output.dtype))
        self.insert(f"1.{name}", inputs, [output], typed)
        return output

    def constant(self, value: Any) -> Value:
        """A number or a list of integers, as PIR passes them to an operator."""
        if isinstance(value, list):
            numbers = [{"#": "0.a_i64", "D": each} for each in value]
            name, like = "1.full_int_array", Value("", (len(value),), "int64")
            typed = [pir.attribute("value", "0.a_array", numbers)]
        else:
            name, like = "1.full", Value("", (1,), "float32")
            typed = [pir.attribute("shape", "1.a_intarray", [1])]
            typed.append(pir.attribute("value", "0.a_f64", value))
        typed.append(pir.attribute("dtype", "1.a_dtype", like.dtype))
        typed.append(pir.attribute("place", "1.a_place", _ON_THE_HOST))
        self.insert(name, [], [output := self.new_value(like)], typed)
        return output

    def insert(
        self,
        name: str,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        typed: Sequence[Json] = (),
    ) -> None:
        layer = [pir.attribute(pir.LAYER, "0.a_str", self._layer)] if self._layer else []
        raw = {
            "#": name,
            "A": [*typed, *layer],
            "I": [{"%": each.raw["%"]} for each in inputs],
            "O": [each.raw for each in outputs],
            "OA": [pir.mark("stop_gradient", [not pir.is_float(each) for each in outputs])],
        }
        self._block.insert(self._at, raw)
        self._at += 1

    def replace_input(self, operator: Operator, old: Value, new: Value) -> None:
        for operand in operator.raw["I"]:
            if operand["%"] == old.raw["%"]:
                operand["%"] = new.raw["%"]

    def replace_output(self, operator: Operator, old: Value, new: Value) -> None:
        operator.raw["O"] = [new.raw if each is old.raw else each for each in operator.raw["O"]]

    def redirect_after(self, operator: Operator, old: Value, new: Value) -> None:
        super().redirect_after(operator, old, new)
        for raw in (raw for raw in self.outer if raw["#"] == "1.fetch"):
            raw["I"] = [{"%": new.raw["%"]} if e["%"] == old.raw["%"] else e for e in raw["I"]]

    def set_attribute(self, operator: Operator, name: str, value: object) -> None:
        [typed] = (each["AT"] for each in operator.raw["A"] if each["N"] == name)
        if typed["#"] == "0.a_array" and isinstance(value, list):
            value = [{**typed["D"][0], "D": each} for each in value]
        typed["D"] = value

    def remove(self, operator: Operator) -> None:
        self.before(operator)
        del self._block[self._at]

    def encode(self) -> bytes:
        return json.dumps(self.document, separators=(",", ":"), ensure_ascii=False).encode()


def _blocks(operators: list[Json]) -> Iterator[list[Json]]:
    yield operators
    for raw in operators:
        for block in (block for region in raw.get("regions", ()) for block in region["blocks"]):
            yield from _blocks(block["ops"])


def _typed(value: object) -> tuple[str, object]:
    if isinstance(value, list):
        return "0.a_array", [{"#": _TAGS[type(each)], "D": each} for each in value]
    return _TAGS[type(value)], value

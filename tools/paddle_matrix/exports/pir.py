"""The `.json` format: a list of operators, whose values are numbered."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from paddle_matrix.exports.graph import PIR, Graph, Numbers, Operator, Value

_Json = dict[str, Any]

_PARAMETER, _DATA, _FETCH = "p", "1.data", "1.fetch"
_KINDS = {"bf": "bfloat", "ui": "uint", "f": "float", "i": "int", "c": "complex"}
_LAYER = "struct_name"
# The positions of the inputs that are shapes, axes, counts or bounds.
_SIZE_INPUTS = {
    **dict.fromkeys(("reshape", "expand", "tile", "squeeze", "unsqueeze", "roll"), (1,)),
    **dict.fromkeys(("concat", "split_with_num", "topk", "one_hot", "pool2d", "pad3d"), (1,)),
    **dict.fromkeys(("argmax", "argmin", "cumsum", "sum", "mean", "max", "min", "prod"), (1,)),
    **dict.fromkeys(("slice", "strided_slice", "split", "set_value", "crop"), (1, 2, 3)),
    **dict.fromkeys(("nearest_interp", "linear_interp", "bilinear_interp"), (1, 2)),
    **dict.fromkeys(("bicubic_interp", "trilinear_interp"), (1, 2)),
    **dict.fromkeys(("empty", "uniform", "gaussian", "randint"), (0,)),
    **{"gather": (2,), "linspace": (2,), "set_value_with_tensor": (2, 3, 4)},
    **{"full_with_tensor": (1,), "arange": (0, 1, 2), "eye": (0, 1)},
}


def read(text: str) -> Graph:
    document = json.loads(text)
    values: dict[int, Value] = {}
    inputs, operators, outputs, parameters = [], [], [], {}
    for raw in _block(document)["ops"]:
        if raw["#"] == _PARAMETER:
            value = _define(raw["O"], values, raw["A"][3])
            if raw.get("OA", [True])[0]:  # an RNN's dropout state is a parameter, but is not saved
                parameters[value.name] = value
        elif raw["#"] in (_DATA, "1.feed"):
            inputs.append(_define(raw["O"][0], values, str(_attributes(raw)["name"])))
        elif raw["#"] == _FETCH:
            outputs.append(values[raw["I"][0]["%"]])
        else:
            operators.append(_operator(raw, values))
    stored = [parameters[name] for name in sorted(parameters)]
    encode = functools.partial(_encode, document)
    return Graph(PIR, inputs, operators, outputs, stored, encode, _numbers_in)


def _block(document: _Json) -> _Json:
    block: _Json = document["program"]["regions"][0]["blocks"][0]
    return block


def _define(raw: _Json, values: dict[int, Value], name: str = "") -> Value:
    number, kind = raw["%"], raw.get("TT") or {}
    shape: tuple[int, ...] = ()
    dtype, has_lod = "", False
    if kind.get("#") == "0.t_dtensor":
        shape, dtype = tuple(map(int, kind["D"][1])), _dtype(kind["D"][0]["#"])
        has_lod = any(kind["D"][3:4])
    values[number] = Value(name or f"value_{number}", shape, dtype, raw, has_lod)
    return values[number]


def _dtype(tag: str) -> str:
    short = tag.rpartition("t_")[2]
    kind = short.rstrip("0123456789")
    return _KINDS.get(kind, kind) + short[len(kind) :]


def _operator(raw: _Json, values: dict[int, Value]) -> Operator:
    inputs = [values[each["%"]] for each in raw.get("I", ()) if each["%"] in values]
    own_values = dict(values) if "regions" in raw else values
    inner = tuple(_operator(each, own_values) for each in _inside(raw))
    inputs += (v for each in inner for v in each.inputs if values.get(v.raw["%"]) is v)
    results = raw.get("O", ())
    results = [results] if isinstance(results, dict) else results
    outputs = tuple(_define(each, values) for each in results if each["%"])  # 0 is no value
    attributes = _attributes(raw)
    layer = str(attributes.pop(_LAYER, ""))
    name = raw["#"].rpartition(".")[2].rstrip("_")
    given = enumerate(raw.get("I", ()))
    data = {each["%"] for at, each in given if at not in _SIZE_INPUTS.get(name, ())}
    sizes = frozenset(() if inner else (v for v in inputs if v.raw["%"] not in data))
    return Operator(name, tuple(inputs), outputs, attributes, layer, inner, raw, sizes)


def _inside(raw: _Json) -> Iterator[_Json]:
    for region in raw.get("regions", ()):
        for block in region["blocks"]:
            yield from block["ops"]


def _attributes(raw: _Json) -> dict[str, object]:
    return {e["N"]: _plain(e["AT"]) for e in raw.get("A", ()) if isinstance(e, dict)}


def _plain(attribute: Any) -> object:
    content = attribute.get("D", attribute.get("VD")) if isinstance(attribute, dict) else attribute
    return [_plain(each) for each in content] if isinstance(content, list) else content


def _numbers_in(operator: Operator) -> dict[str, Numbers]:
    named = (each for each in operator.raw.get("A", ()) if isinstance(each, dict))
    return {each["N"]: tuple(_leaves(each["AT"])) for each in named}


def _leaves(content: Any) -> Iterator[float]:
    if isinstance(content, dict) and "VD" in content:  # NaN or an infinity, in words
        yield float(content["VD"])
    elif isinstance(content, dict):
        yield from _leaves(content.get("D"))
    elif isinstance(content, list):
        for each in content:
            yield from _leaves(each)
    elif isinstance(content, int | float):
        yield content


def _with_leaves(content: Any, numbers: Iterator[float]) -> Any:
    if isinstance(content, dict) and "VD" in content:
        return {"#": content["#"], "D": next(numbers)}
    if isinstance(content, dict) and "D" in content:
        return {**content, "D": _with_leaves(content["D"], numbers)}
    if isinstance(content, list):
        return [_with_leaves(each, numbers) for each in content]
    return type(content)(next(numbers)) if isinstance(content, int | float) else content


def _written(operator: Operator, graph: Graph) -> _Json:
    """With the graph's stand-ins, in its blocks too."""
    raw = dict(operator.raw)
    if own := graph.stand_ins.get(operator):
        raw["A"] = [
            {**e, "AT": _with_leaves(e["AT"], iter(own[e["N"]]))} if e["N"] in own else e
            for e in raw["A"]
        ]
    if operator.inner:
        inner = (_written(each, graph) for each in operator.inner)

        def filled(block: _Json) -> _Json:
            return {**block, "ops": [next(inner) for _ in block["ops"]]}

        raw["regions"] = [{**e, "blocks": [*map(filled, e["blocks"])]} for e in raw["regions"]]
    return raw


def _encode(document: _Json, graph: Graph) -> bytes:
    block = _block(document)
    used = {v.raw["%"] for v in (*graph.consumers, *graph.parameters, *graph.outputs)}
    free = 1 + max(_numbers(block["ops"]))
    operators = [
        *(raw for raw in block["ops"] if raw["#"] == _PARAMETER and raw["O"]["%"] in used),
        *map(_data, graph.inputs),
        *(_written(operator, graph) for operator in graph.operators),
        *(_fetch(value, column, free + column) for column, value in enumerate(graph.outputs)),
    ]
    region = {**document["program"]["regions"][0], "blocks": [{**block, "ops": operators}]}
    program = {**document["program"], "regions": [region]}
    return json.dumps({**document, "program": program}, separators=(",", ":")).encode()


def _numbers(operators: Any) -> Iterator[int]:
    for raw in operators:
        results = raw.get("O", ())
        yield from (each["%"] for each in ([results] if isinstance(results, dict) else results))
        yield from _numbers(_inside(raw))


def _data(value: Value) -> _Json:
    attributes = [
        _attribute("name", "0.a_str", value.name),
        _attribute("shape", "1.a_intarray", list(value.shape)),
        _attribute("dtype", "1.a_dtype", value.dtype),
        _attribute("place", "1.a_place", [0, 0, ""]),
    ]
    return {"#": _DATA, "A": attributes, "I": [], "O": [value.raw], "OA": [_mark("stop_gradient")]}


def _fetch(value: Value, column: int, number: int) -> _Json:
    return {
        "#": _FETCH,
        "A": [
            _attribute("name", "0.a_str", f"fetch_name_{column}"),
            _attribute("col", "0.a_i32", column),
        ],
        "I": [{"%": value.raw["%"]}],
        "O": [{**value.raw, "%": number}],
        "OA": [_mark("persistable"), _mark("stop_gradient")],
    }


def _attribute(name: str, kind: str, content: object) -> _Json:
    return {"AT": {"#": kind, "D": content}, "N": name}


def _mark(name: str) -> _Json:
    return _attribute(name, "0.a_array", [{"#": "0.a_bool", "D": True}])

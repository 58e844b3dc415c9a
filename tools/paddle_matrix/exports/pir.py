"""The `.json` format: a list of operators, whose values are numbered."""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from paddle_matrix.exports.graph import PIR, Graph, Numbers, Operator, Value

Json = dict[str, Any]

_PARAMETER, _DATA, _FETCH = "p", "1.data", "1.fetch"
_KINDS = {"bf": "bfloat", "ui": "uint", "f": "float", "i": "int", "c": "complex"}
LAYER = "struct_name"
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
    inputs, operators, outputs, parameters, names = [], [], [], {}, []
    for raw in outer_block(document)["ops"]:
        if raw["#"] == _PARAMETER:
            value = _define(raw["O"], values, raw["A"][3])
            if raw.get("OA", [True])[0]:  # an RNN's dropout state is a parameter, but is not saved
                parameters[value.name] = value
        elif raw["#"] in (_DATA, "1.feed"):
            inputs.append(_define(raw["O"][0], values, str(attributes_of(raw)["name"])))
        elif raw["#"] == _FETCH:
            outputs.append(values[raw["I"][0]["%"]])
            names.append(str(attributes_of(raw)["name"]))
        else:
            operators.append(_operator(raw, values))
    stored = [parameters[name] for name in sorted(parameters)]
    encode = functools.partial(_encode, document)
    return Graph(
        *(PIR, inputs, operators, outputs, stored, encode, _numbers_in),
        document=document,
        version=int(document.get("base_code", {}).get("version", 1)),
        output_names=names,
    )


def outer_block(document: Json) -> Json:
    block: Json = document["program"]["regions"][0]["blocks"][0]
    return block


def _define(raw: Json, values: dict[int, Value], name: str = "") -> Value:
    number, kind = raw["%"], raw.get("TT") or {}
    shape: tuple[int, ...] = ()
    dtype, has_lod = "", False
    if kind.get("#") == "0.t_dtensor":
        shape, dtype = tuple(map(int, kind["D"][1])), _dtype(kind["D"][0]["#"])
        has_lod = any(kind["D"][3:4])
    values[number] = Value(name or f"value_{number}", shape, dtype, raw, has_lod)
    return values[number]


def tensors_of(raw: Json) -> list[Value]:
    """What a value holds: one tensor, or a list of them. Only their shapes and dtypes count."""
    kind = raw.get("TT") or {}
    kinds = kind["D"] if kind.get("#") == "0.t_vec" else [kind]
    return [_define({"%": 0, "TT": each}, {}) for each in kinds]


def _dtype(tag: str) -> str:
    short = tag.rpartition("t_")[2]
    kind = short.rstrip("0123456789")
    return _KINDS.get(kind, kind) + short[len(kind) :]


def _operator(raw: Json, values: dict[int, Value]) -> Operator:
    inputs = [values[each["%"]] for each in raw.get("I", ()) if each["%"] in values]
    own_values = dict(values) if "regions" in raw else values
    inner = tuple(_operator(each, own_values) for each in _inside(raw))
    inputs += (v for each in inner for v in each.inputs if values.get(v.raw["%"]) is v)
    results = raw.get("O", ())
    results = [results] if isinstance(results, dict) else results
    outputs = tuple(_define(each, values) for each in results if each["%"])  # 0 is no value
    attributes = attributes_of(raw)
    layer = str(attributes.pop(LAYER, ""))
    name = raw["#"].rpartition(".")[2].rstrip("_")
    given = enumerate(raw.get("I", ()))
    data = {each["%"] for at, each in given if at not in _SIZE_INPUTS.get(name, ())}
    sizes = frozenset(() if inner else (v for v in inputs if v.raw["%"] not in data))
    return Operator(name, tuple(inputs), outputs, attributes, layer, inner, raw, sizes)


def _inside(raw: Json) -> Iterator[Json]:
    for region in raw.get("regions", ()):
        for block in region["blocks"]:
            yield from block["ops"]


def attributes_of(raw: Json) -> dict[str, object]:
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


def _written(operator: Operator, graph: Graph) -> Json:
    """With the graph's stand-ins, in its blocks too."""
    raw = dict(operator.raw)
    if own := graph.stand_ins.get(operator):
        raw["A"] = [
            {**e, "AT": _with_leaves(e["AT"], iter(own[e["N"]]))} if e["N"] in own else e
            for e in raw["A"]
        ]
    if operator.inner:
        inner = (_written(each, graph) for each in operator.inner)

        def filled(block: Json) -> Json:
            return {**block, "ops": [next(inner) for _ in block["ops"]]}

        raw["regions"] = [{**e, "blocks": [*map(filled, e["blocks"])]} for e in raw["regions"]]
    return raw


def _encode(document: Json, graph: Graph) -> bytes:
    block = outer_block(document)
    used = {v.raw["%"] for v in (*graph.consumers, *graph.parameters, *graph.outputs)}
    free = 1 + highest_number(document)
    operators = [
        *(raw for raw in block["ops"] if raw["#"] == _PARAMETER and raw["O"]["%"] in used),
        *map(data_operator, graph.inputs),
        *(_written(operator, graph) for operator in graph.operators),
        *(
            fetch_operator(value, column, free + column, f"fetch_name_{column}")
            for column, value in enumerate(graph.outputs)
        ),
    ]
    region = {**document["program"]["regions"][0], "blocks": [{**block, "ops": operators}]}
    program = {**document["program"], "regions": [region]}
    return json.dumps({**document, "program": program}, separators=(",", ":")).encode()


def highest_number(document: Json) -> int:
    return max(_numbers(outer_block(document)["ops"]), default=0)


def is_float(value: Value) -> bool:
    return "float" in value.dtype


def _numbers(operators: Any) -> Iterator[int]:
    for raw in operators:
        results = raw.get("O", ())
        yield from (each["%"] for each in ([results] if isinstance(results, dict) else results))
        yield from _numbers(_inside(raw))


def data_operator(value: Value) -> Json:
    attributes = [
        attribute("name", "0.a_str", value.name),
        attribute("shape", "1.a_intarray", list(value.shape)),
        attribute("dtype", "1.a_dtype", value.dtype),
        attribute("place", "1.a_place", [0, 0, ""]),
    ]
    return {
        "#": _DATA,
        "A": attributes,
        "I": [],
        "O": [value.raw],
        "OA": [mark("stop_gradient", [True])],
    }


def fetch_operator(value: Value, column: int, number: int, name: str) -> Json:
    return {
        "#": _FETCH,
        "A": [
            attribute("name", "0.a_str", name),
            attribute("col", "0.a_i32", column),
        ],
        "I": [{"%": value.raw["%"]}],
        "O": [{**value.raw, "%": number}],
        "OA": [mark("persistable", [True]), mark("stop_gradient", [True])],
    }


def attribute(name: str, kind: str, content: object) -> Json:
    return {"AT": {"#": kind, "D": content}, "N": name}


def mark(name: str, of_outputs: Sequence[bool]) -> Json:
    return attribute(name, "0.a_array", [{"#": "0.a_bool", "D": each} for each in of_outputs])

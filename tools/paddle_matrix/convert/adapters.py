"""For each PIR operator that can go back, how Paddle 2.6 says the same. A new one is one entry."""

import math

from paddle_matrix.convert.lowering import Adapter, Call, Lowering, Plain, Unsupported
from paddle_matrix.exports.graph import Operator
from paddle_matrix.exports.program_desc import DTYPE_CODES


def _combine(lowering: Lowering, operator: Operator) -> None:
    places = range(len(operator.raw["I"]))
    lowering.alias(operator, 0, [name for at in places for name in lowering.operand(operator, at)])


def _take_apart(lowering: Lowering, operator: Operator) -> None:
    names = lowering.operand(operator, 0)
    if "index" in operator.attributes:
        names = [names[int(str(operator.attributes["index"]))]]
    for place, name in enumerate(names):
        lowering.alias(operator, place, [name])


def _filling(value: object, dtype: str) -> dict[str, object]:
    """2.6 goes by the text, which holds more digits than its float."""
    number = float(str(value))
    is_whole = "int" in dtype or dtype == "bool"
    text = str(int(number)) if is_whole else repr(number)
    short = math.copysign(math.inf, number) if abs(number) > 3e38 else number
    return {"value": short, "str_value": text, "dtype": DTYPE_CODES[dtype]}


def _full(lowering: Lowering, operator: Operator) -> None:
    [output], value = operator.outputs, operator.attributes["value"]
    if isinstance(value, list):
        raise Unsupported("its value is complex")

    def make() -> None:
        attributes = {"shape": list(output.shape), **_filling(value, output.dtype)}
        lowering.emit(Call("fill_constant", {}, {"Out": lowering.result(operator, 0)}, attributes))

    lowering.postpone(operator, [float(str(value))] * min(math.prod(output.shape), 16), make)


def _listed(lowering: Lowering, operator: Operator) -> None:
    [output] = operator.outputs
    values = operator.attributes.get("values", operator.attributes.get("value"))
    field = {"float32": "fp32", "int32": "int32", "int64": "int64", "bool": "bool"}.get(
        output.dtype
    )
    if field is None or not isinstance(values, list):
        raise Unsupported(f"2.6 has no constants of {output.dtype}")
    numbers = [float(each) if field == "fp32" else int(each) for each in values]

    def make() -> None:
        attributes = {"shape": list(output.shape), "dtype": DTYPE_CODES[output.dtype]}
        outputs = {"Out": lowering.result(operator, 0)}
        lowering.emit(Call("assign_value", {}, outputs, {**attributes, f"{field}_values": numbers}))

    lowering.postpone(operator, numbers, make)


def _shape(lowering: Lowering, operator: Operator) -> None:
    narrow = lowering.spare("int32", operator.outputs[0].shape)
    lowering.emit(Call("shape", {"Input": lowering.operand(operator, 0)}, {"Out": narrow}))
    dtypes = {"in_dtype": DTYPE_CODES["int32"], "out_dtype": DTYPE_CODES["int64"]}
    lowering.emit(Call("cast", {"X": narrow}, {"Out": lowering.result(operator, 0)}, dtypes))


def _with_source_dtype(call: Call, operator: Operator) -> None:
    call.attributes["in_dtype"] = DTYPE_CODES[operator.inputs[0].dtype]


def _with_statistics_in_place(call: Call, operator: Operator) -> None:
    if not operator.attributes["is_test"]:
        raise Unsupported("it is in training mode")
    call.outputs |= {"MeanOut": call.inputs["Mean"], "VarianceOut": call.inputs["Variance"]}


def _with_text_value(call: Call, operator: Operator) -> None:
    if "value" in call.attributes:
        call.attributes |= _filling(call.attributes["value"], operator.outputs[0].dtype)


def _with_reduce_all(call: Call, operator: Operator) -> None:
    call.attributes["reduce_all"] = call.attributes.get("dim") == []
    if operator.name == "sum" and operator.outputs[0].dtype != operator.inputs[0].dtype:
        call.attributes["out_dtype"] = DTYPE_CODES[operator.outputs[0].dtype]


def _unless_stable(call: Call, operator: Operator) -> None:
    if call.attributes.pop("stable", False):
        raise Unsupported("2.6 has no stable sort")


def _unless_backwards(call: Call, operator: Operator) -> None:
    if min(call.attributes["strides"]) < 0:
        raise Unsupported("a negative step means something else in 2.6")


def _reduction(kind: str) -> Plain:
    return Plain(
        kind, "X dim:ints", renamed={"keepdim": "keep_dim", "dtype": ""}, finish=_with_reduce_all
    )


_AS_THEY_ARE = """
    abs acos acosh asin asinh assign atan atanh ceil celu cos cosh elu erf exp expm1 flip floor gelu
    log log10 log1p log2 log_softmax logical_not logsigmoid pixel_shuffle reciprocal relu rsqrt selu
    sigmoid sign silu sin sinh softmax softplus softsign sqrt square tan tanh tanh_shrink"""
_OF_TWO = """
    equal greater_equal greater_than less_equal less_than logical_and logical_or logical_xor
    not_equal bmm"""
_ELEMENTWISE = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "maximum": "max"},
    **{"minimum": "min", "elementwise_pow": "pow", "remainder": "mod"},
}
_BOUNDS = "starts:ints|StartsTensor|StartsTensorList ends:ints|EndsTensor|EndsTensorList"
_STATISTICS = "Y Mean Variance"

ADAPTERS: dict[str, Adapter] = {
    **{name: Plain(name) for name in _AS_THEY_ARE.split()},
    **{name: Plain(name, "X Y") for name in _OF_TWO.split()},
    **{
        n: Plain(f"elementwise_{own}", "X Y", fixed={"axis": -1}) for n, own in _ELEMENTWISE.items()
    },
    **{name: _reduction(f"reduce_{name}") for name in ("sum", "mean", "max", "min")},
    # Constants and lists
    "builtin.combine": _combine,
    "builtin.split": _take_apart,
    "builtin.slice": _take_apart,
    "full": _full,
    "full_int_array": _listed,
    "assign_value": _listed,
    "full_with_tensor": Plain(
        "fill_constant",
        "value:float|ValueTensor shape:ints|ShapeTensor|ShapeTensorList",
        finish=_with_text_value,
    ),
    "full_like": Plain("fill_any_like", "X value:float"),
    "arange": Plain("range", "Start End Step", renamed={"dtype": ""}),
    "linspace": Plain("linspace", "Start Stop Num"),
    # Layers
    "conv2d": Plain("conv2d", "Input Filter", "Output"),
    "depthwise_conv2d": Plain("depthwise_conv2d", "Input Filter", "Output"),
    "conv3d": Plain("conv3d", "Input Filter", "Output"),
    **{
        name: Plain(name, "Input Filter output_size:ints", "Output")
        for name in ("conv2d_transpose", "depthwise_conv2d_transpose")
    },
    "pool2d": Plain("pool2d", "X ksize:ints"),
    "batch_norm": Plain(
        "batch_norm",
        "X Mean Variance Scale Bias",
        "Y - - +SavedMean +SavedVariance",
        {"data_format": "data_layout"},
        finish=_with_statistics_in_place,
    ),
    "layer_norm": Plain("layer_norm", "X Scale Bias", _STATISTICS),
    "group_norm": Plain("group_norm", "X Scale Bias", _STATISTICS, {"data_format": "data_layout"}),
    "instance_norm": Plain("instance_norm", "X Scale Bias", "Y SavedMean SavedVariance"),
    "matmul": Plain(
        "matmul_v2", "X Y", renamed={"transpose_x": "trans_x", "transpose_y": "trans_y"}
    ),
    "embedding": Plain("lookup_table_v2", "Ids W", renamed={"sparse": "is_sparse"}),
    "dropout": Plain(
        "dropout", "X Seed dropout_prob:float", "Out Mask", {"mode": "dropout_implementation"}
    ),
    "rnn": Plain(
        "rnn", "Input PreState WeightList SequenceLength", "Out DropoutState State Reserve"
    ),
    **{
        f"{name}_interp": Plain(
            f"{name}_interp_v2",
            "X OutSize SizeTensor Scale",
            renamed={"data_format": "data_layout"},
        )
        for name in ("nearest", "linear", "bilinear", "bicubic", "trilinear")
    },
    "pad3d": Plain("pad3d", "X paddings:ints|Paddings", renamed={"pad_value": "value"}),
    # Activations and arithmetic
    "relu6": Plain("relu6", fixed={"threshold": 6.0}),
    "swish": Plain("swish", fixed={"beta": 1.0}),
    "hardswish": Plain("hard_swish", fixed={"threshold": 6.0, "scale": 6.0, "offset": 3.0}),
    "hardsigmoid": Plain("hard_sigmoid"),
    "hardtanh": Plain("brelu"),
    "leaky_relu": Plain("leaky_relu", renamed={"negative_slope": "alpha"}),
    "mish": Plain("mish", renamed={"lambda": "threshold"}),
    "prelu": Plain("prelu", "X Alpha"),
    "scale": Plain("scale", "X scale:float|ScaleTensor"),
    "pow": Plain("pow", renamed={"y": "factor"}),
    "clip": Plain("clip", "X min:float|Min max:float|Max"),
    "cumsum": Plain("cumsum", "X axis:int"),
    "add_n": Plain("sum"),
    "where": Plain("where", "Condition X Y"),
    "cast": Plain("cast", renamed={"dtype": "out_dtype"}, finish=_with_source_dtype),
    "tril": Plain("tril_triu", fixed={"lower": True}),
    "triu": Plain("tril_triu", fixed={"lower": False}),
    # Shapes
    "shape": Plain("shape", "Input"),
    "shape64": _shape,
    "reshape": Plain("reshape2", "X shape:ints|Shape|ShapeTensor", "Out +XShape"),
    "transpose": Plain("transpose2", results="Out +XShape", renamed={"perm": "axis"}),
    "flatten": Plain("flatten_contiguous_range", results="Out +XShape"),
    "squeeze": Plain("squeeze2", "X axes:ints", "Out +XShape"),
    "unsqueeze": Plain("unsqueeze2", "X axes:ints", "Out +XShape"),
    "concat": Plain("concat", "X axis:int|AxisTensor"),
    "stack": Plain("stack", results="Y"),
    "unbind": Plain("unbind"),
    "unstack": Plain("unstack", results="Y"),
    "split": Plain("split", "X sections:ints axis:int"),
    "split_with_num": Plain("split", "X axis:int"),
    "slice": Plain("slice", f"Input {_BOUNDS}"),
    "strided_slice": Plain(
        "strided_slice", f"Input {_BOUNDS} strides:ints", finish=_unless_backwards
    ),
    "tile": Plain("tile", "X repeat_times:ints|RepeatTimes|repeat_times_tensor"),
    "expand": Plain("expand_v2", "X shape:ints|Shape|expand_shapes_tensor"),
    "roll": Plain("roll", "X shifts:ints"),
    "gather": Plain("gather", "X Index axis:int"),
    "gather_nd": Plain("gather_nd", "X Index"),
    "index_select": Plain("index_select", "X Index", renamed={"axis": "dim"}),
    # Rankings and detection
    "argmax": Plain("arg_max", "X axis:int"),
    "argmin": Plain("arg_min", "X axis:int"),
    "argsort": Plain("argsort", results="Out Indices", finish=_unless_stable),
    "topk": Plain("top_k_v2", "X k:int|K", "Out Indices"),
    "yolo_box": Plain("yolo_box", "X ImgSize", "Boxes Scores"),
    "multiclass_nms3": Plain("multiclass_nms3", "BBoxes Scores RoisNum", "Out Index NmsRoisNum"),
    "matrix_nms": Plain("matrix_nms", "BBoxes Scores", "Out Index RoisNum"),
    "nms": Plain("nms", "Boxes", "KeepBoxesIdxs", {"threshold": "iou_threshold"}),
}

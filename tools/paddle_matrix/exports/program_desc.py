"""The messages of a `.pdmodel`, as far as this tool uses them.

The numbers are those of Paddle's framework.proto. protobuf keeps every other field as it was.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError as DecodeError

Message = Any

# Each field is "name=number:type", and a `*` makes it a list. Enums are read as numbers.
_MESSAGES = {
    "Complex": "real=1:double imaginary=2:double",
    "Scalar": "type=1:int32 b=2:bool i=3:int64 r=4:double c=5:Complex",
    "Attribute": """
        name=1:string type=2:int32 i=3:int32 f=4:float s=5:string ints=6:int32* floats=7:float*
        strings=8:string* b=10:bool bools=11:bool* block_idx=12:int32 l=13:int64
        blocks_idx=14:int32* longs=15:int64* float64s=16:double* var_name=17:string
        vars_name=18:string* float64=19:double scalar=20:Scalar scalars=21:Scalar*""",
    "Slot": "parameter=1:string arguments=2:string*",
    "OpDesc": "inputs=1:Slot* outputs=2:Slot* type=3:string attrs=4:Attribute*",
    "TensorDesc": "data_type=1:int32 dims=2:int64*",
    "DenseTensor": "tensor=1:TensorDesc lod_level=2:int32",
    "VarType": "type=1:int32 dense=3:DenseTensor",
    "VarDesc": """
        name=1:string type=2:VarType persistable=3:bool need_check_feed=4:bool
        is_parameter=5:bool stop_gradient=6:bool""",
    "BlockDesc": "idx=1:int32 parent_idx=2:int32 vars=3:VarDesc* ops=4:OpDesc*",
    "Version": "version=1:int64",
    "ProgramDesc": "blocks=1:BlockDesc* version=4:Version",
}
DENSE_TENSOR, FEED_LIST, FETCH_LIST = 7, 9, 10  # of VarType.Type
# Of VarType.Type too, each with its size in bytes.
DTYPES = {
    0: ("bool", 1),
    1: ("int16", 2),
    2: ("int32", 4),
    3: ("int64", 8),
    4: ("float16", 2),
    5: ("float32", 4),
    6: ("float64", 8),
    20: ("uint8", 1),
    21: ("int8", 1),
    22: ("bfloat16", 2),
    23: ("complex64", 8),
    24: ("complex128", 16),
}
DTYPE_CODES = {name: code for code, (name, _) in DTYPES.items()}
# The field that holds each AttrType of plain values.
ATTRIBUTE_FIELDS = {
    **{0: "i", 1: "f", 2: "s", 3: "ints", 4: "floats", 5: "strings", 6: "b", 7: "bools"},
    **{9: "l", 11: "longs", 12: "float64s", 15: "float64"},
}

_ONE_AND_MANY = {
    bool: ("b", "bools"),
    int: ("i", "ints"),
    float: ("f", "floats"),
    str: ("s", "strings"),
}
_TYPE_OF_FIELD = {name: kind for kind, name in ATTRIBUTE_FIELDS.items()}


def _classes() -> dict[str, Any]:
    file, field = (
        descriptor_pb2.FileDescriptorProto(name="paddle"),
        descriptor_pb2.FieldDescriptorProto,
    )
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for each in fields.split():
            own, _, rest = each.partition("=")
            number, _, kind = rest.rstrip("*").partition(":")
            label = field.LABEL_REPEATED if each.endswith("*") else field.LABEL_OPTIONAL
            added = message.field.add(name=own, number=int(number), label=label)
            if kind in _MESSAGES:
                added.type, added.type_name = field.TYPE_MESSAGE, kind
            else:
                added.type = field.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {n: message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in _MESSAGES}


_CLASSES = _classes()
ProgramDesc, OpDesc, VarDesc, TensorDesc = (
    _CLASSES[name] for name in ("ProgramDesc", "OpDesc", "VarDesc", "TensorDesc")
)


def describe_tensor(tensor: Message) -> tuple[str, tuple[int, ...]]:
    if not tensor.HasField("data_type"):
        raise ValueError("a tensor has no dtype")
    return DTYPES.get(tensor.data_type, (f"type {tensor.data_type}",))[0], tuple(tensor.dims)


def new_variable(name: str, dtype: str, shape: tuple[int, ...], **flags: bool) -> Message:
    tensor = {"data_type": DTYPE_CODES[dtype], "dims": shape}
    return VarDesc(name=name, type={"type": DENSE_TENSOR, "dense": {"tensor": tensor}}, **flags)


def new_list(name: str, kind: int) -> Message:
    return VarDesc(name=name, type={"type": kind}, persistable=True)


def new_operator(
    kind: str,
    inputs: dict[str, list[str]],
    outputs: dict[str, list[str]],
    attributes: dict[str, Any] | None = None,
) -> Message:
    """An attribute's type follows from its value. An empty list is left to Paddle's default."""
    operator = OpDesc(type=kind)
    for slots, given in ((operator.inputs, inputs), (operator.outputs, outputs)):
        for slot, names in given.items():
            slots.add(parameter=slot, arguments=names)
    for name, value in (attributes or {}).items():
        values = value if isinstance(value, list) else [value]
        if values:
            field = _ONE_AND_MANY[type(values[0])][isinstance(value, list)]
            if field in ("i", "ints") and any(not -(2**31) <= each < 2**31 for each in values):
                field = "l" if field == "i" else "longs"
            operator.attrs.add(name=name, type=_TYPE_OF_FIELD[field], **{field: value})
    return operator


def feed_and_fetch(inputs: list[str], outputs: list[str]) -> tuple[list[Message], list[Message]]:
    """`jit.load` goes by the order of the feeds, and expects the last input first."""

    def transfer(kind: str, source: str, target: str, column: int) -> Message:
        return new_operator(kind, {"X": [source]}, {"Out": [target]}, {"col": column})

    feeds = [transfer("feed", "feed", name, column) for column, name in enumerate(inputs)]
    fetches = [transfer("fetch", name, "fetch", column) for column, name in enumerate(outputs)]
    return feeds[::-1], fetches

"""Vets a pickle before Paddle loads it. The opcodes are followed, and none of them is run."""

import enum
import mmap
import pickletools
import re
import shutil
from pathlib import Path
from typing import IO, Any, cast

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB
from paddle_matrix.text import one_line

MAX_SIZE = 4096 * MIB
MAX_OPCODES = 2_000_000  # a tensor takes about 30

# Where a checkpoint is missing, `paddle.load` takes its name for a prefix, and reads that `.info`.
_SUFFIXES = (".info", ".pdparams", ".pdopt")


class _Thing(enum.Enum):
    """What stands on the stack in place of an object."""

    DATA = enum.auto()
    ARRAY = enum.auto()
    DTYPE = enum.auto()
    ARRAY_CLASS = enum.auto()
    MAKES_DATA = enum.auto()
    MAKES_ARRAY = enum.auto()
    MAKES_DTYPE = enum.auto()
    MAKES_SCALAR = enum.auto()


# All that `paddle.save` needs for tensors, in protocols 2 to 4 and with numpy 1 or 2.
_HARMLESS = {
    ("numpy", "ndarray"): _Thing.ARRAY_CLASS,
    ("numpy", "dtype"): _Thing.MAKES_DTYPE,
    ("numpy.core.multiarray", "_reconstruct"): _Thing.MAKES_ARRAY,
    ("numpy._core.multiarray", "_reconstruct"): _Thing.MAKES_ARRAY,
    ("numpy.core.multiarray", "scalar"): _Thing.MAKES_SCALAR,
    ("numpy._core.multiarray", "scalar"): _Thing.MAKES_SCALAR,
    ("collections", "OrderedDict"): _Thing.MAKES_DATA,
    ("builtins", "tuple"): _Thing.MAKES_DATA,
    ("__builtin__", "tuple"): _Thing.MAKES_DATA,
    ("__builtin__", "bytes"): _Thing.MAKES_DATA,
    ("_codecs", "encode"): _Thing.MAKES_DATA,
}
_NUMERIC = re.compile(r"[biufc]\d\d?")
_NO_FIELDS_OR_FLAGS = (None, None, None, -1, -1, 0)  # how the state of such a dtype ends
_LITERALS = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES)\d?|NONE|NEW[TF]\w+")
_LONGEST_NAME = 200
_NOT_NUMBERS = "holds a numpy array that is not one of plain numbers"


class NotOnlyData(UsageError):
    """A whole pickle, which could run code."""


class _Refusal(Exception):
    pass


def is_pickle(path: Path) -> bool:
    """Whether Paddle would unpickle a file of that name."""
    return path.name.casefold().endswith(_SUFFIXES)


def harmless_copy(path: Path, copy: Path, shown: Path) -> Path:
    _require_size(path, shown)
    shutil.copyfile(path, copy)
    require_harmless(copy, shown)
    return copy


def _require_size(path: Path, shown: Path) -> None:
    if path.stat().st_size > MAX_SIZE:
        raise UsageError(
            f"{shown}: is over the limit of {MAX_SIZE // MIB} MiB for a pickle. Give a smaller one."
        )


def require_harmless(path: Path, shown: Path | None = None) -> None:
    """Raise a UsageError, which names the file as `shown`, unless it holds only data."""
    shown, size = shown or path, path.stat().st_size
    _require_size(path, shown)
    if not size:
        return
    try:
        # Mapped, so that a length which the file only claims takes no memory.
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            reader = _Reader()
            while data.tell() < size:  # a file may hold one pickle after another
                reader.follow(cast("IO[bytes]", data))
    except _Refusal as refusal:
        raise NotOnlyData(
            f"{shown}: its pickle {refusal}, so it is not given to Paddle. A pickle can run code, "
            "and may hold only numbers, text, lists, dictionaries and arrays. "
            "Have the model saved again with nothing else in it."
        ) from None
    except (ValueError, IndexError, KeyError, OverflowError):
        raise UsageError(
            f"{shown}: is truncated, or not a pickle that Paddle wrote. Save or fetch it again."
        ) from None


class _Reader:
    def __init__(self) -> None:
        self._count = 0
        self._stacks: list[list[object]] = []  # each mark starts another
        self._memo: dict[int, object] = {}

    def follow(self, data: IO[bytes]) -> None:
        self._stacks, self._memo = [[]], {}
        frame_end = 0
        for opcode, argument, start in pickletools.genops(data):
            self._count += 1
            if self._count > MAX_OPCODES:
                raise _Refusal(f"has more than the limit of {MAX_OPCODES} opcodes")
            # Python's own reader may skip bytes there, and would then see other opcodes.
            is_in_frame = (start or 0) < frame_end
            if is_in_frame and (data.tell() > frame_end or opcode.name == "FRAME"):
                raise ValueError("an opcode does not keep to its frame")
            if opcode.name == "FRAME":
                frame_end = data.tell() + int(argument or 0)
            else:
                self._step(opcode.name, argument)

    def _step(self, opcode: str, argument: Any) -> None:
        stack = self._stacks[-1]
        match opcode:
            case "PROTO" | "STOP":
                pass
            case "MARK":
                self._stacks.append([])
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                index = len(self._memo) if argument is None else argument
                if not 0 <= index <= MAX_OPCODES:  # Python makes room for every lower one
                    raise ValueError("no pickler counts that far")
                self._memo[index] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(self._memo[argument])
            case "EMPTY_DICT" | "EMPTY_LIST":
                stack.append(_Thing.DATA)
            case "APPEND" | "SETITEM":
                self._pop(1 if opcode == "APPEND" else 2)
            case "APPENDS" | "SETITEMS":
                self._stacks.pop()
            case "DICT" | "LIST" | "TUPLE":
                items = tuple(self._stacks.pop())
                self._stacks[-1].append(items if opcode == "TUPLE" else _Thing.DATA)
            case "EMPTY_TUPLE":
                stack.append(())
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(self._pop(int(opcode[-1])))
            case "GLOBAL":
                stack.append(_global(*argument.split(" ", 1)))
            case "STACK_GLOBAL":
                stack.append(_global(*self._pop(2)))
            case "REDUCE":
                stack.append(_result(*self._pop(2)))
            case "BUILD":
                _require_plain_state(stack[-2], stack.pop())
            case "INST":
                raise _Refusal(f"names {one_line(argument.replace(' ', '.'), _LONGEST_NAME)}")
            case _ if _LITERALS.fullmatch(opcode):
                is_bulk = isinstance(argument, str | bytes) and len(argument) > _LONGEST_NAME
                is_data = is_bulk or opcode.startswith("NEW")
                stack.append(_Thing.DATA if is_data else argument)
            case _:  # such as an extension code, which stands for a global that it does not name
                raise _Refusal(f"uses the opcode {opcode}")

    def _pop(self, count: int) -> tuple[object, ...]:
        return tuple(reversed([self._stacks[-1].pop() for _ in range(count)]))


def _global(module: object, name: object) -> _Thing:
    if not (isinstance(module, str) and isinstance(name, str)):
        raise _Refusal("computes the name of a global")
    if (module, name) not in _HARMLESS:
        raise _Refusal(f"names {one_line(f'{module}.{name}', _LONGEST_NAME)}")
    return _HARMLESS[module, name]


def _result(function: object, arguments: object) -> _Thing:
    """numpy takes the bytes of an array of objects for pointers, so only numbers may pass."""
    match function, arguments:
        case _Thing.MAKES_DATA, _:
            return _Thing.DATA
        case _Thing.MAKES_DTYPE, (str(code), _, _) if _NUMERIC.fullmatch(code):
            return _Thing.DTYPE
        case _Thing.MAKES_ARRAY, (_Thing.ARRAY_CLASS, (0,), _):
            return _Thing.ARRAY
        case _Thing.MAKES_SCALAR, (_Thing.DTYPE, _):
            return _Thing.DATA
    raise _Refusal(_NOT_NUMBERS)


def _require_plain_state(target: object, state: object) -> None:
    match target, state:
        case _Thing.ARRAY, (_, _, _Thing.DTYPE, _, _):
            pass
        case _Thing.DTYPE, (3, _, *rest) if tuple(rest) == _NO_FIELDS_OR_FLAGS:
            pass
        case _Thing.ARRAY | _Thing.DTYPE, _:
            raise _Refusal(_NOT_NUMBERS)
        case _:
            raise _Refusal("sets the attributes of an object")

"""What the `inference.yml` beside a PaddleX model says of it."""

from pathlib import Path
from typing import Literal

import msgspec

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, read_text, refuse_lfs_pointer
from paddle_matrix.text import one_line

FILE = "inference.yml"
SHAPES_KEY = "Hpi.backend_configs.paddle_infer.trt_dynamic_shapes"

_MAX_SIZE = 8 * MIB  # a recogniser's has its whole alphabet

Shapes = dict[str, list[tuple[int, ...]]]  # of each input: the smallest, the usual and the largest
_Null = Literal["", "~", "null", "Null", "NULL"]  # text, to a loader that knows no types


class PaddleXModel(msgspec.Struct, frozen=True):
    file: Path
    name: str
    shapes: Shapes


class _Backend(msgspec.Struct):
    trt_dynamic_shapes: Shapes | _Null = ""


class _Backends(msgspec.Struct):
    paddle_infer: _Backend | _Null = ""


class _Hpi(msgspec.Struct):
    backend_configs: _Backends | _Null = ""


class _Global(msgspec.Struct):
    model_name: str = ""


class _File(msgspec.Struct, rename="pascal"):
    hpi: _Hpi | _Null = ""
    global_: _Global | _Null = msgspec.field(default="", name="Global")


def read(file: Path, shown: Path) -> PaddleXModel:
    import yaml

    refuse_lfs_pointer(file, shown)
    try:
        # This loader builds only text, lists and dictionaries, whatever the tags say.
        content = yaml.load(read_text(file, limit=_MAX_SIZE), yaml.BaseLoader)
        found = msgspec.convert(content or {}, _File, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise UsageError(
            f"{shown}: is not as PaddleX writes it ({one_line(str(error))}). "
            "Correct it, or fetch it again."
        ) from None
    shapes: object = found
    for key in SHAPES_KEY.lower().split("."):
        shapes = getattr(shapes, key, "")
    name = getattr(found.global_, "model_name", "")
    return PaddleXModel(shown, name, shapes if isinstance(shapes, dict) else {})

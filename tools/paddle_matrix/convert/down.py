"""Down: from a `.json` to the format of an older Paddle 3."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.exports.listing import FIRST_RELEASE_OF_FORMAT
from paddle_matrix.exports.pir import Json
from paddle_matrix.exports.pir_editing import PirEditor
from paddle_matrix.exports.staging import Export


class Patch(NamedTuple):
    """What one version of the format did to some operators, as Paddle's patch files list it."""

    version: int
    operators: str
    widened: str = ""  # attributes that went from 32 bits to 64
    added: tuple[tuple[str, object], ...] = ()  # attributes, each with what it was before


_PATCHES = (
    Patch(2, "pool2d lp_pool2d", "strides paddings"),
    Patch(2, "pool3d", "kernel_size strides paddings"),
    Patch(2, "expand_as", "target_shape"),
    Patch(3, "kthvalue", "k"),
    Patch(3, "repeat_interleave repeat_interleave_with_tensor_index", added=(("output_size", -1),)),
    Patch(4, "leaky_relu", "negative_slope"),
    Patch(4, "softplus fused_softplus", "beta threshold fuse_alpha fuse_beta"),
    Patch(4, "logit", "eps"),
    Patch(4, "pad3d", "pad_value"),
    Patch(4, "group_norm add_group_norm_silu group_norm_silu_xpu", "epsilon"),
    Patch(4, "top_p_sampling", "seed"),
    Patch(4, "nearest_interp linear_interp bilinear_interp bicubic_interp", "scale"),
    Patch(4, "trilinear_interp", "scale"),
    Patch(4, "moe_permute moe_unpermute", added=(("using_ue8m0_scale", False),)),
    Patch(4, "moe_permute", added=(("return_expert_indices", False), ("override_buffer_size", -1))),
    Patch(4, "moe_unpermute", added=(("using_weighted_combine", False),)),
)
_NARROWER = {"0.a_i64": "0.a_i32", "0.a_f64": "0.a_f32"}
_ONLY_A_HINT = ("output_size",)  # which the result does not depend on


def patches_since(graph: Graph, version: int) -> Iterator[tuple[Operator, Patch]]:
    for patch in (each for each in _PATCHES if version < each.version <= graph.version):
        names = patch.operators.split()
        yield from ((each, patch) for each in graph.all_operators if each.name in names)


def down(export: Export, version: int, folder: Path) -> tuple[Export, list[Change]]:
    if export.graph.version not in FIRST_RELEASE_OF_FORMAT:
        raise Refused(f"Its format, {export.graph.version}, is too new. Upgrade paddle-matrix.")
    editor, release = PirEditor(export.graph_file.read_bytes()), FIRST_RELEASE_OF_FORMAT[version]
    changes, obstacles = [Change("", "", f"written in the format of Paddle {release}")], []
    for operator, patch in patches_since(editor.graph, version):
        attributes = {each["N"]: each["AT"] for each in operator.raw["A"]}
        for name in (each for each in patch.widened.split() if each in attributes):
            try:
                is_rounded = _narrow(attributes[name])
            except OverflowError:
                obstacles.append(Change.of(operator, f"its `{name}` does not fit in 32 bits"))
                continue
            how = "rounded to float32" if is_rounded else "stored in 32 bits"
            changes.append(Change.of(operator, f"its `{name}` is {how}"))
        for name, before in (each for each in patch.added if each[0] in attributes):
            if attributes[name]["D"] != before and name not in _ONLY_A_HINT:
                obstacles.append(Change.of(operator, f"Paddle {release} has no `{name}`"))
            operator.raw["A"] = [each for each in operator.raw["A"] if each["N"] != name]
            changes.append(Change.of(operator, f"its `{name}` is left out"))
    if obstacles:
        raise Refused(f"The format of Paddle {release} cannot hold it.", obstacles)
    editor.document["base_code"]["version"] = version
    return editor.save(export, folder), changes


def _narrow(typed: Json) -> bool:
    """Whether that changed its value. Raises OverflowError."""
    if typed["#"] == "0.a_array":
        rounded = [_narrow(each) for each in typed["D"]]
        return any(rounded)
    old, typed["#"] = typed.get("D"), _NARROWER.get(typed["#"], typed["#"])
    if typed["#"] == "0.a_i32" and not -(2**31) <= int(str(old)) < 2**31:
        raise OverflowError
    if typed["#"] == "0.a_f32" and old is not None:  # NaN and the infinities are in words
        [typed["D"]] = struct.unpack("<f", struct.pack("<f", old))
        if old and not typed["D"] and math.isfinite(old):  # an epsilon must not become 0
            raise OverflowError
    return bool(typed.get("D") != old)

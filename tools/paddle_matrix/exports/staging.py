"""Copies an export to a folder of ours, as `model.*`, once its files prove whole and its own.

So a bad file is reported before any wheel is installed, and the answer does not depend on a
release being able to load the model. Paddle itself takes any weights for any graph.
"""

import contextlib
import itertools
import pickletools
import shutil
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.errors import UsageError
from paddle_matrix.exports import legacy, pickles, pir
from paddle_matrix.exports.finding import (
    NAMES_SUFFIX,
    PARAMS_SUFFIX,
    STATE_DICT_SUFFIX,
    FoundExport,
)
from paddle_matrix.exports.graph import PIR, Graph, Value
from paddle_matrix.exports.program_desc import DecodeError
from paddle_matrix.exports.weights import SIZES, Stored, tensors_in, write_tensors
from paddle_matrix.files import MIB, read_text, refuse_lfs_pointer
from paddle_matrix.text import plural

MAX_GRAPH_SIZE = 2048 * MIB  # protobuf's own limit

_COMBINED_MARK = ".meta"
_MEMO = ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE")
_MALFORMED = (
    *(ValueError, KeyError, IndexError, TypeError, AttributeError),
    *(RecursionError, struct.error, UsageError, DecodeError),
)
_JOINED = (
    "It has a file for each parameter, and those were joined into one. As it is, give the "
    "Predictor the folder: `jit.load` does not read that layout."
)
_SHARE_TAKEN = (
    "Its parameter file also holds weights that this method does not use (`combine_params`), so "
    "the method's own were taken out of it. As it is, these loaders refuse that file: export "
    "without `combine_params` for them."
)


@dataclass(frozen=True)
class Export:
    folder: Path
    graph: Graph
    tensors: Mapping[str, Stored]  # by name; none where a dtype is newer than this tool
    remark: str = ""  # how the copy differs from the user's files

    @property
    def prefix(self) -> Path:
        return self.folder / "model"

    @property
    def graph_file(self) -> Path:
        return self.folder / f"model{self.graph.suffix}"

    @property
    def params_file(self) -> Path:
        """A model with no parameters may have none."""
        return self.folder / f"model{PARAMS_SUFFIX}"

    @property
    def is_cuttable(self) -> bool:
        return len(self.tensors) == len(self.graph.parameters)


def stage(found: FoundExport, folder: Path) -> Export:
    folder.mkdir(parents=True)
    copy, params = folder / f"model{found.suffix}", folder / f"model{PARAMS_SUFFIX}"
    graph = read_graph(found, copy)
    if names := found.beside(found.graph.stem + NAMES_SUFFIX):
        refuse_lfs_pointer(names, found.show(names))
        pickles.require_harmless(names, found.show(names))
        shutil.copyfile(names, folder / f"model{NAMES_SUFFIX}")
    if found.params and any(each.dtype not in SIZES for each in graph.parameters):
        shutil.copyfile(found.params, params)  # the loaders will have to tell
        return Export(folder, graph, {})
    tensors, remark = _from_one_file(found, graph) if found.params else _from_many(found, graph)
    for declared, tensor in zip(graph.parameters, tensors, strict=True):
        if not _fits(declared, tensor):
            raise UsageError(
                f"{found.show(tensor.file)}: holds another export's weights: {declared.name} is "
                f"{tensor.dtype} {list(tensor.shape)} there, but {found.shown} declares "
                f"{declared.description}. Put the file that was saved with that graph beside it."
            )
    if tensors or found.params:
        write_tensors(params, tensors)
    by_name = {each.name: tensor for each, tensor in zip(graph.parameters, tensors, strict=True)}
    return Export(folder, graph, by_name, remark)


def with_graph(like: Export, suffix: str, data: bytes, folder: Path) -> Export:
    """Another graph for the same weights, whose file is linked and not copied."""
    export = Export(folder, pir.read(data.decode()) if suffix == PIR else legacy.read(data), {})
    export.graph_file.write_bytes(data)
    for kept in (PARAMS_SUFFIX, *([NAMES_SUFFIX] if suffix == like.graph.suffix else [])):
        if (file := like.folder / f"model{kept}").exists():
            (folder / file.name).hardlink_to(file)
    return Export(folder, export.graph, like.tensors, like.remark)


def read_graph(found: FoundExport, copy: Path | None = None) -> Graph:
    """`copy` gets the file as Paddle wrote it, even if an editor has re-encoded it."""
    refuse_lfs_pointer(found.graph, found.shown)
    size = found.graph.stat().st_size
    if not 0 < size <= MAX_GRAPH_SIZE:
        problem = "over the limit of 2 GiB" if size else "empty"
        raise UsageError(f"{found.shown}: is {problem}. Export or fetch the model again.")
    try:
        if found.suffix == PIR:
            text = read_text(found.graph, limit=MAX_GRAPH_SIZE)
            graph, data = pir.read(text), text.encode()
        else:
            graph = legacy.read(data := found.graph.read_bytes())
    except _MALFORMED:
        raise UsageError(
            f"{found.shown}: is truncated, or not a Paddle graph. Export or fetch it again."
        ) from None
    if not graph.outputs:
        raise UsageError(
            f"{found.shown}: is truncated, or a program for training: it names no outputs. Export "
            "it with `paddle.jit.save` or `paddle.static.save_inference_model`."
        )
    if copy:
        copy.write_bytes(data)
    return graph


def _fits(declared: Value, tensor: Stored) -> bool:
    is_scalar = {declared.shape, tensor.shape} <= {(), (1,)}  # old releases had no rank 0
    return declared.dtype == tensor.dtype and (is_scalar or declared.admits(tensor.shape))


def _from_many(found: FoundExport, graph: Graph) -> tuple[list[Stored], str]:
    files = {each.name: found.beside(each.name) for each in graph.parameters}
    if files and not any(files.values()):
        state_dict = found.beside(found.graph.stem + STATE_DICT_SUFFIX)
        raise UsageError(
            f"{found.shown}: has parameters, but its {PARAMS_SUFFIX} file is missing. "
            "Put that file beside it, under the same name."
            + (" The .pdparams there is a state_dict, which no loader reads." if state_dict else "")
        )
    tensors = []
    for name, file in files.items():
        if file is None:
            raise UsageError(
                f"{found.shown}: has a file for each parameter, but that of {name!r} is missing. "
                "Put it beside the others."
            )
        tensors += _whole(found, file, 1)[:1]
    return tensors, _JOINED * bool(tensors)


def _from_one_file(found: FoundExport, graph: Graph) -> tuple[list[Stored], str]:
    assert found.params is not None
    tensors = _whole(found, found.params, len(graph.parameters))
    if len(tensors) == len(graph.parameters):
        return tensors, ""
    counts = f"holds {len(tensors)} tensors, but {found.shown} has {len(graph.parameters)}"
    family = [found, *found.methods]
    if not any(each.beside(each.graph.stem + _COMBINED_MARK) for each in family):
        raise UsageError(
            f"{found.show(found.params)}: holds another export's weights: it {counts}. "
            "Put the file that was saved with that graph beside it."
        )
    share = _share_of(graph, tensors, family)
    if share is None:
        raise UsageError(
            f"{found.show(found.params)}: {counts}, and nothing says which are whose. "
            "Export it again without `combine_params`."
        )
    return share, _SHARE_TAKEN


def _whole(found: FoundExport, file: Path, at_least: int) -> list[Stored]:
    refuse_lfs_pointer(file, found.show(file))
    tensors = tensors_in(file)
    if tensors and len(tensors) < at_least:
        problem = "is truncated, or holds another export's weights"
    elif tensors is None or len(tensors) < at_least:
        problem = "is empty or truncated"
    else:
        return tensors
    raise UsageError(
        f"{found.show(file)}: {problem}: it does not hold the model's "
        f"{plural(at_least, 'parameter')}. Export or fetch it again."
    )


def _share_of(
    graph: Graph, tensors: list[Stored], family: Sequence[FoundExport]
) -> list[Stored] | None:
    """The file has no names. It is in their order, and may hold weights that no method uses."""
    known = {value.name: value for each in family for value in read_graph(each).parameters}
    names = sorted({*known, *_listed_names(family)})
    if len(names) != len(tensors):
        names = sorted(known)
        declared = [known[name] for name in names]
        earliest = _embedded(declared, tensors)
        latest = _embedded(declared[::-1], tensors[::-1])[::-1]
        if len(earliest) != len(names) or earliest != latest:
            return None
        tensors = earliest
    by_name = dict(zip(names, tensors, strict=True))
    return [by_name[each.name] for each in graph.parameters]


def _embedded(declared: Sequence[Value], tensors: Sequence[Stored]) -> list[Stored]:
    """For each in turn, the next tensor that fits."""
    rest = iter(tensors)
    return list(filter(None, (next((t for t in rest if _fits(d, t)), None) for d in declared)))


def _listed_names(family: Sequence[FoundExport]) -> set[str]:
    """From the pickle that the legacy IR writes, which is scanned and never loaded."""
    names: set[str] = set()
    for file in filter(None, (each.beside(each.graph.stem + NAMES_SUFFIX) for each in family)):
        with contextlib.suppress(ValueError):
            steps = (s for s in pickletools.genops(file.read_bytes()) if s[0].name not in _MEMO)
            pairs = itertools.pairwise(steps)
            names |= {a[1] for a, b in pairs if isinstance(a[1], str) and b[0].name == "EMPTY_DICT"}
    return names

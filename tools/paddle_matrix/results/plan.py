"""How a run's plan travels in its results, so that a lost result shows as missing.

A small plan is listed in every record. A large one is packed, and where even that is long, only
some of a run's records carry it. So the results' size stays in proportion to their number.
"""

import base64
import functools
import itertools
import math
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec

from paddle_matrix.config.cells import Cell
from paddle_matrix.files import MIB, digest_of
from paddle_matrix.results.model import LargePlan, Planned

MAX_LISTED = 100

_BYTES_FOR_EACH_RECORD = 1024
_MAX_UNPACKED_SIZE = 16 * MIB
_MAX_COMBINATIONS = 100_000
_NOT_PLANNED, _PLANNED, _FIRST_REASON = 0, 1, 2


class _Packed(msgspec.Struct, array_like=True):
    axes: dict[str, list[str]]
    reasons: list[str]  # why cells are unsupported
    codes: list[int]  # one for each combination of the axes' values


def planned(cell: Cell) -> Planned:
    return Planned(cell.id, cell.axes, cell.reason)


class PlanWriter:
    def __init__(self, plan: Sequence[Planned]) -> None:
        self._plan = list(plan)
        self._packed = _pack(plan) if len(plan) > MAX_LISTED else ""
        self._digest = digest_of(self._packed)[:12]

    def fields(self, position: int) -> dict[str, Any]:
        """The plan's fields for the record at that position among those that a run writes."""
        if not self._packed:
            return {"plan": self._plan}
        carries = position % math.ceil(len(self._packed) / _BYTES_FOR_EACH_RECORD) == 0
        return {"large_plan": LargePlan(self._digest, len(self._plan), self._packed * carries)}


def _pack(plan: Sequence[Planned]) -> str:
    axes = {name: list(dict.fromkeys(each.axes[name] for each in plan)) for name in plan[0].axes}
    reasons = list(dict.fromkeys(each.unsupported for each in plan if each.unsupported))
    code_of: dict[str | None, int] = {text: at for at, text in enumerate(reasons, _FIRST_REASON)}
    by_values = {tuple(e.axes.values()): code_of.get(e.unsupported, _PLANNED) for e in plan}
    codes = [by_values.get(values, _NOT_PLANNED) for values in itertools.product(*axes.values())]
    document = msgspec.json.encode(_Packed(axes, reasons, codes))
    return base64.b64encode(zlib.compress(document, 9)).decode()


@functools.lru_cache(maxsize=32)
def unpack(packed: str) -> list[Planned]:
    """Raises ValueError if it is no plan."""
    try:
        document = zlib.decompressobj().decompress(base64.b64decode(packed), _MAX_UNPACKED_SIZE)
        axes, reasons, codes = msgspec.structs.astuple(msgspec.json.decode(document, type=_Packed))
        if "paddle" not in axes or len(codes) > _MAX_COMBINATIONS:
            raise ValueError("it has no release, or too many cells")
        if not all(text.isprintable() for text in itertools.chain(axes, *axes.values())):
            raise ValueError("a name is not printable")
        return [
            Planned(
                "-".join(values),
                dict(zip(axes, values, strict=True)),
                None if code == _PLANNED else reasons[code - _FIRST_REASON],
            )
            for values, code in zip(itertools.product(*axes.values()), codes, strict=True)
            if code != _NOT_PLANNED
        ]
    except (zlib.error, IndexError, msgspec.DecodeError) as error:
        raise ValueError(f"its plan is damaged ({error})") from None

"""Writes a test's case as a model's source, for `explain --test`."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import paddle

from cellkit.cases.formula import Formula
from cellkit.cases.variants import with_variants

_BUILD = """

def build():
    {body}
    return net, [paddle.static.InputSpec(*each) for each in {spec!r}]
"""
_FROM_THE_TABLE = """\
import sys

import paddle

sys.path.append({suites!r})
from cellkit.cases import CASES
"""


def write(test: str, folder: str) -> str | None:
    """As net.py, net.pdparams and inputs-N.npz. Returns its dtype, or None if there is no case."""
    names = [name for name in with_variants() if f"[{name}-" in test or f"[{name}]" in test]
    if not names:
        return None
    case = with_variants()[name := max(names, key=len)]
    if isinstance(case, Formula):
        head, body = case.source.text, "net = Net()"
        body += f"\n    net.to(dtype={case.dtype!r})" if case.casts_weights else ""
    else:
        head = _FROM_THE_TABLE.format(suites=str(Path(__file__).parents[2]))
        body = f"net = CASES[{name!r}].layer()"
    text = head + _BUILD.format(body=body, spec=case.declared_inputs())
    Path(folder, "net.py").write_text(text, "utf-8")
    paddle.save(case.layer().state_dict(), str(Path(folder, "net.pdparams")))
    for number, batch in enumerate(case.batches()):
        np.savez(Path(folder, f"inputs-{number}.npz"), *batch)
    return case.dtype

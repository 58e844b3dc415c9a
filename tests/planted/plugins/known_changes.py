"""A pytest plug-in for the census: changes faults that are known, as a new release might."""

import json
import os

import numpy as np
import paddle
import paddle.inference
import paddle.nn.functional as F
import pytest

from cellkit import loaders

PLAN = json.loads(os.environ["KNOWN_CHANGES"])


def change_every_result(patch):
    """Each loaded model's outputs are multiplied by 3 and then raised by 1, or else negated."""
    load = loaders.Loader.__call__

    def changed(output):
        return np.asarray(~output if output.dtype == bool else output * 3 + 1, output.dtype)

    def load_changed(*arguments, **options):
        run = load(*arguments, **options)
        return lambda inputs: list(map(changed, run(inputs)))

    patch.setattr(loaders.Loader, "__call__", load_changed)


def change_three_faults(patch):
    attention, kl_div = F.scaled_dot_product_attention, F.kl_div

    def with_another_scale(query, *others, **options):
        return attention(query if paddle.in_dynamic_mode() else query * 8, *others, **options)

    def constant_in_an_export(*arguments):
        loss = kl_div(*arguments)
        return loss if paddle.in_dynamic_mode() else loss * 0 + 12345

    patch.setattr(F, "scaled_dot_product_attention", with_another_scale)
    patch.setattr(F, "kl_div", constant_in_an_export)
    patch.setattr(paddle.inference.Config, "delete_pass", lambda config, name: None)


def pytest_collection_modifyitems(items):
    if PLAN["cases"]:
        marks = ((item, item.get_closest_marker("about")) for item in items)
        items[:] = [
            item for item, mark in marks if mark and mark.kwargs.get("case") in PLAN["cases"]
        ]


@pytest.fixture(autouse=True)
def planted(monkeypatch):
    if PLAN["change"]:
        globals()[PLAN["change"]](monkeypatch)

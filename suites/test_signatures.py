"""The number, order and types of an export's inputs and outputs, through every loader."""

import pytest

from cellkit.cases.case import each_case
from cellkit.cases.signatures import SIGNATURES
from cellkit.exporting import eager_samples, export, spec
from cellkit.marks import each_loader
from cellkit.probe import Probe
from cellkit.shared_export import shared_export
from cellkit.tensors import normal

BATCHES = [[normal(size, 4)] for size in (3, 1)]


@each_loader()
@each_case(SIGNATURES)
def test_signature(case, loader, check_case):
    check_case(case, loader)


def words(y):
    return {"score": y + 1, "box": y + 2, "label": y + 3}


def numbered(y):
    return {"out2": y + 1, "out10": y + 2, "Z": y + 3}


def nested(y):
    return [y + 1, {"b": y + 2, "a": (y + 3, y + 4)}]


# What each adds to `y`, in the order in which the loaded model returns it.
LOADED_ORDER = {words: [2, 3, 1], numbered: [3, 2, 1], nested: [1, 3, 4, 2]}


@shared_export
def check_dict(body, cell, prefix):
    export(Probe(body), cell, prefix, [spec(None, 4)], BATCHES)
    return eager_samples(Probe(lambda y: [y + offset for offset in LOADED_ORDER[body]]), BATCHES)


@each_loader()
@pytest.mark.parametrize("body", LOADED_ORDER)
def test_dict_outputs_come_flat_and_sorted_by_key(body, loader, check_dict):
    """A limit of export, pinned: the keys are sorted as strings, and then dropped."""
    check_dict(body, loader)

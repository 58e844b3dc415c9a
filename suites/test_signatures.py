"""The number, order and types of an export's inputs and outputs, through every loader."""

import paddle
import pytest
from paddle import nn

from cellkit.exporting import eager_samples, export, spec
from cellkit.marks import each_loader
from cellkit.probe import Probe
from cellkit.shared_export import shared_export
from cellkit.tensors import normal

BATCHES = [[normal(size, 4)] for size in (3, 1)]


def twelve_outputs(y):
    return [y + offset for offset in range(12)]


def mixed_types(y):
    return y.astype("float64"), (y * 10).astype("int32"), (y * 10).astype("int64"), y.mean()


def boolean_first(y):
    return y > 0, y + 1


def same_twice(y):
    return y, y


class TwelveInputs(Probe):
    def forward(self, a, b, c, d, e, f, g, h, i, j, k, m):
        return self.body([self.fc(m), k, j, i, h, g, f, e, d, c, b, a])


class NoParameters(nn.Layer):
    def forward(self, x):
        return x * 2 + 1


# name: (how to build it, the number of inputs)
SIGNATURES = {
    "twelve_inputs": (lambda: TwelveInputs(paddle.concat), 12),
    "twelve_outputs": (lambda: Probe(twelve_outputs), 1),
    "mixed_types": (lambda: Probe(mixed_types), 1),
    "boolean_first": (lambda: Probe(boolean_first), 1),
    "same_twice": (lambda: Probe(same_twice), 1),
    "no_parameters": (NoParameters, 1),
}


@shared_export
def check_signature(name, cell, prefix):
    build, count = SIGNATURES[name]
    # Sorted as text or as numbers, these names are in another order than the arguments.
    input_spec = [spec(None, 4, name=f"x{5 * index % 12}") for index in range(count)]
    batches = [[normal(size, 4, seed=seed) for seed in range(count)] for size in (3, 1)]
    return export(build(), cell, prefix, input_spec, batches)


@each_loader()
@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name, loader, check_signature):
    check_signature(name, loader)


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

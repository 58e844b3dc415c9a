"""Train an architecture from a fixed seed, eagerly or converted, and compare two such runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import paddle

from cellkit import compat
from cellkit.cell import Cell
from cellkit.compare import Array, assert_outputs_match
from cellkit.tensors import to_tensors

SEED = 2019
STEPS = 3
BATCH_SIZE = 8


@dataclass(frozen=True)
class Architecture:
    build: Callable[[], Any]
    batch: Callable[[int, int], list[Array]]  # from a size and a seed; the layer's inputs first
    measure: Callable[[Any, Sequence[Any]], dict[str, Any]]  # a batch's "loss", and other figures
    optimizer: Callable[[Any], Any]
    input_spec: Callable[[], list[Any]]
    build_strategy: Callable[[], Any] = lambda: None
    prunes_label: bool = False  # the export keeps the first input and the first output alone
    validates: bool = False  # each step is followed by a held-out batch in eval mode
    loss_atol: float | None = None  # in place of the device's


@dataclass(frozen=True)
class Record:
    figures: dict[str, Array]  # by names such as "loss at step 2", in the order computed
    weights: dict[str, Array]  # after the last step, with BatchNorm's statistics


@dataclass(frozen=True)
class Training:
    layer: Any
    record: Record


def convert(architecture: Architecture, layer: Any, cell: Cell) -> Any:
    return cell.to_static(
        layer, input_spec=architecture.input_spec(), build_strategy=architecture.build_strategy()
    )


def train_eager(architecture: Architecture) -> Training:
    return _train(architecture, _seeded_layer(architecture))


def train_static(architecture: Architecture, cell: Cell) -> Training:
    layer = convert(architecture, _seeded_layer(architecture), cell)
    with compat.proving_graph_mode(cell):
        return _train(architecture, layer)


def assert_trained_alike(
    architecture: Architecture, actual: Record, expected: Record, cell: Cell
) -> None:
    """Figures come first, so that the report names the step at which the runs parted."""
    __tracebackhide__ = True
    atol = cell.atol if architecture.loss_atol is None else architecture.loss_atol
    _assert_each_matches(actual.figures, expected.figures, cell.rtol, atol)
    _assert_each_matches(actual.weights, expected.weights, cell.rtol, cell.atol)


def _assert_each_matches(
    actual: Mapping[str, Array], expected: Mapping[str, Array], rtol: float, atol: float
) -> None:
    __tracebackhide__ = True
    if unshared := actual.keys() ^ expected.keys():
        raise AssertionError(f"only one of the runs has {sorted(unshared)}")
    for name, value in expected.items():
        try:
            assert_outputs_match([actual[name]], [value], rtol=rtol, atol=atol)
        except AssertionError as error:
            raise AssertionError(f"{name}: {error}") from None


def _seeded_layer(architecture: Architecture) -> Any:
    paddle.seed(SEED)
    return architecture.build()


def _weights(layer: Any) -> dict[str, Array]:
    return {name: np.array(tensor) for name, tensor in layer.state_dict().items()}


def _train(architecture: Architecture, layer: Any) -> Training:
    optimizer = architecture.optimizer(layer.parameters())
    initial = _weights(layer)
    figures: dict[str, Array] = {}

    def measure(seed: int, when: str) -> Any:
        measured = architecture.measure(layer, to_tensors(architecture.batch(BATCH_SIZE, seed)))
        figures.update({f"{name} {when}": np.array(value) for name, value in measured.items()})
        return measured["loss"]

    for step in range(1, STEPS + 1):
        layer.train()
        measure(step, f"at step {step}").backward()
        optimizer.step()
        optimizer.clear_grad()
        if architecture.validates:
            layer.eval()
            with paddle.no_grad():
                measure(STEPS + step, f"in validation after step {step}")

    weights = _weights(layer)
    # Two runs that learn nothing would agree.
    trainable = [name for name, parameter in layer.named_parameters() if parameter.trainable]
    if all(np.array_equal(weights[name], initial[name]) for name in trainable):
        raise AssertionError("training changed no parameter")
    return Training(layer, Record(figures, weights))

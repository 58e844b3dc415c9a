"""Ways to an export other than `jit.save` of a plain layer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle import nn, quantization, static
from paddle.quantization.observers import AbsmaxObserver
from paddle.quantization.quanters import FakeQuanterWithAbsMaxObserver

from cellkit import compat
from cellkit.cases.case import CENSUS, SUITES, Case
from cellkit.cell import Cell
from cellkit.exporting import Sample, eager_samples, export, spec
from cellkit.saving import nets, programs
from cellkit.saving.methods import SeveralMethods, export_methods
from cellkit.stages import EXPORT, stage
from cellkit.tensors import call, normal

IMAGE = (2, 5, 5)
QUICK = (SUITES, CENSUS)


@dataclass(frozen=True)
class Way(Case):
    """`build` gives the eager layer, and `save` writes its equal in a way of its own."""

    save: Callable[[Way, Cell, str], None] | None = None
    tags: tuple[str, ...] = (CENSUS,)

    def samples(self) -> list[Sample]:
        return eager_samples(self.layer(), self.batches())

    @stage(EXPORT)
    def export(self, cell: Cell, prefix: Path) -> list[Sample]:
        assert self.save
        samples = self.samples()
        compat.forget_conversions()
        self.save(self, cell, str(prefix))
        return samples


def _trained() -> Any:
    return programs.train_eagerly(programs.FIRST_HALF)[0]


def _save_program(way: Way, cell: Cell, prefix: str, body: Any = None) -> None:
    with programs.new_program():
        x = static.data("x", [None, *way.shape])
        output = (body or way.build())(x)
        static.save_inference_model(prefix, [x], [output], programs.started_executor(cell))


def _fc(x: Any) -> Any:
    """`nets.mlp`, in the functions of `static.nn`."""
    for inputs, outputs, activation in ((4, 6, "relu"), (6, 2, None)):
        weight, bias = nets.seeded(inputs, outputs, seed=0), nets.seeded(outputs, seed=0)
        x = static.nn.fc(x, outputs, weight_attr=weight, bias_attr=bias, activation=activation)
    return x


def _save_trained_program(way: Way, cell: Cell, prefix: str) -> None:
    """The loss, the gradients and the optimizer have to be pruned."""
    with programs.new_program():
        training = programs.StaticTraining(cell, seed=0)
        training.run(programs.FIRST_HALF)
        static.save_inference_model(prefix, [training.x], [training.output], training.executor)


def _save_model(way: Way, cell: Cell, prefix: str) -> None:
    model = programs.prepared_model(seed=0)
    programs.train_model(model, programs.FIRST_HALF)
    model.save(prefix, training=False)


@dataclass(frozen=True)
class Quantised(Case):
    scheme: str = "QAT"  # or "PTQ"
    convert: bool = True
    batch_size: int | None = None
    tags: tuple[str, ...] = (CENSUS,)

    def layer(self) -> Any:
        watcher = AbsmaxObserver if self.scheme == "PTQ" else FakeQuanterWithAbsMaxObserver
        config = quantization.QuantConfig(watcher(), watcher())
        quantiser, layer = getattr(quantization, self.scheme)(config), self.build()
        if self.scheme == "PTQ":
            layer.eval()
        layer = quantiser.quantize(layer, inplace=True)
        for seed in range(2):  # these set the scales
            call(layer, [normal(8, *self.batches()[0][0].shape[1:], seed=seed)])
        return quantiser.convert(layer, inplace=True) if self.convert else layer

    @stage(EXPORT)
    def export(self, cell: Cell, prefix: Path) -> list[Sample]:
        input_spec = [spec(self.batch_size, *self.shape)]
        layer = self.layer()
        if self.convert:
            return export(layer, cell, prefix, input_spec, self.batches())
        # SOT compiles nothing of a layer that still has its quanters, so it is saved as it is.
        samples = eager_samples(layer, self.batches())
        compat.forget_conversions()
        paddle.jit.save(layer, str(prefix), input_spec)
        return samples


def _of_one_batch_size(build: Callable[[], Any], shape: tuple[int, ...], *tags: str) -> Case:
    """Under PIR, a converted layer can be exported in no other way."""
    given = [[normal(3, *shape, seed=seed)] for seed in range(2)]
    return Quantised(build, shape, given=given, scheme="PTQ", batch_size=3, tags=tags)


def _trained_with_amp() -> Any:
    """As users do it: `auto_cast` is around the training, and the export is in float32."""
    net = nets.mlp()
    optimizer = paddle.optimizer.SGD(0.05, parameters=net.parameters())
    net, optimizer = paddle.amp.decorate(net, optimizer, level="O1")
    scaler = paddle.amp.GradScaler(init_loss_scaling=64)
    for step in programs.FIRST_HALF:
        x, target = map(paddle.to_tensor, nets.batch(step))
        with paddle.amp.auto_cast():
            loss = nn.functional.mse_loss(net(x), target)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
    return net


@dataclass(frozen=True)
class Methods(Case):
    """The loaders run `forward`, whatever else was saved beside it."""

    build: Callable[[], Any] = SeveralMethods
    methods: tuple[str, ...] = ("forward",)
    options: tuple[str, ...] = ()
    tags: tuple[str, ...] = (CENSUS,)

    def export(self, cell: Cell, prefix: Path) -> list[Sample]:
        return export_methods(cell, prefix, self.methods, *self.options)["forward"]


SAVING: dict[str, Case] = {
    "static.save_inference_model+Linear": Way(nets.mlp, save=_save_program, tags=QUICK),
    "static.save_inference_model+Conv2D": Way(nets.convolution, IMAGE, save=_save_program),
    "static.save_inference_model+fc": Way(nets.mlp, save=partial(_save_program, body=_fc)),
    "static.save_inference_model+minimize": Way(_trained, save=_save_trained_program),
    "Model.save": Way(_trained, save=_save_model, tags=QUICK),
    "QAT+Linear": Quantised(nets.mlp, convert=False),
    "QAT+convert+Linear": Quantised(nets.mlp, tags=QUICK),
    "QAT+convert+Conv2D": Quantised(nets.convolution, IMAGE),
    "PTQ+convert+Linear": Quantised(nets.mlp, scheme="PTQ"),
    "PTQ+convert+Conv2D": Quantised(nets.convolution, IMAGE, scheme="PTQ"),
    "PTQ+convert+Linear+fixed_shape": _of_one_batch_size(nets.mlp, (4,), *QUICK),
    "PTQ+convert+Conv2D+fixed_shape": _of_one_batch_size(nets.convolution, IMAGE, CENSUS),
    "amp.auto_cast+GradScaler": Case(_trained_with_amp, tags=QUICK),
    "jit.save+two_methods": Methods(methods=("forward", "predict")),
    "jit.save+combine_params": Methods(options=("combine_params",)),
}

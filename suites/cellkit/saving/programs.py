"""Programs that are built by hand in static mode, and `paddle.Model`."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn, static

from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.compat import with_suffix
from cellkit.exporting import assert_close, spec
from cellkit.loading import static_mode
from cellkit.saving.nets import batch, mlp
from cellkit.saving.recipes import RATE
from cellkit.saving.resuming import assert_differs
from cellkit.stages import EXPORT, LOAD, RUN, stage

FIRST_HALF, SECOND_HALF = range(3), range(3, 6)


@contextlib.contextmanager
def new_program() -> Iterator[None]:
    """Static mode, with programs, a scope and generated names as in a new process."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(static_mode(static.Scope()))
        stack.enter_context(static.program_guard(static.Program(), static.Program()))
        stack.enter_context(paddle.utils.unique_name.guard())
        yield


def started_executor(cell: Cell) -> Any:
    executor = static.Executor(cell.place)
    executor.run(static.default_startup_program())
    return executor


def train_eagerly(steps: range) -> tuple[Any, list[Array]]:
    """The net and the losses that `StaticTraining` and `prepared_model` have to arrive at."""
    net, losses = mlp(), []
    optimizer = paddle.optimizer.Momentum(RATE, parameters=net.parameters())
    for step in steps:
        x, target = map(paddle.to_tensor, batch(step))
        loss = nn.functional.mse_loss(net(x), target)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(np.array(loss))
    return net, losses


class StaticTraining:
    """An `mlp`, its loss and its optimizer, in the program of `new_program`."""

    def __init__(self, cell: Cell, seed: int) -> None:
        self.x, target = static.data("x", [None, 4]), static.data("target", [None, 2])
        self.output = mlp(seed)(self.x)
        self.loss = nn.functional.mse_loss(self.output, target)
        paddle.optimizer.Momentum(RATE).minimize(self.loss)
        self.program, self.executor = static.default_main_program(), started_executor(cell)

    def run(self, steps: range) -> list[Array]:
        feeds = [dict(zip(("x", "target"), batch(step))) for step in steps]
        return [self.executor.run(self.program, feed, [self.loss])[0] for feed in feeds]


def load_by_program_state(program: Any, prefix: str) -> None:
    static.set_program_state(program, static.load_program_state(prefix))


def prepared_model(seed: int) -> Any:
    """An `mlp` as a `paddle.Model`, in the current mode."""
    model = paddle.Model(mlp(seed), [spec(None, 4, name="x")], [spec(None, 2, name="target")])
    model.prepare(paddle.optimizer.Momentum(RATE, parameters=model.parameters()), nn.MSELoss())
    return model


def train_model(model: Any, steps: range) -> list[Array]:
    losses = [model.train_batch([x], [target]) for x, target in map(batch, steps)]
    return [np.asarray(loss, "float32").reshape(()) for loss in losses]


def assert_program_resumes(
    load: Callable[[Any, str], None], cell: Cell, prefix: Path, protocol: int = 4
) -> None:
    __tracebackhide__ = True
    with stage(EXPORT), new_program():
        training = StaticTraining(cell, seed=0)
        training.run(FIRST_HALF)
        static.save(training.program, str(prefix), protocol)

    def resume(with_state: bool) -> list[Array]:
        with new_program():
            training = StaticTraining(cell, seed=1)
            with stage(LOAD):
                if with_state:
                    load(training.program, str(prefix))
                else:
                    static.set_program_state(training.program, _weights(prefix))
            with stage(RUN):
                return training.run(SECOND_HALF)

    _assert_goes_on_as_in_eager_mode(resume, cell)


def _weights(prefix: Path) -> Any:
    return pickle.loads(with_suffix(prefix, ".pdparams").read_bytes())


def assert_model_resumes(
    anew: Callable[[], contextlib.AbstractContextManager[Any]], cell: Cell, prefix: Path
) -> None:
    """`anew` sets the mode, and starts the generated names as a process does."""
    __tracebackhide__ = True
    with stage(EXPORT), anew():
        model = prepared_model(seed=0)
        train_model(model, FIRST_HALF)
        model.save(str(prefix))

    def resume(with_state: bool) -> list[Array]:
        with anew():
            model = prepared_model(seed=1)
            with stage(LOAD):
                model.load(str(prefix), reset_optimizer=not with_state)
            with stage(RUN):
                return train_model(model, SECOND_HALF)

    _assert_goes_on_as_in_eager_mode(resume, cell)


def _assert_goes_on_as_in_eager_mode(resume: Callable[[bool], list[Array]], cell: Cell) -> None:
    __tracebackhide__ = True
    expected = train_eagerly(range(SECOND_HALF.stop))[1][SECOND_HALF.start :]
    assert_close(resume(True), expected, cell)
    assert_differs(resume(False), expected, rtol=cell.rtol, atol=cell.atol)

"""Training that stops at a checkpoint and goes on, in steps that a fresh process can call."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle
from paddle import nn, optimizer

from cellkit import compat
from cellkit.cell import current_cell
from cellkit.compare import Array
from cellkit.tensors import normal, to_arrays

OPTIMIZERS: dict[str, Callable[..., Any]] = {
    "momentum": optimizer.Momentum,
    "adam": optimizer.Adam,
    "adamw": optimizer.AdamW,
    "rmsprop": optimizer.RMSProp,
    "adagrad": optimizer.Adagrad,
}
STEPS = 3


class Training:
    """A net with running statistics, an optimizer with state, and a learning rate that decays."""

    def __init__(self, name: str, seed: int) -> None:
        paddle.seed(seed)
        net = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1D(6), nn.ReLU(), nn.Linear(6, 2))
        self.net = current_cell().to_static(net)
        self.schedule = optimizer.lr.ExponentialDecay(0.05, gamma=0.8)
        self.optimizer = OPTIMIZERS[name](self.schedule, parameters=net.parameters())

    def run(self, first_step: int) -> list[Array]:
        """Train, and return the losses followed by the net's state."""
        losses = []
        with compat.proving_graph_mode(current_cell()):
            for step in range(first_step, first_step + STEPS):
                loss = self.loss(step)
                loss.backward()
                self.optimizer.step()
                self.optimizer.clear_grad()
                self.schedule.step()
                losses += to_arrays(loss)
        return losses + to_arrays(list(self.net.state_dict().values()))

    def loss(self, step: int) -> Any:
        x, target = (paddle.to_tensor(normal(5, width, seed=step)) for width in (4, 2))
        return nn.functional.mse_loss(self.net(x), target)

    def save(self, prefix: Path) -> None:
        paddle.save(self.net.state_dict(), f"{prefix}.pdparams")
        paddle.save(self.optimizer.state_dict(), f"{prefix}.pdopt")

    def load(self, prefix: Path) -> None:
        self.net.set_state_dict(paddle.load(f"{prefix}.pdparams"))
        self.optimizer.set_state_dict(paddle.load(f"{prefix}.pdopt"))


def train_through_checkpoint(name: str, folder: Path) -> list[Array]:
    """Save a checkpoint half way, and return what the second half computed."""
    # An optimizer's state is keyed by generated names. The guard starts them as a process does.
    with paddle.utils.unique_name.guard():
        training = Training(name, seed=0)
        training.run(0)
        training.save(folder / name)
        return training.run(STEPS)


def resume(name: str, folder: Path) -> list[Array]:
    """Compute the second half from the checkpoint, in a net that starts with other weights."""
    training = Training(name, seed=1)
    training.load(folder / name)
    return training.run(STEPS)


def resume_all(folder: Path) -> dict[str, list[Array]]:
    """One call for all optimizers, since starting a process costs more than they do."""
    resumed = {}
    for name in OPTIMIZERS:
        with paddle.utils.unique_name.guard():
            resumed[name] = resume(name, folder)
    return resumed

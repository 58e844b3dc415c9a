"""Training by any recipe, stopped half way and resumed from its checkpoint."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from cellkit.compare import Array, assert_outputs_match, compare_outputs
from cellkit.resume import Training
from cellkit.saving.nets import mlp
from cellkit.saving.recipes import RATE, Recipe
from cellkit.stages import EXPORT, LOAD, RUN, stage
from cellkit.tensors import to_arrays

HALF = 5  # steps


class EagerTraining(Training):
    """Unconverted: an optimizer's state does not depend on that, and a sweep has to be quick."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.net = mlp(seed)
        self.optimizer, self.schedule = recipe.build(self.net.parameters())

    def run(self, first_step: int) -> list[Array]:
        """Train, and return the losses followed by the weights."""
        losses = [self._step(step) for step in range(first_step, first_step + HALF)]
        if isinstance(self.optimizer, paddle.incubate.ModelAverage):
            with self.optimizer.apply():
                return [np.array(losses), *to_arrays(self.net.parameters())]
        return [np.array(losses), *to_arrays(self.net.parameters())]

    def _step(self, step: int) -> Array:
        def loss_with_gradients() -> Any:
            self.net.clear_gradients()
            loss = self.loss(step)
            loss.backward()
            return loss

        loss = loss_with_gradients()
        if isinstance(self.optimizer, paddle.optimizer.LBFGS):
            self.optimizer.step(loss_with_gradients)
        else:
            if isinstance(self.optimizer, paddle.incubate.ModelAverage):  # it only watches
                paddle.optimizer.SGD(RATE, parameters=self.net.parameters()).step()
            self.optimizer.step()
        if isinstance(self.schedule, paddle.optimizer.lr.ReduceOnPlateau):
            self.schedule.step(loss.item())
        elif self.schedule:
            self.schedule.step()
        return np.array(loss)


def write_checkpoint(recipe: Recipe, prefix: Path) -> list[Array]:
    """Save half way, and return what the uninterrupted second half computes."""
    # An optimizer's state is keyed by generated names. The guard starts them as a process does.
    with stage(EXPORT), paddle.utils.unique_name.guard():
        training = EagerTraining(recipe, seed=0)
        training.run(0)
        training.save(prefix)
        return training.run(HALF)


def resume(recipe: Recipe, prefix: Path, *, weights_only: bool = False) -> list[Array]:
    """Compute the second half from the checkpoint, in a net that starts with other weights."""
    with paddle.utils.unique_name.guard():
        training = EagerTraining(recipe, seed=1)
        with stage(LOAD):
            if weights_only:
                training.net.set_state_dict(paddle.load(f"{prefix}.pdparams"))
            else:
                training.load(prefix)
        with stage(RUN):
            return training.run(HALF)


def assert_differs(
    stateless: Sequence[Array], expected: Sequence[Array], *, rtol: float, atol: float
) -> None:
    """A resume proves nothing if it would have gone as well without the state."""
    __tracebackhide__ = True
    if not compare_outputs(stateless, expected, rtol=rtol, atol=atol).mismatch:
        raise AssertionError("training goes on alike without the state, so this shows nothing")


def assert_resumes(
    recipe: Recipe, prefix: Path, expected: Sequence[Array], *, rtol: float = 0, atol: float = 0
) -> None:
    __tracebackhide__ = True
    assert_differs(resume(recipe, prefix, weights_only=True), expected, rtol=rtol, atol=atol)
    assert_outputs_match(resume(recipe, prefix), expected, rtol=rtol, atol=atol)

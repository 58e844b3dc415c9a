"""A few steps of training: in eager mode, from a checkpoint, or on the loaded export."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import paddle

from cellkit import array_folders, compat
from cellkit.source.alone import tensors_in
from cellkit.source.building import WrongWeights, build, function_in, seed_everything, set_weights
from cellkit.source.calls import Source
from cellkit.stages import IMPORT, LOAD, TRAIN, stage
from cellkit.tensors import normal, to_tensors

STEPS = 4
_SAVED_AFTER = 2


class Recipe(NamedTuple):
    inputs: str
    optimizer: Sequence[str]  # the user's file and function, if there are any
    loss: Sequence[str]
    state: str  # the user's .pdopt


def train_eagerly(source: Source, recipe: Sequence[Any], folder: str, nudge: int) -> dict[str, Any]:
    """All the steps, with a checkpoint half way. `nudge` seeds a change as small as rounding's."""
    model, how = build(**source), Recipe(*recipe)
    inputs = array_folders.load(Path(how.inputs))
    for weight in model.layer.parameters() if nudge else ():
        weight.set_value(array_folders.nudged(np.array(weight), nudge))
    trainer, start = _Trainer(lambda: model.call(inputs), model.layer, how), _state(model.layer)
    with stage(TRAIN):
        in_eval_mode = float(trainer.loss(0))
    trainer.load(how.state)
    trainer.steps(range(_SAVED_AFTER))
    with stage(TRAIN):
        paddle.save(model.layer.state_dict(), str(Path(folder, "checkpoint.pdparams")))
        paddle.save(trainer.optimizer.state_dict(), str(Path(folder, "checkpoint.pdopt")))
    trainer.steps(range(_SAVED_AFTER, STEPS))
    end = _state(model.layer)
    with np.errstate(all="ignore"):
        moved = {key: float(np.linalg.norm(end[key] - start.get(key, 0))) for key in end}
    return {**trainer.record(end, folder), "moved": moved, "loss_in_eval_mode": in_eval_mode}


def resume(source: Source, recipe: Sequence[Any], folder: str, checkpoint: str) -> dict[str, Any]:
    model, how = build(**source), Recipe(*recipe)
    inputs = array_folders.load(Path(how.inputs))
    trainer = _Trainer(lambda: model.call(inputs), model.layer, how)
    with stage(LOAD):
        set_weights(model.layer, paddle.load(str(Path(checkpoint, "checkpoint.pdparams"))))
    trainer.load(str(Path(checkpoint, "checkpoint.pdopt")))
    trainer.steps(range(_SAVED_AFTER, STEPS))
    return trainer.record(_state(model.layer), folder)


def fine_tune(
    recipe: Sequence[Any], folder: str, prefix: str, keys: Mapping[str, str]
) -> dict[str, Any]:
    """`keys` has the layer's own key for each weight's name in the export."""
    with stage(LOAD):
        layer, how = compat.load_for_training(prefix), Recipe(*recipe)
    inputs = array_folders.load(Path(how.inputs))
    trainer = _Trainer(lambda: tensors_in(layer(*to_tensors(inputs))), layer, how)
    trainer.steps(range(STEPS))
    loaded = {
        keys[name]: each for name, each in compat.loaded_weights(layer).items() if name in keys
    }
    learns = any(each.grad is not None for each in layer.parameters())
    return {
        **trainer.record(_values(loaded), folder),
        "has_gradients": learns,
        "needed_collection": compat.training_leaves_dangling_values(),
    }


class _Trainer:
    def __init__(self, forward: Callable[[], list[Any]], layer: Any, how: Recipe) -> None:
        self._forward, self._layer = forward, layer
        self._losses: dict[int, float] = {}
        with stage(IMPORT):
            make = function_in(*how.optimizer) if how.optimizer else _default_optimizer
            self._loss = function_in(*how.loss) if how.loss else _default_loss
            self.optimizer = make(layer.parameters())
            rate = self.optimizer._learning_rate
        self._scheduler = rate if isinstance(rate, paddle.optimizer.lr.LRScheduler) else None
        self._loaded: list[str] = []

    @stage(LOAD)
    def load(self, file: str) -> None:
        if file:
            state = paddle.load(file)
            self._loaded = [key for key in state if isinstance(state[key], paddle.Tensor)]
            self.optimizer.set_state_dict(state)

    def loss(self, step: int) -> Any:
        seed_everything(step)
        outputs = self._forward()
        return self._loss(outputs[0] if len(outputs) == 1 else outputs)

    @stage(TRAIN)
    def steps(self, steps: range) -> None:
        self._layer.train()
        for step in steps:

            def backward(step: int = step) -> Any:
                self.optimizer.clear_grad()
                loss = self.loss(step)
                self._losses.setdefault(step, float(loss))
                loss.backward()
                return loss

            if isinstance(self.optimizer, paddle.optimizer.LBFGS):
                self.optimizer.step(backward)
            else:
                backward()
                self.optimizer.step()
            if isinstance(self._scheduler, paddle.optimizer.lr.ReduceOnPlateau):
                self._scheduler.step(self._losses[step])
            elif self._scheduler:
                self._scheduler.step()
        self._require_state_used()

    def _require_state_used(self) -> None:
        """Paddle passes over the state of a weight that it knows under another name."""
        used = self.optimizer.state_dict()
        if unused := [key for key in self._loaded if key not in used]:
            raise WrongWeights(f"the optimizer has no use for this state: {', '.join(unused)}.")

    def record(self, state: Mapping[str, Any], folder: str) -> dict[str, Any]:
        array_folders.save(Path(folder, "state"), state.values())
        classes = [type(each).__name__ for each in (self.optimizer, self._scheduler) if each]
        return {"losses": self._losses, "keys": list(state), "classes": classes}


def _state(layer: Any) -> dict[str, Any]:
    return _values({**dict(layer.named_buffers()), **layer.state_dict()})


def _values(tensors: Mapping[str, Any]) -> dict[str, Any]:
    """An RNN has a buffer that holds nothing."""
    return {key: _numbers(each) for key, each in tensors.items() if each._is_initialized()}


def _numbers(tensor: Any) -> Any:
    is_plain = compat.dtype_name(tensor.dtype) in ("float32", "float64", "complex64", "complex128")
    return np.array(tensor if is_plain else tensor.astype("float64"))


def _default_optimizer(parameters: Sequence[Any]) -> Any:
    """With Adam's usual epsilon, a gradient that is only rounding would take a whole step."""
    rate = paddle.optimizer.lr.ExponentialDecay(1e-4, gamma=0.8)
    return paddle.optimizer.Adam(rate, epsilon=1e-4, parameters=parameters)


def _default_loss(outputs: Any) -> Any:
    floats = [each.astype("float32") for each in tensors_in(outputs) if each.is_floating_point()]
    if not floats:
        raise TypeError("no output is a float, so there is no loss to take")
    errors = (each - paddle.to_tensor(normal(*each.shape)) for each in floats)
    return sum(each.square().mean() for each in errors)

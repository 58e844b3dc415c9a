"""Every optimizer and learning-rate scheduler, set up so that its state matters to a resume."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import paddle
from paddle import incubate, optimizer

from cellkit.saving import compat

RATE = 0.05


@dataclass(frozen=True)
class Recipe:
    optimizer: str
    options: dict[str, Any] = field(default_factory=dict)
    scheduler: str = ""  # a key of `SCHEDULERS`; without one, the rate is constant

    def build(self, parameters: Any) -> tuple[Any, Any]:
        """The optimizer, and its scheduler or None."""
        schedule = SCHEDULERS[self.scheduler]() if self.scheduler else None
        if self.optimizer == "LookAhead":
            inner = optimizer.Momentum(RATE, parameters=parameters)
            return incubate.LookAhead(inner, **self.options), None
        if self.optimizer == "ModelAverage":
            return incubate.ModelAverage(parameters=parameters, **self.options), None
        module = optimizer if self.optimizer not in incubate.__all__ else incubate
        kind = compat.member(module, self.optimizer)
        compat.require_arguments(kind, *self.options)
        return kind(schedule or RATE, parameters=parameters, **self.options), schedule


def _offered(module: Any, base: type) -> list[str]:
    members = {name: getattr(module, name, None) for name in module.__all__}
    return [
        name
        for name, kind in members.items()
        if isinstance(kind, type) and issubclass(kind, base) and kind is not base
    ]


def _scheduler(name: str, *arguments: Any, **options: Any) -> Callable[[], Any]:
    return lambda: compat.member(optimizer.lr, name)(*arguments, **options)


def _warming_up(then: str) -> Callable[[], Any]:
    return lambda: optimizer.lr.LinearWarmup(SCHEDULERS[then](), 2, RATE / 5, RATE)


# Each changes the rate on both sides of the checkpoint, which comes after the fifth of ten steps.
_SCHEDULER_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "CosineAnnealingDecay": (RATE, 7),
    "CosineAnnealingWarmRestarts": (RATE, 3, 2),
    "CyclicLR": (RATE / 5, RATE, 3),
    "ExponentialDecay": (RATE, 0.8),
    "InverseTimeDecay": (RATE, 0.3),
    "LambdaDecay": (RATE, lambda epoch: 0.9**epoch),
    "LinearLR": (RATE, 8),
    "LinearWarmup": (RATE, 8, RATE / 5, RATE),
    "MultiplicativeDecay": (RATE, lambda epoch: 1 - epoch / 50),
    "MultiStepDecay": (RATE, [2, 7], 0.5),
    "NaturalExpDecay": (RATE, 0.3),
    "NoamDecay": (64, 3),
    "OneCycleLR": (RATE, 12),
    "PiecewiseDecay": ([2, 7], [RATE, RATE / 2, RATE / 5]),
    "PolynomialDecay": (RATE, 8),
    "ReduceOnPlateau": (RATE, "min", 0.5, 1, 0.9),
    "StepDecay": (RATE, 3, 0.5),
}

# The wheel's own lists come first. So a class that is new to these tables is tried with a rate
# alone, and fails if it needs more. The tables add what the wheel lacks, to be skipped.
SCHEDULERS: dict[str, Callable[[], Any]] = {
    **{name: _scheduler(name, RATE) for name in _offered(optimizer.lr, optimizer.lr.LRScheduler)},
    **{name: _scheduler(name, *arguments) for name, arguments in _SCHEDULER_ARGUMENTS.items()},
    "CyclicLR+exp_range": _scheduler("CyclicLR", RATE / 5, RATE, 3, 2, "exp_range", 0.9),
    "LinearWarmup+CosineAnnealingDecay": _warming_up("CosineAnnealingDecay"),
    "LinearWarmup+LinearLR": _warming_up("LinearLR"),
    "OneCycleLR+three_phase": _scheduler("OneCycleLR", RATE, 12, three_phase=True),
    "PolynomialDecay+cycle": _scheduler("PolynomialDecay", RATE, 3, power=2, cycle=True),
    "ReduceOnPlateau+cooldown": _scheduler("ReduceOnPlateau", RATE, "min", 0.5, 0, 0.9, cooldown=2),
}

_OFFERED = [*_offered(optimizer, optimizer.Optimizer), *_offered(incubate, optimizer.Optimizer)]

OPTIMIZERS: dict[str, Recipe] = {
    **{name: Recipe(name) for name in sorted({*_OFFERED, "NAdam", "RAdam", "Rprop"})},
    "ASGD": Recipe("ASGD", {"batch_num": 3}),
    "LBFGS": Recipe("LBFGS", {"max_iter": 2}),
    "LookAhead": Recipe("LookAhead", {"k": 3}),
    "ModelAverage": Recipe("ModelAverage", {"average_window_rate": 0.5}),
    "SGD": Recipe("SGD", scheduler="ExponentialDecay"),  # it has no other state
    "Adam+amsgrad": Recipe("Adam", {"amsgrad": True, "beta2": 0.5}),
    "Adam+use_multi_tensor": Recipe("Adam", {"use_multi_tensor": True}),
    "AdamW+amsgrad": Recipe("AdamW", {"amsgrad": True, "beta2": 0.5}),
    "AdamW+grad_clip": Recipe("AdamW", {"grad_clip": paddle.nn.ClipGradByGlobalNorm(0.5)}),
    "Momentum+use_multi_tensor": Recipe("Momentum", {"use_multi_tensor": True}),
    "Momentum+use_nesterov": Recipe("Momentum", {"use_nesterov": True}),
    "RMSProp+centered": Recipe("RMSProp", {"centered": True, "momentum": 0.5}),
}

# The checkpoints that `exchange` carries, by the names of their folders in an archive. Archives
# outlive this code, so give a changed recipe, net or number of steps a new name.
CHECKPOINTS: dict[str, Recipe] = {
    f"{name}+{scheduler}": Recipe(name, scheduler=scheduler)
    for name, scheduler in [
        ("Momentum", "PiecewiseDecay"),
        ("Adam", "ExponentialDecay"),
        ("AdamW", "LinearWarmup+CosineAnnealingDecay"),
    ]
}

"""Faults to plant in the ways of saving. Each changes Paddle alone."""

import pickle
import shutil
from pathlib import Path

import paddle
from faults import _after, _instead


def scheduler_forgets_its_epoch(patch):
    def load(real, scheduler, state):
        return real(scheduler, {**state, "last_epoch": scheduler.last_epoch})

    _instead(patch, paddle.optimizer.lr.LRScheduler, "set_state_dict", load)


def static_save_zeroes_the_optimizer(patch):
    def save(real, program, prefix, *options):
        real(program, prefix, *options)
        state = paddle.load(f"{prefix}.pdopt", return_numpy=True)
        zeroed = {name: each * ("velocity" not in name) for name, each in state.items()}
        Path(f"{prefix}.pdopt").write_bytes(pickle.dumps(zeroed))

    _instead(patch, paddle.static, "save", save)


def momentum_is_ignored(patch):
    def build(real, optimizer, *arguments, **options):
        real(optimizer, *arguments, momentum=0.0, **options)

    _instead(patch, paddle.optimizer.Momentum, "__init__", build)


def model_export_shifts_a_bias(patch):
    def save(real, model, *arguments, **options):
        model.network[0].bias.set_value(model.network[0].bias * 1.001)
        real(model, *arguments, **options)

    _instead(patch, paddle.Model, "save", save)


def method_gets_the_files_of_forward(patch):
    def save(real, layer, prefix):
        real(layer, prefix)
        for suffix in ("json", "pdiparams"):
            shutil.copy(f"{prefix}.{suffix}", f"{prefix}.predict.{suffix}")

    _instead(patch, paddle.jit, "save", save)


def protocol_is_ignored(patch):
    _instead(patch, paddle, "save", lambda real, state, path, protocol: real(state, path))


def distributed_load_does_nothing(patch):
    patch.setattr(paddle.distributed, "load_state_dict", lambda state, path: None)


def load_drops_the_imaginary_part(patch):
    _after(patch, paddle, "load", lambda state: state.update(t=state["t"].real()))

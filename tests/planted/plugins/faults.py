"""Faults to plant. Each changes Paddle alone, and knows nothing of the suites."""

import os
from pathlib import Path

import numpy as np
import paddle
import paddle.inference
import paddle.jit.sot
from paddle.jit.dy2static import program_translator


def _after(patch, owner, name, spoil):
    """Pass the results of `owner.name` to `spoil`, which changes them in place."""
    real = getattr(owner, name)

    def spoiled(*args, **kwargs):
        result = real(*args, **kwargs)
        spoil(result)
        return result

    patch.setattr(owner, name, spoiled)


def _instead(patch, owner, name, replacement):
    """Call `replacement(real, ...)` in place of `owner.name(...)`."""
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: replacement(real, *args, **kwargs))


def _first_matrix(layer):
    return next(weight for weight in layer.parameters() if weight.ndim == 2)


def _scale_loaded_weight(patch, factor):
    def scale(layer):
        weight = _first_matrix(layer)
        weight.set_value(weight.numpy() * np.float32(factor))

    _after(patch, paddle.jit, "load", scale)


def _spoil_predictor_outputs(patch, spoil, *, onednn):
    def create(real, config):
        if config.onednn_enabled() == onednn:
            tensor = paddle.base.core.PaddleInferTensor
            _instead(patch, tensor, "copy_to_cpu", lambda copy, handle: spoil(copy(handle)))
        return real(config)

    _instead(patch, paddle.inference, "create_predictor", create)


# Loaders


def state_dict_ignored(patch):
    patch.setattr(paddle.nn.Layer, "set_state_dict", lambda layer, state: ([], []))


def jit_weight_off_by_a_thousandth(patch):
    _scale_loaded_weight(patch, 1.001)


def jit_weight_off_in_the_last_bits(patch):
    _scale_loaded_weight(patch, 1 + 2**-22)


def executor_ignores_parameters(patch):
    def reinitialise(loaded):
        for parameter in loaded[0].global_block().all_parameters():
            tensor = paddle.static.global_scope().find_var(parameter.name).get_tensor()
            tensor.set(np.full(parameter.shape, 0.1, "float32"), paddle.CPUPlace())

    _after(patch, paddle.static, "load_inference_model", reinitialise)


def executor_swaps_two_outputs(patch):
    def swap(outputs):
        if len(outputs) > 1:
            outputs[0], outputs[1] = outputs[1], outputs[0]

    _after(patch, paddle.static.Executor, "run", swap)


def predictor_adds_one(patch):
    _spoil_predictor_outputs(patch, lambda output: output + 1, onednn=False)


def predictor_changes_dtype(patch):
    _spoil_predictor_outputs(patch, lambda output: output.astype("float64"), onednn=False)


def onednn_gives_nan(patch):
    _spoil_predictor_outputs(patch, lambda output: output * np.float32("nan"), onednn=True)


# Training and export


def converted_gradient_dropped(patch):
    def drop(layer):
        _first_matrix(layer).register_hook(paddle.zeros_like)

    _after(patch, paddle.jit, "to_static", drop)


def loaded_gradient_dropped(patch):
    _after(
        patch, paddle.jit, "load", lambda layer: setattr(_first_matrix(layer), "trainable", False)
    )


def output_spec_ignored(patch):
    def save(real, layer, path, output_spec, **options):
        real(layer, path, **options)

    _instead(patch, paddle.jit, "save", save)


def output_spec_counts_from_one(patch):
    def save(real, layer, path, output_spec, **options):
        real(layer, path, output_spec=[index - 1 for index in output_spec], **options)

    _instead(patch, paddle.jit, "save", save)


def save_keeps_old_files(patch):
    def save(real, layer, path, **options):
        if not Path(f"{path}.pdiparams").exists():
            real(layer, path, **options)

    _instead(patch, paddle.jit, "save", save)


def every_spec_is_compatible(patch):
    patch.setattr(program_translator, "input_specs_compatible", lambda given, declared: True)


def export_resets_running_mean(patch):
    def save(real, layer, path, **options):
        for name, value in layer.state_dict().items():
            if name.endswith("_mean"):
                value.set_value(paddle.zeros_like(value))
        real(layer, path, **options)

    _instead(patch, paddle.jit, "save", save)


def exported_gelu_is_approximate(patch):
    def gelu(real, x, *args, **kwargs):
        return real(x, approximate=not paddle.in_dynamic_mode())

    _instead(patch, paddle.nn.functional, "gelu", paddle.jit.not_to_static(gelu))


def sot_falls_back_to_eager(patch):
    patch.setattr(paddle.jit.sot, "symbolic_translate", lambda function, **options: function)


# Checkpoints


def adam_forgets_a_moment(patch):
    def forget(state):
        name = next(name for name in state if "moment1" in name)
        state[name] = paddle.zeros_like(state[name])

    _after(patch, paddle.optimizer.Adam, "state_dict", forget)


def load_narrows_to_float32(patch):
    def narrow(state):
        state.update({name: value.astype("float32") for name, value in state.items()})

    _after(patch, paddle, "load", narrow)


# Tests that are listed as known


def predictor_raises_another_error(patch):
    def create(config):
        raise ValueError("(InvalidArgument) a planted fault")

    patch.setattr(paddle.inference, "create_predictor", create)


def predictor_aborts(patch):
    patch.setattr(paddle.inference, "create_predictor", lambda config: os.abort())

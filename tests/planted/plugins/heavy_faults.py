"""Faults for the suites of architectures and custom operators."""

import contextlib
import os
import signal
from pathlib import Path

import paddle
from faults import _after, _instead

# Architectures


def _spoil_converted(patch, kind, spoil):
    def spoil_each(converted):
        for layer in converted.sublayers():
            if isinstance(layer, kind):
                spoil(layer)

    _after(patch, paddle.jit, "to_static", spoil_each)


def converted_batch_norm_has_another_momentum(patch):
    """No loss shows this one: training does not read the running statistics."""
    _spoil_converted(patch, paddle.nn.BatchNorm2D, lambda norm: setattr(norm, "_momentum", 0.11))


def converted_conv3d_gets_no_gradient(patch):
    _spoil_converted(
        patch, paddle.nn.Conv3D, lambda conv: setattr(conv.weight, "stop_gradient", True)
    )


def converted_top_5_is_top_2(patch):
    real = paddle.metric.accuracy

    def accuracy(scores, label, k):
        return real(scores, label, k if paddle.in_dynamic_mode() else min(k, 2))

    patch.setattr(paddle.metric, "accuracy", accuracy)


def executor_swaps_the_last_outputs(patch):
    _after(patch, paddle.static.Executor, "run", lambda out: out and out.insert(-1, out.pop()))


def _onednn_flag_is_ignored(patch):
    def set_flags(real, flags):
        real({name: value for name, value in flags.items() if "dnn" not in name})

    _instead(patch, paddle, "set_flags", set_flags)


# Custom operators, in the test's own process


def _spoil_custom_operator(patch, spoil_input):
    _instead(patch, paddle._C_ops, "_run_custom_op", lambda run, op, x: run(op, spoil_input(x)))


def custom_operator_drops_the_gradient(patch):
    _spoil_custom_operator(patch, lambda x: x.detach())


def custom_operator_computes_in_float32(patch):
    _spoil_custom_operator(patch, lambda x: x.astype("float32").astype(x.dtype))


def custom_operator_is_replaced_by_paddles(patch):
    patch.setattr(paddle._C_ops, "_run_custom_op", lambda op, x: [paddle.nn.functional.relu(x)])


# Custom operators, in child processes. Checks share those, so each fault hits a check of its own.


def _executor_falls_back_to_the_cpu(patch):
    _instead(patch, paddle.static, "Executor", lambda real, place: real("cpu"))


def _data_loader_feeds_the_cpu(patch):
    def load(real, rows, places, **options):
        return [batch.cpu() for batch in real(rows, places=places, **options)]

    _instead(patch, paddle.io, "DataLoader", load)


def _stream_guard_does_nothing(patch):
    patch.setattr(paddle.device, "stream_guard", contextlib.nullcontext)


def _float64_grad_segfaults(patch):
    def grad(real, out, *args, **options):
        if out.dtype == paddle.float64:
            os.kill(os.getpid(), signal.SIGSEGV)
        return real(out, *args, **options)

    _instead(patch, paddle, "grad", grad)


def _loaded_weight_off_by_a_thousandth(patch):
    def scale(layer):
        weight = layer.parameters()[0]
        weight.set_value(weight.numpy() * 1.001)

    _after(patch, paddle.jit, "load", scale)


IN_CHILDREN = [
    _onednn_flag_is_ignored,
    _executor_falls_back_to_the_cpu,
    _data_loader_feeds_the_cpu,
    _stream_guard_does_nothing,
    _float64_grad_segfaults,
    _loaded_weight_off_by_a_thousandth,
]


def in_children(patch):
    hook = Path(__file__).with_name("heavy_child")
    patch.setenv("PYTHONPATH", str(hook), prepend=os.pathsep)


# The toolchain


def header_is_missing(patch):
    patch.setenv("CXX", f"{os.environ.get('CXX') or 'c++'} -include no_such_header.h")


def compiler_is_missing(patch):
    patch.setenv("CXX", "no-such-compiler")

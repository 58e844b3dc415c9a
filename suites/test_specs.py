"""`input_spec`, `output_spec` and pruning."""

import numpy as np
import paddle
import pytest
from paddle import nn

from cellkit import compat
from cellkit.cases.case import each_case
from cellkit.cases.signatures import OPEN_DIMENSIONS
from cellkit.exporting import Sample, assert_reproduces, eager_samples, spec
from cellkit.loading import load_jit
from cellkit.marks import ast_only, each_loader, legacy_only, pir_only
from cellkit.probe import Probe
from cellkit.shared_export import shared_export
from cellkit.tensors import normal, to_tensors

BATCHES = [[normal(size, 4)] for size in (3, 1, 5)]
X_SPEC = spec(None, 4, name="x")
LABEL_SPEC = spec(None, 1, dtype="int64", name="label")


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "net"


def three_outputs(y):
    return y + 1, y * 2, y - 3


class Converted:
    """A layer with three outputs of one shape that has been converted and called."""

    def __init__(self, cell, prefix, **options):
        self.cell, self.prefix = cell, prefix
        self.layer = Probe(three_outputs)
        self.samples = eager_samples(self.layer, BATCHES if options else BATCHES[:1])
        cell.to_static(self.layer, **options)
        with compat.proving_graph_mode(cell):
            self.outputs = self.layer(*to_tensors(BATCHES[0]))

    def save(self, **options):
        paddle.jit.save(self.layer, str(self.prefix), **options)

    def assert_saved_outputs(self, indices):
        kept = [Sample(s.inputs, [s.outputs[index] for index in indices]) for s in self.samples]
        assert_reproduces(load_jit(self.prefix, self.cell), kept, self.cell)


@pytest.fixture
def net(cell, prefix):
    return Converted(cell, prefix)


@pytest.fixture
def net_with_spec(cell, prefix):
    return Converted(cell, prefix, input_spec=[X_SPEC])


# Choosing outputs


@pir_only
@pytest.mark.parametrize(
    "indices", [[0], [1], [2, 0], [0, 1, 2]], ids=["first", "second", "reordered", "all"]
)
def test_output_spec_by_index(indices, net_with_spec):
    net_with_spec.save(output_spec=indices)
    net_with_spec.assert_saved_outputs(indices)


@pir_only
def test_output_spec_index_out_of_range(net):
    with pytest.raises(ValueError, match="should smaller than output's size"):
        net.save(output_spec=[5])


@pir_only
@ast_only
def test_output_spec_by_value(net):
    net.save(output_spec=[net.layer.forward.concrete_program.outputs[1]])
    net.assert_saved_outputs([1])


@pir_only
@ast_only
def test_output_spec_by_value_of_another_program(net):
    """A tensor as `input_spec` converts the layer anew, and the value is not in that program."""
    value = net.layer.forward.concrete_program.outputs[1]
    with pytest.raises(ValueError, match="does not exists"):
        net.save(input_spec=to_tensors(BATCHES[0]), output_spec=[value])


@pir_only
def test_output_spec_refuses_a_tensor(net):
    with pytest.raises(ValueError, match="is not support in pir mode"):
        net.save(output_spec=[net.outputs[1]])


@legacy_only
def test_output_spec_by_tensor(net):
    net.save(output_spec=[net.outputs[1]])
    net.assert_saved_outputs([1])


@legacy_only
def test_output_spec_refuses_an_index(net):
    with pytest.raises(AttributeError, match="'int' object has no attribute 'name'"):
        net.save(output_spec=[1])


def test_output_spec_refuses_a_name(net):
    with pytest.raises(AttributeError, match="'str' object has no attribute 'name'"):
        net.save(output_spec=["output_1"])


def test_output_spec_must_be_a_list(net, cell):
    (picked,) = compat.pick_output(net.outputs, 1, cell)
    with pytest.raises(TypeError, match="`output_spec` should be 'list'"):
        net.save(output_spec=picked)


@pir_only
@ast_only
def test_converted_outputs_are_named_by_position(net):
    names = [output.name for output in net.layer.forward.concrete_program.outputs]
    assert names == ["output_0", "output_1", "output_2"]


@pir_only
def test_loaded_outputs_are_named_by_position(net, prefix):
    net.save()
    names = [output.name for output in paddle.jit.load(str(prefix))._output_spec()]
    assert names == ["output_0", "output_1", "output_2"]


# Pruning inputs


class WithLoss(Probe):
    def __init__(self):
        super().__init__(nn.Softmax())

    def forward(self, x, label):
        logits = self.fc(x)
        return nn.functional.cross_entropy(logits, label), self.body(logits)


PRUNINGS = {
    "shorter_spec": {"input_spec": [X_SPEC]},
    "names_after_prune": {"input_spec": [X_SPEC, LABEL_SPEC], "input_names_after_prune": ["x"]},
}


@shared_export
def check_pruned(pruning, cell, prefix):
    layer = WithLoss()
    samples = eager_samples(layer, [[x, np.ones((len(x), 1), "int64")] for (x,) in BATCHES])
    cell.to_static(layer, input_spec=[X_SPEC, LABEL_SPEC])
    with compat.proving_graph_mode(cell):
        outputs = layer(*to_tensors(samples[0].inputs))
    output_spec = compat.pick_output(outputs, 1, cell)
    paddle.jit.save(layer, str(prefix), output_spec=output_spec, **PRUNINGS[pruning])
    return [Sample(sample.inputs[:1], sample.outputs[1:]) for sample in samples]


@each_loader()
@pytest.mark.parametrize("pruning", PRUNINGS)
def test_loss_and_label_are_pruned(pruning, loader, check_pruned):
    check_pruned(pruning, loader)


# Arguments that are not tensors


class WithOption(Probe):
    def forward(self, x, option):
        return self.body(self.fc(x), option)


class WithOptionAndLoss(Probe):
    def forward(self, x, target, option):
        y = self.body(self.fc(x), option)
        return y, (y - target).mean()


def by_flag(y, negate):
    return -y if negate else y + 1


def by_name(y, activation):
    return nn.functional.relu(y) if activation == "relu" else y + 1


def by_count(y, repeats):
    for _ in range(repeats):
        y = y * 2
    return y


def by_list(y, offsets):
    return y * offsets[0] + offsets[1]


each_option = pytest.mark.parametrize(
    ("body", "option"),
    [(by_flag, True), (by_flag, False), (by_name, "relu"), (by_count, 3), (by_list, [2, 5])],
    ids=["true", "false", "str", "int", "list"],
)


def option_samples(body, option):
    return eager_samples(Probe(lambda y: body(y, option)), BATCHES)


@each_option
def test_non_tensor_argument(body, option, cell, prefix):
    layer = cell.to_static(WithOption(body), input_spec=[X_SPEC, option])
    with compat.proving_graph_mode(cell):
        layer(*to_tensors(BATCHES[0]), option)
    paddle.jit.save(layer, str(prefix))
    assert_reproduces(load_jit(prefix, cell), option_samples(body, option), cell)


@each_option
def test_non_tensor_argument_with_pruning(body, option, cell, prefix):
    input_spec = [X_SPEC, spec(None, 4, name="target"), option]
    layer = cell.to_static(WithOptionAndLoss(body), input_spec=input_spec)
    with compat.proving_graph_mode(cell):
        outputs = layer(*to_tensors(BATCHES[0] * 2), option)
    paddle.jit.save(
        layer,
        str(prefix),
        input_spec=input_spec,
        output_spec=compat.pick_output(outputs, 0, cell),
        input_names_after_prune=["x"],
    )
    assert_reproduces(load_jit(prefix, cell), option_samples(body, option), cell)


def test_non_tensor_argument_cannot_change_at_save(cell, prefix):
    layer = cell.to_static(WithOption(by_flag), input_spec=[X_SPEC, True])
    with pytest.raises(ValueError, match="is conflict with the `input_spec`"):
        paddle.jit.save(layer, str(prefix), input_spec=[X_SPEC, False])


# A spec at save time


@pytest.mark.parametrize("given", [X_SPEC, spec(3, 4, name="x")], ids=["same", "narrower"])
def test_compatible_spec_at_save(given, net_with_spec):
    """The spec given to `to_static` wins, so the batch size stays free."""
    net_with_spec.save(input_spec=[given])
    net_with_spec.assert_saved_outputs([0, 1, 2])


@pytest.mark.parametrize(
    "given",
    [[spec(None, 5)], [spec(None, 4, 1)], [spec(None, 4, dtype="float64")], [X_SPEC, LABEL_SPEC]],
    ids=["size", "rank", "dtype", "count"],
)
def test_incompatible_spec_at_save(given, net_with_spec):
    with pytest.raises(ValueError, match="is conflict with the `input_spec`"):
        net_with_spec.save(input_spec=given)


def test_spec_at_save_names_the_input(net, prefix):
    net.save(input_spec=[X_SPEC])
    (found,) = paddle.jit.load(str(prefix))._input_spec()
    assert found.name == "x", f"the input is named {found.name}"


def test_spec_at_save_frees_the_batch_size(net, prefix):
    net.save(input_spec=[X_SPEC])
    (found,) = paddle.jit.load(str(prefix))._input_spec()
    assert list(found.shape) == [-1, 4], f"the input has shape {list(found.shape)}"


def test_save_converts_an_eager_layer(cell, prefix):
    layer = Probe(three_outputs)
    samples = eager_samples(layer, BATCHES)
    compat.forget_conversions()
    paddle.jit.save(layer, str(prefix), input_spec=[X_SPEC])
    assert_reproduces(load_jit(prefix, cell), samples, cell)


def test_save_needs_a_spec_or_a_call(cell, prefix):
    with pytest.raises(ValueError, match="No valid transformed program"):
        paddle.jit.save(cell.to_static(Probe(three_outputs)), str(prefix))


# Dynamic dimensions


@each_loader()
@each_case(OPEN_DIMENSIONS)
def test_dynamic_dimensions(case, loader, check_case):
    check_case(case, loader)

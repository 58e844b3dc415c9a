"""A net that was trained under `to_static`, exported, and run by the static Executor."""

import paddle
import pytest
from paddle import nn

from cellkit import compat
from cellkit.exporting import Sample, assert_close, assert_reproduces, eager_samples
from cellkit.loading import load_executor
from cellkit.marks import ast_only
from cellkit.tensors import normal, to_arrays

PREDICTION = 1
BATCHES = [[normal(4, 6, seed=seed)] for seed in range(5)]


class Tanh(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        y = paddle.tanh(x)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, upstream):
        (y,) = ctx.saved_tensor()
        return upstream * (1 - y * y)


class Plain(nn.Layer):
    def __init__(self, seed=0):
        super().__init__()
        paddle.seed(seed)
        self.hidden = nn.Linear(6, 8)
        self.head = nn.Linear(8, 3)

    def forward(self, x):
        prediction = self.head(self.hidden(x))
        return (prediction * prediction).mean(), prediction


class WithPyLayer(Plain):
    def forward(self, x):
        prediction = self.head(Tanh.apply(self.hidden(x)))
        return (prediction * prediction).mean(), prediction


def train(net):
    """One SGD step for each batch. Returns the losses, and the last call's outputs."""
    optimizer = paddle.optimizer.SGD(0.1, parameters=net.parameters())
    losses = []
    for (x,) in BATCHES:
        outputs = net(paddle.to_tensor(x))
        outputs[0].backward()
        optimizer.step()
        optimizer.clear_grad()
        losses += to_arrays(outputs[0])
    return losses, outputs


def train_converted(build, cell, seed=0):
    """The converted net, its last outputs, and the samples of a twin that trained eagerly."""
    twin, net = build(seed), cell.to_static(build(seed))
    expected_losses, _ = train(twin)
    with compat.proving_graph_mode(cell):
        losses, outputs = train(net)
    assert_close(losses, expected_losses, cell)
    return net, outputs, eager_samples(twin, BATCHES)


def by_prefix(prefix, cell):
    return load_executor(prefix, cell)


def by_directory(prefix, cell):
    return load_executor(
        prefix.parent,
        cell,
        model_filename=prefix.name + compat.graph_suffix(cell),
        params_filename=prefix.name + compat.PARAMS_SUFFIX,
    )


def check_prediction_alone(build, load, cell, prefix):
    net, outputs, samples = train_converted(build, cell)
    paddle.jit.save(
        net,
        str(prefix),
        input_spec=[paddle.to_tensor(BATCHES[0][0])],
        output_spec=compat.pick_output(outputs, PREDICTION, cell),
    )
    predictions = [Sample(sample.inputs, [sample.outputs[PREDICTION]]) for sample in samples]
    assert_reproduces(load(prefix, cell), predictions, cell)


@pytest.mark.parametrize("load", [by_prefix, by_directory])
def test_prediction_alone(load, cell, tmp_path):
    check_prediction_alone(Plain, load, cell, tmp_path / "net")


@pytest.mark.parametrize("load", [by_prefix, by_directory])
def test_pylayer_prediction_alone(load, cell, tmp_path):
    check_prediction_alone(WithPyLayer, load, cell, tmp_path / "net")


@pytest.mark.parametrize("build", [Plain, WithPyLayer], ids=["plain", "pylayer"])
def test_no_input_spec(build, cell, tmp_path):
    net, _, samples = train_converted(build, cell)
    paddle.jit.save(net, str(tmp_path / "net"))
    assert_reproduces(load_executor(tmp_path / "net", cell), samples, cell)


def test_second_save_replaces_the_first(cell, tmp_path):
    for seed in (1, 2):
        net, _, samples = train_converted(Plain, cell, seed)
        paddle.jit.save(net, str(tmp_path / "net"))
        assert_reproduces(load_executor(tmp_path / "net", cell), samples, cell)


def test_files_are_in_the_format_of_the_ir(cell, tmp_path):
    """In particular, PIR writes no `.pdmodel`, which older deployment scripts look for."""
    net, _, _ = train_converted(Plain, cell)
    folder = tmp_path / "not" / "made yet"
    paddle.jit.save(net, str(folder / "net"))
    written = {file.name for file in folder.iterdir() if file.stat().st_size}
    assert written - {"net.pdiparams.info"} == {"net.pdiparams", "net" + compat.graph_suffix(cell)}


@pytest.fixture
def concrete_program(cell):
    compat.forget_conversions()
    net = cell.to_static(Plain())
    program, _ = net.forward.get_concrete_program(paddle.to_tensor(BATCHES[0][0]))
    return program


@ast_only
def test_partial_program_computes_what_the_net_does(concrete_program, cell):
    program = compat.partial_program_from(concrete_program, cell)
    samples = eager_samples(Plain(), BATCHES)
    assert_reproduces(lambda x: to_arrays(program([paddle.to_tensor(x[0])])), samples, cell)


@ast_only
@pytest.mark.parametrize(
    ("parameters", "message"),
    [("weights", "should be list or tuple"), (["weight"], "should be Parameter or Variable")],
    ids=["not_a_list", "not_parameters"],
)
def test_partial_program_refuses_wrong_parameters(parameters, message, concrete_program, cell):
    compat.replace_parameters(concrete_program, parameters, cell)
    with pytest.raises(TypeError, match=message):
        compat.partial_program_from(concrete_program, cell)

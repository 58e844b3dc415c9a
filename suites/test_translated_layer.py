"""The layer that `jit.load` returns: inference, fine-tuning, and what it says of itself."""

import re

import numpy as np
import paddle
import pytest
from paddle import nn

from cellkit import compat
from cellkit.compare import assert_outputs_match
from cellkit.exporting import assert_close, assert_reproduces, eager_samples, export, spec
from cellkit.loading import load_jit
from cellkit.probe import Probe
from cellkit.tensors import call, normal, to_arrays

FEATURES, CLASSES = 12, 5


class Examples(paddle.io.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        return normal(FEATURES, seed=index), np.array([index % CLASSES], "int64")


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        paddle.seed(0)
        self.hidden = nn.Linear(FEATURES, 8)
        self.head = nn.Linear(8, CLASSES)

    def forward(self, x):
        return self.head(nn.functional.relu(self.hidden(x)))


def decorated_classifier(cell):
    class Decorated(Classifier):
        @cell.to_static(input_spec=[spec(None, FEATURES, name="x")])
        def forward(self, x):
            return self.head(nn.functional.relu(self.hidden(x)))

    return Decorated()


def train(layer):
    """The losses of one epoch."""
    layer.train()
    optimizer = paddle.optimizer.SGD(0.1, parameters=layer.parameters())
    losses = []
    for features, labels in paddle.io.DataLoader(Examples(), batch_size=4):
        loss = nn.functional.cross_entropy(layer(features), labels)
        loss.backward()
        require_gradients(layer)
        optimizer.step()
        optimizer.clear_grad()
        losses += to_arrays(loss)
    return losses


def require_gradients(layer):
    reached = [parameter.grad is not None for parameter in layer.parameters()]
    if not reached or not all(reached):
        raise AssertionError(f"a gradient reached {sum(reached)} of {len(reached)} parameters")


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "run.1" / "classifier.epoch.1"


@pytest.fixture
def original(cell, prefix):
    layer = decorated_classifier(cell)
    with compat.proving_graph_mode(cell):
        train(layer)
    paddle.jit.save(layer, str(prefix))
    return layer


@pytest.fixture
def loaded(original, prefix):
    return paddle.jit.load(str(prefix))


BATCHES = [[normal(size, FEATURES)] for size in (4, 1, 7)]


def test_inference_is_bit_equal(original, loaded):
    original.eval()
    for inputs in BATCHES:
        assert_outputs_match(call(loaded, inputs), call(original, inputs), rtol=0, atol=0)


def test_inference_agrees_with_eager_training(loaded, cell):
    twin = Classifier()
    train(twin)
    assert_reproduces(lambda inputs: call(loaded, inputs), eager_samples(twin, BATCHES), cell)


def test_fine_tuning_is_bit_equal(original, prefix):
    assert_outputs_match(train(compat.load_for_training(prefix)), train(original), rtol=0, atol=0)


def test_fine_tuning_under_a_new_head(original, prefix):
    def with_head(backbone):
        paddle.seed(1)
        return nn.Sequential(backbone, nn.Linear(CLASSES, CLASSES))

    loaded = compat.load_for_training(prefix)
    loaded.train()
    assert_outputs_match(train(with_head(loaded)), train(with_head(original)), rtol=0, atol=0)


def test_saving_a_loaded_layer_again(original, loaded, cell, tmp_path):
    samples = eager_samples(original, BATCHES)
    paddle.jit.save(loaded, str(tmp_path / "again"), input_spec=[spec(None, FEATURES, name="x")])
    assert_reproduces(load_jit(tmp_path / "again", cell), samples, cell)


def test_two_loaded_layers_keep_their_own_weights(original, loaded, cell, tmp_path):
    samples = eager_samples(original, BATCHES)
    other_samples = export(Classifier(), cell, tmp_path / "other", [spec(None, FEATURES)], BATCHES)
    assert_reproduces(load_jit(tmp_path / "other", cell), other_samples, cell)
    assert_reproduces(lambda inputs: call(loaded, inputs), samples, cell)


def test_program_holds_the_layers_operators(loaded, cell):
    operators = compat.operator_names(loaded.program(), cell)
    assert [name.split("_")[0] for name in operators if re.match("matmul|relu", name)] == [
        "matmul",
        "relu",
        "matmul",
    ]


def test_program_of_an_unknown_method(loaded):
    with pytest.raises(ValueError, match="The method `predict` does not exist"):
        loaded.program("predict")


def test_input_spec(loaded):
    (found,) = loaded._input_spec()
    assert (list(found.shape), compat.dtype_name(found.dtype)) == ([-1, FEATURES], "float32")
    assert found.name == "x"


def test_output_spec(loaded, cell):
    (found,) = loaded._output_spec()
    assert (list(found.shape), compat.dtype_name(found.dtype)) == ([-1, CLASSES], "float32")
    assert re.fullmatch(compat.loaded_output_name(0, cell), found.name)


def modes_after_each_switch(layer):
    modes = []
    for switch in (layer.train, layer.eval, layer.train):
        switch()
        modes.append([sublayer.training for sublayer in layer.sublayers(include_self=True)])
    return modes


def test_train_and_eval_set_the_mode(loaded):
    assert not loaded.training
    assert [set(modes) for modes in modes_after_each_switch(loaded)] == [{True}, {False}, {True}]


def test_train_and_eval_reach_an_added_sublayer(loaded):
    """A loaded layer comes with no sublayers, so only an added one can show this."""
    loaded.add_sublayer("dropout", nn.Dropout())
    modes = modes_after_each_switch(loaded)
    assert modes == [[True, True], [False, False], [True, True]], (
        f"`training` of [layer, sublayer] after train(), eval() and train(): {modes}"
    )


def test_dropout_is_off_after_a_save_in_training_mode(cell, tmp_path):
    layer = Probe(nn.Dropout(0.5))
    (sample,) = eager_samples(layer, [[normal(8, 4)]])
    layer.train()
    cell.to_static(layer)
    with compat.proving_graph_mode(cell):
        call(layer, sample.inputs)
    paddle.jit.save(layer, str(tmp_path / "net"))
    assert_close(load_jit(tmp_path / "net", cell)(sample.inputs), sample.outputs, cell)


@pytest.mark.parametrize("kind", ["BatchNorm1D", "Dropout"])
def test_train_switches_the_exported_layers(kind, cell, tmp_path):
    def build():
        paddle.seed(0)
        return Probe(nn.BatchNorm1D(4) if kind == "BatchNorm1D" else nn.Dropout(0.5))

    inputs = [normal(8, 4)]
    export(build(), cell, tmp_path / "net", [spec(None, 4)], [inputs])
    outputs = []
    for layer in (compat.load_for_training(tmp_path / "net"), build()):
        layer.train()
        paddle.seed(1)
        outputs.append(call(layer, inputs))
    assert_close(*outputs, cell)

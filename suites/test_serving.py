"""What a server does with a Predictor: threads, sizes that change, and tensors that are views."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

import paddle
import pytest
from paddle import nn

from cellkit import compat
from cellkit.exporting import assert_close, assert_reproduces, export, spec
from cellkit.loaders import FILE_LOADERS
from cellkit.loading import predictor_config, predictor_runner
from cellkit.marks import each_loader
from cellkit.tensors import normal

PREDICTORS = ("predictor", "predictor-onednn")
MIB = 2**20


def images(*sizes):
    return [[normal(batch, 3, height, width) / 4] for batch, height, width in sizes]


def exported_with_open_sizes(layer, cell, folder, batches):
    return folder / "net", export(layer, cell, folder / "net", [spec(None, 3, None, None)], batches)


@pytest.fixture(scope="module")
def convolutions(cell, tmp_path_factory):
    paddle.seed(0)
    layer = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2D(8, 4, 3, stride=2))
    batches = images((1, 8, 8), (2, 13, 7), (1, 5, 21), (3, 8, 8), (1, 8, 8))
    return exported_with_open_sizes(layer, cell, tmp_path_factory.mktemp("serving"), batches)


def predictor_of(prefix, cell, loader):
    config = predictor_config(prefix, cell)
    compat.set_onednn(config, loader == "predictor-onednn")
    return paddle.inference.create_predictor(config)


@each_loader(*PREDICTORS)
def test_clones_in_threads(loader, convolutions, cell):
    """One Predictor must not be shared between threads, so each gets a clone."""
    prefix, samples = convolutions
    predictor = predictor_of(prefix, cell, loader)
    clones = [predictor_runner(predictor.clone()) for _ in range(3)]

    def serve(run):
        return [run(sample.inputs) for sample in samples * 4]

    with ThreadPoolExecutor(len(clones)) as threads:
        for served in threads.map(serve, clones):
            for outputs, sample in zip(served, samples * 4):
                assert_close(outputs, sample.outputs, cell)


@each_loader()
def test_sizes_that_change(loader, convolutions, cell):
    prefix, samples = convolutions
    assert_reproduces(FILE_LOADERS[loader](prefix, cell), samples, cell)


@each_loader(*PREDICTORS)
def test_adaptive_pooling_at_a_second_size(loader, cell, tmp_path):
    paddle.seed(0)
    layer = nn.Sequential(nn.Conv2D(3, 4, 1), nn.AdaptiveAvgPool2D(4))
    prefix, samples = exported_with_open_sizes(layer, cell, tmp_path, images((1, 4, 4), (1, 6, 6)))
    assert_reproduces(FILE_LOADERS[loader](prefix, cell), samples, cell)


def test_pyramid_needs_sizes_that_its_strides_divide(cell, tmp_path):
    """By design, and pinned: eager mode refuses that size too."""

    class Pyramid(nn.Layer):
        def __init__(self):
            super().__init__()
            self.down = nn.Conv2D(3, 3, 4, stride=4)

        def forward(self, x):
            return x + nn.functional.interpolate(self.down(x), scale_factor=4)

    paddle.seed(0)
    prefix, samples = exported_with_open_sizes(Pyramid(), cell, tmp_path, images((1, 8, 8)))
    run = FILE_LOADERS["predictor"](prefix, cell)
    assert_reproduces(run, samples, cell)
    with pytest.raises(ValueError, match="Broadcast dimension mismatch"):
        run(*images((1, 10, 10)))


def strided(array):
    """The same values, as a transposed tensor."""
    return paddle.to_tensor(array.transpose(0, 1, 3, 2).copy()).transpose([0, 1, 3, 2])


VIEWS = {
    "numpy_view": lambda array: array.transpose(0, 1, 3, 2).copy().transpose(0, 1, 3, 2),
    "tensor_view": strided,
    "made_contiguous": lambda array: strided(array).contiguous(),
}


@pytest.mark.parametrize("kind", VIEWS)
def test_input_that_is_not_contiguous(kind, convolutions, cell):
    prefix, (sample, *_) = convolutions
    predictor, view = predictor_of(prefix, cell, "predictor"), VIEWS[kind](sample.inputs[0])
    handle = predictor.get_input_handle(predictor.get_input_names()[0])
    (handle.copy_from_cpu if kind == "numpy_view" else handle.share_external_data)(view)
    predictor.run()
    output = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    assert_close([output], sample.outputs, cell)


class MallocInfo(ctypes.Structure):
    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in NAMES.split())


def bytes_in_use():
    """By malloc's own count, which neither the machine's load nor earlier tests change."""
    mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None) if sys.platform == "linux" else None
    if mallinfo is None:
        pytest.skip("only glibc 2.33 and later count the bytes in use")
    mallinfo.restype = MallocInfo
    counts = mallinfo()
    return counts.uordblks + counts.hblkhd


@each_loader(*PREDICTORS)
def test_memory_stays_level_as_widths_change(loader, convolutions, cell):
    """From the widest down, so that no later run needs more for its tensors."""
    run = FILE_LOADERS[loader](convolutions[0], cell)
    first, *later = images(*((1, 8, width) for width in range(110, 9, -1)))
    run(first)
    before = bytes_in_use()
    for inputs in later:
        run(inputs)
    grown = bytes_in_use() - before
    assert grown < MIB, f"memory grew by {grown / MIB:.1f} MiB over {len(later)} widths"
